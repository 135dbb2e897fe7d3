import { InputError, quoted } from "../../../../util/errors.js";
import type { Relation } from "../syntax/tree.js";
import { asTerm, call } from "../typed.js";
import { contextOf, findColumn, readable, sameName } from "./columns.js";
import type { Column, Context, Environment, Source } from "./context.js";
import { bindCondition } from "./expressions.js";

type Join = Relation & { readonly kind: "join" };

export function bindJoin(join: Join, left: Source, right: Source, environment: Environment, outer?: Context): Source {
  const { type, on, using } = join;
  const isFilter = type === "SEMI" || type === "ANTI";
  const both = [...left.columns, ...right.columns];
  const joined = (condition: string | undefined): string => {
    const side = join.right.kind === "join" ? `(${right.sql})` : right.sql;
    return `${left.sql} ${condition === undefined && type === "INNER" ? `CROSS JOIN ${side}` : `${type} JOIN ${side} ON ${condition ?? "true"}`}`;
  };
  if (!using) {
    const condition = on && bindCondition(on, contextOf(environment, both, "ON", outer)).sql;
    return { sql: joined(condition), columns: isFilter ? left.columns : both };
  }

  const visible = ({ columns }: Source): string[] =>
    columns.flatMap(({ name, isHidden, isMetadata }) => (isHidden || isMetadata ? [] : name));
  const names =
    using === "natural" ? visible(left).filter((name) => visible(right).some((other) => sameName(name, other))) : using;
  const pairs = names.map((name) => [columnOf(left, name, "left"), columnOf(right, name, "right")] as const);
  const tests = pairs.map(([a, b]) => asTerm(call("=", [readable(a.term), readable(b.term)])).sql);
  const merged = pairs.map(([a, b]): Column => {
    const term =
      type === "FULL"
        ? asTerm(call("coalesce", [readable(a.term), readable(b.term)]))
        : (type === "RIGHT" ? b : a).term;
    return { name: (type === "RIGHT" ? b : a).name, qualifier: [], term };
  });
  // `table.*` has the keys first too.
  const keys = new Set(pairs.flatMap(([a, b]) => (isFilter ? [a] : [a, b])));
  const hidden = Array.from(keys, (column) => ({ ...column, isHidden: true }));
  const others = (isFilter ? left.columns : both).filter((column) => !keys.has(column));
  return { sql: joined(tests.join(" AND ") || undefined), columns: [...merged, ...hidden, ...others] };
}

function columnOf({ columns }: Source, name: string, side: string): Column {
  const found = findColumn(columns, [name]);
  if (!found) throw new InputError(`The ${side} side of the join has no column ${quoted(name)}.`, { column: name });
  return found.column;
}
