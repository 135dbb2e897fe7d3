// The FROM clause.
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import { isInteger } from "../../../../model/types/types.js";
import type { Alias, Expression, Node, Relation } from "../syntax/tree.js";
import { castTo } from "../typed.js";
import { contextOf, storedColumns } from "./columns.js";
import type { Column, Context, Environment, Source } from "./context.js";
import { bind, placed } from "./expressions.js";
import { bindGenerator, withGenerated } from "./generators.js";
import { bindJoin } from "./joins.js";
import { bindPivot, bindUnpivot, typeWithoutText } from "./pivots.js";
import { derived, seenThrough, widened } from "./selections.js";

export function bindRelation(node: Relation, environment: Environment, outer?: Context): Source {
  const over = ({ columns }: Source, clause: string): Context => contextOf(environment, columns, clause, outer);
  switch (node.kind) {
    case "table": {
      const [{ sql, columns, hidden = [] }, alias] = [environment.table(node), environment.newName()];
      const metadata = storedColumns(hidden, alias, node.parts).map((column) => ({ ...column, isMetadata: true }));
      return { sql: `${sql} AS ${alias}`, columns: [...storedColumns(columns, alias, node.parts), ...metadata] };
    }
    case "named": {
      const [{ sql, columns }, alias] = [environment.named.get(node.target)!, environment.newName()];
      return { sql: `${sql} AS ${alias}`, columns: seenThrough(alias, columns) };
    }
    case "derived":
      return renamed(derived(environment, environment.select(node.query, outer)), { name: "", columns: [] });
    case "values":
      return bindValues(node.rows, contextOf(environment, [], "VALUES"));
    case "function": {
      const context = contextOf(environment, [], "FROM", outer);
      if (node.call.name === "range") return placed(node.call, context, () => bindRange(node.call, context));
      return derived(environment, { prefix: "", columns: bindGenerator(node.call, [], context), rest: "" });
    }
    case "aliased":
      return renamed(bindRelation(node.source, environment, outer), node.alias);
    case "join": {
      const left = bindRelation(node.left, environment, outer);
      return bindJoin(
        node,
        left,
        bindRelation(node.right, environment, node.lateral ? over(left, "FROM") : outer),
        environment,
        outer,
      );
    }
    case "view": {
      const source = bindRelation(node.source, environment, outer);
      const columns = bindGenerator(node.call, node.alias.columns, over(source, "LATERAL VIEW"), node.outer);
      return withGenerated(
        environment,
        source,
        columns.map((column) => ({ ...column, qualifier: [node.alias.name] })),
      );
    }
    default: {
      const source = bindRelation(node.source, environment, outer);
      return node.kind === "pivot"
        ? bindPivot(node, source, over(source, "PIVOT"))
        : bindUnpivot(node, source, over(source, "UNPIVOT"));
    }
  }
}

export function renamed({ sql, columns }: Source, alias: Alias): Source {
  const visible = columns.filter(({ isHidden }) => !isHidden);
  const count = visible.filter(({ isMetadata }) => !isMetadata).length;
  if (alias.columns.length > 0 && alias.columns.length !== count)
    throw new InputError(`${quoted(alias.name)} has ${count} columns, and ${alias.columns.length} names for them.`);
  const qualifier = [alias.name];
  return {
    sql,
    columns: visible.map((column, index) => ({ ...column, qualifier, name: alias.columns[index] ?? column.name })),
  };
}

function bindValues(rows: readonly (readonly Expression[])[], context: Context): Source {
  const width = rows[0]!.length;
  const terms = rows.map((row) =>
    placed(row[0]!, context, () => {
      if (row.length !== width)
        throw new InputError(`This row of VALUES has ${row.length} values, and the first has ${width}.`);
      return row.map((cell) => bind(cell, context));
    }),
  );
  const types = rows[0]!.map((cell, index) =>
    placed(cell, context, () =>
      typeWithoutText(
        terms.map((row) => row[index]!),
        "VALUES",
      ),
    ),
  );
  const tuples = terms.map((row) => `(${row.map((cell, index) => widened(cell, types[index]!).sql).join(", ")})`);
  const alias = context.environment.newName();
  const columns = types.map((type, index): Column => ({
    name: `col${index + 1}`,
    qualifier: [],
    term: { sql: `${alias}.c${index}`, type },
  }));
  return {
    sql: `(VALUES ${tuples.join(", ")}) AS ${alias}(${types.map((_, index) => `c${index}`).join(", ")})`,
    columns,
  };
}

/** `range([start,] end [, step [, partitions]])` */
function bindRange({ args }: Node<"call">, context: Context): Source {
  const type = { kind: "long" } as const;
  const numbers = args.map((value) => bind(value, { ...context, resolve: () => undefined }));
  if (numbers.length < 1 || numbers.length > 4 || !numbers.every((number) => isInteger(number.type)))
    unsupported("range with anything but one to four whole numbers");
  const alias = context.environment.newName();
  const bounds = numbers.slice(0, 3).map((number) => castTo(number, type).sql);
  return {
    sql: `range(${bounds.join(", ")}) AS ${alias}(c0)`,
    columns: [{ name: "id", qualifier: [], term: { sql: `${alias}.c0`, type } }],
  };
}
