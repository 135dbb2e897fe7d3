// One statement can evaluate many of a user's expressions, and DuckDB's error does not say which one failed. So each
// expression is wrapped in two SQL comments that label it, and a failed statement is searched for those labels.
import { InputError } from "../../util/errors.js";
import type { EngineError } from "../sql/engine-error.js";
import { withoutInternalNames } from "../sql/failure-text.js";
import { textLiteral } from "../sql/sql-text.js";
import { catchable, MARK, raisedError, refuse, type FailedSession } from "../sql/failures.js";

/** Labels SQL with the words, such as `filter "a > 1"`, that an error will use for it. Labels cannot be nested. */
export function labelled(sql: string, label: string): string {
  return `/*${MARK} ${Buffer.from(label).toString("hex")}*/${sql}/*${MARK}*/`;
}

const LABELLED = new RegExp(String.raw`(\bON )?/\*${MARK} ([\da-f]*)\*/(.*?)/\*${MARK}\*/`, "gs");

/** How many expressions a message lists, when it cannot tell which of them failed. */
const MAX_LISTED = 5;

/** Whether a value can have caused the failure. These are also the types of exception that DuckDB's `TRY` catches. */
export function mayConcernValue(failure: EngineError): boolean {
  return ["Conversion", "Out of Range", "Invalid Input"].includes(failure.type) && !raisedError(failure);
}

/**
 * The error that names the expression that made a statement fail. Call it only after ruling out the statement's files.
 */
export async function failedExpression(
  session: FailedSession,
  statement: string,
  cause: EngineError,
): Promise<InputError | undefined> {
  const labels = labelsIn(statement);
  if (labels.length === 0 || !(mayConcernValue(cause) || cause.type === "INTERNAL")) return undefined;
  const { culprit, unwatched } = labels.length > 1 ? await watch(session, statement) : { unwatched: labels };
  const suspects = culprit !== undefined ? [culprit] : unwatched.length > 0 ? unwatched : labels;
  return expressionFailure(session, suspects, cause);
}

/** `labels` are hex-encoded, as they appear in the SQL. */
export function expressionFailure(session: FailedSession, labels: readonly string[], cause: EngineError): InputError {
  const listed = labels.slice(0, MAX_LISTED).map((label) => Buffer.from(label, "hex").toString());
  const subject = listed.join(" or the ") + (labels.length > MAX_LISTED ? " or another" : "");
  return new InputError(`The ${subject} fails: ${withoutInternalNames(cause, session.fileNames)}`, { cause });
}

function labelsIn(statement: string): string[] {
  return [...new Set(Array.from(statement.matchAll(LABELLED), ([, , label]) => label!))];
}

/**
 * Rewrites each labelled expression so that a failure refuses only the row that caused it. `place` is SQL that names
 * the row.
 */
export function refusingFailures(sql: string, place: string): string {
  return sql.replace(LABELLED, (_, on: string | undefined, label: string, expression: string) => {
    const complaint = `: The ${Buffer.from(label, "hex").toString()} fails on this row, as by an overflow or a division by zero.`;
    return `${on ?? ""}(coalesce(TRY([${catchable(expression)}]), ${refuse(place, textLiteral(complaint))})[1])`;
  });
}

/** Rewrites each of these labelled expressions so that, if it fails, it raises an error whose message is its label. */
export function withLabelErrors(statement: string, labels = labelsIn(statement)): string {
  const watched = new Set(labels);
  // The value is wrapped in a list, so that a null result can be told from the null that TRY gives for a failure.
  return statement.replace(LABELLED, (whole, on: string | undefined, label: string, sql: string) =>
    watched.has(label) ? `${on ?? ""}(coalesce(TRY([${sql}]), ${refuse(`'${label}'`)})[1])` : whole,
  );
}

/**
 * Runs a statement again to see which expression fails. That is safe: Varve's statements change only temporary files.
 */
export async function watch(
  session: FailedSession,
  statement: string,
): Promise<{ culprit?: string; unwatched: string[] }> {
  // TRY does not accept a function whose result varies, such as random() or error().
  const accepted = async (some: string[]): Promise<string[]> => {
    if (some.length === 0 || (await session.isValid(withLabelErrors(statement, some)))) return some;
    if (some.length === 1) return [];
    const half = some.length >> 1;
    return [...(await accepted(some.slice(0, half))), ...(await accepted(some.slice(half)))];
  };
  const labels = labelsIn(statement);
  // Join conditions are not watched: inside TRY, they would be tested on every pair of rows.
  const joins = Array.from(statement.matchAll(LABELLED), ([, on, label]) => on && label);
  const watched = await accepted(labels.filter((label) => !joins.includes(label)));
  const failure = watched.length > 0 ? await session.attempt(withLabelErrors(statement, watched)) : undefined;
  const raised = failure && raisedError(failure)?.message;
  return {
    culprit: watched.find((label) => label === raised),
    unwatched: labels.filter((label) => !watched.includes(label)),
  };
}
