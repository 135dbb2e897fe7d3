import { isFloating, isInteger, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { formatScaled, formatValue } from "../../../../model/values/value-text.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast } from "../../../sql/sql-text.js";
import { areDecimal, arithmetic, numericSides } from "../core/arithmetic.js";
import { convert } from "../core/casts.js";
import { expect, numeric } from "../core/coercion.js";
import { divideHalfEven, divideRounding, tryCast } from "../core/from-text.js";
import { literalInteger } from "../core/literals.js";
import { once, requiring, term, unlessNull, refuseTypes, type Term } from "../core/term.js";
import { readDouble } from "../core/to-text.js";
import { BOOLEAN, decimal, DOUBLE, LONG, STRING } from "../core/types.js";
import { entry, except, typed, type Entries, type Entry } from "./entry.js";

/** Spark uses Java's StrictMath for these, whose last digit V8 shares and the C library does not. */
const STRICT = {
  // V8 alone makes an exception of 1.
  exp: (x: number) => (x === 1 ? 2.7182818284590455 : Math.exp(x)),
  expm1: Math.expm1,
  ln: (x: number) => (x <= 0 ? null : Math.log(x)),
  log10: (x: number) => (x <= 0 ? null : Math.log10(x)),
  log2: (x: number) => (x <= 0 ? null : Math.log(x) / Math.log(2)),
  log1p: (x: number) => (x <= -1 ? null : Math.log1p(x)),
  log: (base: number, x: number) => (x <= 0 || base <= 0 ? null : Math.log(x) / Math.log(base)),
};

const strictMath = defineScript((name, ...texts) => {
  if (texts.includes(null)) return null;
  const result = STRICT[name as keyof typeof STRICT](...(texts.map((text) => readDouble(text!)) as [number, number]));
  return result === null ? null : formatValue(DOUBLE, result);
});

const inScript = (name: keyof typeof STRICT, count = 1): Entry =>
  typed(Array<Type>(count).fill(DOUBLE), DOUBLE, (...values) =>
    strictMath(`'${name}'`, ...values.map((it) => cast(it, STRING))),
  );

const roundInScript = defineScript((text, scale, mode) => {
  const [digits, exponent = "0"] = text!.split("e") as [string, string?];
  const [whole, fraction = ""] = digits.split(".");
  const dropped = fraction.length - Number(exponent) - Number(scale);
  if (dropped <= 0) return text;
  const [units, size] = [BigInt(whole + fraction), 10n ** BigInt(dropped)];
  const rounded = mode === "bround" ? divideHalfEven(units, size) : divideRounding(units, size);
  return Number(scale) < 0 ? String(rounded * 10n ** BigInt(-Number(scale))) : formatScaled(rounded, Number(scale));
});

function roundedType(type: Type, scale: number): Type {
  if (type.kind !== "decimal") return type;
  const whole = type.precision - type.scale + 1;
  const kept = Math.min(type.scale, scale);
  return scale < 0 ? decimal(Math.min(Math.max(whole, 1 - scale), 38), 0) : decimal(Math.min(whole + kept, 38), kept);
}

/** Spark rounds the decimal text of a double, not its binary value: `round(2.675e0, 2)` is 2.68. */
const round = entry(1, 2, ([given, digits], name) => {
  const value = numeric(given, name);
  const scale = (digits as Term | undefined) ? literalInteger(digits, name, "scale") : 0;
  if (Math.abs(scale) > 37) unsupported(`${name} to ${scale} digits`);
  const type = roundedType(value.type, scale);
  const slowly = (sql: string): string => roundInScript(cast(sql, STRING), `'${scale}'`, `'${name}'`);
  if (isInteger(type) && scale >= 0) return value;
  if (type.kind === "decimal" && scale >= 0 && name === "round") return convert(value, type);
  if (!isFloating(type))
    return term(
      once([value.sql], (x) => unlessNull([x], slowly(x))),
      type,
    );
  const sql = once([cast(value.sql, DOUBLE)], (x) => {
    // Away from a half, the binary value rounds to the same digits.
    const scaled = `${x} * 1e${scale}`;
    const isClear =
      scale >= 0 && scale <= 15
        ? `abs(${scaled}) < 1e12 AND abs(abs(${scaled} - round(${scaled})) - 0.5) > 1e-3`
        : "false";
    const quick = `CASE WHEN round(${scaled}) = 0 THEN 0 ELSE round(${scaled}) / 1e${scale} END`;
    return `CASE WHEN ${x} IS NULL OR NOT isfinite(${x}) THEN ${x} WHEN ${isClear} THEN ${quick} ELSE ${cast(slowly(`if(${x} = 0, 0, ${x})`), DOUBLE)} END`;
  });
  return term(sql, type);
});

/** A double outside the range of a long gives the nearest long, and NaN gives 0. */
const whole = (sql: string): Entry =>
  entry(1, 1, ([value], name) => {
    const { type } = value;
    if (type.kind === "decimal") return term(`${sql}(${value.sql})`, type.scale === 0 ? type : roundedType(type, 0));
    if (isInteger(type)) return convert(value, LONG);
    const nearest = (x: string): string =>
      `CASE WHEN isnan(${x}) THEN 0 WHEN ${x} >= 9223372036854775808e0 THEN 9223372036854775807 WHEN ${x} <= -9223372036854775808e0 THEN -9223372036854775808 ELSE ${cast(`${sql}(${x})`, LONG)} END`;
    return term(once([expect(value, DOUBLE, name).sql], nearest), LONG);
  });

const pmod = entry(2, 2, ([first, second], name) => {
  const sides = numericSides(name, first, second);
  const remainder = arithmetic("%", ...sides);
  if (areDecimal(...sides)) refuseTypes(name, first.type, second.type);
  const { type } = remainder;
  const wide = (sql: string): string => (isInteger(type) ? `CAST(${sql} AS HUGEINT)` : sql);
  const sql = once([remainder.sql, convert(sides[1], type).sql], (r, n) => {
    // Java's sum wraps around.
    const sum =
      type.kind === "int" || type.kind === "long"
        ? requiring(`${tryCast(`${wide(r)} + ${n}`, type)} IS NOT NULL`, `${r} + ${n}`, r, "in pmod")
        : `${wide(r)} + ${n}`;
    return `CASE WHEN ${r} < 0 THEN (${sum}) % ${n} ELSE ${r} END`;
  });
  return term(sql, type);
});

export const MATHS: Entries = {
  abs: entry(1, 1, ([given], name) => {
    const { sql, type } = numeric(given, name);
    return term(`abs(${sql})`, type);
  }),
  "round bround": round,
  floor: whole("floor"),
  "ceil ceiling": whole("ceil"),
  pmod,
  "sign signum": typed([DOUBLE], DOUBLE, (x) => `CASE WHEN isnan(${x}) OR ${x} = 0 THEN ${x} ELSE sign(${x}) END`),
  isnan: typed([DOUBLE], BOOLEAN, (x) => `coalesce(isnan(${x}), false)`),
  nanvl: except(
    ["float"],
    typed([DOUBLE, DOUBLE], DOUBLE, (x, other) => `CASE WHEN isnan(${x}) THEN ${other} ELSE ${x} END`),
  ),
  sqrt: typed([DOUBLE], DOUBLE, (x) => `sqrt(${x})`),
  exp: inScript("exp"),
  expm1: inScript("expm1"),
  ln: inScript("ln"),
  log10: inScript("log10"),
  log2: inScript("log2"),
  log1p: inScript("log1p"),
  log: entry(1, 2, (terms, name) => (terms.length === 1 ? inScript("ln") : inScript("log", 2)).translate(terms, name)),
  "pow power": typed(
    [DOUBLE, DOUBLE],
    DOUBLE,
    (x, y) => `CASE WHEN abs(${x}) = 1 AND NOT isfinite(${y}) THEN ${cast("'nan'", DOUBLE)} ELSE pow(${x}, ${y}) END`,
  ),
  "sin cos tan asin acos atan": entry(1, 1, ([x], name) => term(`${name}(${expect(x, DOUBLE, name).sql})`, DOUBLE)),
  atan2: typed([DOUBLE, DOUBLE], DOUBLE, (y, x) => `atan2(if(${y} = 0, 0, ${y}), if(${x} = 0, 0, ${x}))`),
  degrees: typed([DOUBLE], DOUBLE, (x) => `${x} * ${180 / Math.PI}e0`),
  radians: typed([DOUBLE], DOUBLE, (x) => `${x} * ${Math.PI / 180}e0`),
  pi: typed([], DOUBLE, () => "pi()"),
  e: typed([], DOUBLE, () => `${Math.E}e0`),
  "rand random": typed([], DOUBLE, () => "random()"),
};
