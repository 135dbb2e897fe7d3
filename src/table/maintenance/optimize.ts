import type { Session } from "../../engine/duckdb/engine.js";
import { inGroups, unionAll } from "../../engine/read/file-rows.js";
import { bindFilter } from "../../engine/expression/filter.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { zOrder } from "../../engine/write/z-order.js";
import type { DataFile } from "../../model/table/data-file.js";
import { checkKeys } from "../../util/known-keys.js";
import { layoutOf, planCompaction, runTag, type LayoutOptions, type Layout } from "./compaction-plan.js";
import type { TableContext } from "../shared/context.js";
import { WORK_KEYS, type CommitOptions, type Where, type WriteResult } from "../shared/options.js";
import { pushAll, StatementRun } from "../run/statement-run.js";
import { commitWork } from "../run/commit-work.js";
import { orderByKeys } from "../../engine/write/ordering.js";
import { reportMaintenance } from "../../util/maintenance-events.js";
import { CancelledError } from "../../storage/cancellation.js";

/** What to compact, and into what. */
export interface OptimizeOptions extends LayoutOptions, Pick<CommitOptions, "signal" | "onProgress" | "retry"> {
  /** Only the files that may hold a matching row. */
  readonly where?: Where;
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

export async function optimize(context: TableContext, options: OptimizeOptions): Promise<OptimizeResult> {
  checkKeys(options, ["where", "sortBy", "zOrderBy", "targetFileSize", "retry", ...WORK_KEYS], "optimize");
  return reportOptimize(context, options, () => compactAll(context, options));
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

async function compactAll(context: TableContext, options: OptimizeOptions): Promise<OptimizeResult> {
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
      compactSome(new StatementRun(context, transaction, "optimize", options), options, done),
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
function compactSome(
  run: StatementRun,
  options: OptimizeOptions,
  done: ReadonlySet<string>,
): Promise<{ keys: string[]; bytesAdded: number; bytesRemoved: number }> {
  return run.context.runtime.engine.withSession(options.signal, async (session) => {
    const { configuration } = run.state;
    const layout = layoutOf(options, configuration, run.settings);
    const filter = await bindFilter(session, options.where, run.schema);
    // The read is not recorded in the transaction: compaction depends on no rows, only on its files staying unchanged.
    const { files } = await run.state.files(filter.predicate);
    const groups = [...planCompaction(files, configuration.spec, layout)].filter(([key]) => !done.has(key));
    const keys: string[] = [];
    for await (const [key, group] of session.inTurn(groups)) {
      if (keys.length >= GROUPS_PER_COMMIT || sizeOf(run.removed) >= BYTES_PER_COMMIT) break;
      await rewrite(run, session, group, layout);
      keys.push(key);
    }

    if (keys.length > 0 || (await run.state.hasLooseMetadata()))
      run.finish({}, options.where === undefined ? undefined : filter.text);
    return { keys, bytesAdded: sizeOf(run.added), bytesRemoved: sizeOf(run.removed) };
  });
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
