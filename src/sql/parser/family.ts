import type { Cursor } from "../tokens/cursor.js";

/**
 * The parsers of a family of statements, by their first words, in which `A|B` is either. Each reads what follows those
 * words. `text` is the script, for what is kept as it was typed.
 */
export type Parsers<Statement> = Readonly<Record<string, (cursor: Cursor, text: string) => Statement>>;

export const QUERY_STARTS = "SELECT|WITH|VALUES|FROM|TABLE|(";
