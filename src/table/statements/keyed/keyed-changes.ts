// The keyed statement: upserts and deletes by key, folded so that each key's row is written once.
//
// Invariant: the table ends up as it would if each change were committed alone, in order. So changes are not first
// combined with each other. Each is applied, in memory, to the row that the earlier changes have left.
//
// Race: two writers insert the same new key. Only serializable isolation makes one of them run again, so the transaction
// must be committed at that level, whatever the table's properties say.

import { readingAll } from "../../../engine/duckdb/failed-file.js";
import type { RowRules } from "../../../engine/expression/row-rules.js";
import type { Datum } from "../../../model/types/values.js";
import { InputError, quoted } from "../../../util/errors.js";
import type { KeyFinder } from "../../keys/key-finder.js";
import type { StatementRun } from "../../run/statement-run.js";
import type { StatementResult } from "../../shared/options.js";
import { bindKeying, type Keying, type KeyNames, type RowChange } from "./keying.js";
import { eachQuery, type NewRows } from "./new-rows.js";
import { RescuedKeys } from "./rescued-keys.js";
import { isOlder, StoredKeys } from "./stored-keys.js";
import { writeOutcomes } from "./write-outcomes.js";
import { checkInserted, keepIdentity, numbered } from "./identity-rows.js";
import { positionOf } from "../../../model/types/schema.js";

/**
 * Applies changes, which have the columns of the run's schema, as one `merge` statement of a serializable transaction.
 * No part of a key may be null, nor the sequence of an upsert.
 */
export async function applyChanges(
  run: StatementRun,
  finder: KeyFinder,
  names: KeyNames,
  changes: readonly RowChange[],
): Promise<StatementResult> {
  const statement = await KeyedChanges.prepare(run, finder, names, [changes]);
  statement.add(0);
  return statement.write(run);
}

/** The statement in steps, for a caller that may leave out some batches of changes and keep the others. */
export class KeyedChanges {
  readonly #batches: readonly (readonly RowChange[])[];
  /** For each batch, the number of changes in the batches before it. */
  readonly #starts = [0];
  readonly #stored: StoredKeys;
  readonly #rescued: RescuedKeys | undefined;
  readonly #rules: RowRules;
  readonly #key: readonly number[];
  readonly #sequence: number | undefined;
  readonly #required: readonly number[];
  readonly #generated: readonly number[];
  /** For each slot, the last step that changed it, or -1. */
  readonly #latest: Int32Array;
  // A step is a change that took effect. These hold its slot, the step before it in that slot, and the row that it left.
  // The `missing` columns of such a row are those that keep the stored row's values.
  readonly #slots: number[] = [];
  readonly #previous: number[] = [];
  readonly #rows: RowChange[] = [];

  /** Finds the stored rows for all the batches, and applies none yet. */
  static async prepare(
    run: StatementRun,
    finder: KeyFinder,
    names: KeyNames,
    batches: readonly (readonly RowChange[])[],
  ): Promise<KeyedChanges> {
    // This throws for an append-only table.
    run.state.writeSettings("update");
    const keying = bindKeying(run.schema, names);
    const rules = await run.rules();
    const stored = await StoredKeys.find(run, finder, keying, batches);
    const rescued = names.rescue === undefined ? undefined : await RescuedKeys.read(run, names.rescue, stored);
    return new KeyedChanges(batches, keying, rules, stored, rescued);
  }

  private constructor(
    batches: readonly (readonly RowChange[])[],
    keying: Keying,
    rules: RowRules,
    stored: StoredKeys,
    rescued: RescuedKeys | undefined,
  ) {
    this.#batches = batches;
    for (const { length } of batches) this.#starts.push(this.#starts.at(-1)! + length);
    this.#stored = stored;
    this.#rescued = rescued;
    this.#rules = rules;
    this.#key = keying.key;
    this.#sequence = keying.sequence;
    const generatedIds = rules.generated.map(({ id }) => id);
    this.#required = rules.inputSchema.flatMap(({ required }, index) => (required ? index : []));
    this.#generated = rules.inputSchema.flatMap(({ id }, index) => (generatedIds.includes(id) ? index : []));
    this.#latest = new Int32Array(stored.count).fill(-1);
  }

  /** The number of steps so far. */
  get size(): number {
    return this.#rows.length;
  }

  /** Applies the batch with this index. If it throws, `truncate` undoes the part that was applied. */
  add(batch: number): void {
    const [changes, start] = [this.#batches[batch]!, this.#starts[batch]!];
    for (let i = 0; i < changes.length; i++) this.#apply(changes[i]!, this.#stored.slots[start + i]!);
  }

  /** Undoes the steps after the first `size`. */
  truncate(size: number): void {
    while (this.#rows.length > size) {
      this.#latest[this.#slots.pop()!] = this.#previous.pop()!;
      this.#rows.pop();
    }
  }

  /** Writes the rows that the steps after the first `since` made, and records nothing, to see if the table takes them. */
  tryWriting(trial: StatementRun, since: number): Promise<void> {
    const rows = this.#newRows(trial, (step) => step >= since);
    return eachQuery(trial, this.#stored, rows, (session, query) =>
      trial.write(session, query, trial.destination(trial.schemaWithRowIds)),
    );
  }

  async write(run: StatementRun): Promise<StatementResult> {
    const isLatest = (step: number): boolean => this.#latest[this.#slots[step]!] === step;
    if (run.settings.rules?.length) {
      // A change that breaks a rule must fail, even if a later one happens to hide it.
      const hidden = this.#newRows(run, (step) => !isLatest(step));
      await eachQuery(run, this.#stored, hidden, (session, query) => session.run(readingAll(query)));
    }
    const changed = this.#latest.map((step) => Number(step >= 0));
    return run.finish(
      await writeOutcomes(run, this.#stored, changed, this.#newRows(run, isLatest, run.highWaterMarks)),
    );
  }

  /** By default the rows move a throwaway set of high-water marks, so that a trial write uses up no identity values. */
  #newRows(run: StatementRun, isWanted: (step: number) => boolean, marks = new Map<number, bigint>()): NewRows {
    const [slots, rows]: [number[], RowChange[]] = [[], []];
    this.#rows.forEach((row, step) => {
      if (row.isDelete || !isWanted(step)) return;
      slots.push(this.#slots[step]!);
      rows.push(row);
    });
    return numbered(run, this.#rules.identities, { slots, rows }, marks);
  }

  #apply(change: RowChange, slot: number): void {
    const previous = this.#latest[slot]!;
    const before = previous < 0 ? undefined : this.#rows[previous]!;
    const exists = before ? !before.isDelete : this.#stored.matchOf(slot) >= 0;
    if (exists ? this.#isStale(change, before, slot) : change.isDelete) return;
    const given = exists && !change.isDelete && this.#rescued ? this.#rescued.complete(change, before, slot) : change;
    let row = change.isDelete ? change : this.#complete(given, before, exists);
    for (const column of change.isDelete ? [] : this.#rules.identities) {
      const index = positionOf(this.#rules.inputSchema, column.field);
      if (!exists) checkInserted(column, index, change);
      else if (!this.#key.includes(index)) row = keepIdentity(column, index, row, change, before);
    }
    this.#latest[slot] = this.#rows.push(row) - 1;
    this.#slots.push(slot);
    this.#previous.push(previous);
  }

  /** A delete that gives no sequence is never stale. */
  #isStale({ values }: RowChange, before: RowChange | undefined, slot: number): boolean {
    const column = this.#sequence;
    if (column === undefined || values[column] === null) return false;
    return isOlder(values[column]!, before ? before.values[column]! : this.#stored.sequenceOf(slot));
  }

  /** The row that an upsert leaves. `before` is the row that an earlier step left, if there was one. */
  #complete(change: RowChange, before: RowChange | undefined, exists: boolean): RowChange {
    for (const index of this.#required) {
      if (change.values[index] === null && !change.missing.includes(index))
        throw this.#notNull(index, "the value is null");
    }
    if (change.missing.length === 0) return change;
    const values = [...change.values];
    const missing: number[] = [];
    const stillKept = before && new Set(before.missing);
    for (const index of change.missing) {
      // A generated column is computed again from the new values.
      if (this.#generated.includes(index)) continue;
      if (!exists) values[index] = this.#defaultOf(index);
      else if (!before || stillKept!.has(index)) missing.push(index);
      else values[index] = before.values[index]!;
    }
    return { values, missing, isDelete: false };
  }

  #defaultOf(index: number): Datum {
    const { writeDefault = null, required } = this.#rules.inputSchema[index]!;
    if (writeDefault === null && required) throw this.#notNull(index, "the key is new and the value is missing");
    return writeDefault;
  }

  #notNull(index: number, fault: string): InputError {
    const { name } = this.#rules.inputSchema[index]!;
    return new InputError(`The row, column ${quoted(name)}: ${fault}, but the column is NOT NULL.`, { column: name });
  }
}
