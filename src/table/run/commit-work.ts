import { openSource } from "../../engine/sources/open-source.js";
import type { RowSource, SourceHost } from "../../engine/sources/source.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { AppVersion } from "../../model/table/change.js";
import { InputError } from "../../util/errors.js";
import type { Lifetime } from "../../runtime/lifetime.js";
import type { TransactionOutcome } from "../../transaction/committer.js";
import type { Transaction } from "../../transaction/transaction.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { BadRowOptions, CommitOptions, WorkOptions, WriteResult } from "../shared/options.js";
import { rowAccessOf } from "./read-rows.js";
import { exactVersion, type AnyVersion } from "../shared/version.js";

interface CommitWorkOptions extends CommitOptions<AnyVersion> {
  /** Lets the commit go ahead while the runtime is closing. It is for a writer's last rows. */
  readonly outlastsClose?: boolean;
  /** The longest that the write may hold others back with a turn. With 0 it never asks for one. */
  readonly maxTurnMs?: number;
  /** As for `runWrite`. */
  readonly mayStartEarly?: boolean;
}

/** Runs work as one commit, unless `txn` shows that it has been committed before. */
export function commitWork<T>(
  context: TableContext,
  options: CommitWorkOptions,
  work: (transaction: Transaction) => Promise<T>,
  start?: () => Promise<TableSnapshot>,
): Promise<{ value: T | undefined; result: WriteResult }> {
  const { isolation, signal, onProgress } = options;
  return withTableName(context.format.root, async () => {
    const txn = options.txn === undefined ? undefined : readAppVersion(options.txn);
    const { lifetime } = context.runtime;
    const checkOpen = (): void => (options.outlastsClose ? undefined : lifetime.checkOpen());
    checkOpen();
    const retry = { ...context.options.retry, ...options.retry };
    const commit = () =>
      context.committer.run(
        async (transaction) => {
          checkOpen();
          if (txn && !(await recordAppVersion(transaction, txn))) return undefined;
          const value = await work(transaction);
          // Until here `close` does not wait, because the work may be the caller's code, and may never end.
          checkOpen();
          holdClose(lifetime, transaction);
          onProgress?.({ phase: "committing" });
          return { value };
        },
        {
          isolation,
          retry,
          signal,
          start,
          maxTurnMs: options.maxTurnMs,
          userMetadata: options.userMetadata,
          mayStartEarly: options.mayStartEarly,
          ...rowAccessOf(context, signal),
        },
      );
    const mustNotLose = Number.isFinite(retry.maxAttempts);
    const { value, ...outcome } = await (context.betweenWrites?.(commit) ??
      context.runtime.gates.use(context.format.root, (gate) => gate.write({ signal, mustNotLose }, commit)));
    return { value: value?.value, result: finishWrite(context, outcome, value === undefined) };
  });
}

/** Notifies the handle that a write has succeeded, and returns the write's result. */
export function finishWrite(
  context: TableContext,
  { change, commitResult, attempts }: Omit<TransactionOutcome<unknown>, "value">,
  skipped: boolean,
): WriteResult {
  const result: WriteResult = {
    version: commitResult.version,
    ...(commitResult.snapshotId !== undefined && { snapshotId: commitResult.snapshotId }),
    timestamp: new Date(commitResult.timestamp),
    committed: change !== undefined,
    skipped,
    rowsInserted: change?.rows.inserted ?? 0,
    rowsUpdated: change?.rows.updated ?? 0,
    rowsDeleted: change?.rows.deleted ?? 0,
    filesAdded: change?.added.length ?? 0,
    filesMasked: change?.withDeletes.length ?? 0,
    filesRemoved: change?.removed.length ?? 0,
    attempts,
  };
  if (change) context.seenOffsets.noteCommit(change.appVersions);
  if (result.committed) context.onCommit?.(result);
  return result;
}

/** Makes the runtime's `close` wait for the transaction's commit. */
export function holdClose(lifetime: Lifetime, transaction: Transaction): void {
  lifetime.track(new Promise<void>((resolve) => transaction.onEnd(() => Promise.resolve(resolve()))));
}

/** Whether the table already has this version of the application, or a later one. It counts as read. */
export async function isReplay(transaction: Transaction, { appId, version }: AppVersion): Promise<boolean> {
  return ((await transaction.appVersion(appId)) ?? -1) >= version;
}

/** Records the application's version in the transaction. False if the table already has this version or a later one. */
async function recordAppVersion(transaction: Transaction, txn: AppVersion): Promise<boolean> {
  if (await isReplay(transaction, txn)) return false;
  transaction.setAppVersion(txn.appId, txn.version);
  return true;
}

export function readAppVersion(txn: AppVersion<AnyVersion>): AppVersion {
  const isWhole = typeof txn?.version === "bigint" || Number.isInteger(txn?.version);
  if (typeof txn?.appId !== "string" || txn.appId === "" || !isWhole || txn.version < 0) {
    throw new InputError("txn must be { appId, version }: a name, and a whole number of at least 0.");
  }
  return { appId: txn.appId, version: exactVersion(txn.version) };
}

/** Opens a source and keeps it, with any rows staged from it, until the work has ended, however often that retries. */
export async function withSource<T>(
  host: SourceHost,
  source: unknown,
  options: WorkOptions,
  work: (rows: RowSource) => Promise<T>,
): Promise<T> {
  const rows = await sourceOf(host, source, options);
  try {
    return await work(rows);
  } finally {
    await rows.dispose();
  }
}

export function sourceOf(host: SourceHost, source: unknown, options: WorkOptions & BadRowOptions): Promise<RowSource> {
  const { signal, onProgress, onBadRow } = options;
  if (onBadRow !== undefined && typeof onBadRow !== "function") throw new InputError("onBadRow must be a function.");
  return openSource(source, {
    ...host,
    signal,
    setsAside: onBadRow !== undefined,
    onRows: onProgress && ((rows) => onProgress({ phase: "staging", rows })),
  });
}
