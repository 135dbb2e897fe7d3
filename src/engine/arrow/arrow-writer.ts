import * as arrow from "apache-arrow";
import { toUtf8 } from "../../util/bytes.js";
import { fractionDigits, isZoned, type Field, type Schema, type Type } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { itemTypeOf } from "../duckdb/vectors/vector-layout.js";

/** Turns batches of this schema into Arrow record batches, with every value exact. */
export function recordBatchMaker(schema: Schema): (batch: Batch) => arrow.RecordBatch {
  const arrowSchema = new arrow.Schema(schema.map(toField));
  const type = new arrow.Struct(arrowSchema.fields);
  return ({ length, columns }) => {
    const children = schema.map((field, index) => toData(field.type, columns[index]!));
    const data = arrow.makeData({ type, length, nullCount: 0, children });
    // The schema is assigned afterwards, because the constructor would search the whole schema for each column.
    return Object.assign(new arrow.RecordBatch(new arrow.Schema([]), undefined), { schema: arrowSchema, data });
  };
}

function toField({ name, type, required }: Field): arrow.Field {
  return new arrow.Field(name, toType(type), !required);
}

function toType(type: Type): arrow.DataType {
  switch (type.kind) {
    case "boolean":
      return new arrow.Bool();
    case "byte":
      return new arrow.Int8();
    case "short":
      return new arrow.Int16();
    case "int":
      return new arrow.Int32();
    case "long":
      return new arrow.Int64();
    case "float":
      return new arrow.Float32();
    case "double":
      return new arrow.Float64();
    case "decimal":
      return new arrow.Decimal(type.scale, type.precision, 128);
    case "date":
      return new arrow.DateDay();
    case "time":
      return new arrow.TimeMicrosecond();
    case "string":
    case "uuid":
    case "variant":
      return new arrow.Utf8();
    case "binary":
      return new arrow.Binary();
    case "fixed":
      return new arrow.FixedSizeBinary(type.length);
    case "void":
      return new arrow.Null();
    case "struct":
      return new arrow.Struct(type.fields.map(toField));
    case "list":
      return new arrow.List(toField(type.element));
    case "map":
      return new arrow.Map_(new arrow.Field("entries", toType(itemTypeOf(type)) as never, false));
    default: {
      const unit = fractionDigits(type) === 9 ? arrow.TimeUnit.NANOSECOND : arrow.TimeUnit.MICROSECOND;
      return new arrow.Timestamp(unit, isZoned(type) ? "UTC" : null);
    }
  }
}

function toData(type: Type, values: readonly Datum[]): arrow.Data {
  const arrowType = toType(type);
  const { length } = values;
  const nullCount = values.reduce<number>((count, value) => count + Number(value === null), 0);
  const validity = packBits(values.map((value) => value !== null));
  const make = (offsets?: Int32Array, data?: arrow.Data["values"], children: arrow.Data[] = []): arrow.Data =>
    new arrow.Data(arrowType, 0, length, nullCount, [offsets, data, validity] as never, children);
  switch (type.kind) {
    case "void":
      return arrow.makeData({ type: new arrow.Null(), length });
    case "boolean":
      return make(undefined, packBits(values));
    case "struct": {
      const member = (index: number): Datum[] => values.map((value) => (value as Datum[] | null)?.[index] ?? null);
      return make(
        undefined,
        undefined,
        type.fields.map((field, index) => toData(field.type, member(index))),
      );
    }
    case "list":
    case "map": {
      const lists = values.map((value) => (value ?? []) as readonly Datum[]);
      return make(offsetsOf(lists), undefined, [
        toData(
          itemTypeOf(type),
          lists.flatMap((list) => list),
        ),
      ]);
    }
    case "string":
    case "uuid":
    case "variant":
    case "binary":
    case "fixed": {
      const blank = new Uint8Array(type.kind === "fixed" ? type.length : 0);
      const pieces = values.map((value) =>
        typeof value === "string" ? toUtf8(value) : ((value as Uint8Array | null) ?? blank),
      );
      return make(type.kind === "fixed" ? undefined : offsetsOf(pieces), new Uint8Array(Buffer.concat(pieces)));
    }
    case "decimal": {
      const halves = new BigUint64Array(2 * length);
      (values as (bigint | null)[]).forEach((value, index) =>
        halves.set([value ?? 0n, (value ?? 0n) >> 64n], 2 * index),
      );
      return make(undefined, new Uint32Array(halves.buffer));
    }
    default: {
      const data = new (arrowType.ArrayType as new (length: number) => Record<number, Datum>)(length);
      values.forEach((value, index) => value !== null && (data[index] = value));
      return make(undefined, data);
    }
  }
}

function packBits(values: readonly unknown[]): Uint8Array {
  const bits = new Uint8Array(Math.ceil(values.length / 64) * 8);
  values.forEach((value, index) => value && (bits[index >> 3]! |= 1 << (index & 7)));
  return bits;
}

function offsetsOf(items: readonly { readonly length: number }[]): Int32Array {
  const offsets = new Int32Array(items.length + 1);
  items.forEach((item, index) => (offsets[index + 1] = offsets[index]! + item.length));
  return offsets;
}
