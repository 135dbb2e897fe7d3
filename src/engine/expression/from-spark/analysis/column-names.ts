// The names that Spark gives to columns without an alias: the expression, as Spark prints it.
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { QUANTIFIED_LIKE, type Bound, type Expression, type Node, type Window } from "../syntax/tree.js";
import { kindOf, numberLiteral, typedLiteral } from "../typed.js";
import { expandStar, findColumn } from "./columns.js";
import type { Context } from "./context.js";
import { operandsByNode, ownName } from "./expressions.js";
import { windowOf } from "./windows.js";

const CASTS = /^(?:boolean|(?:tiny|small|big)?int|float|double|decimal|string|binary|date|timestamp)$/;

/** Spark prints `date(x)` as `x`. */
const isCastCall = ({ name }: Node<"call">): boolean => CASTS.test(name);

export function nameOf(node: Expression, context: Context): string {
  if (node.kind === "name" && !context.resolve(node.parts)) return print(node, context);
  const inner = node.kind === "cast" ? node.value : node.kind === "call" && isCastCall(node) ? node.args[0]! : node;
  const isColumn = inner.kind === "name" && findColumn(context.columns, inner.parts)?.members.length === 0;
  return (isColumn ? ownName(inner) : node.kind === "name" ? ownName(node) : undefined) ?? print(node, context);
}

const VARIABLE = "namedlambdavariable()";
const IDENTITY = `lambdafunction(${VARIABLE}, ${VARIABLE})`;
const COMPARATOR = [
  "((x IS NULL) AND (x IS NULL)), 0",
  "(x IS NULL), 1",
  "(x IS NULL), -1",
  "(x < x), -1",
  "(x > x), 1",
]
  .reduceRight((otherwise, branch) => `(IF(${branch}, ${otherwise}))`, "0")
  .replaceAll("x", VARIABLE);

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
    str_to_map: [undefined, ",", ":"],
    listagg: [undefined, "NULL"],
    string_agg: [undefined, "NULL"],
    aggregate: [undefined, undefined, undefined, IDENTITY],
    reduce: [undefined, undefined, undefined, IDENTITY],
    array_sort: [undefined, `lambdafunction(${COMPARATOR}, ${VARIABLE}, ${VARIABLE})`],
  }),
);

/** The functions that Spark prints under another name. */
const SYNONYMS = new Map(
  Object.entries({ array_agg: "collect_list", dateadd: "date_add", curdate: "current_date", random: "rand" }),
);
const TRIM_SIDES = new Map(Object.entries({ trim: "BOTH", ltrim: "LEADING", rtrim: "TRAILING" }));

const UPPER_CASE =
  /^(?:rank|dense_rank|percent_rank|ceil|floor|sqrt|exp|expm1|power|regexp|regexp_like|log|log1p|log10|log2|cbrt|signum|degrees|radians|a?(?:sin|cos|tan)h?|atan2|pi|e)$/;

export function print(node: Expression, context: Context): string {
  const text = (inner: Expression): string => print(inner, context);
  switch (node.kind) {
    case "literal":
    case "typed":
      return printLiteral(node);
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
      const body = text(node.value).replace(/\w+/g, (word) => (node.parameters.includes(word) ? VARIABLE : word));
      return `lambdafunction(${[body, ...node.parameters.map(() => VARIABLE)].join(", ")})`;
    }
    case "operator":
      return printOnDates(node, text) ?? printOperator(node.name, node.args.map(text));
    case "call":
      return isCastCall(node) ? text(node.args[0]!) : printCall(node, context);
    case "in":
      return `(${node.args.map(text).join(", ")} IN (listquery()))`;
    default:
      return node.kind === "exists" ? "exists()" : "scalarsubquery()";
  }
}

function printLiteral(node: Node<"literal" | "typed">): string {
  if (node.kind === "typed") {
    const prefix = node.prefix.toUpperCase();
    if (prefix === "X") return `X'${node.text.toUpperCase()}'`;
    return `${prefix} '${typedLiteral(prefix, node.text).constant ?? node.text.replace(/^[\d-]{10}$/, "$& 00:00:00")}'`;
  }
  if (node.form === "interval") {
    const [, sign, count, unit] = /^'?(-?)(\d+)'? (\w+?)S?'?$/.exec(node.text.toUpperCase()) ?? [];
    if (!unit) return `INTERVAL ${node.text.toUpperCase()}`;
    if (unit === "WEEK") return `INTERVAL '${sign}${Number(count) * 7}' DAY`;
    return `INTERVAL '${sign}${count!.padStart(/HOUR|MINUTE|SECOND/.test(unit) ? 2 : 1, "0")}' ${unit}`;
  }
  if (node.form !== "number") return node.text;
  return numberLiteral(node.text).constant ?? String(parseFloat(node.text)).replace(/^-?\d+$/, "$&.0");
}

/** The kind of its type, or the unit of an interval. */
function kindOfOperand(node: Expression): string | undefined {
  const operand = operandsByNode.get(node);
  return operand && ("type" in operand ? operand.type.kind : operand.interval);
}

const isTime = (node: Expression): boolean => /^(?:date|timestamp)/.test(kindOfOperand(node) ?? "");

/** Spark makes other expressions of `+` and `-` on dates and timestamps. */
function printOnDates({ name, args }: Node<"operator">, text: (node: Expression) => string): string | undefined {
  if ((name !== "+" && name !== "-") || args.length !== 2) return undefined;
  const sides = name === "+" && isTime(args[1]!) ? [args[1]!, args[0]!] : args;
  const [left, right] = sides.map(kindOfOperand);
  if (!isTime(sides[0]!) || isTime(sides[1]!) || !right || right === "string" || right === "void") return undefined;
  const [a, b] = sides.map(text);
  if (/^(?:byte|short|int)$/.test(right)) return `date_${name === "+" ? "add" : "sub"}(${a}, ${b})`;
  if (left !== "date" || right !== "day") return `${a} ${name} ${b}`;
  const days = `extractansiintervaldays(${b})`;
  return `date_add(${a}, ${name === "+" ? days : `(- ${days})`})`;
}

function printOperator(name: string, args: readonly string[]): string {
  const [a, b] = args as [string, string];
  const upper = name.toUpperCase();
  if (QUANTIFIED_LIKE.test(name))
    return name.includes("ilike") ? `${name.replace("ilike", "like")}(lower(${a}))` : `${name}(${a})`;
  switch (name) {
    case "and":
    case "or": {
      if (args.length === 1) return a;
      const half = Math.ceil(args.length / 2);
      return `(${printOperator(name, args.slice(0, half))} ${upper} ${printOperator(name, args.slice(half))})`;
    }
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
      return `${a} LIKE ${b}${(args[2] ?? "\\") === "\\" ? "" : ` ESCAPE '${args[2]}'`}`;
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

function printCall({ name, args, isRow, distinct, filter, over }: Node<"call">, context: Context): string {
  const countsRows = name === "count" && !distinct && args[0]?.kind === "star";
  const given = countsRows ? ["1"] : args.map((value) => print(value, context));
  if (name === "extract" || name === "datepart") return `${name}(${given.join(" FROM ")})`;
  if (TRIM_SIDES.has(name) && given.length === 2) return `TRIM(${TRIM_SIDES.get(name)} ${given.join(" FROM ")})`;
  if (isRow)
    return `named_struct(${args.map((value, index) => `${ownName(value) ?? `col${index + 1}`}, ${given[index]}`).join(", ")})`;
  if (name === "positive") return printOperator("+", given);
  if (name === "log" && given.length === 1) given.unshift("E()");
  if (/^(?:first|last|any_value)(?:_value)?$/.test(name)) given.length = 1;
  if (name === "if") return `(IF(${given.join(", ")}))`;
  if (name === "isnull" || name === "isnotnull") return printOperator(name, given);
  if (name === "from_json") return `from_json(${given[0]})`;
  const all = [...given, ...(DEFAULTS.get(name)?.slice(given.length) ?? [])];
  const shown = UPPER_CASE.test(name) ? name.toUpperCase() : printedName(name, given.length);
  const head = `${shown}(${distinct ? "DISTINCT " : ""}${all.join(", ")})${filter ? ` FILTER (WHERE ${print(filter, context)})` : ""}`;
  return over ? `${head} OVER (${printWindow(name, given[1] ?? "1", windowOf(over, context), context)})` : head;
}

function printedName(name: string, count: number): string {
  if (count === 3 && /^date_?(?:add|diff)$/.test(name)) return name.replace(/date_?/, "timestamp");
  return name === "to_char" || name === "to_varchar" ? "date_format" : (SYNONYMS.get(name) ?? name);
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
  const shift = `${name === "lag" ? "-" : ""}${offset} FOLLOWING`.replace("--", "");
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
