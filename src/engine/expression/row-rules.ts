import type { RowRule } from "../../model/table/configuration.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { isPrimitive, type Field, type Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { describeRow } from "./assignments.js";
import type { Session } from "../duckdb/engine.js";
import { labelled, refusingFailures } from "../duckdb/failed-expression.js";
import { refuse, refusingAt } from "../sql/failures.js";
import { tag } from "../sql/places.js";
import { access } from "../sql/reshape.js";
import { BOOLEAN, convert, expect } from "./from-spark/casts.js";
import { translateSpark, type SparkExpression } from "./from-spark/expression.js";
import { unsupported } from "./from-spark/tokens.js";
import { textLiteral } from "../sql/sql-text.js";

/** A table's constraints, generated columns and defaults, ready for one statement. */
export interface RowRules {
  /** The schema that sources are read in: defaults are `writeDefault`s, and generated columns are optional. */
  readonly inputSchema: Schema;
  /** The top-level columns that are computed wherever they are null. */
  readonly generated: readonly Field[];
  /**
   * Wraps a query for new or changed rows, so that it fills in generated columns and fails on a row that breaks a rule.
   * The query has the columns under `sqlNames(schema)`, and perhaps others after them. `place` is SQL that
   * names a row in an error. With `setsAside`, an expression that cannot be evaluated for a row is that row's fault.
   */
  readonly enforce: (query: string, place?: string, setsAside?: boolean) => string;
}

export function noRules(schema: Schema): RowRules {
  return { inputSchema: schema, generated: [], enforce: (query) => query };
}

/** Translates the rules to DuckDB's SQL. Throws, naming the rule, if one cannot be evaluated exactly as Spark would. */
export async function bindRules(session: Session, rules: readonly RowRule[], schema: Schema): Promise<RowRules> {
  const checks: string[] = [];
  const generated = new Map<Field, string>();
  const defaults = new Map<Field, Datum>();
  for (const rule of rules) {
    if (rule.kind === "check") {
      checks.push(bindCheck(rule, schema).sql);
      continue;
    }
    const field = schema.find(({ id }) => id === rule.fieldId)!;
    if (rule.kind === "generated") generated.set(field, generate(field, rule.expression, schema, rules));
    else defaults.set(field, await evaluateDefault(session, field, rule.expression));
  }
  const columns = Array.from(generated, ([field, sql]) => `${sql} AS ${access(schema, [field])}`);
  return {
    inputSchema: schema.map((field) => {
      if (generated.has(field)) return { ...field, required: false };
      return defaults.has(field) ? { ...field, writeDefault: defaults.get(field) ?? undefined } : field;
    }),
    generated: [...generated.keys()],
    enforce(query, place, setsAside) {
      const placed = (sql: string): string => {
        if (place === undefined) return sql;
        return setsAside ? refusingFailures(refusingAt(sql, place), place) : refusingAt(sql, place);
      };
      const rows = columns.length > 0 ? `SELECT * REPLACE (${placed(columns.join(", "))}) FROM (${query})` : query;
      // Without OFFSET the checks could be pushed into the query, and see rows that it leaves out.
      return checks.length > 0 ? `SELECT * FROM (FROM (${rows}) OFFSET 0) WHERE ${placed(checks.join(" AND "))}` : rows;
    },
  };
}

/** SQL that is true for a row that obeys the rule and fails on any other, and the columns that it reads. */
export function bindCheck(
  { name, expression }: { readonly name: string; readonly expression: string },
  schema: Schema,
): Pick<SparkExpression, "sql" | "columns"> {
  return explaining(name, expression, () => {
    const condition = translateSpark(expression, schema);
    const columns = withKey(schema, condition.columns);
    const failure = refuseRow(schema, columns, `breaks ${name}: ${expression}`);
    const test = labelled(expect(condition, BOOLEAN, "a check").sql, labelOf(name, expression));
    return { sql: `CASE WHEN ${test} THEN true ELSE ${failure} END`, columns };
  });
}

function generate(field: Field, expression: string, schema: Schema, rules: readonly RowRule[]): string {
  const name = `the generated column ${quoted(field.name)}`;
  return explaining(name, expression, () => {
    const translated = translateSpark(expression, schema);
    const isGenerated = ({ id }: Field): boolean =>
      rules.some((rule) => rule.kind === "generated" && rule.fieldId === id);
    if (translated.columns.some(isGenerated)) unsupported("a column that is generated from a generated column");
    const given = access(schema, [field]);
    const sql = labelled(convert(translated, field.type).sql, labelOf(name, expression));
    const shown = withKey(schema, [...translated.columns, field]);
    const column = tag({ column: field.name });
    const missing = `WHEN ${sql} IS NULL THEN ${refuseRow(schema, shown, `leaves ${name} null, but it is NOT NULL.${column}`)}`;
    const wrong = refuseRow(schema, shown, `breaks ${name}, which must be left out or equal ${expression}${column}`);
    return `CASE ${field.required ? missing : ""} WHEN ${given} IS NULL OR ${given} = ${sql} THEN ${sql} ELSE ${wrong} END`;
  });
}

async function evaluateDefault(session: Session, field: Field, expression: string): Promise<Datum> {
  const name = `the default of column ${quoted(field.name)}`;
  const { sql } = explaining(name, expression, () => convert(translateSpark(expression, []), field.type));
  const [row] = await session.rows(`SELECT ${labelled(sql, labelOf(name, expression))}`, [field.type]);
  return row![0]!;
}

function labelOf(name: string, expression: string): string {
  return `expression of ${name}, ${quoted(expression)},`;
}

/** Adds the first primitive column to those that an error shows. It is usually the key, and helps to find the row. */
function withKey(schema: Schema, columns: readonly Field[]): Field[] {
  return [...new Set([schema.find(({ type }) => isPrimitive(type)) ?? schema[0]!, ...columns])];
}

function refuseRow(schema: Schema, shown: readonly Field[], complaint: string): string {
  return refuse("'The row with '", describeRow(schema, undefined, shown), textLiteral(` ${complaint}`));
}

function explaining<T>(name: string, expression: string, bind: () => T): T {
  try {
    return bind();
  } catch (cause) {
    if (!(cause instanceof InputError || cause instanceof UnsupportedError)) throw cause;
    const message = `Cannot apply ${name}, ${quoted(expression)}. ${cause.message}`;
    throw cause instanceof InputError ? new InputError(message, { cause }) : new UnsupportedError(message, { cause });
  }
}
