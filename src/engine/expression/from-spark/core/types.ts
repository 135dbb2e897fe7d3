import { quoted } from "../../../../util/errors.js";
import type { Field, Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";

export type Decimal = Extract<Type, { kind: "decimal" }>;

export const VOID = { kind: "void" } as const;
export const BOOLEAN = { kind: "boolean" } as const;
export const BYTE = { kind: "byte" } as const;
export const SHORT = { kind: "short" } as const;
export const INT = { kind: "int" } as const;
export const LONG = { kind: "long" } as const;
export const FLOAT = { kind: "float" } as const;
export const DOUBLE = { kind: "double" } as const;
export const STRING = { kind: "string" } as const;
export const BINARY = { kind: "binary" } as const;
export const DATE = { kind: "date" } as const;
/** Spark's `timestamp_ntz`. */
export const TIMESTAMP = { kind: "timestamp" } as const;
/** Spark's `timestamp`. */
export const INSTANT = { kind: "timestamptz" } as const;

const INTEGER_DIGITS: Partial<Record<Type["kind"], number>> = { byte: 3, short: 5, int: 10, long: 20 };

/** From the narrowest to the widest. */
export const TEMPORAL: readonly string[] = ["date", "timestamp", "timestamptz"];

export const isTemporal = ({ kind }: Type): boolean => TEMPORAL.includes(kind);

export const decimal = (precision: number, scale: number): Decimal => ({ kind: "decimal", precision, scale });

/** The decimal type that Spark takes an integer type for. */
export function decimalOf(type: Type): Decimal {
  return type.kind === "decimal" ? type : decimal(INTEGER_DIGITS[type.kind] ?? 1, 0);
}

const field = (name: string, type: Type, id = 0): Field => ({ id, name, physicalName: name, type, required: false });

/** The ids of the fields in these three are not unique. A type that is to be stored must be numbered first. */
export const listOf = (element: Type): Type => ({ kind: "list", element: field("element", element) });

export function mapOf(key: Type, value: Type): Type {
  return { kind: "map", key: { ...field("key", key), required: true }, value: field("value", value, 1) };
}

export function structOf(members: readonly (readonly [name: string, type: Type])[]): Type {
  return { kind: "struct", fields: members.map(([name, type], index) => field(name, type, index)) };
}

export const sameType = (a: Type, b: Type): boolean => sparkTypeName(a) === sparkTypeName(b);

const NAMED_TYPES = new Map<string, Type>([
  ...[VOID, BOOLEAN, BYTE, SHORT, INT, LONG, FLOAT, DOUBLE, STRING, BINARY, DATE].map((it) => [it.kind, it] as const),
  ...[BYTE, SHORT, LONG, TIMESTAMP, INSTANT].map((it) => [sparkTypeName(it), it] as const),
  ["timestamp_ltz", INSTANT],
  ["integer", INT],
  ["real", FLOAT],
]);

/** The target of a cast, with the numbers in its brackets. A cast to `varchar(n)` or `char(n)` is one to `string`. */
export function sparkType(name: string, sizes: readonly number[]): Type {
  const [precision = 10, scale = 0] = sizes;
  const isValid = sizes.length <= 2 && sizes.every(Number.isInteger) && precision >= 1 && precision <= 38;
  if (/^(decimal|dec|numeric)$/i.test(name) && isValid && scale <= precision) return decimal(precision, scale);
  if (/^(varchar|char|character)$/i.test(name) && sizes.length === 1) return STRING;
  const type = sizes.length === 0 ? NAMED_TYPES.get(name.toLowerCase()) : undefined;
  return type ?? unsupported(`a cast to ${quoted(sizes.length > 0 ? `${name}(${sizes.join(",")})` : name)}`);
}
