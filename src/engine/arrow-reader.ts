import {
  DataType,
  DateUnit,
  Precision,
  TimeUnit,
  Vector,
  type Data,
  type Field as ArrowField,
  type RecordBatch,
  type Table,
} from "apache-arrow";
import { BATCH_ROWS } from "../model/batches.js";
import { InputError, quoted, UnsupportedError } from "../model/errors.js";
import { checkNames, newField } from "../model/schema-spec.js";
import { childrenOf, formatType, MAX_SCHEMA_DEPTH, type Field, type Type } from "../model/types.js";
import type { Batch, Datum } from "../model/values.js";

export type ArrowData = Table | RecordBatch;

export function arrowColumns(data: ArrowData): Field[] {
  return checkNames(
    data.schema.fields.map((field) => toField(field, 0)),
    "the Arrow data",
  );
}

/** Reads the buffers themselves, since Arrow's getters turn timestamps into doubles of milliseconds. */
export function* readArrow(data: ArrowData, fields: readonly Field[]): Generator<Batch> {
  const shape = (columns: readonly Field[]): string => formatType({ kind: "struct", fields: columns });
  if (shape(arrowColumns(data)) !== shape(fields))
    throw new InputError("The Arrow batches do not all have one schema.");
  for (const batch of "batches" in data ? data.batches : [data]) {
    for (let start = 0; start < batch.numRows; start += BATCH_ROWS) {
      const length = Math.min(BATCH_ROWS, batch.numRows - start);
      yield {
        length,
        columns: fields.map((field, index) => readColumn(batch.data.children[index]!, field, start, length)),
      };
    }
  }
}

function toField(field: ArrowField, depth: number, name = field.name): Field {
  if (depth >= MAX_SCHEMA_DEPTH) throw new InputError(`The Arrow schema is nested more than ${MAX_SCHEMA_DEPTH} deep.`);
  const type = toType(field.type as DataType, depth + 1);
  if (!type)
    throw new UnsupportedError(
      `Column ${quoted(name)} has the Arrow type ${String(field.type)}, which tables cannot hold.`,
    );
  // Arrow's own builders mark every field as not nullable by default, so that says nothing about a new table.
  return newField(name, type);
}

const INTEGERS: Readonly<Record<number, Type>> = {
  8: { kind: "byte" },
  16: { kind: "short" },
  32: { kind: "int" },
  64: { kind: "long" },
  128: { kind: "decimal", precision: 20, scale: 0 },
};

function toType(type: DataType, depth: number): Type | undefined {
  const child = (of: DataType, index: number, name?: string): Field => toField(of.children[index]!, depth, name);
  if (DataType.isDictionary(type)) return toType(type.dictionary as DataType, depth);
  if (DataType.isNull(type)) return { kind: "void" };
  if (DataType.isBool(type)) return { kind: "boolean" };
  if (DataType.isInt(type)) return INTEGERS[type.isSigned ? type.bitWidth : 2 * type.bitWidth];
  if (DataType.isFloat(type)) return { kind: type.precision === Precision.DOUBLE ? "double" : "float" };
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type) || DataType.isUtf8View(type)) return { kind: "string" };
  if (DataType.isBinary(type) || DataType.isLargeBinary(type) || DataType.isBinaryView(type)) return { kind: "binary" };
  if (DataType.isFixedSizeBinary(type)) return { kind: "fixed", length: type.byteWidth };
  if (DataType.isDate(type)) return { kind: "date" };
  if (DataType.isTime(type)) return { kind: "time" };
  if (DataType.isTimestamp(type)) {
    return { kind: `timestamp${type.timezone ? "tz" : ""}${type.unit === TimeUnit.NANOSECOND ? "_ns" : ""}` };
  }
  if (DataType.isDecimal(type)) {
    const { precision, scale } = type;
    return precision <= 38 && scale >= 0 && scale <= precision ? { kind: "decimal", precision, scale } : undefined;
  }
  if (DataType.isStruct(type)) return { kind: "struct", fields: type.children.map((_, index) => child(type, index)) };
  if (DataType.isMap(type)) {
    const entries = type.children[0]!.type as DataType;
    return { kind: "map", key: { ...child(entries, 0, "key"), required: true }, value: child(entries, 1, "value") };
  }
  const isList = DataType.isList(type) || DataType.isLargeList(type) || DataType.isFixedSizeList(type);
  return isList ? { kind: "list", element: child(type, 0, "element") } : undefined;
}

function readColumn(data: Data, field: Field, start: number, length: number): Datum[] {
  const read = reader(data, field);
  return Array.from({ length }, (_, index) => read(start + index));
}

function reader(data: Data, field: Field): (index: number) => Datum {
  if (field.type.kind === "void") return () => null;
  const read = presentReader(data, field);
  return (index) => (data.getValid(index) ? read(index) : null);
}

const MICROS_PER_TICK = { [TimeUnit.SECOND]: 1_000_000n, [TimeUnit.MILLISECOND]: 1000n, [TimeUnit.MICROSECOND]: 1n };

function presentReader(data: Data, field: Field): (index: number) => Datum {
  const { type } = data;
  const tick = (index: number): bigint => BigInt((data.values as BigInt64Array | Int32Array)[index]!);
  const refuse = (what: string): never => {
    throw new InputError(`Column ${quoted(field.name)} of the Arrow data holds ${what}.`);
  };
  const exactly = (ticks: bigint, unit: bigint, what: string): bigint =>
    ticks % unit === 0n ? ticks / unit : refuse(what);

  if (DataType.isDictionary(type)) {
    const values = data.dictionary!.data.flatMap((part) => readColumn(part as Data, field, 0, part.length));
    return (index) => values[Number(tick(index))] as Datum;
  }
  if (DataType.isStruct(type)) {
    const members = childrenOf(field.type).map((member, index) => reader(data.children[index]!, member));
    return (index) => members.map((read) => read(index));
  }
  if (field.type.kind === "list" || field.type.kind === "map") {
    const item =
      field.type.kind === "list"
        ? field.type.element
        : newField(field.name, { kind: "struct", fields: childrenOf(field.type) });
    const read = reader(data.children[0]!, item);
    const offset = (index: number): number =>
      DataType.isFixedSizeList(type) ? index * type.listSize : Number((data.valueOffsets as Int32Array)[index]);
    return (index) => Array.from({ length: offset(index + 1) - offset(index) }, (_, i) => read(offset(index) + i));
  }
  if (DataType.isDate(type)) {
    const unit = type.unit === DateUnit.DAY ? 1n : 86_400_000n;
    return (index) => Number(exactly(tick(index), unit, "a date with a time of day"));
  }
  if (DataType.isTime(type) || DataType.isTimestamp(type)) {
    const { unit } = type;
    if (unit === TimeUnit.NANOSECOND) {
      return DataType.isTime(type) ? (index) => exactly(tick(index), 1000n, "a time finer than microseconds") : tick;
    }
    return (index) => {
      const micros = tick(index) * MICROS_PER_TICK[unit];
      return BigInt.asIntN(64, micros) === micros ? micros : refuse("a time too far from 1970");
    };
  }
  if (DataType.isDecimal(type)) {
    const words = data.values as Uint32Array;
    const limit = 10n ** BigInt(type.precision);
    return (index) => {
      let value = 0n;
      for (let word = data.stride - 1; word >= 0; word--)
        value = (value << 32n) | BigInt(words[index * data.stride + word]!);
      value = BigInt.asIntN(32 * data.stride, value);
      return value < limit && value > -limit ? value : refuse("a decimal with more digits than its precision");
    };
  }
  if (field.type.kind === "long") return tick;
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) {
    const offsets = data.valueOffsets as Int32Array;
    const bytes = data.values as Uint8Array;
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return (index) => text.toString("utf8", Number(offsets[index]), Number(offsets[index + 1]));
  }
  const vector = new Vector([data]);
  return (index) => vector.get(index) as Datum;
}
