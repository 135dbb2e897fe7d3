import { quoteName } from "../../util/sql-fragment.js";
import { formatType } from "../../model/types/types.js";
import { refuse, sparkCast } from "./text.js";
import { AGGREGATES, directionOf, frameOf, RANKINGS } from "./aggregates.js";
import type { Context } from "./context.js";
import { ruleFor } from "./functions.js";
import { isConstant, standIn, type Term, type Terms } from "./terms.js";
import { mapInSeries, refuseOtherKeys, type Node } from "./tree.js";

type Translate = (node: Node, context: Context) => Promise<Term>;

/** Some translations repeat an argument, so nesting them multiplies the text. */
const MAX_LENGTH = 2 ** 20;

const NULL: Node = { class: "CONSTANT", type: "VALUE_CONSTANT", literal: { kind: "NULL_LITERAL" } };

const caseOf = (check: Node, value: Node, otherwise: Node): Node => ({
  class: "CASE",
  type: "CASE_EXPR",
  case_checks: [{ when_expr: check, then_expr: value }],
  else_expr: otherwise,
});

/** Functions that are another way to write a CASE. */
const SHORTHANDS = new Map<string, (...args: Node[]) => Node>([
  ["if", caseOf],
  ["nullif", (left, right) => caseOf({ class: "COMPARISON", type: "COMPARE_EQUAL", left, right }, NULL, left)],
  ["ifnull", (...children) => ({ class: "OPERATOR", type: "OPERATOR_COALESCE", children })],
]);

/** Translates the use of a function, an operator, an aggregate or a window. */
export async function translateCall(node: Node, context: Context, translate: Translate): Promise<Term> {
  const { terms } = context;
  const name = node.function_name!.toLowerCase();
  const nodes = (node.arguments ?? []).map(({ expression }) => expression);
  if ((node.qualified_name?.path.length ?? 1) > 1) refuse(`Calling ${name} after a dot`);
  if (node.order_bys?.orders) refuse(`${name} with ORDER BY`);
  if (SHORTHANDS.has(name)) return translate(SHORTHANDS.get(name)!(...nodes), context);
  const isAggregate = node.class === "WINDOW" || AGGREGATES.has(name);
  const args = await mapInSeries(nodes, (child) => translate(child, context));
  const labels = (node.arguments ?? []).map((argument) => (argument.name ? `${quoteName(argument.name)} := ` : ""));
  const local = `${quoteName(name)}(${args.map((term, index) => labels[index] + standIn(term)).join(", ")})`;
  if (isAggregate) return translateAggregate(node, name, args, local, context, translate);

  refuseOtherKeys(node, name, "function_name", "arguments", "order_bys", "is_operator");
  if (args.every(isConstant) && (await terms.isNonVolatile(name))) return { local };
  const rule = ruleFor(name);
  const type = await terms.typeOf(local);
  const sql = labels.some(Boolean) ? undefined : await rule({ args, type, terms });
  if (sql === undefined) return refuseFor(name, args, terms);
  if (sql.length > MAX_LENGTH) refuse("An expression that is nested this deeply", "Work it out in steps, with WITH.");
  return { type, sql: sparkCast(sql, type) };
}

async function translateAggregate(
  node: Node,
  name: string,
  args: readonly Term[],
  local: string,
  context: Context,
  translate: Translate,
): Promise<Term> {
  const { terms } = context;
  const isWindow = node.class === "WINDOW";
  const keys = isWindow ? ["partitions", "orders", "start", "end", "start_expr", "end_expr"] : ["filter", "distinct"];
  refuseOtherKeys(node, name, "function_name", "arguments", "order_bys", ...keys);
  const aggregate = AGGREGATES.get(name) ?? RANKINGS.get(name) ?? refuse(`The window function ${name}`);
  const list =
    aggregate.args(await mapInSeries(args, (term) => terms.typed(term))) ?? (await refuseFor(name, args, terms));
  const type = await terms.typeOf(isWindow ? `${local} OVER ()` : local);
  const call = `${aggregate.name}(${node.distinct ? "DISTINCT " : ""}${list.join(", ")})`;
  if (!isWindow) {
    context.onAggregate?.();
    const filter = node.filter && (await terms.condition(await translate(node.filter, context)));
    return { type, sql: sparkCast(filter ? `${call} FILTER (WHERE ${filter})` : call, type) };
  }

  const sqlOf = async (child: Node): Promise<string> => (await terms.typed(await translate(child, context))).sql;
  const rowsOf = async (child: Node | undefined): Promise<number | undefined> => {
    const term = child && (await translate(child, context));
    const rows = term && isConstant(term) ? await terms.valueOf(term, { kind: "int" }) : null;
    return rows === null ? undefined : (rows as number);
  };
  const partitions = await mapInSeries(node.partitions ?? [], sqlOf);
  const orders = await mapInSeries(
    node.orders ?? [],
    async (key) => `${await sqlOf(key.expression)} ${directionOf(key)}`,
  );
  const ends = [
    [node.start!, await rowsOf(node.start_expr)] as const,
    [node.end!, await rowsOf(node.end_expr)] as const,
  ];
  const window = [
    partitions.length > 0 ? `PARTITION BY ${partitions.join(", ")}` : "",
    // Spark requires an ORDER BY here. With a constant one all rows are peers, just as with no order.
    `ORDER BY ${orders.join(", ") || "true"}`,
    RANKINGS.has(name) ? "" : frameOf(ends),
  ];
  return { type, sql: sparkCast(`${call} OVER (${window.join(" ")})`, type) };
}

async function refuseFor(name: string, args: readonly Term[], terms: Terms): Promise<never> {
  const types = await mapInSeries(args, async (term) => (isConstant(term) ? terms.typeOf(term.local) : term.type));
  return refuse(`${name}(${types.map(formatType).join(", ")}), with these arguments,`);
}
