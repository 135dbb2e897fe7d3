import { Cursor } from "./cursor.js";
import type { Parsers } from "./family.js";

/** A statement that its runner parses. */
export interface Unparsed {
  readonly kind: "unparsed";
  readonly cursor: Cursor;
}

function unparsed(cursor: Cursor): Unparsed {
  while (!cursor.done) cursor.take("");
  return { kind: "unparsed", cursor: new Cursor(cursor.tokens) };
}

export const UNPARSED: Parsers<Unparsed> = {
  ALTER: unparsed,
  SHOW: unparsed,
  "DESCRIBE|DESC": unparsed,
  CREATE: unparsed,
  DROP: unparsed,
  RESTORE: unparsed,
  OPTIMIZE: unparsed,
  VACUUM: unparsed,
  CALL: unparsed,
};
