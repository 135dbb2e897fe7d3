import type { Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { parseScaled } from "../../../../model/values/value-text.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast } from "../../../sql/sql-text.js";
import { eachItem, memberAt, once, requiring, throwUnknown, unlessNull, type Term } from "./term.js";
import { STRING } from "./types.js";

/** SQL for the text that Spark casts a value to. */
export function toText({ sql, type }: Term): string {
  switch (type.kind) {
    case "void":
    case "string":
    case "uuid":
    case "boolean":
    case "byte":
    case "short":
    case "int":
    case "long":
      return cast(sql, STRING);
    case "decimal":
      return String.raw`regexp_replace(${cast(sql, STRING)}, '^(-?)\.', '\10.')`;
    case "float":
    case "double":
      return once([sql], (x) => floatingText(x, type));
    case "binary":
      return once([sql], (x) => requiring(`TRY(decode(${x})) IS NOT NULL`, `decode(${x})`, x, "as text"));
    case "date":
    case "timestamp":
    case "timestamptz":
      return cast(inCommonEra(type.kind === "timestamptz" ? clockOf(sql) : sql), STRING);
    case "list":
      return `('[' || ${joined(
        eachItem(sql, (item) => shown(item, type.element.type)),
        "', '",
      )} || ']')`;
    case "map": {
      const entry = (it: string): string =>
        `${shown(memberAt(it, 0), type.key.type)} || ' -> ' || ${shown(memberAt(it, 1), type.value.type)}`;
      return `('{' || ${joined(eachItem(`map_entries(${sql})`, entry), "', '")} || '}')`;
    }
    case "struct":
      return once([sql], (x) => {
        const members = type.fields.map((field, index) => shown(memberAt(x, index), field.type));
        return unlessNull([x], `'{' || concat_ws(', ', ${members.join(", ")}) || '}'`);
      });
    default:
      return unsupported(`a cast from ${sparkTypeName(type)} to string`);
  }
}

const shown = (sql: string, type: Type): string => `coalesce(${toText({ sql, type })}, 'null')`;

/** The texts of a list that are not null, with a separator between them. */
export function joined(list: string, separator: string): string {
  return once([list, separator], (items, between) => unlessNull([items, between], `concat_ws(${between}, ${items})`));
}

/** The time in UTC of an instant, and the reverse. A cast would go through the slower calendar of ICU. */
export const clockOf = (instant: string): string => `make_timestamp(epoch_us(${instant}))`;
export const instantOf = (clock: string): string => `make_timestamptz(epoch_us(${clock}))`;

/** Fails for a year outside 1 to 9999, which Spark and DuckDB format differently. */
export function inCommonEra(sql: string): string {
  return once([sql], (x) => requiring(`year(${x}) BETWEEN 1 AND 9999`, x, x, "as text"));
}

/** Java writes a number plainly from 0.001 up to ten million, as DuckDB does, and any other as in `1.0E7`. */
function floatingText(x: string, type: Type): string {
  const plain = `${x} = 0 OR (abs(${x}) >= ${cast("'0.001'", type)} AND abs(${x}) < 1e7)`;
  const other = scientific(cast(x, STRING), `'${type.kind}'`);
  return `CASE WHEN ${x} IS NULL THEN NULL WHEN ${plain} THEN ${cast(x, STRING)} ELSE ${other} END`;
}

export function readDouble(text: string): number {
  return Number(text.replace("inf", "Infinity"));
}

/** DuckDB's text for a float can have more digits than it needs. */
function shortestFloat(value: number): number {
  const lengths = Array.from({ length: 9 }, (_, index) => Number(value.toPrecision(index + 1)));
  return lengths.find((it) => Math.fround(it) === Math.fround(value)) ?? value;
}

const scientific = defineScript((text, kind) =>
  kind === "float" ? javaText(shortestFloat(readDouble(text!)), true) : javaText(readDouble(text!)),
);

/**
 * Java's text for a number, given as its shortest digits. Before Java 19 some numbers got more digits than that: large
 * ones that the digits do not spell exactly, powers of two and subnormal numbers. Spark runs on both, so those fail.
 */
export function javaText(value: number, isFloat = false): string {
  if (!Number.isFinite(value)) return String(value);
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  if (size >= 1e-3 && size < 1e7) return Number.isInteger(value) ? `${value}.0` : String(value);
  const [digits, exponent] = value.toExponential().split("e") as [string, string];
  const [stored, exactBelow, leastNormal, longDigits] = isFloat
    ? [Math.fround(size), 2 ** 25, 2 ** -126, 8]
    : [size, 2 ** 54, 2 ** -1022, 16];
  const isRounded = size >= exactBelow && size < 1e27 && parseScaled(size.toExponential(), 0) !== BigInt(stored);
  const isLongPower =
    2 ** Math.round(Math.log2(stored)) === stored && digits.length > longDigits && (size < 1 || size >= 1e27);
  if (isRounded || isLongPower || stored < leastNormal) throwUnknown(String(value), "as text");
  return `${digits.includes(".") ? digits : `${digits}.0`}E${Number(exponent)}`;
}
