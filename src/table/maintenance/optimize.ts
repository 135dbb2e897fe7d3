import { checkBoolean } from "../../util/setting-checks.js";
import { inDialect, type DialectOptions } from "../shared/dialect.js";
import { bindFilter } from "../../engine/expression/filter.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { InputError } from "../../util/errors.js";
import { assertCanWrite } from "../../storage/store.js";
import { checkKeys } from "../../util/known-keys.js";
import { reportMaintenance } from "../../util/events/maintenance-events.js";
import type { TableContext } from "../shared/context.js";
import { WORK_KEYS, type CommitOptions, type Where } from "../shared/options.js";
import { stillLive } from "../due/file-groups.js";
import { ClusterPlanner } from "./cluster-plan.js";
import { compact, type CompactionGroup, type CompactionPlanner, type OptimizeResult } from "./compact.js";
import { layoutOf, OLD_PARTITIONING, planCompaction, splitGroup, type LayoutOptions } from "./compaction-plan.js";
import type { Layout } from "../due/run-tag.js";
import { readUserMetadata } from "../../model/table/user-metadata.js";

export type { OptimizeResult };

/** The options of `optimize`: which files to compact, and how to lay out the new ones. */
export interface OptimizeOptions
  extends LayoutOptions, Pick<CommitOptions, "signal" | "onProgress" | "retry" | "userMetadata">, DialectOptions {
  /** Compacts only the files that may hold a row which matches this filter. */
  readonly where?: Where;
  /** On a clustered table, also rewrites the files that were clustered by an earlier choice of columns. */
  readonly full?: boolean;
}

export async function optimize(context: TableContext, options: OptimizeOptions): Promise<OptimizeResult> {
  checkKeys(
    options,
    ["where", "dialect", "sortBy", "zOrderBy", "full", "targetFileSize", "retry", "userMetadata", ...WORK_KEYS],
    "optimize",
  );
  // A compaction rewrites its files before it starts a commit, which would find the fault too late.
  readUserMetadata(options.userMetadata);
  assertCanWrite(context.store);
  return reportOptimize(context, options, () =>
    compact(context, plannerOf(context, inDialect(options, context)), options),
  );
}

/** Runs a compaction, here or on an executor, and sends its `maintenance` event. */
export function reportOptimize(
  context: TableContext,
  { signal }: OptimizeOptions,
  work: () => Promise<OptimizeResult>,
): Promise<OptimizeResult> {
  const detailsOf = ({ version, filesAdded, filesRemoved }: OptimizeResult) => ({ version, filesAdded, filesRemoved });
  return reportMaintenance(context, { table: context.format.root, task: "optimize", signal, detailsOf }, work);
}

/** Whether the call is to cluster the table. An order that it gives takes the place of the clustering. */
function clusters(state: TableSnapshot, { sortBy, zOrderBy, full = false }: OptimizeOptions): boolean {
  checkBoolean(full, "full");
  const isClustered = Boolean(state.clusterBy?.().length) && !sortBy && !zOrderBy;
  if (full && !isClustered) throw new InputError("full is for a clustered table, without sortBy or zOrderBy.");
  return isClustered;
}

function plannerOf({ runtime, environment }: TableContext, options: OptimizeOptions): CompactionPlanner {
  let clusterPlanner: ClusterPlanner | undefined;
  // A large group is split only once. Its parts then keep their keys, and their outputs are not merged again.
  const splits = new Map<string, CompactionGroup[]>();
  const byPartition = (state: TableSnapshot, files: readonly DataFile[], layout: Layout): CompactionGroup[] =>
    [...planCompaction(files, state.configuration.spec, layout)].flatMap(([key, members]) => {
      const earlier = splits.get(key);
      if (earlier) return stillLive(earlier, members);
      const parts = (layout.sortOrder ?? layout.zOrderBy) ? [members] : splitGroup(members, layout);
      if (parts.length === 1) return { key, files: members, layout };
      // Repartitioned files are not one run, since they are still to be merged within each partition.
      const shared = key === OLD_PARTITIONING ? layout : { ...layout, runId: environment.uuid() };
      const split = parts.map((part, index) => ({ key: `${index} ${key}`, files: part, layout: shared }));
      splits.set(key, split);
      return split;
    });
  const byCluster = async (state: TableSnapshot, files: readonly DataFile[], layout: Layout) => {
    const all = options.where === undefined ? files : (await state.files(ALL_ROWS)).files;
    return (clusterPlanner ??= new ClusterPlanner(environment, options.full === true)).plan(state, all, files, layout);
  };
  return async (state, settings) => {
    const layout = layoutOf(options, state.configuration, settings);
    const group = clusters(state, options) ? byCluster : byPartition;
    const filter = await runtime.engine.withSession(options.signal, (session) =>
      bindFilter(session, options.where, state.configuration.schema),
    );
    return {
      groups: await group(state, (await state.files(filter.predicate)).files, layout),
      predicate: filter.predicate,
      filter: options.where === undefined ? undefined : filter.text,
      mergesMetadata: await state.hasLooseMetadata(),
    };
  };
}
