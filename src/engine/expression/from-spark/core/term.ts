import { createHash } from "node:crypto";
import type { Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { MARK, refuse } from "../../../sql/failures.js";
import { cast, HIDDEN, textLiteral } from "../../../sql/sql-text.js";
import { BOOLEAN, STRING } from "./types.js";

/** A translated piece of a Spark expression: DuckDB's SQL for it, with exactly the type that Spark gives it. */
export interface Term extends Traits {
  readonly sql: string;
  readonly type: Type;
  /** Its text, if it is a literal string, boolean, date or exact number. */
  readonly constant?: string;
}

export interface Traits {
  /** It has the same value in every row. */
  readonly fixed?: boolean;
  /** It can fail on some rows and not on others. */
  readonly fallible?: boolean;
}

export type IntervalUnit = "year" | "month" | "day" | "hour" | "minute" | "second";

/** No table can hold an interval, so it is not a term. Its SQL is a BIGINT of months or of microseconds. */
export interface Interval extends Traits {
  /** The smallest unit of its type. */
  readonly interval: IntervalUnit;
  readonly sql: string;
}

export type Operand = Term | Interval;

export interface Lambda {
  /** How many parameters it declares. */
  readonly parameters: number;
  body(parameters: readonly Term[]): Operand;
}

export type Argument = Operand | Lambda;

export const isInterval = (value: Argument): value is Interval => "interval" in value;

export function asTerm(value: Argument): Term {
  return "type" in value ? value : unsupported(`${isInterval(value) ? "an interval" : "a lambda"} in this place`);
}

const MAX_SQL_LENGTH = 2 ** 22;

export function checkLength(length: number): void {
  if (length > MAX_SQL_LENGTH) unsupported("an expression this complex");
}

/** A term for SQL that already has the type, and needs no brackets. */
export function exactTerm(sql: string, type: Type): Term {
  checkLength(sql.length);
  return { sql, type };
}

export const term = (sql: string, type: Type): Term => exactTerm(cast(sql, type), type);
export const truth = (sql: string): Term => exactTerm(`(${sql})`, BOOLEAN);
export const sqlOf = (terms: readonly Operand[]): string[] => terms.map(({ sql }) => sql);

/** A column or a literal, perhaps with casts. */
const TRIVIAL = /^(?:CAST\()*(?:"[^"]*"|'[^']*'|[\w.-])+(?: AS \w+(?:\(\d+,\d+\))?\))*$/;
export const isTrivial = (sql: string): boolean => sql.length < 200 && TRIVIAL.test(sql);

/**
 * SQL for `body`, which may use the values any number of times. Each value is written and evaluated only once, so the
 * SQL of nested calls grows linearly. The parameters' names are derived from the values, so that equal expressions have
 * equal SQL.
 */
export function once(values: readonly string[], body: (...names: string[]) => string): string {
  const prefix = HIDDEN + createHash("sha256").update(MARK).update(values.join("\0")).digest("hex").slice(0, 10);
  const names = values.map((value, index) => (isTrivial(value) ? value : `${prefix}_${index}_`));
  const bound = [...values.keys()].filter((index) => names[index] !== values[index]);
  const sql = body(...names);
  const isDirect = !sql.includes("lambda ") && bound.every((index) => sql.split(names[index]!).length === 2);
  if (bound.length === 0 || isDirect) {
    return `(${sql.replace(new RegExp(`${prefix}_(\\d+)_`, "g"), (_, index: string) => `(${values[Number(index)]})`)})`;
  }
  const [parameters, given] = [names, values].map((list) => bound.map((index) => list[index]).join(", "));
  return `invoke(lambda ${parameters}: ${sql}, ${given})`;
}

const unquoted = (sql: string): string => sql.replace(/'[^']*'|"[^"]*"/g, "");

/** A lambda cannot hold a subquery. */
export const hasSubquery = (sql: string): boolean => /\(\s*(SELECT|WITH|FROM)\b/i.test(unquoted(sql));
export const isRandom = (sql: string): boolean => /(random|uuid)\(\)/.test(unquoted(sql));

let lambdaDepth = 0;

/** SQL for a lambda of `count` parameters, whose names hide none of an enclosing lambda's. */
export function lambda(count: number, body: (...names: string[]) => string): string {
  const names = Array.from({ length: count }, (_, index) => `${HIDDEN}item_${lambdaDepth}_${index}`);
  lambdaDepth++;
  try {
    return `lambda ${names.join(", ")}: ${body(...names)}`;
  } finally {
    lambdaDepth--;
  }
}

export const eachItem = (list: string, body: (item: string) => string): string =>
  `list_transform(${list}, ${lambda(1, body)})`;
export const itemsWhere = (list: string, test: (item: string) => string): string =>
  `list_filter(${list}, ${lambda(1, test)})`;
export const withoutNulls = (list: string): string => itemsWhere(list, (item) => `${item} IS NOT NULL`);
export const memberAt = (struct: string, index: number): string => `struct_extract_at(${struct}, ${index + 1})`;

export function unlessNull(values: readonly string[], result: string): string {
  return `CASE WHEN ${values.map((value) => `${value} IS NOT NULL`).join(" AND ")} THEN ${result} END`;
}

/** SQL that fails where Spark does. */
export const failure = (message: string): string => refuse(textLiteral(message));

export function failureOn(input: string, complaint: string): string {
  return refuse("'The value '''", `left(${cast(input, STRING)}, 80)`, textLiteral(`' ${complaint}.`));
}

/**
 * SQL that gives `value`, or evaluates `failed` if `value` is null although the condition `isExpected` holds. It uses
 * CASE because, inside coalesce, DuckDB could optimise the failure away as always null.
 */
export function orFail(value: string, isExpected: string, failed: string): string {
  return once([value], (x) => `CASE WHEN ${x} IS NULL AND ${isExpected} THEN ${failed} ELSE ${x} END`);
}

const UNKNOWN = "which Varve cannot work out as Spark would.";

/** SQL that fails because Spark's answer for the input is not known. */
export function unknownFor(input: string, purpose: string): string {
  return refuse(
    "'An expression needs '''",
    `left(${cast(input, STRING)}, 80)`,
    textLiteral(`' ${purpose}, ${UNKNOWN}`),
  );
}

/** As `unknownFor`, inside a script. */
export function throwUnknown(input: string, purpose: string): never {
  throw new Error(
    `${MARK}IAn expression needs '${[...input.slice(0, 160)].slice(0, 80).join("")}' ${purpose}, ${UNKNOWN}`,
  );
}

/** SQL that gives `result` where `condition` holds, and fails on any other input, for which Spark's answer might differ. */
export function requiring(condition: string, result: string, input: string, purpose: string): string {
  return `CASE WHEN ${input} IS NULL THEN NULL WHEN ${condition} THEN ${result} ELSE ${unknownFor(input, purpose)} END`;
}

export const fullMatch = (sql: string, pattern: string): string => `regexp_full_match(${sql}, ${textLiteral(pattern)})`;

export function refuseTypes(owner: string, ...types: Type[]): never {
  return unsupported(`${owner} on ${types.map(sparkTypeName).join(" and ")}`);
}

/** What can fail in the SQL that is written here, besides the arguments. */
const MAY_FAIL = /error\(|varve_script\(| [-+*] |\(- |abs\(|make_|map\w*\(/;

/** Works out from a call's arguments whether its result is `fixed` or `fallible`. */
export function withTraits<T extends Operand>(result: T, args: readonly Argument[]): T {
  const operands = args.filter((it) => "sql" in it);
  const fixed = operands.length === args.length && operands.every((it) => it.fixed) && !isRandom(result.sql);
  if (fixed) return { ...result, fixed };
  const own = (): string =>
    operands.reduce((sql, it) => (isTrivial(it.sql) ? sql : sql.replace(it.sql, "")), result.sql);
  return { ...result, fixed, fallible: operands.some((it) => it.fallible) || MAY_FAIL.test(unquoted(own())) };
}
