import { InputError } from "../model/errors.js";
import { Sql } from "../model/sql-fragment.js";
import { Cursor } from "./cursor.js";
import { tokenize, type Parameters, type Token } from "./tokens.js";

export const TRANSACTION_WORDS = "BEGIN|START|COMMIT|ROLLBACK";

export function textOf(source: string | Sql, parameters: Parameters | undefined): [string, Parameters | undefined] {
  if (typeof source === "string" && typeof (parameters ?? []) === "object") return [source, parameters];
  if (!(source instanceof Sql) || parameters !== undefined) {
    throw new InputError("Give SQL as text with an array or object of parameters, or made with sql`...` and none.");
  }
  return [source.parts.reduce((text, part, index) => `${text} $${index} ${part}`), source.values];
}

/** Whether a script would have left a transaction open, had it run to its end. */
export function endsInTransaction(source: string | Sql, parameters?: Parameters): boolean {
  const startsWith = (words: string) => (tokens: readonly Token[]) => new Cursor(tokens).sees(words);
  try {
    const last = tokenize(...textOf(source, parameters)).findLast(startsWith(TRANSACTION_WORDS));
    return last !== undefined && startsWith("BEGIN|START")(last);
  } catch {
    // Of a script that cannot be split into statements, only the first word is certain.
    return typeof source === "string" && /^\s*(begin|start)\b/i.test(source);
  }
}
