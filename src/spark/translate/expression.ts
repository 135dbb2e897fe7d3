import { textLiteral } from "../../engine/sql/sql-text.js";
import { quoted } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { formatType, isPrimitive, type Type } from "../../model/types/types.js";
import { refuse, sparkCast } from "./text.js";
import { translateCall } from "./calls.js";
import type { Context } from "./context.js";
import { findColumn, memberOf } from "./names.js";
import { comparable, isConstant, type Term, type Terms } from "./terms.js";
import { mapInSeries, refuseOtherKeys, inWords, type Node } from "./tree.js";
import type { Typed } from "./typed.js";

const BOOLEAN: Type = { kind: "boolean" };

const COMPARISONS: Readonly<Record<string, string>> = {
  COMPARE_EQUAL: "=",
  COMPARE_NOTEQUAL: "<>",
  COMPARE_LESSTHAN: "<",
  COMPARE_LESSTHANOREQUALTO: "<=",
  COMPARE_GREATERTHAN: ">",
  COMPARE_GREATERTHANOREQUALTO: ">=",
  COMPARE_DISTINCT_FROM: "IS DISTINCT FROM",
  COMPARE_NOT_DISTINCT_FROM: "IS NOT DISTINCT FROM",
};

/** DuckDB's parser treats these functions as column names. */
const CLOCKS = /^(current_date|current_timestamp|localtimestamp)$/i;

/** Translates one of DuckDB's expressions to Spark's SQL with the same meaning, or refuses it. */
export async function translate(node: Node, context: Context): Promise<Term> {
  const { terms } = context;
  const all = (nodes: readonly Node[] = node.children!): Promise<Term[]> =>
    mapInSeries(nodes, (child) => translate(child, context));
  /** For syntax that both engines share, given operands that `prepare` has made safe. */
  const test = async (
    operands: readonly Term[],
    prepare: (operands: readonly Term[]) => Promise<string[]>,
    write: (sql: string[]) => string,
  ): Promise<Term> =>
    operands.every(isConstant)
      ? { local: `(${write(operands.map(({ local }) => local))})` }
      : { sql: `(${write(await prepare(operands))})`, type: BOOLEAN };
  const conditions = (operands: readonly Term[]): Promise<string[]> =>
    mapInSeries(operands, (term) => terms.condition(term));
  const compared = async (operands: readonly Term[]): Promise<string[]> => comparands(await terms.compared(operands));

  if (node.class === "FUNCTION" || node.class === "WINDOW") return translateCall(node, context, translate);
  if (node.class === "COMPARISON" && COMPARISONS[node.type])
    return test(await all([node.left!, node.right!]), compared, (sides) => sides.join(` ${COMPARISONS[node.type]} `));
  switch (node.type) {
    case "VALUE_CONSTANT":
      return { local: constantOf(node) };
    case "COLUMN_REF": {
      const path = node.column_names!;
      const found = findColumn(context.columns, path) ?? (await context.otherwise?.(path));
      return (
        found ?? (CLOCKS.test(path.join(".")) ? { local: path[0]! } : refuse(`The name ${quoted(path.join("."))}`))
      );
    }
    case "CONJUNCTION_AND":
    case "CONJUNCTION_OR":
      return test(await all(), conditions, (parts) => parts.join(node.type === "CONJUNCTION_OR" ? " OR " : " AND "));
    case "OPERATOR_NOT":
      return test(await all(), conditions, ([operand]) => `NOT ${operand}`);
    case "OPERATOR_IS_NULL":
    case "OPERATOR_IS_NOT_NULL": {
      const plain = (operands: readonly Term[]): Promise<string[]> => Promise.resolve([(operands[0] as Typed).sql]);
      return test(await all(), plain, ([operand]) => `${operand} ${inWords(node.type)}`);
    }
    case "COMPARE_IN":
    case "COMPARE_NOT_IN":
      return test(await all(), compared, ([first, ...list]) => `${first} ${inWords(node.type)} (${list.join(", ")})`);
    case "COMPARE_BETWEEN":
      return test(await all([node.input!, node.lower!, node.upper!] as Node[]), compared, ([value, low, high]) => {
        return `${value} >= ${low} AND ${value} <= ${high}`;
      });
    case "OPERATOR_COALESCE":
      return choose([], await all(), terms, (_, values) => `coalesce(${values.join(", ")})`);
    case "CASE_EXPR": {
      const checks = await all(node.case_checks!.map((check) => check.when_expr));
      const values = await all([...node.case_checks!.map((check) => check.then_expr), node.else_expr!]);
      return choose(checks, values, terms, (when, then) => {
        return `CASE ${when.map((check, index) => `WHEN ${check} THEN ${then[index]}`).join(" ")} ELSE ${then.at(-1)} END`;
      });
    }
    case "OPERATOR_CAST":
      return translateCast(node, await translate(node.child!, context), terms);
    case "STRUCT_EXTRACT":
      return memberOf(
        await terms.typed(await translate(node.children![0]!, context)),
        node.children![1]!.literal!.text!,
      );
    case "SUBQUERY":
      return translateSubquery(node, context);
    default:
      return refuse(`An expression of the kind ${inWords(node.type)}`);
  }
}

/** Spark's SQL for values of one type that are compared with each other. */
export function comparands(unified: readonly Typed[]): string[] {
  const { type } = unified[0]!;
  // The engines disagree on the nulls inside such values.
  if (!isPrimitive(type) && type.kind !== "void") refuse(`Comparing values of type ${formatType(type)}`);
  return unified.map(comparable);
}

/** Translates an expression that returns one of several values, such as CASE or coalesce. */
async function choose(
  checks: readonly Term[],
  values: readonly Term[],
  terms: Terms,
  write: (checks: string[], values: string[]) => string,
): Promise<Term> {
  if (checks.every(isConstant) && values.every(isConstant)) {
    const [when, then] = [checks, values].map((list) => list.map(({ local }) => local));
    return { local: write(when!, then!) };
  }
  const unified = await terms.unified(values);
  const conditions = await mapInSeries(checks, (check) => terms.condition(check));
  return {
    type: unified[0]!.type,
    sql: write(
      conditions,
      unified.map(({ sql }) => sql),
    ),
  };
}

function constantOf({ literal }: Node): string {
  const { kind, text = "" } = literal!;
  if (kind === "STRING") return textLiteral(text);
  if (kind === "NULL_LITERAL") return "NULL";
  return ["INTEGER", "NUMERIC", "BOOLEAN"].includes(kind) ? `(${text})` : refuse(`A constant of the kind ${kind}`);
}

/** The types that Spark has too, under all of DuckDB's names for them. */
const SHARED_TYPES =
  /^(bool(ean)?|(tiny|small|big)?int|integer|int[1248]|short|long|float[48]?|real|double|decimal|numeric|date|timestamp(tz)?|timestamp with time zone|datetime|varchar|text|string|uuid|blob|list|map|struct)$/i;

async function translateCast(node: Node, operand: Term, terms: Terms): Promise<Term> {
  const target = typeText(node.type_expr!);
  if (isConstant(operand)) return { local: `${node.try_cast ? "TRY_" : ""}CAST(${operand.local} AS ${target})` };
  if (node.try_cast) refuse("TRY_CAST");
  if (!SHARED_TYPES.test(node.type_expr!.type_name!)) refuse(`A cast to ${node.type_expr!.type_name}`);
  return (await terms.as([operand], await terms.typeOf(`CAST(NULL AS ${target})`)))[0]!;
}

function typeText(node: Node): string {
  if (node.class === "CONSTANT") return String(Number(node.literal!.text));
  const name = /^[\w ]+$/.test(node.type_name!) ? node.type_name! : refuse(`The type ${quoted(node.type_name!)}`);
  const inner = (node.children ?? []).map(
    (child) => `${child.alias ? `${quoteName(child.alias)} ` : ""}${typeText(child)}`,
  );
  if (name.toLowerCase() === "list") return `${inner[0]}[]`;
  return inner.length > 0 ? `${name}(${inner.join(", ")})` : name;
}

async function translateSubquery(node: Node, context: Context): Promise<Term> {
  refuseOtherKeys(node, "A subquery", "subquery", "subquery_type", "child", "comparison_type");
  // The only subquery that a filter can hold stands for an empty list.
  if (!context.subquery) return node.subquery_type === "ANY" ? { local: "false" } : refuse("A subquery");
  const { sql, columns } = await context.subquery(node.subquery!.node, context);
  const { type } = columns[0]!;
  if (node.subquery_type === "EXISTS") return { sql: `(EXISTS (${sql}))`, type: BOOLEAN };
  if (node.subquery_type === "SCALAR") return { sql: sparkCast(`(${sql})`, type), type };
  if (node.comparison_type !== "COMPARE_EQUAL" || columns.length > 1) refuse("ANY or ALL with a subquery");
  // Here, unlike in a list, DuckDB compares two decimals in the type in which it would mix them.
  const sides = await context.terms.unified([await translate(node.child!, context), { sql: "c0", type }]);
  const [value, item] = comparands(sides);
  return { sql: `(${value} IN (SELECT ${item} FROM (${sql})))`, type: BOOLEAN };
}
