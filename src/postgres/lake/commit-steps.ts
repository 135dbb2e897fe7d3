import type { Staging } from "../../engine/sources/staging.js";
import { runAcrossTables, type Wanted } from "../../table/statements/multi-table.js";
import { withTableName } from "../../table/shared/context.js";
import type { Transaction } from "../../transaction/transaction.js";
import { readerOf } from "../shape/values.js";
import { ChangeDecoder, type SourceChange } from "../source/pgoutput.js";
import type { Spool } from "../source/spool.js";
import { applyByKey } from "./by-key.js";
import { applyByValue } from "./by-value.js";
import type { Replica } from "./replica.js";
import { fillOf, replaceAll, runsOf, truncate, type NewRun } from "./reshape.js";

/** A large source transaction is applied as several statements of about this size. */
const STATEMENT = { changes: 65_536, bytes: 12 * 2 ** 20 };

/** What one table gets in a commit: the rows of a snapshot, the changes of a batch, or one after the other. */
export interface Step {
  readonly replica: Replica;
  readonly copy?: Staging | undefined;
  readonly spool?: Spool | undefined;
}

/** Whether the tables are in a catalog that can commit them together. */
export async function commitsAtOnce(replicas: readonly Replica[]): Promise<boolean> {
  for (const { context } of replicas) if (!(await context.format.multiTable?.canCommit())) return false;
  return true;
}

/**
 * Commits the steps and the new position, in one commit for all tables or in one for each. Returns the number of rows
 * in each step's `copy`.
 */
export async function commitSteps(
  steps: readonly Step[],
  position: number,
  atOnce: boolean,
  signal: AbortSignal,
): Promise<Map<Replica, number>> {
  const copied = new Map<Replica, number>();
  for (const group of atOnce && steps.length > 0 ? [steps] : steps.map((step) => [step])) {
    const contexts = group.map(({ replica }) => replica.context);
    const { runtime, options } = contexts[0]!;
    await runAcrossTables(
      runtime,
      async (open) => {
        for (const [index, step] of group.entries()) {
          const { inner } = await open(() => contexts.slice(index) as unknown as Wanted);
          const rows = await withTableName(contexts[index]!.format.root, () => write(step, inner, position, signal));
          if (step.copy) copied.set(step.replica, rows);
        }
      },
      { isolation: "serializable", retry: options.retry, signal },
    );
    for (const { replica } of group) replica.committed(position);
  }
  return copied;
}

async function write(step: Step, transaction: Transaction, position: number, signal: AbortSignal): Promise<number> {
  const { replica, copy, spool } = step;
  const newRun = runsOf(replica.context, transaction, signal);
  await replica.storePosition(transaction, position);
  const rows = copy ? await replaceAll(newRun, replica.shape, copy) : 0;
  replica.checkColumns(transaction.state.configuration.schema);
  if (spool?.truncates) await truncate(newRun);
  if (spool) await applySpool(newRun, transaction, replica, spool);
  return rows;
}

async function applySpool(newRun: NewRun, transaction: Transaction, replica: Replica, spool: Spool): Promise<void> {
  const { source, shape } = replica;
  const decoder = new ChangeDecoder(
    shape.columns.map((column) => readerOf(source.name, column)),
    shape.columns.map((column, index) => (index < shape.copiedColumns ? null : fillOf(source.name, column))),
  );
  const apply = shape.key.length > 0 ? applyByKey : applyByValue;
  let [changes, bytes]: [SourceChange[], number] = [[], 0];
  for await (const page of spool.pages()) {
    if (changes.length >= STATEMENT.changes || bytes >= STATEMENT.bytes) {
      await apply(newRun, replica, changes);
      transaction.widenReads();
      [changes, bytes] = [[], 0];
    }
    for (const change of decoder.decode(page)) changes.push(change);
    bytes += page.length;
  }
  if (changes.length > 0) await apply(newRun, replica, changes);
}
