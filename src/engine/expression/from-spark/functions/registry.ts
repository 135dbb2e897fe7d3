import { quoted } from "../../../../util/errors.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { condition } from "../core/coercion.js";
import { checkOrderable } from "../core/comparisons.js";
import { exactTerm, isInterval, term, withTraits, type Argument, type Operand, type Term } from "../core/term.js";
import { withoutErrorCalls } from "../core/window-keys.js";
import { AGGREGATES, WINDOWS, type Aggregate, type AggregateOptions, type Aggregation } from "./aggregates.js";
import { ARRAYS } from "./arrays.js";
import { DATE_TEXT } from "./date-text.js";
import { DATES } from "./dates.js";
import { byName, termsOf, type Entry, type Terms } from "./entry.js";
import { FORMATTING } from "./formats.js";
import { HASHES } from "./hashes.js";
import { JSON_FUNCTIONS } from "./json.js";
import { LAMBDAS } from "./lambdas.js";
import { MAPS } from "./maps.js";
import { MATHS } from "./maths.js";
import { OPERATORS } from "./operators.js";
import { PATTERNS } from "./patterns.js";
import { TEXT } from "./text.js";

export const SCALARS = byName(
  OPERATORS,
  MATHS,
  TEXT,
  FORMATTING,
  PATTERNS,
  DATES,
  DATE_TEXT,
  HASHES,
  ARRAYS,
  MAPS,
  LAMBDAS,
  JSON_FUNCTIONS,
);

export function kindOf(name: string): "scalar" | "aggregate" | "window" | undefined {
  const key = name.toLowerCase();
  return SCALARS.has(key) ? "scalar" : AGGREGATES.has(key) ? "aggregate" : WINDOWS.has(key) ? "window" : undefined;
}

function find<T extends Entry | Aggregate>(found: T | undefined, name: string, count: number): T {
  if (!found) unsupported(`the function ${quoted(name)}${kindOf(name) ? " in this place" : ""}`);
  return count < found.minArgs || count > found.maxArgs
    ? unsupported(`${quoted(name)} with ${count} arguments`)
    : found;
}

/** A call of a function or an operator whose meaning in Spark is matched exactly. */
export function call(name: string, args: readonly Argument[]): Operand {
  const key = name.toLowerCase();
  const result = find(SCALARS.get(key), name, args.length).translate(args, key);
  // A call that gives back its argument, as `round(1)` does, is still no literal.
  return withTraits(isInterval(result) ? result : exactTerm(result.sql, result.type), args);
}

/** A call of an aggregate or a window function. */
export function aggregate(given: string, args: readonly Argument[], options: AggregateOptions = {}): Term {
  const name = given.toLowerCase();
  const { distinct, filter, ignoreNulls } = options;
  const over = options.over && withoutErrorCalls(options.over);
  const found = find(AGGREGATES.get(name) ?? (over === undefined ? undefined : WINDOWS.get(name)), given, args.length);
  if (ignoreNulls && !/^(first|last|any_value|nth_value|lag|lead)/.test(name)) unsupported(`${name} with IGNORE NULLS`);
  if (distinct && (over !== undefined || !TAKES_DISTINCT.test(name)))
    unsupported(`${name} with DISTINCT${over === undefined ? "" : " over a window"}`);
  if (filter && WINDOWS.has(name)) unsupported(`${name} with FILTER`);
  const terms = termsOf(args);
  if (distinct) for (const { type } of terms) checkOrderable(type, "DISTINCT");
  const test = filter && condition(filter, "FILTER").sql;
  // DuckDB evaluates the arguments for the rows that FILTER leaves out too.
  const guarded = terms.map((it) => (test && it.fallible ? term(`CASE WHEN ${test} THEN ${it.sql} END`, it.type) : it));
  const of: Aggregation["of"] = (inner, values, only) => {
    const tests = [test, only].filter((it) => it !== undefined).join(" AND ");
    return `${inner}(${distinct ? "DISTINCT " : ""}${values})${tests && ` FILTER (WHERE ${tests})`}${over === undefined ? "" : ` OVER (${over})`}`;
  };
  return found.translate(guarded as unknown as Terms, { name, options: { ...options, over }, of });
}

const TAKES_DISTINCT = /^(count|sum|avg|mean|min|max|collect_\w+|array_agg|listagg|string_agg)$/;
