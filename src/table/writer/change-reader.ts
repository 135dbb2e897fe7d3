import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Field, Schema } from "../../model/types/types.js";
import { rowReader, type RowReader } from "../../model/values/from-javascript.js";
import { isPlainObject } from "../../util/built-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import { filledFieldIds } from "../statements/drift.js";
import { bindKeying, type Keying, type KeyNames, type RowChange } from "../statements/keyed/keying.js";
import { membersConverter } from "./convert-values.js";

/** A change as the caller gave it. `place` names it in an error. */
export interface GivenChange {
  readonly row: unknown;
  readonly isDelete: boolean;
  readonly place: number | string;
}

/** The changes of a batch, whose rows are not checked yet. */
export function givenChanges(changes: unknown, hasKey: boolean): GivenChange[] {
  if (!Array.isArray(changes)) throw new InputError("apply takes an array of changes.");
  return Array.from(changes, (change: { upsert?: unknown; delete?: unknown } | undefined, index) => {
    const place = index + 1;
    const kinds = Object.entries(change ?? {}).flatMap(([kind, row]) => (row === undefined ? [] : kind));
    if (kinds.length !== 1 || !["upsert", "delete"].includes(kinds[0]!))
      throw new InputError(`Change ${place} must be { upsert: row } or { delete: key }.`, { row: place });
    const isDelete = kinds[0] === "delete";
    if (isDelete && !hasKey) throw needsKey();
    return { row: isDelete ? change!.delete : change!.upsert, isDelete, place };
  });
}

export function needsKey(): InputError {
  return new InputError('Only a writer with a key can delete. Make one with writer({ key: ["id"] }).');
}

/** A copy to read later, since the caller may reuse the object. */
export function copyOf(change: GivenChange): GivenChange {
  return isPlainObject(change.row) ? { ...change, row: { ...change.row } } : change;
}

const NONE: readonly number[] = [];

/** Reads a writer's changes under one schema. */
export class ChangeReader {
  readonly schema: Schema;
  readonly #names: KeyNames | undefined;
  /** With a key, any column may be left out here. What that means depends on whether the table has the row. */
  readonly #fields: Schema;
  readonly #read: RowReader;
  #keying: Keying | undefined;

  constructor(schema: Schema, names: KeyNames | undefined) {
    this.schema = schema;
    this.#names = names;
    this.#fields = names ? schema.map((field) => ({ ...field, required: false, writeDefault: undefined })) : schema;
    this.#read = rowReader(this.#fields);
  }

  /** Returns this reader if the table still has its schema, and otherwise a reader for the new schema. */
  at(state: TableSnapshot): ChangeReader {
    const schema = acceptedSchema(state);
    return schema === this.schema ? this : new ChangeReader(schema, this.#names);
  }

  read({ row, isDelete, place }: GivenChange): RowChange {
    const values = this.#read(row, place);
    let missing = NONE;
    if (values.includes(null)) {
      const [given, indexes]: [Record<string, unknown>, number[]] = [row as Record<string, unknown>, []];
      for (let i = 0; i < values.length; i++)
        if (values[i] === null && given[this.schema[i]!.name] !== null) indexes.push(i);
      missing = indexes;
    }
    return this.#checked({ values, missing, isDelete }, place);
  }

  /** Changes that were read under an older schema, with their columns matched to this one's by name. */
  converter(from: Schema): (change: RowChange) => RowChange {
    const sources = this.#fields.map(({ name }) => from.findIndex((field) => field.name === name));
    const convert = membersConverter(from, this.#fields);
    return ({ values: old, missing: leftOut, isDelete }) => {
      // A delete uses only its key and its sequence, so it can do without a column that has been dropped.
      const isGiven = (index: number): boolean =>
        index >= 0 && !leftOut.includes(index) && (!isDelete || sources.includes(index));
      const values = convert(old, isGiven);
      const missing = sources.flatMap((source, index) => (values[index] === null && !isGiven(source) ? index : []));
      return this.#checked({ values, missing, isDelete }, "The row");
    };
  }

  #checked(change: RowChange, place: number | string): RowChange {
    if (!this.#names) return change;
    const { key, sequence } = (this.#keying ??= bindKeying(this.schema, this.#names));
    for (const index of key) if (change.values[index] === null) this.#refuse(change, index, place, "part of the key");
    if (sequence !== undefined && !change.isDelete && change.values[sequence] === null)
      this.#refuse(change, sequence, place, "the writer's sequenceBy");
    for (const index of change.isDelete ? [] : key) checkStoredAsGiven(this.schema[index]!, change.values[index]);
    return change;
  }

  #refuse({ missing }: RowChange, index: number, place: number | string, role: string): never {
    const { name } = this.schema[index]!;
    const row = typeof place === "number" ? place : undefined;
    const fault = `the value is ${missing.includes(index) ? "missing" : "null"}, but the column is ${role}`;
    throw new InputError(`${row ? `Row ${row}` : place}, column ${quoted(name)}: ${fault}.`, { row, column: name });
  }
}

/** Keys are looked up exactly as they are given, so one that the write would pad would never find its row. */
function checkStoredAsGiven({ name, limit }: Field, value: unknown): void {
  if (limit?.kind !== "char" || Array.from(value as string).length === limit.length) return;
  const rule = `exactly ${limit.length} characters, counting spaces at its end`;
  throw new InputError(`The row, column ${quoted(name)}: a key of this column must have ${rule}.`, { column: name });
}

const acceptedSchemas = new WeakMap<Schema, Schema>();

/** A row may leave out the columns that the table fills in, even those that are NOT NULL. */
function acceptedSchema(state: TableSnapshot): Schema {
  const { schema } = state.configuration;
  const filled = filledFieldIds(state);
  if (filled.length === 0) return schema;
  if (!acceptedSchemas.has(schema)) {
    acceptedSchemas.set(
      schema,
      schema.map((field) => (filled.includes(field.id) ? { ...field, required: false } : field)),
    );
  }
  return acceptedSchemas.get(schema)!;
}
