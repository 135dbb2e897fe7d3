import type { Session } from "../../engine/duckdb/engine.js";
import { slicedGroups, unionAll } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { canBuildTogether, unionOfParts, type QueryPart } from "../../engine/read/query-parts.js";
import { orderByKeys } from "../../engine/write/ordering.js";
import { zOrder } from "../../engine/write/z-order.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { WriteSettings } from "../../model/table/configuration.js";
import { sizeOf, type NewFile } from "../../model/table/data-file.js";
import { CancelledError } from "../../storage/cancellation.js";
import { Compaction, type GroupPlan } from "../../transaction/compaction/compaction.js";
import type { FileGroup } from "../../transaction/compaction/lost-groups.js";
import { Repair } from "../../transaction/repair.js";
import { Transaction } from "../../transaction/transaction.js";
import { sumBy } from "../../util/collections.js";
import { CompactionIndex } from "../keys/compaction-index.js";
import { rowAccessOf } from "../run/read-rows.js";
import { commitWork } from "../run/commit-work.js";
import { compactBySplice } from "../run/splices.js";
import { StatementRun } from "../run/statement-run.js";
import { compactionSettings, type TableContext } from "../shared/context.js";
import type { CommitOptions, WriteResult } from "../shared/options.js";
import { runTag, type Layout } from "../due/run-tag.js";

export interface CompactionGroup extends FileGroup {
  readonly layout: Layout;
}

export type CompactionPlan = GroupPlan<CompactionGroup>;

/** Says what to compact in a version. It is asked again after each commit, and after a conflict. */
export type CompactionPlanner = (state: TableSnapshot, settings: WriteSettings) => Promise<CompactionPlan>;

export interface CompactOptions extends Pick<CommitOptions, "signal" | "onProgress" | "retry" | "userMetadata"> {
  /** Asked before each group. Once it is true, the groups that are written are committed, and no other is begun. */
  readonly shouldStop?: () => boolean;
  /** The longest that other writers may be held back. A group that needs a longer turn is left as it is. */
  readonly maxTurnMs?: number;
  /** As in `CompactionJob`. */
  readonly skipsFailed?: (group: CompactionGroup, error: unknown) => boolean;
  /** Throws if nothing may be committed on this version. */
  readonly checkBase?: (base: TableSnapshot) => void;
  /** Is told of each commit, since a later failure leaves no result. */
  readonly onCommit?: (version: number, counts: CompactionCounts) => void;
}

export type CompactionCounts = Record<"filesAdded" | "filesRemoved" | "bytesAdded" | "bytesRemoved", number>;

export function addCounts(totals: CompactionCounts, more: CompactionCounts): void {
  for (const key of Object.keys(more) as (keyof CompactionCounts)[]) totals[key] += more[key];
}

/** What a compaction did, over all its commits. */
export interface OptimizeResult extends Pick<
  WriteResult,
  "version" | "snapshotId" | "committed" | "filesAdded" | "filesRemoved" | "attempts"
> {
  readonly bytesAdded: number;
  readonly bytesRemoved: number;
}

/** Rewrites the groups that the planner gives, in as many commits as it takes, until it gives no new one. */
export async function compact(
  context: TableContext,
  plan: CompactionPlanner,
  options: CompactOptions,
): Promise<OptimizeResult> {
  const { signal, shouldStop, maxTurnMs, skipsFailed } = options;
  const totals = { filesAdded: 0, filesRemoved: 0, bytesAdded: 0, bytesRemoved: 0 };
  let landed: WriteResult | undefined;
  context.runtime.lifetime.checkOpen();
  const { deletedRowsOf, findRows } = rowAccessOf(context, signal);
  const index = new CompactionIndex(context, signal);
  const compaction = new Compaction<CompactionGroup>(context, {
    ...{ signal, shouldStop, maxTurnMs, skipsFailed, retry: { ...context.options.retry, ...options.retry } },
    deletedRowsOf,
    findRows:
      findRows &&
      (async (rows, targets, state) =>
        index.findRows(rows, targets, state.configuration) ?? findRows(rows, targets, state)),
    plan: (state) => plan(state, compactionSettings(context, state)),
    isOrdered: ({ layout }) => Boolean(layout.sortOrder ?? layout.zOrderBy),
    async rewrite(state, group, willWrite) {
      if (context.rowWork) return context.rowWork.rewrite(state, group, willWrite);
      // This transaction is never committed. It only tells the run which version it reads.
      const transaction = new Transaction(state, new Repair(context.format, state));
      const run = new StatementRun(context, transaction, "optimize", options);
      const outputs = await run.withSession((session) => rewrite(run, session, group, willWrite));
      await index.follow(state.configuration, group.files, outputs);
      return outputs;
    },
    async commit(work) {
      const { value, result } = await commitWork(context, options, (transaction) => {
        options.checkBase?.(transaction.base);
        return work(transaction);
      });
      if (!result.committed) return result.attempts;
      landed = result;
      const { version, filesAdded, filesRemoved } = result;
      const { added, removed } = value!;
      const counts = { filesAdded, filesRemoved, bytesAdded: sizeOf(added), bytesRemoved: sizeOf(removed) };
      addCounts(totals, counts);
      options.onCommit?.(version, counts);
      return result.attempts;
    },
  });
  const last = await compaction
    .run()
    .finally(() => index.close())
    .catch((error: unknown) => {
      // Rejecting with the signal's reason would imply that nothing was committed, so return what was committed
      // instead.
      if (landed && signal?.aborted && (error === signal.reason || error instanceof CancelledError)) return landed;
      throw error;
    });
  const { version, snapshotId } = landed ?? last;
  const { attempts } = compaction;
  return {
    version,
    ...(snapshotId !== undefined && { snapshotId }),
    committed: landed !== undefined,
    ...totals,
    attempts,
  };
}

async function rewrite(
  run: StatementRun,
  session: Session,
  { files, layout }: CompactionGroup,
  willWrite: (location: string) => void,
): Promise<NewFile[]> {
  const schema = run.schemaWithRowIds;
  const { store } = run.context;
  const { targetFileSize, sortOrder, zOrderBy, clustered } = layout;
  const destination = {
    ...run.destination(schema, { ...run.settings, targetFileSize }),
    willWrite,
    input: { bytes: sizeOf(files), rows: sumBy(files, ({ rows = NaN }) => rows) || undefined },
    nameTag: runTag(layout, run.context.environment.uuid()),
    // When the engine is given the partition it streams the rows. Otherwise it must buffer them to split by partition.
    partition: files.every((file) => file.spec.id === run.state.configuration.spec.id)
      ? files[0]!.partition
      : undefined,
  };
  const spliced = sortOrder || zOrderBy ? undefined : await compactBySplice(run, files, destination);
  if (spliced) return spliced;

  const parts = slicedGroups(store, files).map(
    ({ group, slice }): QueryPart =>
      (session) =>
        liveRows({ ...run.reader(session), slice }, group, schema),
  );
  const rows = unionAll(await unionOfParts(session, parts, schema, canBuildTogether(store, files)));
  const order = zOrderBy
    ? await zOrder(session, rows, schema, zOrderBy, clustered ? "hilbert" : "z")
    : sortOrder && orderByKeys(sortOrder, schema, false);
  const written = await run.write(session, rows, { ...destination, order });
  return clustered ? written.map((file) => ({ ...file, clustered })) : written;
}
