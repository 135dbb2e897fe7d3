import type { IdentityRule, RowRule } from "../../model/table/configuration.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { formatType, isPrimitive, type Field, type Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { describeRow } from "../sql/describe-row.js";
import type { Session } from "../duckdb/engine.js";
import { labelled, refusingFailures } from "../duckdb/failed-expression.js";
import { refuse, refusingAt } from "../sql/failures.js";
import { tag } from "../sql/places.js";
import { access } from "../sql/reshape.js";
import type { SparkExpression } from "./from-spark/expression.js";
import { unsupported } from "../../model/values/spark-tokens.js";
import { textLiteral } from "../sql/sql-text.js";
import { MUST_BE_LEFT_OUT } from "../../model/table/identity.js";
import { fittedColumn } from "./text-limits.js";

/** A table's constraints, generated columns and defaults, ready for one statement. */
export interface RowRules {
  /** The schema that sources are read in: defaults are `writeDefault`s, and generated and identity columns are optional. */
  readonly inputSchema: Schema;
  /** The top-level columns that are computed wherever they are null. */
  readonly generated: readonly Field[];
  readonly identities: readonly IdentityColumn[];
  /**
   * Wraps a query for changed rows, so that it fills in generated columns, pads text, and fails on a row that breaks a rule.
   * The query has the columns under `sqlNames(schema)`, and perhaps others after them. `place` is SQL that
   * names a row in an error. With `setsAside`, an expression that cannot be evaluated for a row is that row's fault.
   */
  readonly enforce: (query: string, place?: string, setsAside?: boolean) => string;
  /** As `enforce`, for new rows whose identity columns are still to be numbered. */
  readonly enforceNew: RowRules["enforce"];
  /** Applies the checks that `enforceNew` has left, because they read an identity column. */
  readonly checkNumbered: RowRules["enforce"];
}

export interface IdentityColumn extends IdentityRule {
  readonly field: Field;
}

/** Most tables have no expressions, so the translator is loaded on first use. */
const translator = async () => ({
  ...(await import("./from-spark/expression.js")),
  ...(await import("./from-spark/typed.js")),
});

export function noRules(schema: Schema): RowRules {
  const same = (query: string): string => query;
  return { inputSchema: schema, generated: [], identities: [], enforce: same, enforceNew: same, checkNumbered: same };
}

/** Translates the rules to DuckDB's SQL. Throws, naming the rule, if one cannot be evaluated exactly as Spark would. */
export async function bindRules(session: Session, rules: readonly RowRule[], schema: Schema): Promise<RowRules> {
  const checks: Awaited<ReturnType<typeof bindCheck>>[] = [];
  const generated = new Map<Field, string>();
  const defaults = new Map<Field, Datum>();
  const identities: IdentityColumn[] = [];
  for (const rule of rules) {
    if (rule.kind === "check") checks.push(await bindCheck(rule, schema));
    if (!("fieldId" in rule)) continue;
    const field = schema.find(({ id }) => id === rule.fieldId)!;
    if (rule.kind === "identity") identities.push({ ...rule, field });
    else if (rule.kind === "generated") generated.set(field, await generate(field, rule.expression, schema, rules));
    else defaults.set(field, await evaluateDefault(session, field, rule.expression));
  }
  const isIdentity = (field: Field): boolean => identities.some((it) => it.field === field);
  const fit = (field: Field): [Field, string][] => {
    const sql = fittedColumn(access(schema, [field]), field, (text) => refuseRow(schema, withKey(schema, []), text));
    return sql === undefined ? [] : [[field, sql]];
  };
  // Each step replaces some columns, and reads what the step before it left.
  const steps = [
    schema.filter((field) => !generated.has(field)).flatMap(fit),
    [...generated],
    [...generated.keys()].flatMap(fit),
  ].filter((step) => step.length > 0);
  const replacements = steps.map((step) =>
    step.map(([field, sql]) => `${sql} AS ${access(schema, [field])}`).join(", "),
  );
  const ofNumbered = checks.filter(({ reads }) => reads.some(isIdentity));
  const ofNew = [
    ...identities.flatMap((it) => leftOut(it, schema)),
    ...checks.filter((it) => !ofNumbered.includes(it)),
  ];
  return {
    inputSchema: schema.map((field) => {
      if (generated.has(field) || isIdentity(field)) return { ...field, required: false };
      return defaults.has(field) ? { ...field, writeDefault: defaults.get(field) ?? undefined } : field;
    }),
    generated: [...generated.keys()],
    identities,
    enforce: enforcing(replacements, checks),
    enforceNew: enforcing(replacements, ofNew),
    checkNumbered: enforcing([], ofNumbered),
  };
}

function enforcing(replacements: readonly string[], checks: readonly { readonly sql: string }[]): RowRules["enforce"] {
  return (query, place, setsAside) => {
    const placed = (sql: string): string => {
      if (place === undefined) return sql;
      return setsAside ? refusingFailures(refusingAt(sql, place), place) : refusingAt(sql, place);
    };
    const rows = replacements.reduce((inner, items) => `SELECT * REPLACE (${placed(items)}) FROM (${inner})`, query);
    if (checks.length === 0) return rows;
    // Without OFFSET the checks could be pushed into the query, and see rows that it leaves out.
    return `SELECT * FROM (FROM (${rows}) OFFSET 0) WHERE ${placed(checks.map(({ sql }) => sql).join(" AND "))}`;
  };
}

/** The check that a new row gives no value for a column that is generated always as identity. */
function leftOut({ field, allowsExplicit }: IdentityColumn, schema: Schema): { sql: string }[] {
  if (allowsExplicit) return [];
  const failure = refuseRow(schema, [field], `is refused: ${MUST_BE_LEFT_OUT}${tag({ column: field.name })}`);
  return [{ sql: `CASE WHEN ${access(schema, [field])} IS NULL THEN true ELSE ${failure} END` }];
}

/** Throws unless a generated column's expression has exactly the column's type, without which Spark refuses the table. */
export async function checkGeneratedType(field: Field, expression: string, schema: Schema): Promise<void> {
  const { translateRule } = await translator();
  const [found, wanted] = [translateRule(expression, schema).type, field.type].map(formatType);
  if (found === wanted) return;
  throw new InputError(
    `The generated column ${quoted(field.name)} is of type ${wanted}, but ${quoted(expression)} gives ${found}. Add a CAST.`,
    { column: field.name },
  );
}

/**
 * Translates a CHECK constraint. `sql` is true for a row that obeys it, and fails the query on any other. `reads` has
 * the columns that the constraint reads, and `columns` adds those that the error message shows.
 */
export async function bindCheck(
  { name, expression }: { readonly name: string; readonly expression: string },
  schema: Schema,
): Promise<Pick<SparkExpression, "sql" | "columns"> & { readonly reads: readonly Field[] }> {
  const { translateRule, condition: asCondition } = await translator();
  return explaining(name, expression, () => {
    const condition = translateRule(expression, schema);
    const columns = withKey(schema, condition.columns);
    const failure = refuseRow(schema, columns, `breaks ${name}: ${expression}`);
    const test = labelled(asCondition(condition, "a check").sql, labelOf(name, expression));
    return { sql: `CASE WHEN ${test} THEN true ELSE ${failure} END`, columns, reads: condition.columns };
  });
}

async function generate(field: Field, expression: string, schema: Schema, rules: readonly RowRule[]): Promise<string> {
  const { translateRule, castTo } = await translator();
  const name = `the generated column ${quoted(field.name)}`;
  return explaining(name, expression, () => {
    const translated = translateRule(expression, schema);
    const isGenerated = ({ id }: Field): boolean =>
      rules.some((rule) => (rule.kind === "generated" || rule.kind === "identity") && rule.fieldId === id);
    if (translated.columns.some(isGenerated))
      unsupported("a column that is generated from a generated or identity column");
    const given = access(schema, [field]);
    const sql = labelled(castTo(translated, field.type).sql, labelOf(name, expression));
    const shown = withKey(schema, [...translated.columns, field]);
    const column = tag({ column: field.name });
    const missing = `WHEN ${sql} IS NULL THEN ${refuseRow(schema, shown, `leaves ${name} null, but it is NOT NULL.${column}`)}`;
    const wrong = refuseRow(schema, shown, `breaks ${name}, which must be left out or equal ${expression}${column}`);
    return `CASE ${field.required ? missing : ""} WHEN ${given} IS NULL OR ${given} = ${sql} THEN ${sql} ELSE ${wrong} END`;
  });
}

export async function evaluateDefault(session: Session, field: Field, expression: string): Promise<Datum> {
  const { translateRule, castTo } = await translator();
  const name = `the default of column ${quoted(field.name)}`;
  const { sql } = explaining(name, expression, () => castTo(translateRule(expression, []), field.type));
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
