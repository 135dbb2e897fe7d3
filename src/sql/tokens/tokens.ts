import { valueSql } from "../../engine/syntax/constants.js";
import { endsInZone } from "../../engine/syntax/parse.js";
import { textLiteral } from "../../engine/sql/sql-text.js";
import { sparkString } from "../../model/values/spark-tokens.js";
import { DUCKDB_SQL, SPARK_STATEMENTS, type Dialect } from "../../util/sql-dialects.js";
import { lex, lexemeAt, unquote, type Lexeme } from "../../util/sql-lexer.js";
import { InputError } from "../../util/errors.js";
import { EMPTY_LIST, MAX_DEPTH, quoteName, tooDeep } from "../../util/sql-fragment.js";
import { withPosition } from "./error-positions.js";
import type { Token } from "./token.js";

/** Values by position for `?` and `$1`, or by name for `$name` and, in the dialect `spark`, `:name`. */
export type Parameters = readonly unknown[] | Readonly<Record<string, unknown>>;

/** Whether the text ends where a statement does, so that a prompt knows when to stop asking. */
export function isComplete(text: string, dialect?: Dialect): boolean {
  const lexemes = [...lex(text, dialect === "spark" ? SPARK_STATEMENTS : DUCKDB_SQL)].filter(
    ({ kind }) => kind !== "space" && kind !== "comment",
  );
  return !lexemes.some(({ kind }) => kind === "unclosed") && (lexemes.at(-1)?.text ?? ";") === ";";
}

/** The statements of a script. Each parameter becomes one token, so that its value is never read as SQL. */
export function tokenize(text: string, parameters: Parameters = [], dialect?: Dialect): Token[][] {
  const inSpark = dialect === "spark";
  const statements: Token[][] = [[]];
  const used = new Set<string>();
  let positional = 0;
  for (const { kind, text: source, start } of inSpark ? sparkLexemes(text, parameters) : lex(text)) {
    const put = (as: Token["kind"], value: unknown = source, sql = source): unknown =>
      statements
        .at(-1)!
        .push({ kind: as, sql, value, start, end: start + source.length, ...(inSpark && { isSpark: true }) });
    if (kind === "unclosed")
      throw withPosition(new InputError(`This ${source === "/*" ? "comment" : "quote"} is never closed.`), start);
    if (source.includes("\0"))
      throw withPosition(new InputError("SQL cannot hold the character U+0000. Bind it as a value."), start);
    if (source === ";") statements.push([]);
    else if (kind === "comment" && source.startsWith("/*+")) put("hint", source.slice(3, -2), " ");
    else if (inSpark && (kind === "string" || kind === "otherString"))
      put("string", sparkString(source), textLiteral(sparkString(source)));
    else if (kind === "string") put(kind, unquote(source));
    else if (kind === "otherString") put("value", undefined);
    else if (kind === "name") put(kind, unquote(source), quoteName(unquote(source)));
    else if (kind === "parameter") {
      const label = source === "?" ? String(++positional) : source.slice(1);
      const key = Array.isArray(parameters) ? String(Number(label) - 1) : label;
      if (!Object.hasOwn(parameters, key))
        throw withPosition(new InputError(`No value was given for ${source}.`), start);
      used.add(key);
      const value = (parameters as Record<string, unknown>)[key];
      put("value", value, Array.isArray(value) ? arraySql(value, statements.at(-1)!) : ` ${valueSql(value)} `);
    } else if (kind === "symbol" && source === "<=>") put(kind, source, " IS NOT DISTINCT FROM ");
    else if (kind === "word" || kind === "number" || kind === "symbol") put(kind);
  }
  if (used.size < Object.keys(parameters).length) {
    throw new InputError(
      "A value was given that the SQL does not use. A parameter inside quotes or a comment is only text.",
    );
  }
  return statements.filter((tokens) => tokens.length > 0).map((tokens) => tokens.map(keepingZone));
}

/** `:name` is a parameter if a value has that name, and the colon does not follow a name as in `STRUCT<a:INT>`. */
function* sparkLexemes(text: string, parameters: Parameters): Generator<Lexeme> {
  let end = 0;
  for (const lexeme of lex(text, SPARK_STATEMENTS)) {
    const { start } = lexeme;
    if (start < end) continue;
    const name =
      lexeme.text === ":" ? lexemeAt(`${text.slice(start + 1, start + 256)} `, 0, SPARK_STATEMENTS).text : "";
    const isParameter =
      name !== "" &&
      !Array.isArray(parameters) &&
      Object.hasOwn(parameters, name) &&
      !/[\w`]/.test(text[start - 1] ?? "");
    if (isParameter) end = start + 1 + name.length;
    yield isParameter ? { kind: "parameter", text: `:${name}`, start } : lexeme;
  }
}

export const isSpark = (tokens: readonly Token[]): boolean => tokens.some((token) => token.isSpark);

/** Reads `TIMESTAMP '2024-01-31 13:45:00+02:00'` as an instant, as Spark does. DuckDB would drop the offset. */
function keepingZone(token: Token, index: number, tokens: readonly Token[]): Token {
  const next = tokens[index + 1];
  const isZoned = isWord(token, "TIMESTAMP") && next?.kind === "string" && endsInZone(next.sql);
  return isZoned ? { ...token, sql: "TIMESTAMPTZ" } : token;
}

/** After `IN` or `IN (`, an array is the items of the list, as it is in the `sql` tag. */
function arraySql(items: readonly unknown[], before: readonly Token[]): string {
  const listed = (): string => Array.from(items, (item) => boundSql(item, 1)).join(", ") || EMPTY_LIST;
  if (isWord(before.at(-2), "IN") && isWord(before.at(-1), "(")) return listed();
  // In the list comprehension `[x * 2 FOR x IN ?]`, the array stays a list.
  const isMembership = isWord(before.at(-1), "IN") && !before.slice(-5).some((token) => isWord(token, "FOR"));
  return isMembership ? ` (${listed()}) ` : ` ${boundSql(items, 0)} `;
}

function boundSql(value: unknown, depth: number): string {
  if (!Array.isArray(value)) return valueSql(value);
  if (depth > MAX_DEPTH) throw tooDeep();
  return `[${Array.from(value, (item) => boundSql(item, depth + 1)).join(", ")}]`;
}

/** The SQL of each token. Tokens that were adjacent stay adjacent, since DuckDB may read several as one operator. */
function pieces(tokens: readonly Token[]): string[] {
  return tokens.map((token, index) => (index > 0 && tokens[index - 1]!.end !== token.start ? " " : "") + token.sql);
}

export function sqlOf(tokens: readonly Token[]): string {
  return pieces(tokens).join("");
}

/** The text of some tokens, with a mapping from the byte offsets that DuckDB reports back to the tokens. */
export class Offsets {
  readonly text: string;
  readonly #tokens: readonly Token[];
  readonly #ends: readonly number[];

  constructor(tokens: readonly Token[], firstOffset = 0) {
    const texts = pieces(tokens);
    let end = firstOffset;
    this.text = texts.join("");
    this.#tokens = tokens;
    this.#ends = texts.map((text) => (end += Buffer.byteLength(text)));
  }

  indexAt(offset: number): number {
    return this.#ends.findIndex((end) => end > offset);
  }

  endOf(index: number): number {
    return this.#ends[index]!;
  }

  place(error: Error, offset: number): Error {
    return withPosition(error, this.#tokens[this.indexAt(offset)]?.start ?? this.#tokens.at(-1)?.end);
  }
}

export function isWord(token: Token | undefined, ...words: string[]): boolean {
  return (token?.kind === "word" || token?.kind === "symbol") && words.includes(token.sql.toUpperCase());
}

export function isIdentifier(token: Token | undefined): token is Token & { value: string } {
  return token?.kind === "word" || token?.kind === "name";
}
