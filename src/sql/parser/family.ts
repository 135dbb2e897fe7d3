import type { Cursor } from "../tokens/cursor.js";

/**
 * The parsers of a group of statements, keyed by the words that each statement starts with. In a key, `A|B` matches
 * either word. A parser reads what follows those words. `text` is the whole script, from which a parser copies the
 * parts that must be stored as they were typed.
 */
export type Parsers<Statement> = Readonly<Record<string, (cursor: Cursor, text: string) => Statement>>;

export const QUERY_STARTS = "SELECT|WITH|VALUES|FROM|TABLE|(";
