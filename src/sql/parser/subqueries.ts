import { Cursor } from "../tokens/cursor.js";
import type { Token } from "../tokens/token.js";
import { isWord, tokenize } from "../tokens/tokens.js";

/** A subquery of an expression, without its parentheses. */
export interface Subquery {
  readonly query: readonly Token[];
  readonly open: Token;
  readonly close: Token;
}

/** Tokens that Varve adds to a statement. They take their dialect and their position for errors from `beside`. */
export function addedTokens(text: string, beside: Token): Token[] {
  return tokenize(text)[0]!.map(({ kind, sql, value }) => ({ ...beside, kind, sql, value, end: Infinity }));
}

/** An expression as its outermost subqueries, and the tokens between them. */
export function splitAtSubqueries(tokens: readonly Token[]): (Token | Subquery)[] {
  const closes = closingIndexes(tokens);
  const parts: (Token | Subquery)[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const close = closes.get(index);
    // `IN ((SELECT ...))` is the same as `IN (SELECT ...)`, and not a list of one value.
    const mayBeDoubled = isWord(tokens[index - 1], "IN", "EXISTS", "ANY", "SOME", "ALL");
    if (close === undefined || !opensQuery(tokens, index, closes, mayBeDoubled)) parts.push(tokens[index]!);
    else {
      parts.push({ query: tokens.slice(index + 1, close), open: tokens[index]!, close: tokens[close]! });
      index = close;
    }
  }
  return parts;
}

export function isSubquery(part: Token | Subquery): part is Subquery {
  return "query" in part;
}

/** The index of each closing parenthesis, by that of its opening one. */
function closingIndexes(tokens: readonly Token[]): Map<number, number> {
  const [closes, open] = [new Map<number, number>(), [] as number[]];
  tokens.forEach((token, index) => {
    if (token.sql === "(") open.push(index);
    else if (token.sql === ")" && open.length > 0) closes.set(open.pop()!, index);
  });
  return closes;
}

function opensQuery(tokens: readonly Token[], first: number, closes: Map<number, number>, mayBeDoubled: boolean) {
  let index = first;
  for (let isQuery = mayBeDoubled; closes.has(index + 1); index++) {
    const after = closes.get(index + 1)! + 1;
    if (isWord(tokens[after], "UNION", "EXCEPT", "INTERSECT", "LIMIT")) isQuery = true;
    else if (!isQuery || after !== closes.get(index)) return false;
  }
  const cursor = new Cursor(tokens, index + 1);
  return cursor.sees("SELECT|WITH|FROM|TABLE") || cursor.sees("VALUES (");
}

/** The terms of a condition that are joined by AND at its top. */
export function conjunctsOf(tokens: readonly Token[]): (readonly Token[])[] {
  const isWrapped = closingIndexes(tokens).get(0) === tokens.length - 1 && tokens.length > 2;
  if (isWrapped && !isSubquery(splitAtSubqueries(tokens)[0]!)) return conjunctsOf(tokens.slice(1, -1));
  const cursor = new Cursor(tokens);
  const terms: Token[][] = [];
  for (let first = 0, betweens = 0; !cursor.done;) {
    if (cursor.sees("OR|)|]|}")) return [tokens];
    if (cursor.accept("BETWEEN")) betweens++;
    else if (!cursor.accept("AND")) cursor.until("AND", "OR", "BETWEEN");
    else if (betweens > 0) betweens--;
    else {
      terms.push(tokens.slice(first, cursor.consumed - 1));
      first = cursor.consumed;
    }
    if (cursor.done) terms.push(tokens.slice(first));
  }
  return terms.length > 1 ? terms.flatMap(conjunctsOf) : [tokens];
}
