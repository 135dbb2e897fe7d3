import { columnReferences, type ColumnReference } from "../../engine/syntax/column-references.js";
import { foldCase } from "../../util/sql-lexer.js";
import { spanOf } from "../../engine/syntax/syntax-node.js";
import { PREFIX, SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { InputError, quoted } from "../../util/errors.js";
import { findField } from "../../model/types/schema.js";
import { childrenOf, type Field, type Schema } from "../../model/types/types.js";
import { EMPTY_LIST, quoteName, sql, type Sql } from "../../util/sql-fragment.js";
import type { Assignment } from "../parser/assignments.js";
import { withPosition } from "../tokens/error-positions.js";
import { translateExpression } from "../query/dialect.js";
import type { Scope } from "../session/scope.js";
import type { ChangedRow } from "../query/bound-query.js";
import type { OuterRow, Surroundings } from "./correlation.js";
import { defaultOf, isDefault } from "./defaults.js";
import { evaluateSubqueries, type StoredResult } from "./subqueries.js";
import type { Token } from "../tokens/token.js";
import { isIdentifier, isWord, Offsets, sqlOf } from "../tokens/tokens.js";

/** A row of the statement that an expression is in. */
export interface AliasedTable extends OuterRow {
  /** The row's name in the library's expressions. It is empty if the statement has only one row. */
  readonly prefix: "" | "target" | "source";
  /** True for the side that a merge clause for unmatched rows cannot see. */
  readonly isAbsent?: boolean;
}

/** What an expression is for. */
export interface Purpose extends Pick<Surroundings, "filter"> {
  /** The column or member that it gives a value to. */
  readonly into?: Field | undefined;
}

const presentIn = (sides: readonly AliasedTable[]): AliasedTable[] => sides.filter(({ isAbsent }) => !isAbsent);

/** A statement's condition in the library's form, and as the `filter` of the statement's other expressions. */
export async function toCondition(
  scope: Scope,
  written: readonly Token[],
  sides: readonly AliasedTable[],
): Promise<[condition: Sql, filter: readonly Token[]]> {
  const filter = await translateExpression(scope, written, presentIn(sides));
  return [await toExpression(scope, filter, sides, { filter }), filter];
}

/**
 * Converts an expression of a writing statement to the library's form: it is in DuckDB's SQL, names are qualified, and
 * subqueries are replaced by their results.
 */
export async function toExpression(
  scope: Scope,
  written: readonly Token[],
  sides: readonly AliasedTable[],
  { into, filter }: Purpose = {},
): Promise<Sql> {
  const rows = presentIn(sides);
  const translated = await translateExpression(scope, written, rows, into);
  const answers: StoredResult[] = [];
  // The parser takes this for a subquery, and no text of the user's can be mistaken for it.
  const marker = `(${EMPTY_LIST})/*${scope.warehouse.runtime.environment.uuid()}*/`;
  const tokens = await evaluateSubqueries(
    scope,
    translated,
    { rows, filter },
    (answer) => (answers.push(answer), marker),
  );
  const [first, ...others] = (await qualified(scope, tokens, sides)).split(marker);
  return others.reduce((before, after, index) => {
    const { stored, keys } = answers[index]!;
    const names = keys.map(({ row, column }) => {
      const { prefix } = row as AliasedTable;
      return `, ${prefix && `${prefix}.`}${quoteName(column.name)}`;
    });
    return sql`${before}(SELECT ${stored}${sql.raw(names.join(""))})${sql.raw(after)}`;
  }, sql.raw(first!));
}

async function qualified(scope: Scope, tokens: readonly Token[], sides: readonly AliasedTable[]): Promise<string> {
  const hasDot = tokens.some((token, index) => isIdentifier(token) && isWord(tokens[index + 1], "."));
  if (!hasDot && sides.every(({ prefix }) => prefix === "")) return sqlOf(tokens).trim();

  // Only the parser can tell a column from a keyword, a struct's key or a lambda's parameter of the same name.
  const offsets = new Offsets(tokens, PREFIX.length);
  const tree = await scope
    .withSession((session) => SyntaxTree.parse(session, sql.raw(offsets.text), "no long lists"))
    .catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
    });
  // The library parses the text too, and its message for a syntax error says what the expression was for.
  if (!tree) return offsets.text.trim();
  for (const reference of columnReferences(tree.root)) {
    try {
      qualify(tree, reference, sides);
    } catch (error) {
      throw offsets.place(error as Error, spanOf(reference.node).start);
    }
  }
  return tree.toDisplay();
}

function qualify(tree: SyntaxTree, reference: ColumnReference, sides: readonly AliasedTable[]): void {
  const [name, column] = reference.names as [string, ...string[]];
  const present = presentIn(sides);
  const spell = ({ prefix }: AliasedTable, own: string, count: number): void => {
    if (reference.parameters.has(foldCase(prefix || own)))
      throw new InputError(`A lambda's parameter ${quoted(prefix || own)} hides a column. Give it another name.`);
    // A word after a dot is never a keyword, but it may be one once it stands alone.
    if (prefix === "") tree.rename(reference, count, quoteName(own));
    else
      tree.rename(reference, 1, count === 2 ? prefix : `${prefix}.${/^[a-z_]\w*$/i.test(own) ? own : quoteName(own)}`);
  };

  const owner =
    column === undefined ? undefined : present.find(({ alias }) => alias.toLowerCase() === name.toLowerCase());
  if (owner && findField(owner.columns, column!)) return spell(owner, column!, 2);
  const [side, other] = present.filter(({ columns }) => findField(columns, name));
  if (other)
    throw new InputError(`Both ${side!.alias} and ${other.alias} have a column ${quoted(name)}. Say which.`, {
      column: name,
    });
  if (owner && !side) throw new InputError(`${name} has no column ${quoted(column!)}.`, { column: column! });
  if (side) return side.prefix === "" ? undefined : spell(side, name, 1);
  const absent = sides.find(({ columns }) => findField(columns, name));
  if (absent)
    throw new InputError(`Column ${quoted(name)} is ${absent.alias}'s, and this clause has no row of that.`, {
      column: name,
    });
}

/** `columns` are those of the target, which the statement calls `alias`. */
export async function toAssignments(
  scope: Scope,
  assignments: readonly Assignment[],
  { alias, columns }: ChangedRow,
  sides: readonly AliasedTable[],
  filter?: readonly Token[],
): Promise<Record<string, Sql>> {
  const set = new Map<string, Sql>();
  for (const { path, value } of assignments) {
    const [first, second] = path as [string, string?];
    // A struct may have the table's name.
    const isQualified =
      second !== undefined &&
      foldCase(first) === foldCase(alias) &&
      (findField(columns, second) !== undefined || !findField(columns, first));
    const names = path.slice(isQualified ? 1 : 0);
    const column = names.join(".");
    if (set.has(column))
      throw withPosition(new InputError(`Column ${quoted(column)} is set twice.`, { column }), value[0]!.start);
    const into = fieldAt(columns, names);
    set.set(
      column,
      isDefault(value)
        ? sql.raw((into && (await defaultOf(scope, into))) ?? "NULL")
        : await toExpression(scope, value, sides, { into, filter }),
    );
  }
  return Object.fromEntries(set);
}

/** Undefined for a name that the library will refuse, or a column that the statement is adding. */
function fieldAt(columns: Schema, [name, ...inner]: readonly string[]): Field | undefined {
  const field = findField(columns, name!);
  return field && inner.length > 0 ? fieldAt(childrenOf(field.type), inner) : field;
}
