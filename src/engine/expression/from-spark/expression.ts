// Expressions over one row: those that a table stores, and the library's filters and assignments.
import { findField, requireField } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { tokenize, tokenizeFragment, unsupported, type SparkToken } from "../../../model/values/spark-tokens.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { quoteName, quoteSparkText, sql, type Sql } from "../../../util/sql-fragment.js";
import { valueSql } from "../../syntax/constants.js";
import { access } from "../../sql/reshape.js";
import { membersOf, termOf, typeInSpark } from "./analysis/columns.js";
import type { Context } from "./analysis/context.js";
import { bind } from "./analysis/expressions.js";
import { newEnvironment } from "./analysis/queries.js";
import { expressionIn } from "./syntax/parse.js";
import { assign, isRandom, type Term } from "./typed.js";

export interface SparkExpression extends Term {
  /** The top-level columns that it reads. */
  readonly columns: readonly Field[];
}

/**
 * Translates one scalar expression in Spark's SQL, for a query where the columns are in scope under `sqlNames`. None of
 * its text is passed on: the result is built from known operators and functions, the schema's names, and quoted values.
 */
export function translateSpark(text: string, schema: Schema): SparkExpression {
  return overRow(tokenize(text), schema, (path) => access(schema, path));
}

/** A table's rule. A default is evaluated once for a statement, and other rules more than once, so none may be random. */
export function translateRule(text: string, schema: Schema): SparkExpression {
  const translated = translateSpark(text, schema);
  return isRandom(translated.sql) ? unsupported("rand or uuid in a table's rule") : translated;
}

/**
 * A filter or an assignment of the library, as its user would have written it for DuckDB. `text` is what the user did
 * write, with its values.
 */
export function translateFragment(fragment: Sql, schema: Schema, into?: Field): { translated: Sql; text: string } {
  const term = overRow(tokenizeFragment(fragment), schema, (path) => path.map(({ name }) => quoteName(name)).join("."));
  const shown = (value: unknown): string => (typeof value === "string" ? quoteSparkText(value) : valueSql(value));
  return {
    translated: sql.raw(plainSql(stored(term, into))),
    text: fragment.parts.reduce((text, part, index) => text + shown(fragment.values[index - 1]) + part),
  };
}

/** A value as Spark stores it in a column, if it is given one. */
export function stored(value: Term, column: Field | undefined): Term {
  if (!column) return value;
  try {
    return assign(value, typeInSpark(column.type));
  } catch (error) {
    if (error instanceof InputError || error instanceof UnsupportedError)
      error.message = `Cannot store this value in column ${quoted(column.name)}. ${error.message}`;
    throw error;
  }
}

/** A null without a type would otherwise come out as an integer. */
export const plainSql = (term: Term): string => (term.type.kind === "void" ? "NULL" : term.sql);

function overRow(tokens: readonly SparkToken[], schema: Schema, spell: (path: Field[]) => string): SparkExpression {
  const columns = new Set<Field>();
  const refuse = (): never => unsupported("a subquery in this place");
  const context: Context = {
    environment: { ...newEnvironment(refuse), select: refuse },
    clause: "an expression over one row",
    columns: schema.map((field) => ({ name: field.name, qualifier: [], term: termOf(spell([field]), field) })),
    resolve: ([first, ...members]) => {
      const path = [findField(schema, first!)];
      if (!path[0]) return undefined;
      columns.add(path[0]);
      for (let type; (type = path.at(-1)!.type).kind === "struct" && members.length > 0;)
        path.push(requireField(type.fields, members.shift()!));
      return membersOf(termOf(spell(path as Field[]), path.at(-1)!), members);
    },
  };
  const term = bind(expressionIn(tokens).root, context);
  return { ...term, columns: [...columns] };
}
