import type { Session } from "../../engine/duckdb/engine.js";
import { inGroups, unionAll } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { orderByKeys } from "../../engine/write/ordering.js";
import { zOrder } from "../../engine/write/z-order.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { WriteSettings } from "../../model/table/configuration.js";
import type { DataFile } from "../../model/table/data-file.js";
import { CancelledError } from "../../storage/cancellation.js";
import { commitWork } from "../run/commit-work.js";
import { pushAll, StatementRun } from "../run/statement-run.js";
import type { TableContext } from "../shared/context.js";
import type { CommitOptions, WriteResult } from "../shared/options.js";
import { runTag, type Layout } from "./compaction-plan.js";

/** Files that are rewritten together. */
export interface CompactionGroup {
  /** Once a group has been committed, later groups with its key are ignored. That is what ends a compaction. */
  readonly key: string;
  /** As the snapshot listed them: files of one partition, or of older partition specs. */
  readonly files: readonly DataFile[];
  readonly layout: Layout;
}

export interface CompactionPlan {
  /** In the order in which to rewrite them. No file is in two groups. */
  readonly groups: readonly CompactionGroup[];
  /** The filter as the user wrote it, for the history. */
  readonly filter?: string;
  /** Whether to make a commit that only merges metadata files, if there is no group to rewrite. */
  readonly mergesMetadata: boolean;
}

/** Says what to compact in a version. It is asked again after each commit, and after a conflict. */
export type CompactionPlanner = (state: TableSnapshot, settings: WriteSettings) => Promise<CompactionPlan>;

export interface CompactOptions extends Pick<CommitOptions, "signal" | "onProgress" | "retry"> {
  /** Asked before each group. Once it is true, the groups that are written are committed, and no other is begun. */
  readonly shouldStop?: () => boolean;
}

/** What a compaction did, over all its commits. */
export interface OptimizeResult extends Pick<
  WriteResult,
  "version" | "snapshotId" | "committed" | "filesAdded" | "filesRemoved" | "attempts"
> {
  readonly bytesAdded: number;
  readonly bytesRemoved: number;
}

/** A conflict costs the work of one commit, so a large compaction is several. */
const BYTES_PER_COMMIT = 2 ** 30;
const GROUPS_PER_COMMIT = 200;

/** Rewrites the groups that the planner gives, in as many commits as it takes, until it gives no new one. */
export async function compact(
  context: TableContext,
  plan: CompactionPlanner,
  options: CompactOptions,
): Promise<OptimizeResult> {
  const totals = { filesAdded: 0, filesRemoved: 0, bytesAdded: 0, bytesRemoved: 0, attempts: 0 };
  // Each partition is compacted only once, or writes to a busy table could keep this loop going for ever.
  const done = new Set<string>();
  let landed: WriteResult | undefined;
  const resultAt = ({ version, snapshotId, committed }: WriteResult): OptimizeResult => ({
    version,
    ...(snapshotId !== undefined && { snapshotId }),
    committed,
    ...totals,
  });
  for (;;) {
    const outcome = await commitWork(context, options, (transaction) =>
      compactSome(new StatementRun(context, transaction, "optimize", options), plan, options, done),
    ).catch((error: unknown) => {
      // The signal's reason would say that nothing was committed, so the caller is told what was.
      if (landed && options.signal?.aborted && (error === options.signal.reason || error instanceof CancelledError))
        return undefined;
      throw error;
    });
    if (!outcome) return resultAt(landed!);
    const { value, result } = outcome;
    const { keys, bytesAdded, bytesRemoved } = value!;
    const step = { ...result, bytesAdded, bytesRemoved };
    for (const key of Object.keys(totals) as (keyof typeof totals)[]) totals[key] += step[key];
    if (result.committed) landed = result;
    for (const key of keys) done.add(key);
    if (keys.length === 0) return resultAt(landed ?? result);
  }
}

/** Compacts as many groups as fit in one commit. With no files left to rewrite, it compacts the metadata. */
async function compactSome(
  run: StatementRun,
  plan: CompactionPlanner,
  { shouldStop }: CompactOptions,
  done: ReadonlySet<string>,
): Promise<{ keys: string[]; bytesAdded: number; bytesRemoved: number }> {
  // The read is not recorded in the transaction: compaction depends on no rows, only on its files staying unchanged.
  const { groups, filter, mergesMetadata } = await plan(run.state, run.settings);
  const keys: string[] = [];
  for (const { key, files, layout } of groups.filter(({ key }) => !done.has(key))) {
    if (keys.length >= GROUPS_PER_COMMIT || sizeOf(run.removed) >= BYTES_PER_COMMIT || shouldStop?.()) break;
    await run.withSession((session) => rewrite(run, session, files, layout));
    keys.push(key);
  }
  if (keys.length > 0 || (mergesMetadata && !shouldStop?.())) run.finish({}, filter);
  return { keys, bytesAdded: sizeOf(run.added), bytesRemoved: sizeOf(run.removed) };
}

async function rewrite(run: StatementRun, session: Session, files: readonly DataFile[], layout: Layout): Promise<void> {
  const schema = run.schemaWithRowIds;
  const queries: string[] = [];
  for (const group of inGroups(files)) {
    queries.push(`SELECT ${sqlNames(schema).join(", ")} FROM (${await liveRows(run.reader(session), group, schema)})`);
  }
  const rows = unionAll(queries);
  const { targetFileSize, sortOrder, zOrderBy } = layout;
  const destination = {
    ...run.destination(schema, { ...run.settings, targetFileSize }),
    nameTag: runTag(layout, run.context.environment.uuid()),
    order: zOrderBy
      ? await zOrder(session, rows, schema, zOrderBy)
      : sortOrder && orderByKeys(sortOrder, schema, false),
    // When the engine is given the partition it streams the rows. Otherwise it must buffer them to split by partition.
    partition: files.every((file) => file.spec.id === run.state.configuration.spec.id)
      ? files[0]!.partition
      : undefined,
  };
  pushAll(run.added, await run.write(session, rows, destination));
  pushAll(run.removed, files);
}

function sizeOf(files: readonly DataFile[]): number {
  return files.reduce((total, file) => total + file.size, 0);
}
