// Makes one transaction out of a writer's calls.
//
// Invariant: each call is applied whole or not at all. A refused call does not affect the others, except that
// offsets.ts refuses the later batches of its sources.

import { rm } from "node:fs/promises";
import type { Destination } from "../../engine/write/written-file.js";
import type { Schema } from "../../model/types/types.js";
import type { Transaction } from "../../transaction/transaction.js";
import { InputError } from "../../util/errors.js";
import { StatementRun } from "../run/statement-run.js";
import type { TableContext } from "../shared/context.js";
import type { RowChange } from "../statements/keyed/keying.js";
import type { ChangeReader, GivenChange } from "./change-reader.js";
import { FittedCalls, type WriterDrift } from "./fitted-calls.js";
import { TransactionOffsets, type Span } from "./offsets.js";
import type { Failure } from "./receipts.js";
import type { Draft, Target } from "./targets.js";

/** One call of `write`, `delete` or `apply`. */
export interface Call {
  /** The schema that `changes` are in. */
  readonly schema: Schema;
  readonly changes: readonly RowChange[];
  /** In place of `changes`, if they did not fit that schema. They are read under the one that the commit finds. */
  readonly unread: readonly GivenChange[] | undefined;
  readonly spans: readonly Span[] | undefined;
}

/** One attempt of a writer at a commit. */
export interface Attempt {
  readonly context: TableContext;
  readonly transaction: Transaction;
  readonly target: Target;
  readonly reader: ChangeReader;
  /** Present if the writer has `mergeSchema` or `rescue`. */
  readonly drift: WriterDrift | undefined;
}

/** Why a call is not part of its group's commit. */
export type Omissions = Map<Call, Failure | "skipped">;

/**
 * Applies the calls that the table accepts, and puts the others in `omitted`. Some rules, such as CHECK constraints, are applied
 * only by the write itself. A failure that is no single call's fault is thrown.
 */
export async function commitCalls(attempt: Attempt, all: readonly Call[], omitted: Omissions): Promise<void> {
  const { context, transaction, target, reader, drift } = attempt;
  if (!drift) return void (await applyCalls(attempt, undefined, all, omitted));
  // Which calls are left out is known only after they have been fitted. If one of them added a column, all are fitted again.
  const barred = new Map<Call, unknown>();
  for (;;) {
    const run = new StatementRun(context, transaction, target.operation, {});
    const fitted = await FittedCalls.plan(run, reader, drift, all, barred);
    if (await applyCalls(attempt, fitted, all, omitted)) return;
    for (const [call, omission] of omitted)
      if (!fitted.wasRefused(call)) barred.set(call, omission === "skipped" ? undefined : omission.error);
    omitted.clear();
  }
}

/** Returns false, without changing the transaction, if `fitted` has columns that no accepted call needs. */
async function applyCalls(
  { context, transaction, target, reader }: Attempt,
  fitted: FittedCalls | undefined,
  all: readonly Call[],
  omitted: Omissions,
): Promise<boolean> {
  const newRun = (): StatementRun => {
    const run = new StatementRun(context, transaction, target.operation, {});
    if (fitted) run.resetTo(fitted.state);
    return run;
  };
  const run = newRun();
  const offsets = new TransactionOffsets(transaction);
  const schema = fitted?.reader.schema ?? target.schemaFor(all, reader.schema);
  const changesOf = fitted ? (call: Call) => fitted.changesOf(call) : changesUnder(schema, reader);
  const [calls, batches]: [Call[], (readonly RowChange[])[]] = [[], []];
  for (const call of all) {
    try {
      if (call.spans) await offsets.load(call.spans);
      if (call.spans && offsets.has(call.spans)) {
        omitted.set(call, "skipped");
        continue;
      }
      batches.push(changesOf(call));
      calls.push(call);
    } catch (error) {
      omitted.set(call, { error });
    }
  }
  if (fitted?.hasNeedlessColumns(omitted)) return false;
  if (calls.length === 0) return true;

  const draft = await target.draft(run, schema, batches);
  const add = (start: number, end: number): (() => void) => {
    const [size, undoOffsets] = [draft.size, offsets.savepoint()];
    for (let index = start; index < end; index++) {
      const omission = addCall(draft, offsets, calls[index]!, index);
      if (omission) omitted.set(calls[index]!, omission);
    }
    return () => {
      draft.truncate(size);
      undoOffsets();
      for (let index = start; index < end; index++) omitted.delete(calls[index]!);
    };
  };
  const undo = add(0, calls.length);
  if (fitted?.hasNeedlessColumns(omitted)) return false;
  if (await refusalOf(draft.write(run))) {
    undo();
    await withTrial(run, target, async (trial) => {
      // If writing zero rows fails too, the schema is at fault and not a row, as when a column has been dropped.
      await draft.tryWriting(trial, 0);
      await findRefused(calls, omitted, async (start, end) => {
        const [size, undo] = [draft.size, add(start, end)];
        const error = await refusalOf(draft.tryWriting(trial, size));
        if (error) undo();
        return error;
      });
    });
    if (fitted?.hasNeedlessColumns(omitted)) return false;
    if (draft.size > 0) await draft.write(newRun());
  }
  offsets.record();
  return true;
}

/**
 * Returns a function that gives a call's changes in `schema`. That is the reader's schema, or else one that all the
 * calls share.
 */
function changesUnder(schema: Schema, reader: ChangeReader): (call: Call) => readonly RowChange[] {
  const converters = new Map<Schema, (change: RowChange) => RowChange>();
  return (call) => {
    if (call.unread) return call.unread.map((change) => reader.read(change));
    if (call.schema === schema) return call.changes;
    if (!converters.has(call.schema)) converters.set(call.schema, reader.converter(call.schema));
    return call.changes.map(converters.get(call.schema)!);
  };
}

function addCall(
  draft: Draft,
  offsets: TransactionOffsets,
  { spans }: Call,
  index: number,
): Failure | "skipped" | undefined {
  if (spans && offsets.has(spans)) return "skipped";
  const { size } = draft;
  try {
    if (spans) offsets.check(spans);
    draft.add(index);
    if (spans) offsets.take(spans);
    return undefined;
  } catch (error) {
    draft.truncate(size);
    return { error };
  }
}

/**
 * Finds the calls that the write refuses, by trying ranges of them. Halving the range after a failure and doubling it
 * after a success keeps the attempts few.
 */
async function findRefused(
  calls: readonly Call[],
  omitted: Omissions,
  attempt: (start: number, end: number) => Promise<InputError | undefined>,
): Promise<void> {
  for (let start = 0, size = Math.ceil(calls.length / 2); start < calls.length;) {
    const end = Math.min(start + size, calls.length);
    const error = await attempt(start, end);
    if (!error) [start, size] = [end, size * 2];
    else if (end - start > 1) size = (end - start) >> 1;
    else omitted.set(calls[start++]!, { error });
  }
}

async function refusalOf(write: Promise<unknown>): Promise<InputError | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    if (error instanceof InputError && error.code === "INVALID_INPUT") return error;
    throw error;
  }
}

async function withTrial(
  run: StatementRun,
  target: Target,
  work: (trial: StatementRun) => Promise<void>,
): Promise<void> {
  const folder = run.context.runtime.scratch.newPath();
  try {
    await work(new TrialRun(run, target, folder));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A write that is made only to see whether it fails. Its files go to a local folder, and cost the table's store nothing. */
class TrialRun extends StatementRun {
  readonly #folder: string;

  constructor({ context, transaction, state }: StatementRun, { operation }: Target, folder: string) {
    super(context, transaction, operation, {});
    this.resetTo(state);
    this.#folder = folder;
  }

  override destination(schema?: Schema): Destination {
    return {
      ...super.destination(schema),
      store: this.context.runtime.openStore(this.#folder),
      root: this.#folder,
      willWrite: () => undefined,
    };
  }
}
