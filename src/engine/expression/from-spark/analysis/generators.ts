// Generator functions, such as `explode`. Each column becomes an `unnest` of a list, and DuckDB steps through all the
// lists of one SELECT together.
import { formatType, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError } from "../../../../util/errors.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast } from "../../../sql/sql-text.js";
import type { Expression, Node } from "../syntax/tree.js";
import { checkLength, isRandom, listOf, NULL, once, type Term } from "../typed.js";
import type { Column, Context, Environment, Source } from "./context.js";
import { bind, GENERATORS, placed } from "./expressions.js";
import { ordinalOf } from "./keys.js";
import { derived, widened } from "./selections.js";

/** The values of one column, as SQL for a list. */
export interface Generated {
  readonly name: string;
  readonly type: Type;
  readonly list: string;
}

export const isGenerator = (node: Expression): node is Node<"call"> =>
  node.kind === "call" && GENERATORS.test(node.name);

/** With `outer`, or in a function whose name ends so, an empty or null input gives one row of nulls. */
export function bindGenerator(node: Node<"call">, names: readonly string[], context: Context, outer = false): Column[] {
  return placed(node, context, () => {
    if (!isGenerator(node))
      unsupported(`the function ${JSON.stringify((node as Node<"call">).name)} as a source of rows`);
    const columns = node.name === "stack" ? stack(node.args, context) : explode(node, context);
    // Each column repeats the argument, so the SQL multiplies where generators are nested through subqueries.
    checkLength(columns.reduce((length, { list }) => length + list.length, 0));
    if (node.name !== "stack" && columns.length > 1 && isRandom(columns[0]!.list))
      unsupported(`${node.name} of a random value that gives several columns`);
    if (names.length > 0 && names.length !== columns.length)
      throw new InputError(
        `${node.name} gives ${columns.length} columns here, and has ${names.length} names for them.`,
      );
    const keepsRow = outer || node.name.endsWith("_outer");
    return columns.map(({ list, ...column }, index) =>
      unnested({
        ...column,
        name: names[index] ?? column.name,
        list: keepsRow ? once([list], (items) => `CASE WHEN len(${items}) > 0 THEN ${items} ELSE [NULL] END`) : list,
      }),
    );
  });
}

export const unnested = ({ name, type, list }: Generated): Column => ({
  name,
  qualifier: [],
  term: { sql: `unnest(${list})`, type },
});

function explode({ name, args }: Node<"call">, context: Context): Generated[] {
  if (args.length !== 1) throw new InputError(`${name} takes one argument.`);
  const { sql, type } = bind(args[0]!, context);
  const wrong = (): never => {
    throw new InputError(`${name} cannot take ${sparkTypeName(type)}.`);
  };
  if (name.startsWith("inline")) {
    const fields = type.kind === "list" && type.element.type.kind === "struct" ? type.element.type.fields : wrong();
    const item = context.environment.newName();
    return fields.map((field, index) => ({
      ...field,
      list: `list_transform(${sql}, lambda ${item}: struct_extract_at(${item}, ${index + 1}))`,
    }));
  }
  const columns =
    type.kind === "list"
      ? [{ name: "col", type: type.element.type, list: sql }]
      : type.kind === "map"
        ? [
            { name: "key", type: type.key.type, list: `map_keys(${sql})` },
            { name: "value", type: type.value.type, list: `map_values(${sql})` },
          ]
        : wrong();
  if (!name.startsWith("pos")) return columns;
  const int = { kind: "int" } as const;
  return [{ name: "pos", type: int, list: cast(`range(len(${columns[0]!.list}))`, listOf(int)) }, ...columns];
}

function stack([first, ...args]: readonly Expression[], context: Context): Generated[] {
  const rows = (first && ordinalOf(first)) ?? 0;
  if (rows < 1 || rows > args.length)
    unsupported("stack without a literal count of rows, from 1 to the number of its values");
  const values = args.map((value) => bind(value, context));
  const width = Math.ceil(values.length / rows);
  return Array.from({ length: width }, (_, column) => {
    const cells = Array.from({ length: rows }, (_, row) => values[row * width + column] ?? NULL);
    const { type } = cells.find((cell) => cell.type.kind !== "void") ?? NULL;
    if (cells.some((cell) => cell.type.kind !== "void" && formatType(cell.type) !== formatType(type)))
      throw new InputError(`The values of column ${column + 1} of stack differ in type. Cast them to one.`);
    return { name: `col${column}`, type, list: listSql(cells, type) };
  });
}

export const listSql = (cells: readonly Term[], type: Type): string =>
  `[${cells.map((cell) => widened(cell, type).sql).join(", ")}]`;

/** Each row of a source, with each row that is generated from it. */
export function withGenerated(environment: Environment, source: Source, generated: readonly Column[]): Source {
  return derived(environment, {
    prefix: "",
    columns: [...source.columns.filter(({ isMetadata }) => !isMetadata), ...generated],
    rest: `FROM ${source.sql}`,
  });
}
