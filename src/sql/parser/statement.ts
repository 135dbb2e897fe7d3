import { ALTER_TABLE } from "./alter-table.js";
import { CREATE_TABLE } from "./create-table.js";
import { Cursor } from "../tokens/cursor.js";
import { EXPORTS } from "./exports.js";
import { EXPLAIN } from "./explain.js";
import { QUERY_STARTS } from "./family.js";
import { INSPECTIONS } from "./inspection.js";
import { LOADS } from "./loads.js";
import { MAINTENANCE } from "./maintenance.js";
import { OBJECTS } from "./objects.js";
import type { Token } from "../tokens/token.js";
import { leadingWith, withQueries } from "./with-write.js";
import { WRITES, type WriteStatement } from "./writes.js";

const FAMILIES = [
  // One line for each family.
  WRITES,
  EXPORTS,
  LOADS,
  CREATE_TABLE,
  ALTER_TABLE,
  OBJECTS,
  INSPECTIONS,
  MAINTENANCE,
  EXPLAIN,
] as const;

export interface QueryStatement {
  readonly kind: "query";
  readonly query: readonly Token[];
}

/** A statement as a tree, whose leaves for queries and expressions are runs of tokens. */
export type Statement = QueryStatement | ReturnType<(typeof FAMILIES)[number][string]>;

const wordsIn = (phrase: string): number => phrase.split(" ").length;

/** The longest phrases come first, so that CREATE VIEW is tried before CREATE. */
const PARSERS = FAMILIES.flatMap((family) => Object.entries<(cursor: Cursor, text: string) => Statement>(family)).sort(
  ([a], [b]) => wordsIn(b) - wordsIn(a),
);

/** Parses one whole statement, and opens nothing. */
export function parseStatement(tokens: readonly Token[], text: string): Statement {
  const queries = leadingWith(tokens);
  if (queries) return withQueries(queries, parseStatement(tokens.slice(queries.length), text) as WriteStatement);
  const cursor = new Cursor(tokens);
  if (cursor.sees(QUERY_STARTS)) return { kind: "query", query: tokens };
  for (const [words, parse] of PARSERS) {
    if (!cursor.accept(words)) continue;
    const statement = parse(cursor, text);
    cursor.end();
    return statement;
  }
  const known = new Set(FAMILIES.flatMap(Object.keys).map((words) => words.split(/[ |]/)[0]));
  return cursor.fail(`a query, ${[...known].join(", ")}, BEGIN, COMMIT or ROLLBACK`);
}
