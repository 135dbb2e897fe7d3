import type { TableConfiguration } from "../../../model/table/configuration.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, fieldsById, walkFields } from "../../../model/types/schema.js";
import { MAX_SCHEMA_DEPTH, type Schema } from "../../../model/types/types.js";
import { NEEDS_MAPPING } from "../log/names.js";
import { isOn, type DeltaProperties } from "./properties.js";
import { statisticsColumns } from "./statistics-columns.js";

const INTERNAL_PROPERTY =
  /^delta\.(columnMapping\.maxColumnId|inCommitTimestampEnablement\w+|rowTracking\.materialized\w+)$/i;

/** Throws unless a user may set or unset these properties. */
export function checkKeys(keys: readonly string[]): void {
  for (const key of keys) {
    if (INTERNAL_PROPERTY.test(key))
      throw new InputError(`The property ${key} is kept by the table, and cannot be set.`);
    if (/^delta\.(universalFormat|coordinatedCommits)\./i.test(key)) {
      throw new UnsupportedError(`The property ${quoted(key)} is not supported.`);
    }
  }
}

/** Throws unless Delta can keep such a table. Names that another engine gave to the columns `before` may stay. */
export function checkConfiguration(
  schema: Schema,
  mapped: boolean,
  properties: DeltaProperties,
  before: Schema = [],
): void {
  for (const { name, field } of statisticsColumns(schema, properties) ?? []) {
    if (!field)
      throw new InputError(`The property delta.dataSkippingStatsColumns names the unknown column ${quoted(name)}.`, {
        column: name,
      });
  }
  if (isOn(properties, "delta.enableRowTracking") && isOn(properties, "delta.rowTrackingSuspended")) {
    throw new InputError("The properties delta.enableRowTracking and delta.rowTrackingSuspended cannot both be true.");
  }
  const reserved = schema.find(({ name }) => /^_(change_type|commit_version|commit_timestamp)$/i.test(name));
  if (reserved && isOn(properties, "delta.enableChangeDataFeed")) {
    throw new InputError(`The change data feed reserves the column name ${quoted(reserved.name)}.`);
  }
  for (const [key, name] of Object.entries(properties)) {
    if (key.startsWith("delta.rowTracking.materialized") && schema.some((field) => field.name === name)) {
      throw new InputError(`Row tracking reserves the column name ${quoted(name)}.`);
    }
  }
  checkColumns(schema, mapped, before);
}

/** Throws unless data files can be written under the configuration. */
export function checkStorable(configuration: TableConfiguration): void {
  const error = storageFault(configuration);
  if (error) throw error;
}

/**
 * The reason why no data file can hold this schema, if any. Void and partition columns are not stored, so a table or a
 * struct that has only such columns would be empty.
 */
export function storageFault({ schema, spec }: TableConfiguration): Error | undefined {
  const isAllVoid = (fields: Schema): boolean => fields.every(({ type }) => type.kind === "void");
  if (isAllVoid(schema.filter(({ id }) => !spec.fields.some(({ sourceId }) => sourceId === id)))) {
    return new InputError("Delta needs at least one column that is not a partition column, and is not void.");
  }
  for (const { field, path, repeated } of walkFields(schema)) {
    const { type } = field;
    if (type.kind === "void" ? repeated : type.kind === "struct" && isAllVoid(type.fields)) {
      const reason = `column ${quoted(dottedName(path))} is void in a way that no data file can hold`;
      return new UnsupportedError(`Cannot write to this table: ${reason}.`);
    }
  }
  return undefined;
}

function checkColumns(schema: Schema, mapped: boolean, before: Schema): void {
  const seen = new Map<string, string>();
  for (const { field, path } of walkFields(schema)) {
    const name = quoted(dottedName(path));
    if (path.length > MAX_SCHEMA_DEPTH)
      throw new InputError(`Column ${name} is nested deeper than ${MAX_SCHEMA_DEPTH} levels.`);
    const key = `${path.at(-2)?.id}/${field.name.toLowerCase()}`;
    if (seen.has(key))
      throw new InputError(`Delta ignores letter case, so the columns ${seen.get(key)} and ${name} are one.`);
    seen.set(key, name);
    if (!mapped && NEEDS_MAPPING.test(field.name) && !fieldsById(before).has(field.id)) {
      throw new InputError(
        `Delta allows a space, a tab, a line break or one of ,;{}()= in a name such as ${name} only with column mapping. ` +
          "Rename the column, or set the property delta.columnMapping.mode=name.",
      );
    }
    if (field.writeDefault !== undefined || field.initialDefault !== undefined) {
      throw new UnsupportedError(`Column ${name} has a default, which needs the table feature "allowColumnDefaults".`);
    }
  }
}
