import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import { anywhere, type Expression, type Item, type Select, type SortKey } from "../syntax/tree.js";
import { nameOf } from "./column-names.js";
import { contextOf, expandStar, findColumn, resolveIn } from "./columns.js";
import type { Column, ColumnTerm, Context, Environment, Selection } from "./context.js";
import { bind, bindCondition, placed } from "./expressions.js";
import { bindGenerator, isGenerator } from "./generators.js";
import { aggregateFinder, Grouping } from "./grouping.js";
import { equalityKey } from "./keys.js";
import { bindOrder } from "./ordering.js";
import { bindRelation } from "./relations.js";
import { derived, numbered, selectAll, sqlOf } from "./selections.js";

const hasWindow = anywhere((node) => node.kind === "call" && node.over !== undefined);

export function bindSelect(
  select: Select,
  orderBy: readonly SortKey[],
  environment: Environment,
  outer?: Context,
): Selection {
  const source = select.from && bindRelation(select.from, environment, outer);
  const input = contextOf(environment, source?.columns ?? [], "WHERE", outer);
  let rest =
    (source ? `FROM ${source.sql}` : "") + (select.where ? ` WHERE ${bindCondition(select.where, input).sql}` : "");
  const items = select.items.flatMap((item) => withoutStar(item, input));
  if (items.length === 0) unsupported("a query without columns");
  if (items.some(({ value }) => isGenerator(value)) && items.some(({ value }) => hasWindow(value)))
    unsupported("a generator and a window function in one SELECT");

  const hasAggregate = aggregateFinder(select);
  const isGrouped = select.groupBy ?? select.having ?? items.some(({ value }) => hasAggregate(value));
  const grouping = isGrouped ? new Grouping(input, select.groupBy, items) : undefined;
  const context: Context = { ...(grouping?.context ?? input), clause: "SELECT", windows: select.windows ?? new Map() };
  const columns = bindItems(items, context);
  const having = select.having && bindHaving(select.having, columns, grouping!);
  const order = select.distinct ? "" : bindOrder(orderBy, columns, context);
  if (grouping) rest = `FROM ${grouping.sql(rest)}${having ? ` WHERE ${having}` : ""}`;
  const selection = { prefix: "", columns, rest: rest + order };
  if (!select.distinct) return selection;

  const keys = columns.map(({ term }) => ({ term: equalityKey(term, "DISTINCT") }));
  return ordered(
    selectAll(derived(environment, selection, sqlOf(selection, `DISTINCT ${numbered(keys)}`))),
    orderBy,
    environment,
    outer,
  );
}

/** Sorts a query by its own columns alone. */
export function ordered(
  selection: Selection,
  orderBy: readonly SortKey[],
  environment: Environment,
  outer?: Context,
): Selection {
  const { columns, rest } = selection;
  return { ...selection, rest: rest + bindOrder(orderBy, columns, contextOf(environment, columns, "ORDER BY", outer)) };
}

function withoutStar(item: Item, context: Context): Item[] {
  const { value, names } = item;
  if (value.kind !== "star" || names.length > 0) return [item];
  return placed(value, context, () => expandStar(value, context)).map((column) => ({ value: column, names }));
}

/** An item can use the aliases before it, where no column has that name. */
function bindItems(items: readonly Item[], base: Context): Column[] {
  const aliased: Column[] = [];
  const context: Context = {
    ...base,
    resolve: (parts) => (findColumn(base.columns, parts) ? undefined : reused(aliased, parts)) ?? base.resolve(parts),
  };
  const [, second] = items.filter(({ value }) => isGenerator(value));
  return items.flatMap((item) =>
    placed(item.value, context, (): Column[] => {
      const { value, names } = item;
      if (item === second) unsupported("two generators in one SELECT, where LATERAL VIEW can have them");
      if (isGenerator(value)) return bindGenerator(value, names, context);
      if (names.length > 1) throw new InputError("Only a generator, such as posexplode, can have several names.");
      const term = bind(value, context);
      const column = {
        name: names[0] ?? nameOf(value, context),
        qualifier: names.length > 0 ? [] : qualifierOf(value, base),
        term,
      };
      if (names.length > 0) aliased.push(column);
      return [column];
    }),
  );
}

/** A column that is selected as it is keeps its table's name, for ORDER BY. */
function qualifierOf(node: Expression, { columns }: Context): readonly string[] {
  if (node.kind === "column") return node.qualifier;
  const found = node.kind === "name" ? findColumn(columns, node.parts) : undefined;
  return found?.members.length === 0 ? found.column.qualifier : [];
}

const CANNOT_REPEAT = /\b(?:random|uuid\w*|gen_random_uuid|unnest)\(/;

/**
 * The value of an alias that is used again in its own query. Its SQL is repeated, so it must not be random or
 * generated.
 */
function reused(columns: readonly Column[], parts: readonly string[]): ColumnTerm | undefined {
  const term = resolveIn(columns, parts);
  if (term && CANNOT_REPEAT.test(term.sql))
    unsupported(`the alias ${quoted(parts[0]!)} of a random or generated value in its own query`);
  return term;
}

/** In HAVING, a name is looked up among the keys of GROUP BY first, and then among the columns of the result. */
function bindHaving(having: Expression, columns: readonly Column[], grouping: Grouping): string {
  const { context } = grouping;
  const resolve: Context["resolve"] = (parts) =>
    grouping.keyNamed(parts) ?? reused(columns, parts) ?? context.resolve(parts);
  return bindCondition(having, { ...context, clause: "HAVING", resolve }).sql;
}
