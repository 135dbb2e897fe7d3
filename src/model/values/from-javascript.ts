import { isUint8Array, isDate, isMap } from "../../util/built-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import { memoize } from "./memoize.js";
import { classOf } from "./row-objects.js";
import { numberReader } from "./safe-integers.js";
import { unknownColumn } from "../types/schema.js";
import {
  formatType,
  fractionDigits,
  isZoned,
  spatialOf,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../types/types.js";
import { INTEGER_BITS, parseValue } from "./value-text.js";
import { isWkb } from "./wkb.js";
import { encodeVariant, VariantMisfit } from "./variant-encoding.js";
import { LONE_SURROGATE, tupleKey, type Datum, type Value } from "../types/values.js";

/** Checks a caller's row against the schema and gives its exact values. `place` names the row in an error. */
export type RowReader = (row: unknown, place: number | string) => Datum[];

const rowReaders = new WeakMap<Schema, RowReader>();

export function rowReader(schema: Schema): RowReader {
  if (!rowReaders.has(schema)) rowReaders.set(schema, explaining(structReader(schema)));
  return rowReaders.get(schema)!;
}

/** As `rowReader`, for rows that go only into DuckDB's vectors. A column's value may be as `numberReader` gives it. */
export function vectorRowReader(schema: Schema): RowReader {
  return explaining(
    structReader(schema, (field) => {
      const [quick, read] = [numberReader(field.type), fieldReader(field)];
      return quick ? (value) => quick(value) ?? read(value) : read;
    }),
  );
}

function explaining(read: (row: unknown) => Datum[]): RowReader {
  return (row, place) => {
    try {
      return read(row);
    } catch (error) {
      throw explain(error, place);
    }
  };
}

/** As `RowReader`, for one column's value. */
export function readDatum(field: Field, value: unknown, place: string): Datum {
  try {
    return within(field.name, fieldReader(field), value);
  } catch (error) {
    throw explain(error, place);
  }
}

type Reader = (value: unknown) => Datum;

/** A value that does not fit its type. The path is added as the error propagates, so valid rows pay nothing for it. */
class Misfit extends Error {
  readonly path: string[] = [];
  /** The key that the message names, if the fault is that there is no such column. */
  readonly unknownKey: string | undefined;

  constructor(message: string, unknownKey?: string) {
    super(message);
    this.unknownKey = unknownKey;
  }
}

function explain(error: unknown, place: number | string): unknown {
  if (!(error instanceof Misfit)) return error;
  const { path, unknownKey, message } = error;
  const nameOf = (steps: string[]): string | undefined =>
    steps.length > 0 ? steps.join(".").replaceAll(".[", "[") : undefined;
  const [row, owner] = [typeof place === "number" ? place : undefined, nameOf(path)];
  const where = `${row === undefined ? place : `Row ${row}`}${owner === undefined ? "" : `, column ${quoted(owner)}`}`;
  return new InputError(`${where}: ${message}`, { row, column: nameOf(path.concat(unknownKey ?? [])) });
}

function within(step: string | number, read: Reader, value: unknown): Datum {
  try {
    return read(value);
  } catch (error) {
    if (error instanceof Misfit) error.path.unshift(typeof step === "number" ? `[${step}]` : step);
    throw error;
  }
}

function fieldReader(field: Field): Reader {
  const read = presentReader(field);
  return (value) => {
    if (value !== null && value !== undefined) return read(value);
    if (value === undefined && field.writeDefault !== undefined) return field.writeDefault;
    if (!field.required) return null;
    throw new Misfit(`the value is ${value === null ? "null" : "missing"}, but the column is NOT NULL.`);
  };
}

const PARSED_KEYS = ["boolean", "byte", "short", "int", "long", "float", "double", "binary", "fixed"];

function presentReader({ type }: Field): Reader {
  const misfit = (value: unknown, expected: string): never => {
    throw new Misfit(`${show(value)} does not fit ${formatType(type)}. Give ${expected}.`);
  };
  switch (type.kind) {
    case "struct":
      return structReader(type.fields);
    case "list": {
      const read = fieldReader(type.element);
      return (value) =>
        Array.isArray(value) || (ArrayBuffer.isView(value) && Symbol.iterator in value)
          ? Array.from(value as Iterable<unknown>, (element, index) => within(index, read, element))
          : misfit(value, "an array");
    }
    case "map": {
      const [readKey, readValue] = [fieldReader(type.key), fieldReader(type.value)];
      // An object's keys are always strings, so keys of the types that take no string are parsed.
      const isParsed = PARSED_KEYS.includes(type.key.type.kind);
      const keyOf = (text: string): unknown =>
        isParsed ? (parseValue(type.key.type as PrimitiveType, text) ?? text) : text;
      return (value) => {
        if (!isMap(value) && !isRecord(value)) return misfit(value, "a Map or an object");
        const pairs: Iterable<[unknown, unknown]> = isMap(value)
          ? value
          : Object.entries(value).map(([key, item]) => [keyOf(key), item]);
        const entries = Array.from(pairs, ([key, item]) => [
          within("key", readKey, key),
          within("value", readValue, item),
        ]);
        if (new Set(entries.map(([key = null]) => tupleKey([key]))).size < entries.length) {
          throw new Misfit("two of the map's keys are the same.");
        }
        return entries;
      };
    }
    case "variant":
      return readVariant;
    case "void":
      return (value) => misfit(value, "null");
    default: {
      const [read, expected] = primitiveReader(type);
      return (value) => read(value) ?? misfit(value, expected);
    }
  }
}

/** A longer path into a variant is cut short in an error. */
const MAX_SHOWN_STEPS = 8;

function readVariant(value: unknown): Datum {
  try {
    return encodeVariant(value);
  } catch (error) {
    if (!(error instanceof VariantMisfit)) throw error;
    const steps = error.path
      .slice(0, MAX_SHOWN_STEPS)
      .map((step) => `[${typeof step === "number" ? step : quoted(step)}]`);
    throw new Misfit(
      `the value${steps.length > 0 ? ` at ${steps.join("")}` : ""} does not fit variant: ${error.message}.`,
    );
  }
}

function structReader(fields: Schema, readerOf = fieldReader): (value: unknown) => Datum[] {
  const names = fields.map((field) => field.name);
  const known = new Set(names);
  const readers = fields.map(readerOf);
  // For a column named like a member of `Object.prototype`, such as `constructor`, only an own property counts.
  const inherited = names.map((name) => name in Object.prototype);
  return (value) => {
    if (!isRecord(value)) throw new Misfit(`${show(value)} is not an object with the columns as its keys.`);
    let next = 0;
    // Most rows have their keys in the schema's order, which saves the set lookup.
    for (const key in value)
      if (key !== names[next++] && !known.has(key)) throw new Misfit(unknownColumn(fields, key), key);
    const data = new Array<Datum>(names.length);
    for (let i = 0; i < names.length; i++) {
      const name = names[i]!;
      data[i] = within(name, readers[i]!, inherited[i] && !Object.hasOwn(value, name) ? undefined : value[name]);
    }
    return data;
  };
}

/** Whether a value can be a row. A `Map`, `Date` or promise cannot: it has no keys, and would be read as all nulls. */
function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return (
    Object.getPrototypeOf(value) === Object.prototype || Object.prototype.toString.call(value) === "[object Object]"
  );
}

function primitiveReader(type: PrimitiveType): [read: (value: unknown) => Value | undefined, expected: string] {
  const fromText = (value: unknown): Value | undefined =>
    typeof value === "string" ? parseValue(type, value) : undefined;
  switch (type.kind) {
    case "boolean":
      return [(value) => (typeof value === "boolean" ? value : undefined), "true or false"];
    case "byte":
    case "short":
    case "int": {
      const limit = 2 ** (INTEGER_BITS[type.kind] - 1);
      const read = (value: unknown): number | undefined => {
        const number = (typeof value === "bigint" ? Number(value) : value) as number;
        return Number.isInteger(number) && number >= -limit && number < limit ? number | 0 : undefined;
      };
      return [read, `a whole number from ${-limit} to ${limit - 1}`];
    }
    case "long":
      return [
        (value) => {
          if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? value : undefined;
          if (typeof value === "string") return /^(0|-?[1-9]\d*)$/.test(value) ? fromText(value) : undefined;
          return Number.isSafeInteger(value) ? BigInt(value as number) : undefined;
        },
        "a 64-bit bigint, its digits as a string, or a safe integer",
      ];
    case "float":
    case "double":
      return [
        (value) => {
          if (typeof value !== "number") return undefined;
          const nearest = type.kind === "float" ? Math.fround(value) : value;
          return Number.isFinite(nearest) === Number.isFinite(value) ? nearest : undefined;
        },
        "a number in its range",
      ];
    case "decimal":
      return [
        // A number past the safe integers has already lost digits.
        (value) => fromText(typeof value === "bigint" || isSafeNumber(value) ? String(value) : value),
        `a string or number with at most ${type.precision - type.scale} digits before the point and ${type.scale} after`,
      ];
    case "string":
      return [
        (value) => (typeof value === "string" && !LONE_SURROGATE.test(value) ? value : undefined),
        "a string of well-formed Unicode",
      ];
    case "uuid":
      return [fromText, "a UUID as text"];
    case "date":
      return [memoize(fromText), 'an ISO date such as "2024-01-31"'];
    case "time":
      return [fromText, 'an ISO time such as "13:45:00", to microseconds'];
    case "binary":
    case "fixed":
      if (spatialOf(type)) {
        const read = (value: unknown) => (isUint8Array(value) && isWkb(value) ? new Uint8Array(value) : undefined);
        return [read, "a Uint8Array of ISO well-known binary (WKB)"];
      }
      return [
        // Copied, because the caller may reuse the buffer before the row is written.
        (value) =>
          isUint8Array(value) && (type.kind === "binary" || value.length === (type as { length: number }).length)
            ? new Uint8Array(value)
            : undefined,
        type.kind === "fixed" ? `a Uint8Array of ${type.length} bytes` : "a Uint8Array",
      ];
    default: {
      const digits = `with at most ${fractionDigits(type)} digits after the second`;
      if (!isZoned(type)) return [fromText, `ISO text with no zone, such as "2024-01-31T13:45:00", ${digits}`];
      const ticksPerMs = 10n ** BigInt(fractionDigits(type) - 3);
      const fromDate = (date: Date): bigint | undefined => {
        const ticks = Number.isNaN(date.getTime()) ? undefined : BigInt(date.getTime()) * ticksPerMs;
        return ticks !== undefined && BigInt.asIntN(64, ticks) === ticks ? ticks : undefined;
      };
      return [(value) => (isDate(value) ? fromDate(value) : fromText(value)), `a Date, or ISO text ${digits}`];
    }
  }
}

function isSafeNumber(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

function show(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (isDate(value)) return Number.isNaN(value.getTime()) ? "an invalid Date" : `the Date ${value.toISOString()}`;
  if (isUint8Array(value)) return `a Uint8Array of ${value.length} bytes`;
  if (Array.isArray(value)) return "an array";
  if (typeof value === "object" && value !== null) return `a value of type ${classOf(value)}`;
  return typeof value === "function" ? "a function" : String(value);
}
