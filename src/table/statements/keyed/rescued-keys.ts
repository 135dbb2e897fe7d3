// An upsert treats the keys in the rescue column as it treats columns: it replaces those that it names, and keeps the others.

import { FILE, fileGroups, POSITION, selectedRows } from "../../../engine/read/file-rows.js";
import { sqlNames } from "../../../engine/sql/sql-text.js";
import { asEncoded, encodeVariants } from "../../../engine/sql/variants.js";
import { RowMask } from "../../../model/table/row-mask.js";
import { isPrimitiveField, type Field } from "../../../model/types/types.js";
import type { Datum } from "../../../model/types/values.js";
import { exactJson, WideNumber } from "../../../model/values/exact-json.js";
import { readDatum } from "../../../model/values/from-javascript.js";
import { MAX_VARIANT_DEPTH, type EncodedVariant } from "../../../model/values/variant-encoding.js";
import { parseValid } from "../../../model/values/variant-json.js";
import { variantParts } from "../../../model/values/variant-members.js";
import { isMap, isPlainObject } from "../../../util/built-ins.js";
import type { StatementRun } from "../../run/statement-run.js";
import type { RowChange } from "./keying.js";
import type { StoredKeys } from "./stored-keys.js";

/** The rescue column of the stored rows that some changes are for. */
export class RescuedKeys {
  readonly #field: Field;
  readonly #column: number;
  /** By slot. Null values are left out. */
  readonly #stored = new Map<number, Datum>();

  static async read(run: StatementRun, name: string, stored: StoredKeys): Promise<RescuedKeys> {
    const column = run.schema.findIndex((field) => field.name === name);
    const rescued = new RescuedKeys(run.schema[column]!, column);
    await rescued.#load(run, stored);
    return rescued;
  }

  private constructor(field: Field, column: number) {
    this.#field = field;
    this.#column = column;
  }

  /** An upsert of a row that exists, with the whole rescue column. `before` is the row that an earlier change left. */
  complete(change: RowChange, before: RowChange | undefined, slot: number): RowChange {
    const column = this.#column;
    const old = before ? before.values[column]! : (this.#stored.get(slot) ?? null);
    return {
      values: old === null ? change.values : change.values.with(column, this.#merged(old, change)),
      missing: change.missing.filter((index) => index !== column),
      isDelete: false,
    };
  }

  #merged(old: Datum, { values, given = {} }: RowChange): Datum {
    const [members, added] = [this.#membersOf(old), values[this.#column]!];
    const replaced = Object.keys(given).filter((key) => given[key] !== undefined && members.delete(key));
    if (added === null && replaced.length === 0) return old;
    if (added !== null) for (const [key, value] of this.#membersOf(added)) members.set(key, value);
    if (members.size === 0) return null;
    return readDatum(this.#field, this.#field.type.kind === "string" ? exactJson(members) : members, "The row");
  }

  /** A value that is no object was stored by another kind of write. It counts as a key with the column's name. */
  #membersOf(datum: Datum): Map<unknown, unknown> {
    const value = typeof datum === "string" ? parseText(datum) : variantParts(datum as EncodedVariant);
    if (isMap(value)) return value;
    return new Map(isPlainObject(value) ? Object.entries(value) : [[this.#field.name, value]]);
  }

  async #load(run: StatementRun, stored: StoredKeys): Promise<void> {
    const field = this.#field;
    const matches = stored.matches
      .map(({ file, keys, positions }, match) => ({ file, keys, positions, match }))
      .filter(({ file }) => !isPrimitiveField(field) || file.statistics(field).mayHaveValue !== false);
    if (matches.length === 0) return;
    const name = sqlNames(run.schema)[this.#column]!;
    await run.withSession(async (session) => {
      for await (const group of session.inTurn(fileGroups(run.context.store, matches))) {
        const slots = group.map(({ keys, positions }) => new Map(positions.map((at, row) => [at, keys[row]!])));
        const selections = group.map(({ file, positions }) => ({ file, mask: maskOf(positions), except: false }));
        const rows = await selectedRows(run.reader(session), selections, run.schema, [field]);
        const items = `CAST(${FILE} AS INTEGER), CAST(${POSITION} AS INTEGER), ${encodeVariants(name, field)}`;
        const query = `SELECT ${items} FROM (${rows}) WHERE ${name} IS NOT NULL`;
        for await (const batch of session.stream(query, [{ kind: "int" }, { kind: "int" }, asEncoded(field).type])) {
          const [files, positions, values] = batch.columns as [number[], number[], Datum[]];
          files.forEach((file, row) => {
            const slot = slots[file]!.get(positions[row]!)!;
            // Of several rows with one key, only one is the row that the changes apply to.
            if (stored.matchOf(slot) === group[file]!.match && stored.positionOf(slot) === positions[row])
              this.#stored.set(slot, values[row]!);
          });
        }
      }
    });
  }
}

/** The positions tend to ascend, so taking them in reverse gives the mask its full size at once. */
const maskOf = (positions: readonly number[]): RowMask => RowMask.of(positions.toReversed());

/** The object that a text spells, with every digit of its numbers, or else the text itself. */
function parseText(text: string): unknown {
  try {
    if (!isPlainObject(JSON.parse(text))) return text;
    return parseValid(text, MAX_VARIANT_DEPTH + 1, (number) => new WideNumber(number));
  } catch {
    return text;
  }
}
