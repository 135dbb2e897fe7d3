import { isNumeric } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError } from "../../../../util/errors.js";
import { anywhere, operandsOf, type Expression, type Item, type Relation } from "../syntax/tree.js";
import { aggregate, asTerm, call, castTo, commonType, stringLiteral, type Term } from "../typed.js";
import { nameOf, print } from "./column-names.js";
import { findColumn, nodeOf } from "./columns.js";
import type { Column, Context, Source } from "./context.js";
import { bind, bindAggregate, isAggregate } from "./expressions.js";
import { listSql, unnested, withGenerated } from "./generators.js";
import { Grouping } from "./grouping.js";
import { derived } from "./selections.js";

/** For other aggregates, Spark's answer depends on how it chooses to run the pivot. */
const AGGREGATES = /^(?:count|sum|avg|mean|min|max|first|collect_list|collect_set)$/;
const hasAggregate = anywhere(isAggregate);

/** The visible columns that none of these expressions names. */
function unused({ columns }: Context, nodes: readonly Expression[]): Column[] {
  const [all, used] = [new Set(nodes), new Set<Column | undefined>()];
  for (const node of all) {
    if (node.kind === "name") used.add(findColumn(columns, node.parts)?.column);
    for (const operand of operandsOf(node)) all.add(operand);
  }
  return columns.filter((column) => !column.isHidden && !column.isMetadata && !used.has(column));
}

/** Groups by every column that the pivot does not use, with each aggregate once for each value. */
export function bindPivot(
  { aggregates, column, values }: Relation & { kind: "pivot" },
  source: Source,
  input: Context,
): Source {
  const kept = unused(input, [column, ...aggregates.map(({ value }) => value)]);
  const keys = kept.map((each) => nodeOf(each, column.at));
  const grouping = new Grouping(input, { keys }, []);
  const subject = bind(column, input);
  const pivoted = values.flatMap(({ value, names }) => {
    const constant = bind(value, { ...input, columns: [], resolve: () => undefined });
    const filter = asTerm(call("<=>", [subject, castTo(constant, subject.type)]));
    const context: Context = {
      ...grouping.context,
      aggregate: (node) => {
        if (!AGGREGATES.test(node.name) || node.filter)
          unsupported(`${node.name}${node.filter ? " with FILTER" : ""} in PIVOT`);
        const only: Expression = { kind: "column", name: "", qualifier: [], term: filter, at: node.at };
        return grouping.include(bindAggregate({ ...node, filter: only }, input));
      },
    };
    const terms = aggregates.map((item) => {
      if (!hasAggregate(item.value)) throw new InputError("PIVOT needs an aggregate.");
      return bind(item.value, context);
    });
    // If every result is a number or a boolean, Spark gives null where no row has the value, even for a count.
    const isFound =
      terms.every(({ type }) => isNumeric(type) || type.kind === "boolean") &&
      grouping.include(aggregate("count", [], { filter }));
    const label =
      names[0] ??
      (value.kind === "literal" && value.form === "null"
        ? "null"
        : value.kind === "typed"
          ? value.text
          : print(value, input));
    return terms.map(({ sql, type }, index): Column => {
      const { names: given, value: written } = aggregates[index]!;
      const name = terms.length > 1 ? `${label}_${given[0] ?? print(written, input)}` : label;
      return {
        name,
        qualifier: [],
        term: { sql: isFound ? `(CASE WHEN ${isFound.sql} > 0 THEN ${sql} END)` : sql, type },
      };
    });
  });
  const columns = [...kept.map((each, index) => ({ ...each, term: bind(keys[index]!, grouping.context) })), ...pivoted];
  return derived(input.environment, { prefix: "", columns, rest: `FROM ${grouping.sql(`FROM ${source.sql}`)}` });
}

export function bindUnpivot(node: Relation & { kind: "unpivot" }, source: Source, input: Context): Source {
  const values = node.columns.map(({ value }) => bind(value, input));
  const labels = node.columns.map(({ value, names }: Item) => stringLiteral(names[0] ?? nameOf(value, input)));
  const columnOf = (name: string, cells: readonly Term[]): Column => {
    const type = typeWithoutText(cells, "UNPIVOT");
    return unnested({ name, type, list: listSql(cells, type) });
  };
  const kept = {
    ...source,
    columns: unused(
      input,
      node.columns.map(({ value }) => value),
    ),
  };
  const all = withGenerated(input.environment, kept, [
    columnOf(node.labelName, labels),
    columnOf(node.valueName, values),
  ]);
  if (node.keepsNulls) return all;
  return derived(input.environment, {
    prefix: "",
    columns: all.columns,
    rest: `FROM ${all.sql} WHERE ${all.columns.at(-1)!.term.sql} IS NOT NULL`,
  });
}

/** The common type of some values, where Spark does not turn text into anything else. */
export function typeWithoutText(values: readonly Term[], owner: string): Term["type"] {
  const types = values.map(({ type }) => type);
  const other = types.find(({ kind }) => kind !== "string" && kind !== "void");
  if (other && types.some(({ kind }) => kind === "string"))
    throw new InputError(`A column of ${owner} mixes text with other values. Cast them to one type.`);
  return commonType(types);
}
