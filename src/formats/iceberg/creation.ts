import { InputError, quoted, UnsupportedError } from "../../model/errors.js";
import { dottedName, fieldsById } from "../../model/schema.js";
import type { NewTable } from "../format.js";
import { checkWritableType, checkWritableVersion, WRITTEN_VERSION } from "./features.js";
import { specToJson } from "./partition-spec.js";
import { locationToRecord } from "./paths.js";
import { fieldsToJson } from "./schema.js";
import { isBookkeeping } from "./settings.js";
import type { Update } from "./updates.js";

/** The updates that make a new table, with no snapshot. */
export function creationUpdates(table: NewTable, root: string, uuid: string): Update[] {
  // `format-version` chooses the version and is not stored.
  const { "format-version": version = WRITTEN_VERSION, ...properties } = table.properties;
  if (!/^[1-9]\d?$/.test(String(version))) {
    throw new InputError(`The table property "format-version" is ${quoted(String(version))}, which is no version.`);
  }
  checkWritableVersion(version);
  const reserved = Object.keys(properties).find(isBookkeeping);
  if (reserved !== undefined) throw new InputError(`The table property ${quoted(reserved)} is reserved.`);

  let lastColumnId = 0;
  const names = new Set<string>();
  for (const { field, path } of fieldsById(table.schema).values()) {
    const name = dottedName(path);
    checkWritableType(field.type, name);
    if (field.initialDefault !== undefined || field.writeDefault !== undefined) {
      throw new UnsupportedError(`Column ${quoted(name)} has a default, which needs Iceberg format version 3.`);
    }
    if (names.has(name)) throw new InputError(`Two columns have the full name ${quoted(name)}, which Iceberg forbids.`);
    names.add(name);
    lastColumnId = Math.max(lastColumnId, field.id);
  }

  const schema = { type: "struct", "schema-id": 0, fields: fieldsToJson(table.schema) };
  return [
    { action: "assign-uuid", uuid },
    { action: "upgrade-format-version", "format-version": WRITTEN_VERSION },
    { action: "set-location", location: locationToRecord(root) },
    { action: "add-schema", schema, "last-column-id": lastColumnId },
    { action: "set-current-schema", "schema-id": 0 },
    { action: "add-spec", spec: specToJson(table.partitioning, table.schema) },
    { action: "set-default-spec", "spec-id": 0 },
    { action: "add-sort-order", "sort-order": { "order-id": 0, fields: [] } },
    { action: "set-default-sort-order", "sort-order-id": 0 },
    { action: "set-properties", updates: properties },
  ];
}
