// What a parser of Spark's SQL needs to give its expressions their types and their meaning in DuckDB's SQL.
import type { Type } from "../../../model/types/types.js";
import { unsupported } from "../../../model/values/spark-tokens.js";
import { BOOLEAN, convert, expect, term, unify, type DuckDBTerm } from "./casts.js";
import { call as callFunction } from "./functions.js";
import { arithmetic, compare, connect, not } from "./operators.js";

export { NULL, numberLiteral, stringLiteral, typedLiteral } from "./literals.js";
export { listOf, mapOf, sparkType, sparkTypeName, structOf } from "./core/types.js";
export { unify };

export type Term = DuckDBTerm;
export interface Interval {
  readonly interval: "months" | "days" | "micros";
  readonly sql: string;
}
export type Operand = Term | Interval;
export interface Lambda {
  readonly parameters: number;
  body(parameters: readonly Term[]): Operand;
}
export type Argument = Operand | Lambda;
export interface AggregateOptions {
  readonly distinct?: boolean | undefined;
  readonly filter?: Term | undefined;
  readonly ignoreNulls?: boolean | undefined;
  readonly over?: string | undefined;
}

export const asTerm = (value: Argument): Term => ("type" in value ? value : unsupported("an interval in this place"));
export const booleanLiteral = (value: boolean): Term => term(String(value), BOOLEAN);
export const intervalLiteral = (text: string): Interval => unsupported(`the interval ${text}`);
export const castTo = (value: Operand, type: Type, options: { orNull?: boolean } = {}): Term =>
  options.orNull ? unsupported("try_cast") : convert(asTerm(value), type);
export const assign = (value: Term, type: Type): Term => convert(value, type);
export const commonType = (types: readonly Type[]): Type => unify(types.map((type) => ({ sql: "", type })))[0]!.type;
export const comparable = (a: Term, b: Term): [Term, Term] => unify([a, b]) as [Term, Term];
export const condition = (value: Operand, owner: string): Term => expect(asTerm(value), BOOLEAN, owner);
export const member = (value: Term, name: string): Term => unsupported(`${name} of a ${value.type.kind}`);
export const fromJson = (value: Term, type: Type): Term => unsupported(`${type.kind} from a ${value.type.kind}`);
export const kindOf = (name: string): "scalar" | "aggregate" | "window" | undefined =>
  ["count", "sum", "min", "max", "avg"].includes(name.toLowerCase()) ? "aggregate" : "scalar";
export const aggregate = (name: string, args: readonly Argument[], options: AggregateOptions = {}): Term =>
  unsupported(`${name} of ${args.length} arguments${options.over === undefined ? "" : " over a window"}`);

export function call(name: string, args: readonly Argument[]): Operand {
  const terms = args.map(asTerm);
  const [a, b] = terms as [Term, Term];
  const upper = name.toUpperCase();
  if (upper === "AND" || upper === "OR") return connect(upper, terms);
  if (upper === "NOT") return not(a);
  if (/^[<>=!]+$/.test(name)) return compare(name, a, b);
  return /^([-+*/%]|DIV)$/.test(upper) && terms.length === 2 ? arithmetic(upper, a, b) : callFunction(name, terms);
}
