import { InputError, quoted } from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import type { Where, WriteResult } from "../../table/shared/options.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import type { SparkWrite } from "./commit.js";
import { rowOf, translateFilter } from "./expressions.js";
import { openRows, type SparkRows } from "../sources/sources.js";
import { raise, refuse, sparkText } from "../translate/text.js";
import { conform, defaultOf } from "../translate/conform.js";

/** Whether the column is generated or has a default expression, which Spark evaluates if the column is left out. */
export function isComputed({ settings }: SparkWrite, field: Field): boolean {
  return settings.rules?.some((rule) => "fieldId" in rule && rule.fieldId === field.id) ?? false;
}

/** The table's columns as a row of `varve_source` fills them. `otherwise` gives SQL for one that the row lacks. */
export function fillRow(write: SparkWrite, source: SparkRows, otherwise: (field: Field) => string): [Field, string][] {
  return write.base.configuration.schema.flatMap((field, index): [Field, string][] => {
    const given = source.given[index];
    if (!given && isComputed(write, field))
      return given === false ? [] : refuse(`A source in which only some rows have ${quoted(field.name)}`);
    if (given === false) return [[field, otherwise(field)]];
    const value = conform({ sql: `varve_source.c${index}`, type: source.schema[index]!.type }, field.type, field.name);
    return [[field, given ? value : `CASE WHEN varve_source.g${index} THEN ${value} ELSE ${otherwise(field)} END`]];
  });
}

async function selectFrom(write: SparkWrite, source: unknown): Promise<{ names: string[]; query: string }> {
  const rows = await openRows(write.job, source, write.base.configuration.schema);
  const row = fillRow(write, rows, (field) => {
    if (!field.required || field.writeDefault !== undefined) return defaultOf(field);
    throw new InputError(`The source is missing column ${quoted(field.name)}, which is NOT NULL.`, {
      column: field.name,
    });
  });
  const names = row.map(([field]) => quoteSparkName(field.name));
  return {
    names,
    query: `SELECT ${row.map(([, value], i) => `${value} AS ${names[i]}`).join(", ")} FROM (${rows.sql}) varve_source`,
  };
}

/** Adds the rows of files or of a query. */
export async function append(write: SparkWrite, source: unknown): Promise<WriteResult> {
  const { names, query } = await selectFrom(write, source);
  return write.commit({ sql: `INSERT INTO ${write.name} (${names.join(", ")}) ${query}` });
}

/** Replaces all rows, or those that match. */
export async function overwrite(write: SparkWrite, source: unknown, where: Where | undefined): Promise<WriteResult> {
  const { name, dialect, base } = write;
  const { condition, predicate } = await translateFilter(write.terms, where, rowOf(base.configuration.schema));
  const replaced = dialect.replacing(condition, predicate, base.configuration.schema);
  const { names, query } = await selectFrom(write, source);
  if (where !== undefined && names.length < base.configuration.schema.length)
    refuse("An overwrite with a filter that leaves out a generated or default column", "Give every column.");
  // A row outside the filter would survive the next overwrite, so running a job twice would double it.
  const outside = raise(sparkText("A new row does not match the overwrite's filter."));
  const inserted = await write.count(`(${query})`, `CASE WHEN ${condition} THEN true ELSE ${outside} END`);
  const expected = { inserted, deleted: await write.count(name, condition) };
  if (inserted + expected.deleted === 0) return write.unchanged();
  const start =
    where === undefined ? `OVERWRITE ${name} (${names.join(", ")})` : `INTO ${name} REPLACE WHERE ${replaced}`;
  return write.commit({ sql: `INSERT ${start} ${query}`, expected, predicate });
}
