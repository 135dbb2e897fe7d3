import { QUERY_STARTS, type Parsers } from "./family.js";
import type { Token } from "../tokens/token.js";

export interface Explain {
  readonly kind: "explain";
  readonly query: readonly Token[];
}

export const EXPLAIN: Parsers<Explain> = {
  EXPLAIN(cursor) {
    if (!cursor.sees(QUERY_STARTS)) cursor.fail("a query");
    const query: Token[] = [];
    while (!cursor.done) query.push(cursor.take());
    return { kind: "explain", query };
  },
};
