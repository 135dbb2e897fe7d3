import type { TableConfiguration } from "../../model/table/configuration.js";
import type { Predicate } from "../../model/table/predicate.js";
import { formatType, type Field, type PrimitiveField } from "../../model/types/types.js";
import { compareValues, tupleKey, type Batch, type Datum, type Value } from "../../model/types/values.js";
import { KeyList } from "./key-list.js";

/** The columns that a search reads. */
export interface KeyColumns {
  readonly configuration: TableConfiguration;
  readonly key: readonly Field[];
  /** The columns whose values are wanted from the rows that are found. The row id may be one. */
  readonly carried: readonly Field[];
}

/** The rows of one file that have some of the keys, deleted ones too, in any order. */
export interface Hits {
  /** For each row, the index of its key among those sought. */
  readonly keys: number[];
  readonly positions: number[];
  /** For each carried column, its value in each row. */
  readonly carried: Datum[][];
}

export function noHits({ carried }: Pick<KeyColumns, "carried">): Hits {
  return { keys: [], positions: [], carried: carried.map(() => []) };
}

/** Distinct keys with no null in them, in the forms that pruning, an index and a scan need. */
export class SoughtKeys {
  readonly batch: Batch;
  readonly list: KeyList;
  readonly hashes: Int32Array;
  readonly predicate: Predicate;

  constructor(key: readonly Field[], batch: Batch) {
    this.batch = batch;
    this.list = new KeyList(typesOf(key), batch.length);
    this.hashes = new Int32Array(batch.length);
    for (let row = 0; row < batch.length; row++) {
      this.list.set(row, batch.columns, row);
      this.hashes[row] = this.list.hash(row);
    }
    const terms = key.map((field, index): Predicate => {
      return { op: "in", field: field as PrimitiveField, values: ascending(batch.columns[index] as Value[], field) };
    });
    this.predicate = terms.length === 1 ? terms[0]! : { op: "and", terms };
  }
}

export function typesOf(fields: readonly Field[]): Field["type"][] {
  return fields.map(({ type }) => type);
}

/** The schema that has all the columns of a search. */
export function schemaOf({ configuration: { schema, layout } }: KeyColumns): readonly Field[] {
  return layout.lineage ? [...schema, layout.lineage.rowId] : schema;
}

/**
 * A signature of the columns. While it stays the same, every file gives the same values for them, so an index stays
 * valid.
 */
export function signatureOf({ key, carried, configuration: { layout } }: KeyColumns): string {
  const describe = ({ id, physicalName, type, initialDefault = null }: Field): Datum => [
    ...[id, physicalName, formatType(type), initialDefault],
    layout.nameMapping?.get(id) ?? null,
  ];
  return tupleKey([key.map(describe), carried.map(describe), layout.matchBy]);
}

function ascending(values: readonly Value[], { type }: Field): Value[] {
  // A typed array sorts several times faster than a function can compare.
  const sorted = type.kind === "long" ? new BigInt64Array(values as bigint[]).sort() : values.toSorted(compareValues);
  const distinct: Value[] = [];
  for (let i = 0; i < sorted.length; i++) {
    const value = sorted[i]!;
    if (value !== distinct[distinct.length - 1]) distinct.push(value);
  }
  return distinct;
}
