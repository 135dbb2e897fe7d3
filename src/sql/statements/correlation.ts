// A correlated subquery is run once for the whole statement. Its keys are the outer columns that it names. It is
// evaluated for each distinct value of the keys among the rows that the statement can change.
//
// Invariant: those rows include every row for which the expression's value matters, because a key that was left out
// would look like one for which the subquery is empty. So the rows are narrowed only by deterministic conditions.
//
// The query reads the target through the statement's transaction, so a commit that adds a key is a conflict.
import { isDeterministic } from "../../engine/expression/determinism.js";
import { HIDDEN } from "../../engine/sql/sql-text.js";
import type { ScratchRows } from "../../engine/write/scratch-rows.js";
import { hasVariant } from "../../engine/sql/variants.js";
import type { Field } from "../../model/types/types.js";
import { quoted, UnsupportedError } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { foldCase } from "../../util/sql-lexer.js";
import { addedTokens, conjunctsOf, isSubquery, splitAtSubqueries } from "../parser/subqueries.js";
import type { Token } from "../tokens/token.js";
import { isIdentifier, isWord, sqlOf } from "../tokens/tokens.js";
import type { Query } from "../query/query.js";
import type { Scope } from "../session/scope.js";
import type { ChangedRow } from "../query/bound-query.js";

export interface OuterRow extends ChangedRow {
  /** SQL that names all such rows in a FROM clause. Absent where a subquery cannot use the row. */
  readonly from?: (() => Promise<string>) | undefined;
  /** Stores a query's rows until the statement's commit has ended. Absent if there is no such commit in this process. */
  readonly keep?: ((query: Query) => Promise<ScratchRows>) | undefined;
}

export interface Key {
  readonly row: OuterRow;
  readonly column: Field;
}

const keySql = ({ row, column }: Key): string => `${quoteName(row.alias)}.${quoteName(column.name)}`;

/** The outer columns that a query may name. One that it does not in fact use costs time, and changes no answer. */
export function keysIn(query: readonly Token[], rows: readonly OuterRow[]): Key[] {
  const nameAt = (index: number) => (isIdentifier(query[index]) ? foldCase(query[index].value) : undefined);
  return rows.flatMap((row) => {
    const [alias, names] = [foldCase(row.alias), new Set<string | undefined>()];
    let isWhole = false;
    for (const index of query.keys()) {
      if (!isWord(query[index - 1], ".") || nameAt(index - 2) === alias) names.add(nameAt(index));
      const hasColumn = isWord(query[index + 1], ".") && isIdentifier(query[index + 2]);
      isWhole ||= nameAt(index) === alias && !hasColumn && !isWord(query[index - 1], "FROM", "JOIN", "AS", ".");
    }
    return row.columns.filter(({ name }) => isWhole || names.has(foldCase(name))).map((column) => ({ row, column }));
  });
}

/** The context of a subquery: the outer rows that it can name, and the statement's filter on them. */
export interface Surroundings {
  readonly rows: readonly OuterRow[];
  /** In DuckDB's SQL. The expression's value does not matter for rows that fail it. */
  readonly filter?: readonly Token[] | undefined;
}

/** A query for the keys and the rows of the subquery for each. For EXISTS it has just the keys that have rows. */
export async function forAllKeys(
  scope: Scope,
  subquery: readonly Token[],
  isExists: boolean,
  keys: readonly Key[],
  { rows, filter }: Surroundings,
): Promise<Token[]> {
  keys.forEach((key) => checkKey(key, rows));
  const added = (text: string): Token[] => addedTokens(text, subquery[0]!);
  const nameOf = (key: Key): string => `${HIDDEN}key_${keys.indexOf(key)}`;
  const tables: string[] = [];
  for (const { from, alias } of rows) tables.push(`${await from!()} AS ${quoteName(alias)}`);
  const items = keys.map((key) => `${keySql(key)} AS ${nameOf(key)}`);
  const conditions = filter ? await stableTerms(scope, filter) : [];
  const distinct = [
    ...added(`SELECT DISTINCT ${items.join(", ")} FROM ${tables.join(", ")} WHERE true`),
    ...conditions.flatMap((term) => [...added("AND ("), ...term, ...added(")")]),
  ];
  if (isExists) return [...distinct, ...added("AND EXISTS ("), ...subquery, ...added(")")];

  const [all, result] = [`${HIDDEN}keys`, `${HIDDEN}result`];
  const outerRows = rows.flatMap((row) => {
    const own = keys.filter((key) => key.row === row);
    const columns = own.map((key) => `${all}.${nameOf(key)} AS ${quoteName(key.column.name)}`);
    return own.length > 0 ? `LATERAL (SELECT ${columns.join(", ")}) ${quoteName(row.alias)}` : [];
  });
  return [
    ...added(`SELECT ${all}.*, ${result}.* FROM (`),
    ...distinct,
    ...added(`) ${all}, ${outerRows.join(", ")}, LATERAL (`),
    ...subquery,
    ...added(`) ${result}`),
  ];
}

async function stableTerms({ warehouse, work }: Scope, filter: readonly Token[]): Promise<(readonly Token[])[]> {
  const stable: (readonly Token[])[] = [];
  for (const term of conjunctsOf(filter)) {
    if (splitAtSubqueries(term).some(isSubquery)) continue;
    if (await isDeterministic(warehouse.runtime.engine, sqlOf(term), work.signal)) stable.push(term);
  }
  return stable;
}

function checkKey({ row, column: { name, type } }: Key, rows: readonly OuterRow[]): void {
  const namesakes = ({ columns }: OuterRow): Field[] => columns.filter((it) => foldCase(it.name) === foldCase(name));
  const refuse = (reason: string): never => {
    throw new UnsupportedError(`A correlated subquery cannot use column ${quoted(name)}: ${reason}.`, { column: name });
  };
  if (hasVariant(type)) refuse("it holds variants");
  if (namesakes(row).length > 1) refuse("another's name differs only in case");
  if (rows.length > 1 && rows.flatMap(namesakes).some(({ limit }) => limit?.kind === "char"))
    refuse("a merge pads values of type CHAR");
}
