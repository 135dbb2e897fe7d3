import { checkDialect, type Dialect } from "../../util/sql-dialects.js";
import { sparkPartsOf, Sql, toSql } from "../../util/sql-fragment.js";

/** The option of any call that takes filters or expressions. */
export interface DialectOptions {
  /**
   * The SQL dialect of the filters and expressions. By default `"duckdb"`, or the connection's dialect if the table
   * came from `connect`.
   */
  readonly dialect?: Dialect;
}

const CLAUSE_LISTS = ["whenMatched", "whenNotMatched", "whenNotMatchedBySource"];

/**
 * Returns a call's options with each filter and expression marked with its dialect, as `bindExpression` needs them.
 * Malformed options are left as they are, for the call to refuse.
 */
export function inDialect<Options>(options: Options, handle: { readonly dialect?: Dialect | undefined }): Options {
  const { dialect = handle.dialect } = (options ?? {}) as DialectOptions;
  checkDialect(dialect);
  return dialect === "spark" ? (marked(options) as Options) : options;
}

function marked(options: unknown): unknown {
  return mapEntries(options, (value, key) => {
    if (key === "where" || key === "on") return typeof value === "string" ? inSpark(toSql(value, key)) : inSpark(value);
    if (key === "set" || key === "update" || key === "insert") return mapEntries(value, inSpark);
    return CLAUSE_LISTS.includes(key) && Array.isArray(value) ? value.map(marked) : value;
  });
}

const inSpark = (value: unknown): unknown =>
  value instanceof Sql ? new Sql(sparkPartsOf(value), value.values, true) : value;

function mapEntries(record: unknown, change: (value: unknown, key: string) => unknown): unknown {
  if (typeof record !== "object" || record === null || record instanceof Sql) return record;
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}
