import type { FormatName, NewTable } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Name, Catalog } from "../../formats/catalog.js";
import { InputError, quoted } from "../../util/errors.js";
import { parsePartitioning } from "../../model/table/partitioning.js";
import { checkNesting } from "../../model/schema/schema-spec.js";
import type { Schema } from "../../model/types/types.js";
import { isMissingTable } from "../../transaction/commit.js";
import type { TableContext } from "../shared/context.js";
import { catalogOf } from "./in-catalog.js";
import type { TableOptions } from "../shared/options.js";

/** The definition of a new table, apart from its columns. */
export interface TableDefinition {
  /** By default `delta`, and in a catalog `iceberg`. */
  readonly format?: FormatName;
  /** Columns, and on Iceberg also `year(c)`, `month(c)`, `day(c)`, `hour(c)`, `bucket(n, c)` and `truncate(n, c)`. */
  readonly partitionBy?: readonly string[];
  /** The format's own table properties. */
  readonly properties?: Readonly<Record<string, string | number | boolean>>;
}

export const DEFINITION_KEYS = ["format", "schema", "partitionBy", "properties"];

export async function catalogFor(table: string, options: TableDefinition & TableOptions): Promise<[Catalog, Name]> {
  const [catalog, name] = await catalogOf(table, options);
  if ((options.format ?? catalog.format) === catalog.format) return [catalog, name];
  throw new InputError(`This catalog holds only ${catalog.format} tables, not ${quoted(String(options.format))}.`);
}

/** Whether an error says that the table to be created is there already. */
export function isExistingTable(error: unknown): boolean {
  return error instanceof InputError && error.code === "TABLE_EXISTS";
}

export async function headOrDraft(
  { format }: TableContext,
  options: TableDefinition,
  schemaOf: () => Promise<Schema>,
): Promise<TableSnapshot> {
  try {
    return await format.load();
  } catch (error) {
    if (!isMissingTable(error)) throw error;
    return format.draft(newTable(options, await schemaOf()));
  }
}

export function newTable(options: TableDefinition, schema: Schema): NewTable {
  checkNesting(schema);
  return { schema, partitioning: partitioningOf(options, schema), properties: propertiesOf(options) };
}

export function partitioningOf(
  { partitionBy = [] }: TableDefinition,
  schema: Schema,
): ReturnType<typeof parsePartitioning> {
  if (!Array.isArray(partitionBy)) throw new InputError('partitionBy must be an array, such as ["day"].');
  return parsePartitioning(partitionBy.map(String), schema);
}

export function propertiesOf({ properties = {} }: TableDefinition): Record<string, string> {
  return Object.fromEntries(
    Object.entries(properties).map(([key, value]) => {
      if (["string", "number", "boolean"].includes(typeof value)) return [key, String(value)];
      throw new InputError(`The property ${quoted(key)} must be a string, a number or a boolean.`);
    }),
  );
}

export function checkFormat({ format }: TableContext, options: TableDefinition): void {
  if (options.format !== undefined && options.format !== format.name) {
    throw new InputError(`The table here is in the ${format.name} format, not ${options.format}.`);
  }
}
