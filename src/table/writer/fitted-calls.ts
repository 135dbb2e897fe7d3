// `mergeSchema` and `rescue` in a writer. Its calls keep their objects, and each attempt at a commit fits them to the schema
// that it finds. So a column that another writer has just added is used, or is rescued from, like any other.

import type { TableSnapshot } from "../../formats/snapshot.js";
import type { RowFitter } from "../../model/schema/row-fitter.js";
import type { Schema } from "../../model/types/types.js";
import { copyRow, isObject } from "../../model/values/row-objects.js";
import type { InputError } from "../../util/errors.js";
import type { StatementRun } from "../run/statement-run.js";
import { planFit, type DriftOptions } from "../statements/drift.js";
import { bindKeying, type KeyNames, type RowChange } from "../statements/keyed/keying.js";
import type { ChangeReader, GivenChange } from "./change-reader.js";

/** A call of a writer that has either option. */
interface UnreadCall {
  readonly unread: readonly GivenChange[] | undefined;
}

export interface WriterDrift extends DriftOptions {
  readonly names: KeyNames | undefined;
}

/** Copies of the changes, which the caller may reuse, and roughly their size. */
export function copyChanges(given: readonly GivenChange[], schema: Schema): { unread: GivenChange[]; bytes: number } {
  let bytes = 0;
  const unread = given.map(({ row, isDelete, place }) => {
    const copy = copyRow(row, schema);
    bytes += copy.bytes;
    return { row: copy.row, isDelete, place };
  });
  return { unread, bytes };
}

/** Some calls, fitted to a table that has the columns which they add. */
export class FittedCalls {
  /** The table with those columns. */
  readonly state: TableSnapshot;
  readonly reader: ChangeReader;
  readonly #fitter: RowFitter;
  readonly #identifying: readonly string[];
  readonly #learned: Learned;

  /** The calls in `barred` may add no columns. Each maps to the error, if any, for which an earlier try left it out. */
  static async plan(
    run: StatementRun,
    reader: ChangeReader,
    drift: WriterDrift,
    calls: readonly UnreadCall[],
    barred: ReadonlyMap<UnreadCall, unknown>,
  ): Promise<FittedCalls> {
    const { key = [], sequence } = drift.names ? bindKeying(run.schema, drift.names) : {};
    const identifying = key.concat(sequence ?? []).map((index) => run.schema[index]!.name);
    let learned!: Learned;
    const fitter = await planFit(run.context, run.state, drift, {
      identifying,
      isPartial: drift.names !== undefined,
      show(learner) {
        learned = { adders: [], refused: new Map(), barred };
        if (drift.mergeSchema) for (const call of calls) if (!barred.has(call)) learnCall(learner, call, learned);
      },
    });
    const { schema } = fitter;
    if (schema !== run.schema) run.alter({ schema });
    return new FittedCalls(run.state, reader.at(run.state), fitter, identifying, learned);
  }

  private constructor(
    state: TableSnapshot,
    reader: ChangeReader,
    fitter: RowFitter,
    identifying: readonly string[],
    learned: Learned,
  ) {
    this.state = state;
    this.reader = reader;
    this.#fitter = fitter;
    this.#identifying = identifying;
    this.#learned = learned;
  }

  /** Throws if the call is refused. */
  changesOf(call: UnreadCall): RowChange[] {
    const { refused, barred } = this.#learned;
    try {
      if (refused.has(call)) throw refused.get(call)!;
      return call.unread!.map((change) => this.#read(change));
    } catch (error) {
      // A barred call now fails because its new keys have no columns, so report the original cause instead.
      throw barred.get(call) ?? error;
    }
  }

  /** Whether a call that added a column has been left out since. The calls must then be fitted again. */
  hasNeedlessColumns(omitted: ReadonlyMap<UnreadCall, unknown>): boolean {
    return this.#learned.adders.some((call) => omitted.has(call));
  }

  /** Whether the call was refused for its keys or types, which may depend on the columns that other calls added. */
  wasRefused(call: UnreadCall): boolean {
    return this.#learned.refused.has(call);
  }

  #read({ row, isDelete, place }: GivenChange): RowChange {
    if (!isObject(row)) return this.reader.read({ row, isDelete, place });
    if (isDelete) {
      // A source may give the whole old row, whose other keys may not fit the schema. Only the identifying ones are
      // read.
      const entries = Object.entries(row).filter(([name]) => this.#identifying.includes(name));
      return this.reader.read({ row: Object.fromEntries(entries), isDelete, place });
    }
    const { values, missing } = this.reader.read({ row: this.#fitter.fit(row, place), isDelete, place });
    return { values, missing, isDelete, given: row };
  }
}

interface Learned {
  /** The calls that added columns. */
  readonly adders: UnreadCall[];
  readonly refused: Map<UnreadCall, InputError>;
  readonly barred: ReadonlyMap<UnreadCall, unknown>;
}

/** A batch adds the columns of all its rows, or of none. */
function learnCall(fitter: RowFitter, call: UnreadCall, { adders, refused }: Learned): void {
  const { added } = fitter;
  for (const { row, isDelete, place } of call.unread!) {
    const error = isDelete ? undefined : fitter.learn(row, place);
    if (!error) continue;
    fitter.undoTo(added);
    refused.set(call, error);
    return;
  }
  if (fitter.added > added) adders.push(call);
}
