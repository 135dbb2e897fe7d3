// One statement can evaluate many of a user's expressions, and DuckDB's error does not say which one failed. So each
// travels between two SQL comments that say what it is, and a statement that has failed is searched for them.
import { InputError } from "../model/errors.js";
import type { EngineError } from "./engine-error.js";
import type { Session } from "./engine.js";
import { withoutInternalNames } from "./failure-text.js";
import { MARK, raisedError, refuse } from "./failures.js";

/** The same SQL, which a failure will call by `label`: words such as `filter "a > 1"`. */
export function labelled(sql: string, label: string): string {
  return `/*${MARK} ${Buffer.from(label).toString("hex")}*/${sql}/*${MARK}*/`;
}

const LABELLED = new RegExp(String.raw`/\*${MARK} ([\da-f]*)\*/(.*?)/\*${MARK}\*/`, "gs");

/** The types of exception that a value can cause. They are also the ones that DuckDB's `TRY` catches. */
const OF_A_VALUE = ["Conversion", "Out of Range", "Invalid Input"];

/** How many expressions a message lists, when it cannot tell which of them failed. */
const MAX_LISTED = 5;

/** Call it once the statement's files have been found sound. */
export async function failedExpression(
  session: Session,
  statement: string,
  cause: EngineError,
): Promise<InputError | undefined> {
  if (!OF_A_VALUE.includes(cause.type) || raisedError(cause)) return undefined;
  const all = [...new Set(Array.from(statement.matchAll(LABELLED), ([, label]) => label!))];
  const suspects = all.length > 1 ? await narrow(session, statement, all) : all;
  if (suspects.length === 0) return undefined;
  const labels = suspects.slice(0, MAX_LISTED).map((label) => Buffer.from(label, "hex").toString());
  const subject = [...labels, ...(suspects.length > MAX_LISTED ? ["like"] : [])].join(" or the ");
  return new InputError(`The ${subject} fails: ${withoutInternalNames(cause, session.fileNames)}`, { cause });
}

/**
 * Runs the statement again, with each expression made to raise its own label if it fails. A statement that Varve
 * builds changes nothing but temporary files, so this is safe.
 */
async function narrow(session: Session, statement: string, labels: readonly string[]): Promise<readonly string[]> {
  const watching = (watched: readonly string[]): string =>
    statement.replace(LABELLED, (_, label: string, sql: string) =>
      watched.includes(label) ? `(CASE WHEN TRY([${sql}]) IS NULL THEN ${refuse(`'${label}'`)} ELSE ${sql} END)` : sql,
    );
  // TRY does not accept a function whose result varies, such as random() or error().
  const accepted = async (some: readonly string[]): Promise<readonly string[]> => {
    if (await session.isValid(watching(some))) return some;
    if (some.length === 1) return [];
    const half = some.length >> 1;
    return [...(await accepted(some.slice(0, half))), ...(await accepted(some.slice(half)))];
  };
  const watched = await accepted(labels);
  const failure = watched.length > 0 ? await session.attempt(watching(watched)) : undefined;
  const raised = failure && raisedError(failure)?.message;
  if (raised !== undefined) return labels.includes(raised) ? [raised] : labels;
  return labels.filter((label) => !watched.includes(label));
}
