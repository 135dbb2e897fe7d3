import type { FormatName } from "../../formats/format.js";
import { DEFAULT_FORMAT } from "../../formats/providers.js";
import { schemaMismatches } from "../../model/schema/schema-match.js";
import { parseSchema } from "../../model/schema/schema-spec.js";
import type { Schema } from "../../model/types/types.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { createTable } from "../../table/create.js";
import { warnOfSchema } from "../../table/expected-schema.js";
import { checkFormatName } from "../../table/locate/locate.js";
import { checkFormat, type TableDefinition } from "../../table/locate/new-table.js";
import { openTable } from "../../table/open.js";
import { replaceTable } from "../../table/replace.js";
import type { TableOptions } from "../../table/shared/options.js";
import type { Table } from "../../table/table.js";
import { writeNewTable, type Written } from "../../table/write-table.js";
import { InputError, isExistingTable, quoted, UnsupportedError } from "../../util/errors.js";
import { schemaFor } from "../definitions/columns.js";
import { definitionOf } from "../definitions/table-definition.js";
import type { CreateTable } from "../parser/create-table.js";
import { planQuery } from "../query/query.js";
import { resolveTravel } from "../query/time-travel.js";
import { FolderWarehouse } from "../session/folder-warehouse.js";
import { done, report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { splitName } from "../session/warehouse.js";
import type { TableName } from "../tokens/token.js";
import { sourceOf } from "./query-source.js";

type Outcome = Promise<StatementOutcome>;
type Place = readonly [location: string, connection: TableOptions];

export async function create(statement: CreateTable, scope: Scope): Outcome {
  const { name, mode, from, definition } = statement;
  checkFormatName(definition.format);
  if (mode === "replace" || mode === "or replace") await refuseRef(name, scope);
  const place = await scope.warehouse.locate(name);
  const location = statement.location === undefined ? undefined : resolveLocation(statement.location);
  try {
    const isElsewhere = location !== undefined && (location !== place[0] || !from);
    return await (isElsewhere ? createElsewhere(statement, location, scope) : createAt(place, statement, scope));
  } catch (error) {
    if (mode !== "if not exists" || !isExistingTable(error)) throw error;
  }
  // The statement has succeeded, even if the table that is there cannot be opened for comparing.
  const existing = from && "columns" in from && (await openTable(...place).catch(() => undefined));
  if (existing) warnOfSchema(existing, parseSchema(schemaFor(existing.format, from.columns)));
  return done("The table exists already.");
}

/** `t.branch_x` would otherwise become a new table, which hides the branch. */
async function refuseRef(name: TableName, { warehouse }: Scope): Promise<void> {
  const [owner, last = ""] = splitName(name);
  if (!/^(branch|tag)_./s.test(last) || (await warehouse.hasTable(name)) || !(await warehouse.hasTable(owner!))) return;
  throw new UnsupportedError(
    "A branch or a tag has no definition to replace. For a branch's rows, use INSERT OVERWRITE.",
  );
}

async function createAt(place: Place, statement: CreateTable, scope: Scope): Outcome {
  const { mode, definition } = statement;
  const from = statement.from!;
  const [location, connection] = place;
  if ("clone" in from) return createClone(place, statement, from, scope);
  const replaces = mode === "replace" || mode === "or replace";
  const replacing = { ...connection, ...scope.work, orCreate: mode === "or replace" };
  if ("query" in from) {
    // After a conflict the query is planned anew, since it may read the table that it replaces.
    const rows = async () => sourceOf(await planQuery(scope.anew(), from.query));
    return reportOf(
      await (replaces
        ? replaceTable(location, rows, { ...replacing, ...definition })
        : writeNewTable(location, await rows(), { ...connection, ...definition, ...scope.work })),
    );
  }

  const { columns, innerDefaults, ...whole } =
    "like" in from ? await like(from.like, definition, scope) : { ...definition, ...from, innerDefaults: {} };
  const existing = replaces
    ? await scope.warehouse.findWhole({ ...statement.name, parts: [location], isPath: true }).catch(() => undefined)
    : undefined;
  const format =
    whole.format ??
    (connection.catalog ? (await scope.warehouse.catalog("")).format : (existing?.format ?? DEFAULT_FORMAT));
  const options = { ...whole, schema: schemaFor(format, columns) as never };
  let outcome = done(`Created ${location}.`);
  if (replaces) outcome = reportOf(await replaceTable(location, undefined, { ...replacing, ...options }));
  else await createTable(location, { ...connection, ...options, signal: scope.work.signal });
  if (Object.keys(innerDefaults).length > 0) await (await openTable(...place)).alter({ setDefaults: innerDefaults });
  return outcome;
}

function reportOf({ result, choices }: Written): StatementOutcome {
  return report({ ...result, ...(choices?.notes.length && { message: choices.notes.join(" ") }) });
}

type Copied = TableDefinition & { readonly columns: Schema; readonly innerDefaults: Readonly<Record<string, string>> };

/**
 * The definition for CREATE TABLE ... LIKE: the source table's, overridden by the statement's own clauses. If the new
 * table has another format, only the columns, the partitioning and the comment are copied.
 */
async function like(name: TableName, given: TableDefinition, scope: Scope): Promise<Copied> {
  const { schema: columns, innerDefaults, ...source } = await definitionOf(await scope.warehouse.open(name), scope);
  const format: FormatName | undefined = given.format ?? source.format;
  const { partitionBy, comment } = source;
  const kept: TableDefinition = format === source.format ? source : { partitionBy, comment };
  const layout = (given.partitionBy ?? given.clusterBy) ? { partitionBy: undefined, clusterBy: undefined } : {};
  const properties = { ...kept.properties, ...given.properties };
  return { ...kept, ...layout, ...given, properties, columns, innerDefaults: kept === source ? innerDefaults : {} };
}

async function createClone(
  [location, connection]: Place,
  { mode, definition }: CreateTable,
  { clone, deep, travel }: Extract<CreateTable["from"], { clone: unknown }>,
  scope: Scope,
): Outcome {
  if (connection.catalog) throw new UnsupportedError(`A clone is made in a folder. ${BY_PATH}`);
  const { format, ...others } = definition;
  if (Object.keys(others).length > 0)
    throw new UnsupportedError(
      "A clone takes its whole definition from its source. Change it afterwards with ALTER TABLE.",
    );
  const source = await scope.warehouse.open(clone);
  checkFormat(source.context, { format });
  const isTaken = await scope.warehouse.findWhole({ ...clone, parts: [location], isPath: true });
  if (mode === "replace" || (mode === "or replace" && isTaken))
    throw new UnsupportedError("A clone cannot replace a table. Drop that first, or use REPLACE TABLE ... AS SELECT.");
  const at = travel && (await resolveTravel(source, travel));
  const { version, rows, filesAdded } = await source.clone(location, { ...at, deep, ...scope.work });
  return report({ version, rowsInserted: rows, filesAdded, message: `Cloned ${source.location} to ${location}.` });
}

const BY_PATH = "Create the table by its path, and then give it a name with register_table.";

/** LOCATION: the table is made there, unless it is there already, and the warehouse gets a link to it. */
async function createElsewhere(statement: CreateTable, location: string, scope: Scope): Outcome {
  const { name, from, mode } = statement;
  const { warehouse } = scope;
  if (name.isPath) throw new InputError("A table that is named by its path takes no LOCATION.");
  if (!(warehouse instanceof FolderWarehouse))
    throw new UnsupportedError(`A catalog chooses a table's LOCATION. ${BY_PATH}`);
  if (mode === "replace" || (mode === "or replace" && (await warehouse.findWhole(name))))
    throw new UnsupportedError("REPLACE TABLE cannot give a table another LOCATION.");
  warehouse.checkReach(location);
  await warehouse.requireFree(name);
  const path: TableName = { ...name, parts: [location], isPath: true };
  const existing = await (from ? warehouse.findWhole(path) : warehouse.open(path));
  const adopts = existing && (!from || ("columns" in from && mode !== "or replace"));
  if (adopts) await checkSame(existing, statement, scope);
  else if (existing && mode !== "or replace")
    throw new InputError(`A table is already at ${location}. To name it, give only the LOCATION.`);
  else if (!existing) await requireEmpty(location, scope);
  const outcome = adopts
    ? done(`Named the table at ${location}.`)
    : await createAt(await warehouse.locate(path), statement, scope);
  await warehouse.link(name, location);
  return outcome;
}

/** The new table would not show the files that are there, and a vacuum or a drop would delete them. */
async function requireEmpty(location: string, { warehouse: { runtime, options } }: Scope): Promise<void> {
  const [entry] = await runtime.openStore(location, options.storage).entries(location);
  if (!entry) return;
  throw new InputError(
    `${location} has ${quoted(entry.name)} and is no table. Choose an empty folder, or make a table of Parquet files with CONVERT.`,
  );
}

/** Throws if the statement's definition contradicts the table that already exists at its LOCATION. */
async function checkSame(table: Table, { from, definition }: CreateTable, scope: Scope): Promise<void> {
  checkFormat(table.context, definition);
  const actual = await definitionOf(table, scope);
  const columns = from && "columns" in from ? parseSchema(schemaFor(table.format, from.columns)) : actual.schema;
  const bare = (terms: unknown): string =>
    String(terms)
      .toLowerCase()
      .replace(/[" ]|s(?=\()/g, "");
  const [difference] = [
    ...schemaMismatches(columns, actual.schema),
    ...(columns.length === actual.schema.length ? [] : ["It has other columns."]),
    ...(["partitionBy", "clusterBy", "comment"] as const)
      .filter((key) => definition[key] !== undefined && bare(definition[key]) !== bare(actual[key] ?? ""))
      .map((key) => `Its ${key} is another.`),
    ...Object.entries(definition.properties ?? {})
      .filter(([key, value]) => actual.properties[key] !== value)
      .map(([key]) => `Its property ${key} is another.`),
  ];
  if (difference) throw new InputError(`The table at ${table.location} differs from this definition. ${difference}`);
}
