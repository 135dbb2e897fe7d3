import type { RowSource } from "../engine/sources/source.js";
import type { FormatName, NewTable } from "../formats/format.js";
import { nearestType } from "../formats/providers.js";
import { parseSchema, type SchemaSpec } from "../model/schema/schema-spec.js";
import { parseOrganization } from "../model/table/organization.js";
import { assignIds, fieldsById } from "../model/types/schema.js";
import { mapChildren, type Field, type Schema } from "../model/types/types.js";
import { newTable, withPropertyForNames, type TableDefinition } from "./locate/new-table.js";
import type { CommitOptions, TableOptions } from "./shared/options.js";
import type { OverwriteOptions } from "./statements/overwrite.js";
import type { AnyVersion } from "./shared/version.js";

/** What Varve chose for a new table where the user gave no option. */
export interface Choices {
  /** The columns, if they were taken from the rows. */
  readonly schema: Schema | undefined;
  /** Sentences for the user. */
  readonly notes: readonly string[];
}

/** The table to create for these rows. With `explains`, the notes also say which values made a column text. */
export async function defineForLoad(
  format: FormatName,
  rows: RowSource,
  options: WriteTableOptions<AnyVersion>,
  explains: boolean,
): Promise<{ table: NewTable; choices: Choices }> {
  const adapt = (field: Field): Field => ({ ...field, type: nearestType(format, mapChildren(field.type, adapt)) });
  const inferred =
    options.schema === undefined
      ? requireIdentifiers(assignIds((await rows.inferSchema()).map(adapt)), options)
      : undefined;
  const table = newTable(format, options, inferred ?? parseSchema(options.schema!));
  const notes = explains && inferred ? await (await import("./load-notes.js")).notesOn(rows, inferred, options) : [];
  const [complete, reasons] = withPropertyForNames(format, table);
  return { table: complete, choices: { schema: inferred, notes: [...notes, ...reasons] } };
}

/** Inferred columns are optional, which an identifier field and the structs around it cannot be. */
function requireIdentifiers(schema: Schema, options: TableDefinition): Schema {
  const { identifierFields = [] } = parseOrganization(options, schema);
  const needed = new Set(identifierFields.flatMap((id) => fieldsById(schema).get(id)!.path));
  const mark = (field: Field): Field =>
    needed.has(field) ? { ...field, required: true, type: mapChildren(field.type, mark) } : field;
  return schema.map(mark);
}

/** How `writeTable` writes, and what it creates if there is no table. */
export interface WriteTableOptions<Version extends AnyVersion = number>
  extends TableDefinition, OverwriteOptions, CommitOptions<Version>, TableOptions {
  /**
   * By default `append`. `replace` also gives the table the definition that a new one would get, and keeps its history.
   *
   * A replacement cannot change the format, and keeps the application versions of `txn`. Iceberg's branches share the
   * table's columns, so a column that is replaced by one of another type is null in their old rows.
   */
  readonly mode?: "append" | "overwrite" | "replace";
  /** The branch to write to, on an Iceberg table that exists already. */
  readonly branch?: string;
  /**
   * The columns of a new table. By default they are taken from the files or the Arrow data.
   *
   * Inferring types reads the files twice or more. Remote files that do not fit the cache are then also fetched twice.
   */
  readonly schema?: SchemaSpec | string;
}
