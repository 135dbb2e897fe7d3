import { formatType, type Type } from "../../../../model/types/types.js";
import { castTo, type Term } from "../typed.js";
import type { Column, Environment, Selection, Source } from "./context.js";

/** The SQL of a query, with the columns called `c0`, `c1` and so on unless `items` says otherwise. */
export function sqlOf({ prefix, columns, rest }: Selection, items = numbered(columns)): string {
  return `${prefix}SELECT ${items} ${rest}`;
}

export const numbered = (columns: readonly Pick<Column, "term">[]): string =>
  columns.map(({ term }, index) => `${term.sql} AS c${index}`).join(", ");

/** The columns of a query that `numbered` wrote, as they are seen through `alias`. */
export function seenThrough(alias: string, columns: readonly Column[]): Column[] {
  return columns.map(({ term: { type, chars }, ...column }, index) => ({
    ...column,
    term: { sql: `${alias}.c${index}`, type, chars },
  }));
}

/** A query as an item of a FROM clause. */
export function derived(environment: Environment, selection: Selection, sql = sqlOf(selection)): Source {
  const alias = environment.newName();
  return { sql: `(${sql}) AS ${alias}`, columns: seenThrough(alias, selection.columns) };
}

export const selectAll = ({ sql, columns }: Source): Selection => ({ prefix: "", columns, rest: `FROM ${sql}` });

/** A query with its columns converted. That happens after it has sorted its rows or made them distinct. */
export function converted(
  environment: Environment,
  selection: Selection,
  convert: (column: Column, index: number) => Term,
): Selection {
  if (selection.columns.every((column, index) => convert(column, index).sql === column.term.sql)) return selection;
  const outer = selectAll(derived(environment, selection));
  return { ...outer, columns: outer.columns.map((column, index) => ({ ...column, term: convert(column, index) })) };
}

export const widened = (value: Term, type: Type): Term =>
  formatType(value.type) === formatType(type) ? value : castTo(value, type);
