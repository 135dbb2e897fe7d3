import { renumbering, withInheritedIds } from "../../../model/schema/replace-schema.js";
import { dottedName, fieldsById, walkFields } from "../../../model/types/schema.js";
import { formatType, mapChildren, type Field, type Schema } from "../../../model/types/types.js";
import type { Environment } from "../../../util/environment.js";
import { quoted, UnsupportedError } from "../../../util/errors.js";
import type { NewTable } from "../../format.js";
import { checkNames, checkNewField } from "../metadata/features.js";
import { defaultSpec, type TableMetadata } from "../metadata/metadata.js";
import type { ResolvedMetadata } from "../metadata/resolved-metadata.js";
import { fieldsToJson } from "../metadata/schema-json.js";
import { canBecome } from "../metadata/schema.js";
import { sourceIdsOf } from "../metadata/sort-order.js";
import { applyUpdates, type Update } from "../metadata/updates.js";
import { checkPartitionNames } from "./column-uses.js";
import { checkOrganization, sortOrderUpdates } from "./organization.js";
import { specUpdates } from "./partition-evolution.js";
import { followSchema, propertyUpdates, upgradeUpdates } from "./property-edits.js";
import { currentSchemaUpdates, lastColumnId } from "./schema-evolution.js";

/**
 * The updates that give a table the definition of a new one, and the metadata after them. As in Spark, the properties
 * that are not given stay, and so do the snapshots, branches and tags.
 */
export function replacementUpdate(
  start: TableMetadata,
  resolved: ResolvedMetadata,
  table: NewTable,
  environment: Environment,
): { updates: Update[]; metadata: TableMetadata } {
  const { configuration, paths } = resolved;
  const updates: Update[] = [];
  let metadata = start;
  const apply = (step: readonly Update[]): void => {
    updates.push(...step);
    metadata = applyUpdates(metadata, step, metadata["last-updated-ms"]);
  };

  const { "format-version": asked, ...properties } = table.properties;
  if (asked !== undefined) apply(upgradeUpdates(metadata, asked, environment));
  const version = metadata["format-version"];
  checkNames(table.schema, version);
  for (const { field, path } of walkFields(table.schema)) checkNewField(field, dottedName(path), version);
  checkOrganization(table.organization ?? {}, table.schema);

  const { schema, lastId } = numbered(metadata, resolved, table.schema);
  checkPartitionNames(metadata, configuration.schema, schema);
  const idOf = renumbering(table.schema, schema);
  const moved = <T extends { sourceId: number }>(item: T): T => ({ ...item, sourceId: idOf(item.sourceId) });
  const { sortOrder = [], identifierFields = [] } = table.organization ?? {};
  const identifiers = identifierFields.length > 0 && { "identifier-field-ids": identifierFields.map(idOf) };
  const json = { type: "struct", "schema-id": 0, ...identifiers, fields: fieldsToJson(schema) };
  apply(currentSchemaUpdates(metadata, json, lastId));
  apply(specUpdates(metadata, schema, table.partitioning.map(moved)));
  checkRetiredFields(metadata, schema);
  apply(sortOrderUpdates(metadata, sortOrder.map(moved)));
  apply(followSchema(metadata.properties, configuration.schema, schema));
  apply(propertyUpdates(metadata.properties, properties, { ...configuration, schema }, paths));
  return { updates, metadata };
}

/** Format version 1 keeps every partition field in every spec, and other engines need each field's column. */
function checkRetiredFields(metadata: TableMetadata, schema: Schema): void {
  const lost = defaultSpec(metadata).fields.find(
    (field) => !sourceIdsOf(field).every((id) => fieldsById(schema).has(id)),
  );
  if (!lost) return;
  throw new UnsupportedError(
    `In format version 1 the column of the partition field ${quoted(lost.name)} must stay. Set the property format-version to 2.`,
  );
}

/**
 * Assigns ids to the new fields. Other engines refuse a table in which a column has the name of an identity partition
 * field, even in an old spec, without being its source. So a column with such a name takes the source's id, and must
 * have a type in which the old manifests can still be read.
 */
function numbered(
  metadata: TableMetadata,
  resolved: ResolvedMetadata,
  wanted: Schema,
): { schema: Schema; lastId: number } {
  const before = resolved.configuration.schema;
  const names = new Set(Array.from(walkFields(wanted), ({ path }) => dottedName(path)));
  const sources = new Map<string, number | undefined>();
  for (const field of metadata["partition-specs"].flatMap(({ fields }) => fields))
    if (["identity", "void"].includes(field.transform) && names.has(field.name))
      sources.set(field.name, field["source-id"] ?? undefined);
  const reserved = new Set(sources.values());
  let lastId = lastColumnId(metadata);
  const number = (field: Field, parents: readonly Field[]): Field => {
    const path = [...parents, field];
    const id = sources.get(dottedName(path)) ?? (field.id === 0 || reserved.has(field.id) ? ++lastId : field.id);
    const was = resolved.findField(id)?.field.type;
    if (was && !canBecome(was, field.type)) {
      const column = dottedName(path);
      throw new UnsupportedError(
        `Column ${quoted(column)} cannot change from ${formatType(was)} to ${formatType(field.type)}: ` +
          "the table is, or was, partitioned by it. Give it another name, or drop the table.",
        { column },
      );
    }
    // The specification lets no field's initial default change.
    const initialDefault = id === field.id ? fieldsById(before).get(id)!.field.initialDefault : undefined;
    return { ...field, id, initialDefault, type: mapChildren(field.type, (child) => number(child, path)) };
  };
  return { schema: withInheritedIds(before, wanted).map((field) => number(field, [])), lastId };
}
