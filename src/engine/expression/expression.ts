import { InputError, quoted } from "../../util/errors.js";
import type { Predicate } from "../../model/table/predicate.js";
import { findField, unknownColumn } from "../../model/types/schema.js";
import type { Sql } from "../../util/sql-fragment.js";
import { childrenOf, type Field, type Schema, type Type } from "../../model/types/types.js";
import { columnReferences, isBareFunction, type ColumnReference } from "../syntax/column-references.js";
import { translateComparisons } from "./comparisons.js";
import type { Session } from "../duckdb/engine.js";
import { labelled } from "../duckdb/failed-expression.js";
import { foldCase, unquote } from "../../util/sql-lexer.js";
import { foldedPredicate, mayFold, pinClock } from "./folded-filter.js";
import { hideLongChains } from "./long-chains.js";
import { cast, literal, sqlNameIn, sqlType } from "../sql/sql-text.js";
import { refuseStandInsAsText, refuseTwinKeys, standInsOf, withOwnMembers, withOwnNames } from "./stand-ins.js";
import { bindSubqueries, ROW, subqueryPredicates } from "./subqueries.js";
import type { SyntaxNode } from "../syntax/syntax-node.js";
import { SyntaxTree } from "../syntax/syntax-tree.js";

/** A caller's SQL, checked against a schema. */
export interface Expression {
  /** As the caller wrote it, with its values. */
  readonly text: string;
  /** Ready to stand in a query where the columns are in scope under `sqlNames`. */
  readonly sql: string;
  /** As `sql`, but with long lists and chains written out, for translation to another dialect. */
  plainSql(): string;
  readonly type: Type;
  /** The top-level columns that it reads. */
  readonly columns: readonly Field[];
  /** The part of the expression that can prune files, if the expression is a condition. */
  readonly predicate: Predicate;
  /** Whether it is a filter that depends on the time. `sql` then has the time at which it was bound. */
  readonly readsClock?: boolean;
  /** The path of each column or member that it reads. */
  readonly paths: readonly (readonly Field[])[];
  /** Present if the expression is nothing but this column or member. */
  readonly reference?: readonly Field[];
  /** The pairs of paths that must be equal for the expression to be true. */
  readonly equalities: readonly (readonly (readonly Field[])[])[];
}

/** `role` says what the expression is for, in errors: "filter", say. `into` is the column whose new value it is. */
export async function bindExpression(
  session: Session,
  fragment: Sql,
  schema: Schema,
  role: string,
  into?: Field,
): Promise<Expression> {
  const subject = `${role} ${quoted(fragment.parts.join("?"))}`;
  try {
    const spark =
      fragment.isSpark && (await import("./from-spark/expression.js")).translateFragment(fragment, schema, into);
    const tree = await SyntaxTree.parse(session, spark?.translated ?? fragment, "no long lists");
    const text = spark?.text ?? tree.toDisplay();
    const paths = resolveColumns(tree, schema);
    const isFilter = role === "filter";
    const readsClock = isFilter && pinClock(tree, paths);
    const compared = translateComparisons(tree, paths);
    const joined = isFilter ? await subqueryPredicates(session, tree, paths) : [];
    const written: Predicate = joined.length > 0 ? { op: "and", terms: [compared, ...joined] } : compared;
    bindSubqueries(tree, paths);
    if (isFilter) hideLongChains(tree, tree.root);
    const columns = [...new Set(Array.from(paths.values(), (path) => path[0]!))];
    const from = emptyRow(schema, [...paths.values()]);
    const whole = paths.get(tree.root);
    const { sql, type: described } = await tree.bind(async (bound) => {
      return { sql: `(${bound})`, type: tree.typeToEvaluate(await typeOf(session, `(${bound})`, from)) };
    });
    const standIns = standInsOf(schema);
    await refuseStandInsAsText(session, `SELECT ${sql} ${from}`, standIns);
    const type = standIns.length > 0 ? withOwnMembers(described, text, standIns) : described;
    const folds = isFilter && type.kind === "boolean" && mayFold(tree, paths, written);
    const predicate = folds ? await foldedPredicate(session, sql, schema, columns, written) : written;
    return {
      text,
      sql: labelled(cast(sql, type), subject),
      plainSql: () => cast(`(${tree.toString()})`, type),
      type,
      columns,
      predicate,
      readsClock,
      paths: [...paths.values()],
      reference: whole?.length === tree.root.column_names?.length ? whole : undefined,
      equalities: equalitiesOf(tree.root, paths),
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`The ${subject} is wrong: ${withOwnNames(error.message, standInsOf(schema))}`, {
      cause: error,
    });
  }
}

/** The expression's type. Binding it against an empty row finds mistakes even when pruning leaves no file to read. */
async function typeOf(session: Session, sql: string, from: string): Promise<Type> {
  // WHERE admits no aggregate, window or unnest, so what passes is a function of one row.
  return (await session.describe(`SELECT ${sql} ${from} WHERE ${sql} IS NULL`))[0]!.type;
}

/** A FROM clause with nulls for just these paths. A row of a merge is a struct, which may have thousands of members. */
function emptyRow(schema: Schema, paths: readonly (readonly Field[])[]): string {
  const members = new Map<Field, Set<Field | undefined>>();
  for (const [column, member] of paths) members.set(column!, (members.get(column!) ?? new Set()).add(member));

  const row = Array.from(members, ([column, used]) => {
    const fields = used.has(undefined) ? undefined : ([...used] as Field[]);
    const declared = fields?.map((field) => `${sqlNameIn(childrenOf(column.type), field)} ${sqlType(field.type)}`);
    const value = declared ? `CAST(NULL AS STRUCT(${declared.join(", ")}))` : literal(column.type, null);
    return `${value} AS ${sqlNameIn(schema, column)}`;
  });
  return row.length > 0 ? `FROM (SELECT ${row.join(", ")}) ${ROW}` : "";
}

/**
 * Resolves each name to a column, and rewrites it as DuckDB knows that column. A name that is no column is refused,
 * unless it is a function.
 */
function resolveColumns(tree: SyntaxTree, schema: Schema): Map<SyntaxNode, Field[]> {
  refuseTwinKeys(tree, standInsOf(schema));
  const paths = new Map<SyntaxNode, Field[]>();
  for (const reference of columnReferences(tree.root)) {
    const { node, names, parameters } = reference;
    const path: Field[] = [];
    const spelled: string[] = [];
    for (const name of names) {
      const parent = path.at(-1)?.type;
      const siblings = parent === undefined ? schema : parent.kind === "struct" ? childrenOf(parent) : [];
      const field = findField(siblings, name);
      if (!field) break;
      path.push(field);
      spelled.push(sqlNameIn(siblings, field));
    }
    if (path.length === 0) requireFunction(tree, reference, schema);
    else paths.set(node, path);
    if (path.length > 0 && parameters.has(foldCase(unquote(spelled[0]!))))
      throw new InputError(`a lambda's parameter hides column ${quoted(path[0]!.name)}. Give it another name.`, {
        column: path[0]!.name,
      });
    if (spelled.some((name, index) => foldCase(unquote(name)) !== foldCase(names[index]!)))
      tree.rename(reference, spelled.length, spelled.join("."));
  }
  return paths;
}

/** The schemas in which DuckDB's own functions are, as in `main.upper(name)`. */
const FUNCTION_SCHEMA = /^(?:main|system|pg_catalog)$/i;

/** A name that is no column can only be a function without parentheses, such as `current_date`. */
function requireFunction(tree: SyntaxTree, { node, names }: ColumnReference, schema: Schema): void {
  const name = names[0]!;
  // The two rows of a merge are the only columns with negative ids.
  const row = schema.find(
    ({ id, type }) => id < 0 && childrenOf(type).some((column) => foldCase(column.name) === foldCase(name)),
  );
  if (row)
    throw new InputError(`${unknownColumn(schema, name)} Say which row has it, as in ${row.name}.${name}.`, {
      column: name,
    });
  if (node.class === "FUNCTION" && FUNCTION_SCHEMA.test(name)) return;
  if (names.length === 1 && isBareFunction(name) && !tree.source(node).startsWith('"')) return;
  throw new InputError(`${unknownColumn(schema, name)} Text goes in 'single quotes'.`, { column: name });
}

function equalitiesOf(node: SyntaxNode, paths: ReadonlyMap<SyntaxNode, Field[]>): Field[][][] {
  if (node.type === "CONJUNCTION_AND") return node.children!.flatMap((child) => equalitiesOf(child, paths));
  if (node.class !== "COMPARISON" || node.type !== "COMPARE_EQUAL") return [];
  const sides = [node.left!, node.right!].filter(
    (side) => paths.get(side)?.length === (side.column_names?.length ?? -1),
  );
  return sides.length === 2 ? [sides.map((side) => paths.get(side)!)] : [];
}
