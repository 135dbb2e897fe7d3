import type { Dialect } from "../../util/sql-dialects.js";
import { InputError } from "../../util/errors.js";
import { sparkPartsOf, Sql } from "../../util/sql-fragment.js";
import type { WorkOptions } from "../../table/shared/options.js";
import { RowStream } from "../../table/run/row-stream.js";
import { Cursor } from "../tokens/cursor.js";
import type { StatementOutcome } from "./results.js";
import type { Token } from "../tokens/token.js";
import { tokenize, type Parameters } from "../tokens/tokens.js";
import type { Runtime } from "../../runtime/runtime.js";

export const TRANSACTION_WORDS = "BEGIN|START|COMMIT|ROLLBACK";

export function textOf(
  source: string | Sql,
  parameters: Parameters | undefined,
  dialect?: Dialect,
): [string, Parameters | undefined] {
  if (typeof source === "string" && typeof (parameters ?? []) === "object") return [source, parameters];
  if (!(source instanceof Sql) || parameters !== undefined) {
    throw new InputError("Give SQL as text with an array or object of parameters, or made with sql`...` and none.");
  }
  const parts = dialect === "spark" ? sparkPartsOf(source) : source.parts;
  return [parts.reduce((text, part, index) => `${text} $${index} ${part}`), source.values];
}

/** Whether a script would have left a transaction open, had it run to its end. */
export function endsInTransaction(source: string | Sql, parameters?: Parameters, dialect?: Dialect): boolean {
  const startsWith = (words: string) => (tokens: readonly Token[]) => new Cursor(tokens).sees(words);
  try {
    const last = tokenize(...textOf(source, parameters, dialect), dialect).findLast(startsWith(TRANSACTION_WORDS));
    return last !== undefined && startsWith("BEGIN|START")(last);
  } catch {
    // Of a script that cannot be split into statements, only the first word is certain.
    return typeof source === "string" && /^\s*(begin|start)\b/i.test(source);
  }
}

/** A query runs only when its rows are read. One in the middle of a script must run, as it may fail. */
export async function readToEnd(runtime: Runtime, query: StatementOutcome, options: WorkOptions): Promise<void> {
  const rows = new RowStream({ runtime, options: { timestamps: "string" } }, options, () => Promise.resolve(query));
  const iterator = rows[Symbol.asyncIterator]();
  while (!(await iterator.next()).done);
}
