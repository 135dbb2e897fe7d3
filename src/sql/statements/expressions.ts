import { columnReferences, type ColumnReference } from "../../engine/syntax/column-references.js";
import { foldCase } from "../../util/sql-lexer.js";
import { spanOf } from "../../engine/syntax/syntax-node.js";
import { PREFIX, SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { InputError, quoted } from "../../util/errors.js";
import { findField } from "../../model/types/schema.js";
import { quoteName, sql, type Sql } from "../../util/sql-fragment.js";
import type { Assignment } from "../parser/assignments.js";
import { withPosition } from "../parser/error-positions.js";
import type { ChangedRow } from "../query/query.js";
import type { Scope } from "../session/scope.js";
import { answerSubqueries } from "./subqueries.js";
import type { Token } from "../parser/token.js";
import { isIdentifier, isWord, Offsets, sqlOf } from "../parser/tokens.js";

/** A row of the statement that an expression is in. */
export interface AliasedTable extends ChangedRow {
  /** What the library calls it. Empty where there is only one. */
  readonly prefix: "" | "target" | "source";
  /** True for the side that a merge clause for unmatched rows cannot see. */
  readonly isAbsent?: boolean;
}

/**
 * Converts an expression of a writing statement to the library's form: names are qualified, and subqueries are replaced
 * by their results.
 */
export async function toExpression(
  scope: Scope,
  written: readonly Token[],
  sides: readonly AliasedTable[],
): Promise<Sql> {
  const tokens = await answerSubqueries(scope, written, sides);
  const hasDot = tokens.some((token, index) => isIdentifier(token) && isWord(tokens[index + 1], "."));
  if (!hasDot && sides.every(({ prefix }) => prefix === "")) return sql.raw(sqlOf(tokens).trim());

  // Only the parser can tell a column from a keyword, a struct's key or a lambda's parameter of the same name.
  const offsets = new Offsets(tokens, PREFIX.length);
  const tree = await scope
    .withSession((session) => SyntaxTree.parse(session, sql.raw(offsets.text), "no long lists"))
    .catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
    });
  // The library parses the text too, and its message for a syntax error says what the expression was for.
  if (!tree) return sql.raw(offsets.text.trim());
  for (const reference of columnReferences(tree.root)) {
    try {
      qualify(tree, reference, sides);
    } catch (error) {
      throw offsets.place(error as Error, spanOf(reference.node).start);
    }
  }
  return sql.raw(tree.toDisplay());
}

function qualify(tree: SyntaxTree, reference: ColumnReference, sides: readonly AliasedTable[]): void {
  const [name, column] = reference.names as [string, ...string[]];
  const present = sides.filter(({ isAbsent }) => !isAbsent);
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

export async function toAssignments(
  scope: Scope,
  assignments: readonly Assignment[],
  alias: string,
  sides: readonly AliasedTable[],
): Promise<Record<string, Sql>> {
  const set = new Map<string, Sql>();
  for (const { path, value: tokens } of assignments) {
    const column = path.slice(path.length > 1 && path[0]!.toLowerCase() === alias.toLowerCase() ? 1 : 0).join(".");
    if (set.has(column))
      throw withPosition(new InputError(`Column ${quoted(column)} is set twice.`, { column }), tokens[0]!.start);
    set.set(column, await toExpression(scope, tokens, sides));
  }
  return Object.fromEntries(set);
}
