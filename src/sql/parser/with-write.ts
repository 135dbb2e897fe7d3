// `WITH` before a write. Its queries are put in front of each query and subquery of the statement.
import type { Assignment } from "./assignments.js";
import { Cursor } from "../tokens/cursor.js";
import { addedTokens, isSubquery, splitAtSubqueries } from "./subqueries.js";
import type { Token } from "../tokens/token.js";
import { isWord } from "../tokens/tokens.js";
import type { WriteStatement } from "./writes.js";

/** The WITH clause that a write begins with. Undefined for any other statement, such as a query. */
export function leadingWith(tokens: readonly Token[]): readonly Token[] | undefined {
  if (!isWord(tokens[0], "WITH")) return undefined;
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    if (isWord(token, "(")) depth++;
    if (!isWord(token, ")") || --depth > 0) continue;
    const next = new Cursor(tokens, index + 1);
    if (next.sees("INSERT|UPDATE|DELETE|MERGE")) return tokens.slice(0, index + 1);
    if (!next.sees(",|AS|USING")) break;
  }
  return undefined;
}

export function withQueries(clause: readonly Token[], statement: WriteStatement): WriteStatement {
  const inQuery = (query: readonly Token[]): Token[] =>
    // The query may have a WITH clause of its own.
    isWord(query[0], "SELECT")
      ? [...clause, ...query]
      : [...clause, ...addedTokens("SELECT * FROM (", query[0]!), ...query, ...addedTokens(")", query[0]!)];
  const inExpression = (tokens: readonly Token[]): Token[] =>
    splitAtSubqueries(tokens).flatMap((part) =>
      isSubquery(part) ? [part.open, ...inQuery(part.query), part.close] : part,
    );
  const inValue = ({ path, value }: Assignment): Assignment => ({ path, value: inExpression(value) });

  switch (statement.kind) {
    case "insert": {
      const { query, replaceWhere } = statement;
      return { ...statement, query: inQuery(query), replaceWhere: replaceWhere && inExpression(replaceWhere) };
    }
    case "update":
      return { ...statement, set: statement.set.map(inValue), where: statement.where && inExpression(statement.where) };
    case "delete":
      return { ...statement, where: statement.where && inExpression(statement.where) };
    case "merge": {
      const clauses = statement.clauses.map(({ where, set, ...clause }) => ({
        ...clause,
        where: where && inExpression(where),
        set: Array.isArray(set) ? set.map(inValue) : set,
      }));
      return { ...statement, source: inQuery(statement.source), on: inExpression(statement.on), clauses };
    }
    case "truncate":
      return statement;
  }
}
