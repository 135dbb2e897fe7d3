import type { Cursor } from "../tokens/cursor.js";
import type { Token } from "../tokens/token.js";
import { isIdentifier } from "../tokens/tokens.js";

export interface Assignment {
  /** A column or a field of one, perhaps with the table's alias in front. */
  readonly path: readonly string[];
  readonly value: readonly Token[];
}

/** `column = expression, ...`, up to one of the stops. */
export function parseAssignments(cursor: Cursor, ...stops: string[]): Assignment[] {
  return cursor.list(() => {
    const path = cursor.path();
    cursor.expect("=");
    return { path, value: cursor.until(",", ...stops) };
  });
}

/**
 * An alias without AS must be followed by the next keyword, so that in `DELETE FROM t wehre` the typo is not an alias.
 */
export function parseAlias(cursor: Cursor, next: string): string | undefined {
  if (cursor.accept("AS")) return cursor.identifier();
  const isAlias = isIdentifier(cursor.peek()) && !cursor.sees(next) && cursor.peek(1)?.sql.toUpperCase() === next;
  return isAlias ? cursor.identifier() : undefined;
}
