// The names that Spark gives to columns without an alias: the expression, as Spark prints it.
import type { Bound, Expression, Node, Window } from "../syntax/tree.js";
import { kindOf, sparkTypeName } from "../typed.js";
import { expandStar, findColumn } from "./columns.js";
import type { Context } from "./context.js";
import { ownName } from "./expressions.js";
import { windowOf } from "./windows.js";

export function nameOf(node: Expression, context: Context): string {
  if (node.kind === "name" && !context.resolve(node.parts)) return print(node, context);
  let inner = node;
  while (inner.kind === "cast") inner = inner.value;
  const isColumn = inner.kind === "name" && findColumn(context.columns, inner.parts)?.members.length === 0;
  return (isColumn ? ownName(inner) : node.kind === "name" ? ownName(node) : undefined) ?? print(node, context);
}

/** The arguments that Spark fills in, by their positions. */
const DEFAULTS = new Map<string, readonly (string | undefined)[]>(
  Object.entries({
    round: [undefined, "0"],
    bround: [undefined, "0"],
    substring: [undefined, undefined, "2147483647"],
    substr: [undefined, undefined, "2147483647"],
    split: [undefined, undefined, "-1"],
    regexp_extract: [undefined, undefined, "1"],
    regexp_extract_all: [undefined, undefined, "1"],
    regexp_replace: [undefined, undefined, undefined, "1"],
    replace: [undefined, undefined, ""],
    lpad: [undefined, undefined, " "],
    rpad: [undefined, undefined, " "],
    locate: [undefined, undefined, "1"],
    position: [undefined, undefined, "1"],
    sort_array: [undefined, "true"],
    months_between: [undefined, undefined, "true"],
    unix_timestamp: ["current_timestamp()", "yyyy-MM-dd HH:mm:ss"],
    to_unix_timestamp: [undefined, "yyyy-MM-dd HH:mm:ss"],
    from_unixtime: [undefined, "yyyy-MM-dd HH:mm:ss"],
    lag: [undefined, "1", "NULL"],
    lead: [undefined, "1", "NULL"],
    percentile: [undefined, undefined, "1"],
    percentile_approx: [undefined, undefined, "10000"],
  }),
);

const UPPER_CASE =
  /^(?:rank|dense_rank|percent_rank|ceil|floor|sqrt|exp|power|log10|log2|cbrt|signum|degrees|radians|a?(?:sin|cos|tan)h?|atan2|pi|e)$/;

export function print(node: Expression, context: Context): string {
  const text = (inner: Expression): string => print(inner, context);
  switch (node.kind) {
    case "literal":
      if (node.form === "interval")
        return `INTERVAL ${node.text.replace(/^(-?\d+) (\w+?)s?$/i, "'$1' $2").toUpperCase()}`;
      return node.form === "number" ? node.text.replace(/(?:bd|[lsydf])$/i, "") : node.text;
    case "typed":
      return `${node.prefix.toUpperCase()}${/^x$/i.test(node.prefix) ? "" : " "}'${node.text}'`;
    case "name": {
      const members = findColumn(context.columns, node.parts)?.members;
      if (members) return node.parts.slice(-1 - members.length).join(".");
      return /^current_(?:date|timestamp)$/i.test(node.parts[0]!)
        ? `${node.parts[0]!.toLowerCase()}()`
        : node.parts.join(".");
    }
    case "column":
      return node.name;
    case "star":
      return expandStar(node, context).map(text).join(", ");
    case "member":
      return `${text(node.value)}.${node.name}`;
    case "alias":
      return `${text(node.value)} AS ${node.name}`;
    case "cast":
      return `${node.orNull ? "TRY_CAST" : "CAST"}(${text(node.value)} AS ${sparkTypeName(node.type).toUpperCase()})`;
    case "lambda": {
      const variable = "namedlambdavariable()";
      const body = text(node.value).replace(/\w+/g, (word) => (node.parameters.includes(word) ? variable : word));
      return `lambdafunction(${[body, ...node.parameters.map(() => variable)].join(", ")})`;
    }
    case "operator":
      return printOperator(node.name, node.args.map(text));
    case "call":
      return printCall(node, context);
    case "in":
      return `(${node.args.map(text).join(", ")} IN (listquery()))`;
    default:
      return node.kind === "exists" ? "exists()" : "scalarsubquery()";
  }
}

function printOperator(name: string, args: readonly string[]): string {
  const [a, b] = args as [string, string];
  const upper = name.toUpperCase();
  switch (name) {
    case "and":
    case "or":
      return args.reduce((left, right) => `(${left} ${upper} ${right})`);
    case "isnull":
    case "isnotnull":
      return `(${a} IS ${name === "isnull" ? "" : "NOT "}NULL)`;
    case "is":
      return b === "unknown" ? `(${a} IS NULL)` : `(${a} <=> ${b})`;
    case "<>":
      return `(NOT (${a} = ${b}))`;
    case "in":
      return `(${a} IN (${args.slice(1).join(", ")}))`;
    case "like":
      return `${a} LIKE ${b}`;
    case "||":
    case "between":
    case "ilike":
    case "rlike":
      return `${name === "||" ? "concat" : name === "rlike" ? upper : name}(${args.join(", ")})`;
    case "[]":
      return `${a}[${b}]`;
    case "~":
      return `~${a}`;
    case "switch": {
      const isTest = (index: number): boolean => index % 2 === 0 && index < args.length - 2;
      return printOperator(
        "case",
        args.slice(1).map((value, index) => (isTest(index) ? `(${a} = ${value})` : value)),
      );
    }
    case "case": {
      const wordOf = (index: number): string =>
        index % 2 === 1 ? "THEN" : index === args.length - 1 ? "ELSE" : "WHEN";
      return `CASE ${args.map((value, index) => `${wordOf(index)} ${value}`).join(" ")} END`;
    }
    default:
      return args.length === 1 ? `(${upper} ${a})` : `(${a} ${name} ${b})`;
  }
}

function printCall({ name, args, distinct, filter, over }: Node<"call">, context: Context): string {
  const countsRows = name === "count" && !distinct && args[0]?.kind === "star";
  const given = countsRows ? ["1"] : args.map((value) => print(value, context));
  if (name === "extract") return `extract(${given.join(" FROM ")})`;
  if (name === "if") return `(IF(${given.join(", ")}))`;
  if (name === "isnull" || name === "isnotnull") return printOperator(name, given);
  if (name === "from_json") return `from_json(${given[0]})`;
  const all = [...given, ...(DEFAULTS.get(name)?.slice(given.length) ?? [])];
  const shown = UPPER_CASE.test(name) ? name.toUpperCase() : name === "array_agg" ? "collect_list" : name;
  const head = `${shown}(${distinct ? "DISTINCT " : ""}${all.join(", ")})${filter ? ` FILTER (WHERE ${print(filter, context)})` : ""}`;
  return over ? `${head} OVER (${printWindow(name, given[1] ?? "1", windowOf(over, context), context)})` : head;
}

function printWindow(name: string, offset: string, { partitionBy, orderBy, frame }: Window, context: Context): string {
  const keys = orderBy.map(
    (key) =>
      `${print(key.value, context)} ${key.descending ? "DESC" : "ASC"} NULLS ${key.nullsFirst ? "FIRST" : "LAST"}`,
  );
  const printBound = (bound: Bound): string => {
    if (bound.side === "CURRENT ROW") return bound.side;
    if (!bound.offset) return `UNBOUNDED ${bound.side}`;
    return `${print(bound.offset, context)} ${bound.side}`;
  };
  const shift = `${name === "lag" ? "-" : ""}${offset} FOLLOWING`;
  const isRanking = kindOf(name) === "window" && name !== "cume_dist" && name !== "nth_value";
  let bounds = `${isRanking || keys.length === 0 ? "ROWS" : "RANGE"} BETWEEN UNBOUNDED PRECEDING AND ${keys.length > 0 ? "CURRENT ROW" : "UNBOUNDED FOLLOWING"}`;
  if (name === "lag" || name === "lead") bounds = `ROWS BETWEEN ${shift} AND ${shift}`;
  if (frame) bounds = `${frame.unit} BETWEEN ${frame.bounds.map(printBound).join(" AND ")}`;
  const partitions = partitionBy.map((key) => print(key, context));
  const clauses = [
    partitions.length > 0 && `PARTITION BY ${partitions.join(", ")}`,
    keys.length > 0 && `ORDER BY ${keys.join(", ")}`,
    bounds,
  ];
  return clauses.filter(Boolean).join(" ");
}
