import { isDate, isUint8Array } from "../../util/built-ins.js";
import { toHex } from "../../util/bytes.js";
import { parseDate, parseTimestamp, ticksPerDay } from "../../model/values/calendar.js";
import { InputError, quoted } from "../../util/errors.js";
import { LONE_SURROGATE } from "../../model/types/values.js";
import {
  formatType,
  fractionDigits,
  isBytes,
  isNumeric,
  isTimestamp,
  type PrimitiveField,
  type PrimitiveType,
} from "../../model/types/types.js";
import { parseValue } from "../../model/values/value-text.js";
import type { Value } from "../../model/types/values.js";
import { literal, textLiteral } from "../sql/sql-text.js";

export type Constant =
  | { readonly kind: "null" }
  | { readonly kind: "boolean"; readonly value: boolean }
  | { readonly kind: "text" | "number"; readonly text: string }
  | { readonly kind: "bytes"; readonly value: Uint8Array }
  | { readonly kind: "instant"; readonly micros: bigint };

/** As `pinConstant`, without changing any SQL. */
export function valueIn(constant: Constant | undefined, { type }: PrimitiveField): Value | null | undefined {
  return constant && (constant.kind === "null" ? null : valueAs(constant, type));
}

/** The SQL that `pinConstant` puts in the place of a constant, if any. */
export function pinnedSql(constant: Constant | undefined, field: PrimitiveField): string | undefined {
  if (!constant || constant.kind === "null" || constant.kind === "boolean") return undefined;
  const value = valueAs(constant, field.type);
  if (value !== undefined) return literal(field.type, value);
  return constant.kind === "text" ? inWiderType(constant.text, field) : undefined;
}

/** A JavaScript value as SQL, typed as if a person had written it there. */
export function valueSql(value: unknown): string {
  if (value === null) return "NULL";
  if (typeof value === "boolean") return String(value);
  if (typeof value === "string" && !LONE_SURROGATE.test(value)) return textLiteral(value);
  if (typeof value === "bigint" || (typeof value === "number" && Number.isFinite(value))) {
    return value < 0 ? `(${value})` : String(value);
  }
  if (typeof value === "number") return literal({ kind: "double" }, value);
  if (isUint8Array(value)) return `from_hex('${toHex(value)}')`;
  if (isDate(value) && !Number.isNaN(value.getTime())) {
    return literal({ kind: "timestamptz" }, BigInt(value.getTime()) * 1000n);
  }
  throw new InputError(
    `a \${value} is ${value === undefined ? "undefined" : "of a kind that SQL has no constant for"}. ` +
      "Give a string, number, bigint, boolean, Date, Uint8Array, array or null.",
  );
}

export function constantOfValue(value: unknown): Constant {
  if (value === null) return { kind: "null" };
  if (typeof value === "boolean") return { kind: "boolean", value };
  if (typeof value === "string") return { kind: "text", text: value };
  if (isUint8Array(value)) return { kind: "bytes", value };
  if (isDate(value)) return { kind: "instant", micros: BigInt(value.getTime()) * 1000n };
  return { kind: "number", text: (value as number | bigint).toString() };
}

/** Text that is cast to a type, such as `DATE '2024-01-31'`. */
export function constantOfTyped(type: string, text: string): Constant | undefined {
  const name = type.toLowerCase();
  const parsed = parseTimestamp(text, 6);
  const exact =
    name === "timestamptz" ||
    name === "timestamp with time zone" ||
    (name === "timestamp" && !parsed?.zoned) ||
    (name === "date" && parseDate(text) !== undefined);
  return parsed && exact ? { kind: "instant", micros: parsed.ticks } : undefined;
}

function valueAs(constant: Exclude<Constant, { kind: "null" }>, type: PrimitiveType): Value | undefined {
  switch (constant.kind) {
    case "boolean":
      return type.kind === "boolean" ? constant.value : undefined;
    case "bytes":
      return isBytes(type) ? constant.value : undefined;
    case "number":
      return isNumeric(type) ? parseValue(type, constant.text) : undefined;
    case "text":
      return isBytes(type) ? undefined : parseValue(type, constant.text);
    case "instant": {
      const { micros } = constant;
      if (type.kind === "date") return micros % ticksPerDay(6) === 0n ? Number(micros / ticksPerDay(6)) : undefined;
      if (!isTimestamp(type)) return undefined;
      const ticks = fractionDigits(type) === 9 ? micros * 1000n : micros;
      return BigInt.asIntN(64, ticks) === ticks ? ticks : undefined;
    }
  }
}

/**
 * SQL for text that is not a value of the column's type, but can still be compared with it as a number or an instant.
 */
function inWiderType(text: string, { name, type }: PrimitiveField): string {
  if (isBytes(type)) return textLiteral(text);
  if (isNumeric(type) && /^[+-]?(\d+\.?\d*|\.\d+)$/.test(text)) return `(${text})`;
  const instant = type.kind === "date" || isTimestamp(type) ? parseValue({ kind: "timestamptz" }, text) : undefined;
  if (instant !== undefined) return literal({ kind: "timestamptz" }, instant);
  throw new InputError(`${quoted(text)} cannot be compared with column ${quoted(name)}, of type ${formatType(type)}.`, {
    column: name,
  });
}
