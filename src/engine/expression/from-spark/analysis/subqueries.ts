import { InputError } from "../../../../util/errors.js";
import type { Node } from "../syntax/tree.js";
import { asTerm, call, commonType, type Term } from "../typed.js";
import type { Binder, Context } from "./context.js";
import { equalityKey } from "./keys.js";
import { converted, derived, sqlOf, widened } from "./selections.js";

const truth = (sql: string): Term => ({ sql: `(${sql})`, type: { kind: "boolean" } });

export function bindSubquery({ kind, query }: Node<"scalar" | "exists">, context: Context): Term {
  const isOverGroups = kind === "scalar" && context.clause === "SELECT" && context.aggregate !== undefined;
  const resolve: Context["resolve"] = (parts) => {
    const found = context.resolve(parts);
    if (found && isOverGroups)
      throw new InputError("A correlated subquery beside an aggregation must be inside an aggregate.");
    return found;
  };
  const selection = context.environment.select(query, { ...context, resolve });
  if (kind === "exists") return truth(`EXISTS (${sqlOf(selection)})`);
  if (selection.columns.length !== 1) throw new InputError("This subquery must give one column.");
  return { sql: `(${sqlOf(selection)})`, type: selection.columns[0]!.term.type };
}

/**
 * `IN (SELECT ...)` or, if `negated`, `NOT IN`. Spark makes each a join that either finds a row or does not, so neither
 * is ever null. `isFilter` says that null would do as well as false.
 */
export function bindMembership(
  node: Node<"in">,
  context: Context,
  bind: Binder,
  negated: boolean,
  isFilter: boolean,
): Term {
  const { environment } = context;
  const given = node.args.map((value) => bind(value, context));
  const selection = environment.select(node.query, context);
  if (selection.columns.length !== given.length)
    throw new InputError(
      `IN compares ${given.length} values with the ${selection.columns.length} columns of its subquery.`,
    );
  const values = given.map((value, index) => {
    equalityKey(value, "IN");
    return widened(value, commonType([value.type, selection.columns[index]!.term.type]));
  });
  const rows = converted(environment, selection, ({ term }, index) => widened(term, values[index]!.type));
  if (values.length === 1) {
    const test = `${values[0]!.sql} ${negated ? "NOT IN" : "IN"} (${sqlOf(rows)})`;
    return truth(isFilter ? test : `coalesce(${test}, false)`);
  }
  // DuckDB's IN would take two rows with a null in the same place as equal.
  const { sql, columns } = derived(environment, rows);
  const tests = values.map(
    (value, index) => asTerm(call("=", [columns[index]!.term, value])).sql + (negated ? " IS NOT FALSE" : ""),
  );
  return truth(`${negated ? "NOT " : ""}EXISTS (SELECT 1 FROM ${sql} WHERE ${tests.join(" AND ")})`);
}
