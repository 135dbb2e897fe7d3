import { engineErrorOf } from "../../engine/sql/engine-error.js";
import { isError } from "../../util/built-ins.js";
import { InputError, UnsupportedError, VarveError } from "../../util/errors.js";
import type { Token } from "./token.js";

const offsets = new WeakMap<object, number>();

/** Records the offset in the caller's text that an error refers to, unless one is recorded already. */
export function withPosition<E>(error: E, offset: number | undefined): E {
  if (isError(error) && offset !== undefined && !offsets.has(error)) offsets.set(error, offset);
  return error;
}

/** Finds the column that a message is about. It matches only the first quoted text, so it never matches a value. */
const SUBJECT = /^[^"'\n]*?\bcolumn "([^"]+)"/i;

/**
 * Gives a position to an error from the library, which does not know the SQL text. The position is that of the token
 * whose name the error mentions, or else the start of the statement.
 */
export function withPositionAmong(error: unknown, tokens: readonly Token[]): unknown {
  let root = error;
  while (root instanceof VarveError && root.cause instanceof VarveError) root = root.cause;
  const name =
    engineErrorOf(root)?.unknownName ?? (root instanceof VarveError ? SUBJECT.exec(root.message)?.[1] : undefined);
  const isNamed = ({ kind, value }: Token): boolean =>
    (kind === "word" || kind === "name") && (value as string).toLowerCase() === name?.toLowerCase();
  return withPosition(error, (tokens.find(isNamed) ?? tokens[0])?.start);
}

const EXCERPT = 60;

/** Adds the line and column, an excerpt and a caret to the message of an error that the SQL text caused. */
export function pointAt(error: unknown, text: string): unknown {
  if (!(error instanceof InputError || error instanceof UnsupportedError)) return error;
  const offset = offsets.get(error);
  if (offset === undefined || error.position) return error;
  const above = text.slice(0, offset).split("\n");
  const [before, after] = [above.at(-1)!, text.slice(offset).split("\n")[0]!];
  error.position = { line: above.length, column: [...before].length + 1 };
  const plain = (part: string): string => part.replace(/\p{Cc}/gu, " ");
  const [left, right] = [plain(before.slice(-EXCERPT)), plain(after.slice(0, EXCERPT))];
  error.message += `\nAt line ${error.position.line}, column ${error.position.column}:\n  ${left}${right}\n  ${" ".repeat([...left].length)}^`;
  return error;
}
