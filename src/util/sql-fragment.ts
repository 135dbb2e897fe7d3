import { InputError } from "./errors.js";

/** DuckDB stops at a depth of 1,000, and the queries that Varve puts around an expression need the rest. */
export const MAX_DEPTH = 900;

export function tooDeep(): InputError {
  return new InputError(`The SQL is nested more than ${MAX_DEPTH} levels deep.`);
}

/** SQL with its values kept apart from its text. Make one with `sql`. */
export class Sql {
  /** One more than there are values: the text before, between and after them. */
  readonly parts: readonly string[];
  readonly values: readonly unknown[];

  /** @internal Set by a call whose `dialect` is `"spark"`. */
  declare readonly isSpark?: true;

  /** @internal */
  constructor(parts: readonly string[], values: readonly unknown[], isSpark = false) {
    if (isSpark) this.isSpark = true;
    this.parts = parts;
    this.values = values;
  }
}

/**
 * A filter or expression with values in it: `` sql`customer = ${name} AND id IN (${ids})` ``. A value is never read
 * as SQL. Other fragments can be nested.
 */
export function sql(strings: TemplateStringsArray, ...values: unknown[]): Sql {
  const parts = [strings[0]!];
  const flat: unknown[] = [];
  const sparkParts = [...parts];
  const write = (text: string, inSpark = text): void => {
    parts[parts.length - 1] += text;
    sparkParts[sparkParts.length - 1] += inSpark;
  };
  let depth = 0;
  const put = (value: unknown): void => {
    if (value instanceof Sql) {
      write(value.parts[0]!, sparkPartsOf(value)[0]);
      value.values.forEach((inner, index) => {
        put(inner);
        write(value.parts[index + 1]!, sparkPartsOf(value)[index + 1]);
      });
    } else if (Array.isArray(value)) {
      if (++depth > MAX_DEPTH) throw tooDeep();
      write("[");
      putAll(value);
      depth--;
      write("]");
    } else {
      flat.push(value);
      parts.push("");
      sparkParts.push("");
    }
  };
  const putAll = (items: readonly unknown[]): void =>
    items.forEach((item, index) => {
      if (index > 0) write(", ");
      put(item);
    });

  values.forEach((value, index) => {
    const membership = Array.isArray(value) ? /\bin\s*(\()?\s*$/i.exec(strings[index]!) : null;
    if (membership) {
      const items = value as unknown[];
      if (!membership[1]) write("(");
      if (items.length > 0) putAll(items);
      else write(EMPTY_LIST);
      if (!membership[1]) write(")");
    } else {
      put(value);
    }
    write(strings[index + 1]!);
  });
  return withSparkParts(new Sql(parts, flat), sparkParts);
}

const SPARK_PARTS = new WeakMap<Sql, readonly string[]>();

function withSparkParts(fragment: Sql, parts: readonly string[]): Sql {
  SPARK_PARTS.set(fragment, parts);
  return fragment;
}

/** The parts for the dialect `spark`, where the double quotes of `sql.column` would make a string. */
export const sparkPartsOf = (fragment: Sql): readonly string[] => SPARK_PARTS.get(fragment) ?? fragment.parts;

/** SQL has no `IN ()`. This is the one subquery that a filter may hold. */
export const EMPTY_LIST = "SELECT NULL WHERE false";

/** Text that is SQL as it stands. Never give it a user's input. */
sql.raw = (text: string): Sql => new Sql([text], []);

/** A column's name, or a path into a struct, quoted. */
sql.column = (...path: string[]): Sql =>
  withSparkParts(new Sql([path.map(quoteName).join(".")], []), [path.map(quoteSparkName).join(".")]);

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A string in standard SQL, where a quote is doubled. */
export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** A name in Spark's SQL, which uses backticks. */
export function quoteSparkName(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** A string in Spark's SQL, where a backslash escapes. */
export function quoteSparkText(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}

export function toSql(expression: string | Sql, what: string): Sql {
  if (expression instanceof Sql) return expression;
  if (typeof expression === "string") return sql.raw(expression);
  throw new InputError(`${what} must be SQL, as a string or made with sql\`...\`.`);
}
