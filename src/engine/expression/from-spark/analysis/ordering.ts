import { InputError } from "../../../../util/errors.js";
import { cast } from "../../../sql/sql-text.js";
import { anywhere, type SortKey } from "../syntax/tree.js";
import { findColumn, resolveIn } from "./columns.js";
import type { Column, Context } from "./context.js";
import { bind, placed } from "./expressions.js";
import { isAll, ordinalOf, sortItem } from "./keys.js";

/** The ORDER BY clause of a query that gives `columns`. A name is looked up in `columns` first, and then in `input`. */
export function bindOrder(keys: readonly SortKey[], columns: readonly Column[], input: Context): string {
  if (keys.length === 0) return "";
  const byPosition = (key: SortKey, index: number): string => sortItem(key, columns[index]!.term, String(index + 1));
  if (isAll(keys.map(({ value }) => value)) && !findColumn([...columns, ...input.columns], ["all"]))
    return ` ORDER BY ${columns.map((_, index) => byPosition(keys[0]!, index)).join(", ")}`;
  const aliases = columns.filter(({ qualifier }) => qualifier.length === 0);
  const usesAlias = anywhere((node) => node.kind === "name" && findColumn(aliases, node.parts) !== undefined);
  const context: Context = {
    ...input,
    clause: "ORDER BY",
    windows: undefined,
    resolve: (parts) => resolveIn(columns, parts) ?? input.resolve(parts),
    known: (node) => (usesAlias(node) ? undefined : input.known?.(node)),
  };
  const items = keys.map((key) =>
    placed(key.value, context, () => {
      const position = ordinalOf(key.value);
      if (position !== undefined && !columns[position - 1])
        throw new InputError(`ORDER BY ${position} is not the position of a column.`);
      if (position !== undefined) return byPosition(key, position - 1);
      const value = bind(key.value, context);
      const index = key.value.kind === "name" ? columns.findIndex(({ term }) => term.sql === value.sql) : -1;
      // The cast keeps DuckDB from taking a constant as a position.
      return index >= 0
        ? byPosition(key, index)
        : sortItem(key, value, key.value.kind === "name" ? value.sql : cast(value.sql, value.type));
    }),
  );
  return ` ORDER BY ${items.join(", ")}`;
}
