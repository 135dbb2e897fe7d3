// The types and constants of a plan, as Varve's.
import type { PrimitiveType } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import type { BoundType, BoundValue } from "./optimized-plan.js";

const KINDS = {
  BOOLEAN: "boolean",
  TINYINT: "byte",
  SMALLINT: "short",
  INTEGER: "int",
  BIGINT: "long",
  FLOAT: "float",
  DOUBLE: "double",
  DATE: "date",
  TIME: "time",
  TIMESTAMP: "timestamp",
  "TIMESTAMP WITH TIME ZONE": "timestamptz",
  TIMESTAMP_NS: "timestamp_ns",
  TIMESTAMPTZ_NS: "timestamptz_ns",
  VARCHAR: "string",
  UUID: "uuid",
  BLOB: "binary",
} as const;

/** Undefined for a type that no primitive column has, such as text with a collation, or JSON. */
export function primitiveType(type: BoundType | undefined): PrimitiveType | undefined {
  if (!type || hasOwnOrder(type)) return undefined;
  if (type.id === "DECIMAL")
    return { kind: "decimal", precision: type.type_info!.width!, scale: type.type_info!.scale ?? 0 };
  return Object.hasOwn(KINDS, type.id) ? { kind: KINDS[type.id as keyof typeof KINDS] } : undefined;
}

export function hasOwnOrder({ type_info: info }: BoundType): boolean {
  return Boolean(info?.collation) || Boolean(info?.alias);
}

export function valueOf({ is_null: isNull, value }: BoundValue, type: PrimitiveType): Value | null {
  if (isNull) return null;
  switch (type.kind) {
    case "boolean":
      return value === "true";
    case "string":
      return value as string;
    case "float":
      return Math.fround(Number(value));
    case "byte":
    case "short":
    case "int":
    case "date":
    case "double":
      return Number(value);
    case "binary":
    case "fixed":
      return Uint8Array.from((value as string).match(/\\x..|[^]/g) ?? [], (byte) =>
        byte.length > 1 ? parseInt(byte.slice(2), 16) : byte.charCodeAt(0),
      );
    case "uuid": {
      // DuckDB flips the first bit, so that UUIDs sort as signed integers.
      const hex = (integerOf(value) + 2n ** 127n).toString(16).padStart(32, "0");
      return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    }
    default:
      return integerOf(value);
  }
}

function integerOf(value: unknown): bigint {
  if (typeof value === "string") return BigInt(value);
  const { upper, lower } = value as { upper: string; lower: string };
  return (BigInt(upper) << 64n) + BigInt(lower);
}
