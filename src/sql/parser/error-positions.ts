import { engineErrorOf } from "../../engine/sql/engine-error.js";
import { InputError, UnsupportedError, VarveError } from "../../util/errors.js";
import type { Token } from "./token.js";

const offsets = new WeakMap<object, number>();

/** Notes where in the caller's text an error belongs, unless that is known already. */
export function withPosition<E>(error: E, offset: number | undefined): E {
  if (error instanceof Error && offset !== undefined && !offsets.has(error)) offsets.set(error, offset);
  return error;
}

/** The name that a message starts by speaking of. It is the first thing in quotes, so it is never a value. */
const SUBJECT = /^[^"'\n]*?\bcolumn "([^"]+)"/i;

/** For an error from the library, which knows nothing of the text: the name that it is about, or else the start. */
export function placedAmong(error: unknown, tokens: readonly Token[]): unknown {
  let root = error;
  while (root instanceof VarveError && root.cause instanceof VarveError) root = root.cause;
  const name =
    engineErrorOf(root)?.unknownName ?? (root instanceof VarveError ? SUBJECT.exec(root.message)?.[1] : undefined);
  const isNamed = ({ kind, value }: Token): boolean =>
    (kind === "word" || kind === "name") && (value as string).toLowerCase() === name?.toLowerCase();
  return withPosition(error, (tokens.find(isNamed) ?? tokens[0])?.start);
}

const EXCERPT = 60;

/** Adds the line and column to the message of an error that the text is to blame for, with the line and a caret. */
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
