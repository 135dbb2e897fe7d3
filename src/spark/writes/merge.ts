import { InputError } from "../../util/errors.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { parseSchema } from "../../model/schema/schema-spec.js";
import { assignIds, findField, requireField } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import { conditionOf, scopeOf } from "../../table/statements/merge/join.js";
import { clausesOf, isUpsert, onOf, type Clause, type MergeOptions } from "../../table/statements/merge/options.js";
import type { WriteResult } from "../../table/shared/options.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import type { SparkWrite } from "./commit.js";
import { translateAssignments, translateFilter, type Row } from "./expressions.js";
import { fillRow, isComputed } from "./insert.js";
import { openRows, type SparkRows } from "../sources/sources.js";
import { refuse, sparkPath } from "../translate/text.js";
import { defaultOf } from "../translate/conform.js";
import { mapInSeries } from "../translate/tree.js";

const WHEN = {
  whenMatched: "WHEN MATCHED",
  whenNotMatched: "WHEN NOT MATCHED",
  whenNotMatchedBySource: "WHEN NOT MATCHED BY SOURCE",
};

/** Updates, inserts and deletes by comparing a source with the table. */
export async function merge(write: SparkWrite, given: unknown, options: MergeOptions): Promise<WriteResult> {
  const { schema } = write.base.configuration;
  const clauses = clausesOf(options);
  if (clauses.some(({ action }) => action !== "insert")) write.base.writeSettings("update");
  const declared = options.sourceSchema === undefined ? [] : parseSchema(options.sourceSchema);
  const columns = assignIds([
    ...schema.map((field) => ({ ...field, type: findField(declared, field.name)?.type ?? field.type })),
    ...declared.filter(({ name }) => !findField(schema, name)),
  ]);
  const on = onOf(options, write.base.configuration);
  const { condition } = await translateFilter(write.terms, conditionOf(on, schema), pairOf(schema, columns));
  const source = await openRows(write.job, given, columns);
  const actions = await mapInSeries(clauses, (clause) => translateClause(write, clause, source));
  if (isUpsert(options) && Array.isArray(on)) await checkKeys(write, source, on as string[]);
  const sql = `MERGE INTO ${write.name} varve_target USING (${source.sql}) varve_source ON ${condition}`;
  return write.commit({ sql: `${sql} ${actions.join(" ")}`, predicate: ALL_ROWS });
}

/** What an expression sees of the rows called `target` and `source`. */
function pairOf(target: Schema | undefined, source: Schema | undefined): Row {
  return {
    schema: scopeOf({ ...(target && { target }), ...(source && { source }) }),
    columns: [
      ...(target ?? []).map(({ name, type }) => ({
        name,
        type,
        table: "target",
        sql: `varve_target.${quoteSparkName(name)}`,
      })),
      ...(source ?? []).map(({ name, type }, index) => ({
        name,
        type,
        table: "source",
        sql: `varve_source.c${index}`,
      })),
    ],
  };
}

/** Refuses a source with a missing or repeated key. Spark would insert a repeated new key twice. */
async function checkKeys(
  { job }: SparkWrite,
  { schema, sql, given }: SparkRows,
  names: readonly string[],
): Promise<void> {
  const indexes = names.map((name) => schema.indexOf(requireField(schema, String(name))));
  const missing = indexes.find((index) => given[index] !== true);
  if (missing !== undefined)
    throw new InputError(`Not every row of the source has the key column "${schema[missing]!.name}".`);
  const keys = indexes.map((index) => `c${index}`);
  const [twice] = await job.rows(
    `SELECT ${keys.map((key) => `left(string(${key}), 80)`).join(", ")} FROM (${sql})
     WHERE ${keys.map((key) => `${key} IS NOT NULL`).join(" AND ")} GROUP BY ${keys.join(", ")} HAVING count(*) > 1 LIMIT 1`,
  );
  if (!twice) return;
  const key = names.map((name, index) => `${name} = ${twice[index] as string}`).join(", ");
  throw new InputError(`A row of the source, with ${key}, has the same key as another. Nothing was committed.`);
}

async function translateClause(
  write: SparkWrite,
  { when, action, where, set }: Clause,
  source: SparkRows,
): Promise<string> {
  const { schema } = write.base.configuration;
  const row = pairOf(
    when === "whenNotMatched" ? undefined : schema,
    when === "whenNotMatchedBySource" ? undefined : source.schema,
  );
  const filter = where === undefined ? "" : ` AND ${(await translateFilter(write.terms, where, row)).condition}`;
  const start = `${WHEN[when]}${filter} THEN`;
  if (set === undefined) return `${start} DELETE`;
  const values =
    set === "all" ? takeAll(write, action, source) : await translateAssignments(write.terms, set, schema, row);
  if (action === "update")
    return `${start} UPDATE SET ${values.map(([path, value]) => `varve_target.${sparkPath(path)} = ${value}`).join(", ")}`;
  if (values.some(([path]) => path.length > 1)) refuse("Inserting one member of a struct", "Give the whole struct.");
  for (const field of schema) {
    if (!isComputed(write, field) && !values.some(([[column]]) => column === field))
      values.push([[field], defaultOf(field)]);
  }
  const [names, items] = [values.map(([path]) => sparkPath(path)), values.map(([, value]) => value)];
  return `${start} INSERT (${names.join(", ")}) VALUES (${items.join(", ")})`;
}

/** Every column that the source's row has. In an update, one that it lacks keeps its value. */
function takeAll(write: SparkWrite, action: Clause["action"], source: SparkRows): [readonly Field[], string][] {
  const kept = (field: Field): string => `varve_target.${quoteSparkName(field.name)}`;
  return fillRow(write, source, action === "update" ? kept : defaultOf).map(([field, value]) => [[field], value]);
}
