import type { FormatName, NewTable } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Name, Catalog } from "../../formats/catalog.js";
import { PROVIDERS } from "../../formats/providers.js";
import { ignoreMissingTable, InputError, quoted } from "../../util/errors.js";
import { ORGANIZATION_KEYS, parseOrganization, type OrganizationOptions } from "../../model/table/organization.js";
import { parsePartitioning } from "../../model/table/partitioning.js";
import { checkNesting } from "../../model/schema/schema-spec.js";
import type { Schema } from "../../model/types/types.js";
import { checkBoolean } from "../../util/setting-checks.js";
import type { TableContext } from "../shared/context.js";
import { catalogOf } from "./in-catalog.js";
import type { TableOptions } from "../shared/options.js";

/** The definition of a new table, apart from its columns. */
export interface TableDefinition extends OrganizationOptions {
  /** The table's format. By default `delta` or, in a catalog, the catalog's format. */
  readonly format?: FormatName;
  /**
   * The columns to partition by. Iceberg also takes `year(c)`, `month(c)`, `day(c)`, `hour(c)`, `bucket(n, c)` and
   * `truncate(n, c)`.
   */
  readonly partitionBy?: readonly string[];
  /** The format's own table properties. */
  readonly properties?: Readonly<Record<string, string | number | boolean>>;
  /**
   * Makes deletes, updates and merges mark rows as deleted, which is quicker than rewriting their files. It sets the
   * format's own properties for that.
   */
  readonly mergeOnRead?: boolean;
  /** A description of the table. */
  readonly comment?: string;
}

export const DEFINITION_KEYS = [
  "format",
  "schema",
  "partitionBy",
  "properties",
  "mergeOnRead",
  "comment",
  ...ORGANIZATION_KEYS,
];

export async function catalogFor(table: string, options: TableDefinition & TableOptions): Promise<[Catalog, Name]> {
  const [catalog, name] = await catalogOf(table, options);
  if ((options.format ?? catalog.format) === catalog.format) return [catalog, name];
  throw new InputError(`This catalog holds only ${catalog.format} tables, not ${quoted(String(options.format))}.`);
}

export function headOrDraft(
  context: TableContext,
  options: TableDefinition,
  schemaOf: () => Promise<Schema>,
): Promise<TableSnapshot> {
  const { format } = context;
  return headOrElse(context, async () => format.draft(newTable(format.name, options, await schemaOf())));
}

/** The table's newest version or, if there is no table, the draft of a new one. */
export async function headOrElse(
  { format }: TableContext,
  draft: () => Promise<TableSnapshot>,
): Promise<TableSnapshot> {
  return (await format.load().catch(ignoreMissingTable)) ?? draft();
}

export function newTable(format: FormatName, options: TableDefinition, schema: Schema): NewTable {
  checkNesting(schema);
  const { comment } = options;
  if (comment !== undefined && typeof comment !== "string") throw new InputError("comment must be text.");
  const [partitioning, properties] = [partitioningOf(options, schema), propertiesOf(format, options)];
  const organization = parseOrganization(options, schema);
  return PROVIDERS[format].define({
    schema: PROVIDERS[format].declare(schema),
    partitioning,
    organization,
    properties,
    comment,
  });
}

/** Adds the property that the names of the table's columns need, if any, and gives the reason as a note for the user. */
export function withPropertyForNames(format: FormatName, table: NewTable): [NewTable, notes: string[]] {
  const needed = PROVIDERS[format].propertyForNames(table.schema);
  // Never override a property that the user set. If its value does not allow these column names, the format refuses
  // them.
  if (!needed || Object.keys(table.properties).some((key) => key.toLowerCase() === needed.key.toLowerCase()))
    return [table, []];
  return [{ ...table, properties: { ...table.properties, [needed.key]: needed.value } }, [needed.reason]];
}

export function partitioningOf(
  { partitionBy = [] }: TableDefinition,
  schema: Schema,
): ReturnType<typeof parsePartitioning> {
  if (!Array.isArray(partitionBy)) throw new InputError('partitionBy must be an array, such as ["day"].');
  return parsePartitioning(partitionBy.map(String), schema);
}

/** The properties that were given, and those that `mergeOnRead` stands for. */
export function propertiesOf(format: FormatName, definition: TableDefinition): Record<string, string> {
  const { mergeOnRead } = definition;
  const given = givenProperties(definition);
  if (mergeOnRead === undefined) return given;
  checkBoolean(mergeOnRead, "mergeOnRead");
  const implied = Object.entries(PROVIDERS[format].mergeOnRead);
  for (const [key, value] of Object.entries(given)) {
    const [, wanted] = implied.find(([name]) => name.toLowerCase() === key.toLowerCase()) ?? [];
    if (wanted === undefined || (value.trim().toLowerCase() === wanted) === mergeOnRead) continue;
    throw new InputError(
      `mergeOnRead is ${mergeOnRead}, which contradicts the property ${quoted(key)} = ${quoted(value)}. Give one of them.`,
    );
  }
  return mergeOnRead ? { ...given, ...Object.fromEntries(implied) } : given;
}

function givenProperties({ properties = {} }: TableDefinition): Record<string, string> {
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
