import type { TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import { fieldsById } from "../../model/types/schema.js";
import { isPrimitive } from "../../model/types/types.js";
import type { Environment } from "../../util/environment.js";
import { inClusterGroups, incompleteRuns, openCube } from "../due/clustering.js";
import { stillLive } from "../due/file-groups.js";
import { runOf, tagOf, type Layout, type RowOrder } from "../due/run-tag.js";
import type { CompactionGroup } from "./compact.js";
import { MAX_Z_COLUMNS } from "./compaction-plan.js";

/** Files of a clustered table to rewrite. With `staysInRun` it is one file, whose output takes its place in its run. */
export interface ClusterGroup {
  readonly files: readonly DataFile[];
  readonly staysInRun: boolean;
}

/**
 * Returns a function that gives each group's layout. `files` are all the live files. `newCubeId` is used if the table
 * has no incomplete cube.
 */
export function clusterLayouts(
  state: TableSnapshot,
  files: readonly DataFile[],
  groups: readonly ClusterGroup[],
  plain: Layout,
  newCubeId: string,
): (group: ClusterGroup) => Layout {
  const columns = state.clusterBy!();
  const leaving = new Set(groups.flatMap(({ files, staysInRun }) => (staysInRun ? [] : files)));
  const cubeId = openCube(files.filter((file) => !leaving.has(file))) ?? newCubeId;
  const layout = { ...plain, ...orderBy(state, columns), clustered: { cubeId, columns } };
  return ({ files: [file], staysInRun }) => {
    if (!staysInRun) return layout;
    const hash = tagOf(file!)?.hash ?? plain.hash;
    return { ...layout, hash, runId: runOf(file!), clustered: { cubeId: file!.cube!.id, columns } };
  };
}

function orderBy({ configuration: { schema } }: TableSnapshot, columns: readonly number[]): RowOrder {
  const usable = columns
    .map((id) => fieldsById(schema).get(id)!)
    .filter((it) => !it.repeated && isPrimitive(it.field.type));
  const [first] = usable;
  if (!first) return {};
  if (usable.length > 1) return { zOrderBy: usable.slice(0, MAX_Z_COLUMNS).map(({ path }) => path) };
  return {
    sortOrder: [{ sourceId: first.field.id, transform: { kind: "identity" }, descending: false, nullsFirst: true }],
  };
}

/**
 * Plans one `optimize` of a clustered table. As in Spark, the unclustered files and the incomplete runs are clustered
 * together. The files are chosen once, so that writes to a busy table cannot keep it going.
 */
export class ClusterPlanner {
  readonly #isFull: boolean;
  readonly #newCubeId: string;
  #columns: string | undefined;
  #groups: readonly (ClusterGroup & { readonly key: string })[] = [];
  /** Whether there was more to cluster than one group takes. */
  #isDivided = false;
  #keys = 0;

  constructor(environment: Environment, isFull: boolean) {
    this.#isFull = isFull;
    this.#newCubeId = environment.uuid();
  }

  /** `selected` are those of the live `files` that the caller's filter leaves. */
  plan(
    state: TableSnapshot,
    files: readonly DataFile[],
    selected: readonly DataFile[],
    plain: Layout,
  ): CompactionGroup[] {
    const columns = state.clusterBy!().join();
    const locations = new Set(selected.map(({ location }) => location));
    const isSelected = ({ location }: DataFile): boolean => locations.has(location);
    const runs = incompleteRuns(files, plain.targetFileSize)
      .map((run) => run.filter(isSelected))
      .filter((run) => run.length > 0);
    if (columns !== this.#columns) {
      this.#columns = columns;
      this.#start(files.filter(isSelected), runs, plain);
    } else if (this.#isDivided && stillLive(this.#groups, files).length === 0) {
      // Rows can shrink so much that several groups leave incomplete runs, which a second call would merge.
      this.#start([], runs, plain);
    }
    const groups = stillLive(this.#groups, files);
    const layoutOf = clusterLayouts(state, files, groups, plain, this.#newCubeId);
    return groups.map((group) => ({ key: group.key, files: group.files, layout: layoutOf(group) }));
  }

  #start(files: readonly DataFile[], runs: readonly (readonly DataFile[])[], { targetFileSize }: Layout): void {
    const unclustered = files.filter(
      ({ cube, deletes }) => !cube || (!cube.isCurrent && (this.#isFull || deletes.length > 0)),
    );
    const merged = inClusterGroups([...unclustered.map((file) => [file]), ...runs], targetFileSize);
    const taken = new Set(merged.flat());
    this.#isDivided = merged.length > 1 || (merged.length === 1 && runs.some(([file]) => !taken.has(file!)));
    const masked = files.filter((file) => file.deletes.length > 0 && !taken.has(file));
    this.#groups = [
      ...merged.map((files) => ({ files, staysInRun: false })),
      ...masked.map((file) => ({ files: [file], staysInRun: true })),
    ].map((group) => ({ ...group, key: `cluster ${this.#keys++}` }));
  }
}
