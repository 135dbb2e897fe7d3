import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError } from "../../../../util/errors.js";
import { HIDDEN } from "../../../sql/sql-text.js";
import type { Place } from "../syntax/parse.js";
import type { Expression, Query, SetOperation } from "../syntax/tree.js";
import { commonType } from "../typed.js";
import { contextOf } from "./columns.js";
import type { Context, Environment, Selection } from "./context.js";
import { bind, placed } from "./expressions.js";
import { equalityKey } from "./keys.js";
import { renamed } from "./relations.js";
import { bindSelect, ordered } from "./select.js";
import { converted, derived, selectAll, sqlOf, widened } from "./selections.js";

export function newEnvironment(table: Environment["table"], place?: Place): Environment {
  let count = 0;
  const environment: Environment = {
    newName: () => `${HIDDEN}t${count++}`,
    table,
    named: new Map(),
    select: (query, outer) => bindQuery(query, environment, outer),
    place,
  };
  return environment;
}

function bindQuery(query: Query, environment: Environment, outer?: Context): Selection {
  const definitions = query.with.map((named) => {
    const [selection, name] = [bindQuery(named.query, environment, outer), environment.newName()];
    environment.named.set(named, renamed({ sql: name, columns: selection.columns }, named.alias));
    return `${name} AS (${sqlOf(selection)})`;
  });
  const { body, orderBy, limit, offset } = query;
  let selection: Selection;
  if (body.kind === "select") selection = bindSelect(body, orderBy, environment, outer);
  else {
    const rows =
      body.kind === "set"
        ? bindSetOperation(body, environment, outer)
        : selectAll(derived(environment, bindQuery(body.query, environment, outer)));
    selection = ordered(rows, orderBy, environment, outer);
  }
  return {
    prefix: definitions.length > 0 ? `WITH ${definitions.join(", ")} ` : "",
    columns: selection.columns,
    rest: selection.rest + countOf("LIMIT", limit, environment) + countOf("OFFSET", offset, environment),
  };
}

function countOf(clause: string, node: Expression | undefined, environment: Environment): string {
  if (!node) return "";
  const context = contextOf(environment, [], clause);
  return placed(node, context, () => {
    const { sql, type } = bind(node, context);
    if (type.kind !== "int") unsupported(`${clause} with anything but an int`);
    // Spark refuses a null, and DuckDB only a negative number.
    return ` ${clause} ${node.kind === "literal" ? node.text : `coalesce(${sql}, -1)`}`;
  });
}

/** The columns have the names of the first operand, and the types to which Spark widens all of them. */
function bindSetOperation({ operator, operands }: SetOperation, environment: Environment, outer?: Context): Selection {
  const selections = operands.map((operand) => bindQuery(operand, environment, outer));
  const first = selections[0]!.columns;
  const odd = selections.find(({ columns }) => columns.length !== first.length);
  if (odd)
    throw new InputError(`One side of ${operator} has ${first.length} columns, and another has ${odd.columns.length}.`);
  const types = first.map((_, index) =>
    selections.map(({ columns }) => columns[index]!.term.type).reduce((a, b) => commonType([a, b])),
  );
  const sides = selections.map((selection) =>
    converted(environment, selection, ({ term }, index) => {
      const value = widened(term, types[index]!);
      return operator === "UNION ALL" ? value : equalityKey(value, operator);
    }),
  );
  const columns = first.map(({ name, qualifier }, index) => ({
    name,
    qualifier,
    term: { sql: "", type: types[index]! },
  }));
  return selectAll(
    derived(
      environment,
      { prefix: "", columns, rest: "" },
      sides.map((side) => `(${sqlOf(side)})`).join(` ${operator} `),
    ),
  );
}
