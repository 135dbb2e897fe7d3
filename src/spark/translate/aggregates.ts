import { isFloating, isNumeric, isPrimitive, type Type } from "../../model/types/types.js";
import { refuse } from "./text.js";
import { convert } from "./casts.js";
import { comparable } from "./terms.js";
import { inWords, type Order } from "./tree.js";
import type { Typed } from "./typed.js";

interface Aggregate {
  /** Spark's name for it. */
  readonly name: string;
  /** Translates its arguments. Returns undefined if Spark's result would differ from DuckDB's for their types. */
  readonly args: (args: readonly Typed[]) => readonly string[] | undefined;
}

const of =
  (allows: (type: Type) => boolean, as?: Type): Aggregate["args"] =>
  (args) =>
    args.length === 1 && allows(args[0]!.type) ? [convert(args[0]!, as ?? args[0]!.type)] : undefined;

const NONE: Aggregate["args"] = (args) => (args.length === 0 ? [] : undefined);
const AS_THEY_ARE: Aggregate["args"] = (args) => args.map(({ sql }) => sql);
// Spark's average of decimals is a decimal with four more places, and DuckDB's is a double.
const AS_DOUBLE = of(isNumeric, { kind: "double" });
const CONDITION = of(({ kind }) => kind === "boolean");

const same = (args: Aggregate["args"], ...names: string[]): [string, Aggregate][] =>
  names.map((name) => [name, { name, args }]);

/** The aggregate functions, which can be used with GROUP BY or over a window. */
export const AGGREGATES: ReadonlyMap<string, Aggregate> = new Map([
  ["count_star", { name: "count", args: () => ["1"] }],
  ["count", { name: "count", args: (args) => (args.length === 0 ? ["1"] : of(() => true)(args)) }],
  [
    "sum",
    { name: "sum", args: (args) => (args.some(({ type }) => isFloating(type)) ? AS_DOUBLE : of(isNumeric))(args) },
  ],
  // The argument goes through `comparable`, or Spark would answer from the bounds in the metadata.
  ...same((args) => (args.length === 1 && isPrimitive(args[0]!.type) ? args.map(comparable) : undefined), "min", "max"),
  ...same(AS_DOUBLE, "avg", "mean", "stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"),
  ...same(CONDITION, "bool_and", "bool_or"),
]);

/** The functions that only a window has. They take no frame. */
export const RANKINGS: ReadonlyMap<string, Aggregate> = new Map([
  ...same(NONE, "row_number", "rank", "dense_rank", "percent_rank", "cume_dist"),
  ...same((args) => (args.length <= 2 ? AS_THEY_ARE(args) : undefined), "lag", "lead"),
]);

/** Spark puts nulls first when it ascends. DuckDB puts them last either way. */
export function directionOf({ type, null_order: nulls }: Order): string {
  return `${type === "DESCENDING" ? "DESC" : "ASC"} ${nulls === "NULLS FIRST" ? nulls : "NULLS LAST"}`;
}

/** A window's frame, from the parser's words for its two ends and their numbers of rows. */
export function frameOf(ends: readonly (readonly [word: string, rows: number | undefined])[]): string {
  const bounds = ends.map(([word, rows]) => {
    if (/^(UNBOUNDED_\w+|CURRENT_ROW_(ROWS|RANGE))$/.test(word)) return inWords(word.replace(/_(ROWS|RANGE)$/, ""));
    const [, side] = /^EXPR_(PRECEDING|FOLLOWING)_ROWS$/.exec(word) ?? [];
    return side && rows !== undefined && rows >= 0 ? `${rows} ${side}` : refuse(`A window frame of ${inWords(word)}`);
  });
  return `${ends.some(([word]) => word.endsWith("RANGE")) ? "RANGE" : "ROWS"} BETWEEN ${bounds.join(" AND ")}`;
}
