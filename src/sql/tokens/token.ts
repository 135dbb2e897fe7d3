/** A table as a statement names it: in the warehouse, or by its path. */
export interface TableName {
  readonly parts: readonly string[];
  readonly isPath: boolean;
  readonly start: number;
  /** Where a name of one part is looked up, in place of the connection's views and its namespace. */
  readonly namespace?: readonly string[];
}

export interface Token {
  /** A `name` is a quoted word, a `value` a bound parameter, and a `hint` a comment that starts with a plus. */
  readonly kind: "word" | "name" | "string" | "number" | "symbol" | "value" | "hint";
  /** The token's text, as it is passed to DuckDB. */
  readonly sql: string;
  /** A word, name or string without its quotes, or what was bound. */
  readonly value: unknown;
  /** Where it stands in the caller's text. */
  readonly start: number;
  readonly end: number;
  /** True if it was written in the dialect `spark`. A query or an expression with such a token is yet to be translated. */
  readonly isSpark?: boolean;
  /** In a view's query: the table or view that this one token names. */
  readonly table?: TableName;
}
