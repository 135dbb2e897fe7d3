// The sort order and the identifier fields. Specification: "Sorting" and "Identifier Field IDs".

import type { Organization, SortKey } from "../../../model/table/configuration.js";
import { dottedName, fieldsById } from "../../../model/types/schema.js";
import { formatType, isFloating, isPrimitive, type Schema } from "../../../model/types/types.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { currentSchema, UNSORTED, type SortOrderJson, type TableMetadata } from "../metadata/metadata.js";
import { formatTransform } from "../metadata/partition-spec.js";
import { sortKeysOf } from "../metadata/sort-order.js";
import type { Update } from "../metadata/updates.js";
import { currentSchemaUpdates } from "./schema-evolution.js";

/** Throws unless an Iceberg table with this schema can have this organization. */
export function checkOrganization({ clusterBy, identifierFields = [] }: Organization, schema: Schema): void {
  if (clusterBy?.length) throw new UnsupportedError("An Iceberg table has no clustering. Use sortBy, or Delta.");
  for (const id of identifierFields) {
    const { field, path } = fieldsById(schema).get(id)!;
    const column = dottedName(path);
    const refuse = (reason: string): InputError =>
      new InputError(`Column ${quoted(column)} cannot be an identifier field: ${reason}.`, { column });
    if (!isPrimitive(field.type) || isFloating(field.type)) throw refuse(`it is of type ${formatType(field.type)}`);
    if (!field.required) throw refuse("it is not declared not null");
    if (path.some(({ required }) => !required)) throw refuse("it lies in a struct that is not declared not null");
  }
}

/** The updates that set the identifier fields and the sort order. There are none for a part that is unchanged. */
export function organizationUpdates(metadata: TableMetadata, schema: Schema, organization: Organization): Update[] {
  checkOrganization(organization, schema);
  const { sortOrder, identifierFields } = organization;
  return [
    ...(identifierFields ? identifierUpdates(metadata, identifierFields) : []),
    ...(sortOrder ? sortOrderUpdates(metadata, sortOrder) : []),
  ];
}

export function sortOrderToJson(keys: readonly SortKey[], id = 1): SortOrderJson {
  const fields = keys.map(({ sourceId, transform, descending, nullsFirst }) => ({
    transform: formatTransform(transform),
    "source-id": sourceId,
    direction: descending ? "desc" : "asc",
    "null-order": nullsFirst ? "nulls-first" : "nulls-last",
  }));
  return fields.length === 0 ? UNSORTED : { "order-id": id, fields };
}

function identifierUpdates(metadata: TableMetadata, ids: readonly number[]): Update[] {
  const current = currentSchema(metadata);
  const present = new Set(current["identifier-field-ids"]);
  if (present.size === ids.length && ids.every((id) => present.has(id))) return [];
  return currentSchemaUpdates(metadata, { ...current, "identifier-field-ids": [...ids] });
}

/**
 * A sort order that the table had before gets its old id again, as it would in a catalog. Old files refer to that id.
 */
export function sortOrderUpdates(metadata: TableMetadata, keys: readonly SortKey[]): Update[] {
  const orders = metadata["sort-orders"];
  const wanted = sortOrderToJson(keys, orders.reduce((most, order) => Math.max(most, order["order-id"]), 0) + 1);
  const earlier = orders.find(
    (order) => JSON.stringify(sortOrderToJson(sortKeysOf(order)).fields) === JSON.stringify(wanted.fields),
  );
  const id = (earlier ?? wanted)["order-id"];
  if (id === (metadata["default-sort-order-id"] ?? 0)) return [];
  const setDefault: Update = { action: "set-default-sort-order", "sort-order-id": id };
  return earlier ? [setDefault] : [{ action: "add-sort-order", "sort-order": wanted }, setDefault];
}
