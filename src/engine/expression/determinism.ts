import { foldCase, lex, unquote } from "../../util/sql-lexer.js";
import type { Engine, Session } from "../duckdb/engine.js";
import { isBareFunction } from "../syntax/column-references.js";

/**
 * These functions read the clock, although DuckDB's catalog calls them consistent. `age` does so when it has one
 * argument.
 */
const MISLABELLED = ["age", "current_localtime", "current_localtimestamp"];

/** Listing the functions takes tens of milliseconds, so it is done once for each engine. */
const varyingByEngine = new WeakMap<Engine, ReadonlySet<string>>();

/** Whether SQL gives the same result for the same row whenever it runs. Where that is in doubt, it says no. */
export async function isDeterministic(engine: Engine, sql: string, signal?: AbortSignal): Promise<boolean> {
  const varying = varyingByEngine.get(engine) ?? (await engine.withSession(signal, varyingFunctions));
  varyingByEngine.set(engine, varying);
  return !callsIn(sql).some((name) => varying.has(name));
}

async function varyingFunctions(session: Session): Promise<Set<string>> {
  // DuckDB calls `error` volatile so that it is never evaluated early. Varve's own checks use it, and it gives no value.
  const functions = (await session.json(
    `SELECT DISTINCT lower(function_name) AS name, macro_definition AS body FROM duckdb_functions()
     WHERE (stability != 'CONSISTENT' OR function_type = 'macro') AND function_name != 'error'`,
  )) as { name: string; body: string | null }[];
  const varying = new Set([...MISLABELLED, BARE_CALL]);
  // A macro has no stability of its own. It varies if it queries the database, or calls something that varies.
  for (const { name, body } of functions) if (body === null || /\bSELECT\b/.test(body)) varying.add(name);
  const macros = functions.map(({ name, body }) => ({ name, calls: callsIn(body ?? "") }));
  for (let known = 0; known < varying.size;) {
    known = varying.size;
    for (const { name, calls } of macros) if (calls.some((called) => varying.has(called))) varying.add(name);
  }
  return varying;
}

/** Stands for any function without parentheses, such as `localtime`. The catalog does not list those by their names. */
const BARE_CALL = "";

/** The names of the functions that SQL may call. Keywords that come before a parenthesis are among them. */
function callsIn(sql: string): string[] {
  const lexemes = [...lex(sql)].filter(({ kind }) => kind !== "space" && kind !== "comment");
  return lexemes.flatMap(({ kind, text }, index) => {
    if (kind === "word" && isBareFunction(text)) return BARE_CALL;
    if ((kind !== "word" && kind !== "name") || !lexemes[index + 1]?.text.startsWith("(")) return [];
    return foldCase(kind === "name" ? unquote(text) : text);
  });
}
