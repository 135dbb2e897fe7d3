import { dottedName, fieldsById } from "../../../model/types/schema.js";
import type { NewTable } from "../../format.js";
import { checkNames, checkNewField, DEFAULT_VERSION, parseFormatVersion } from "../metadata/features.js";
import { currentSchema, defaultSpec, UNSORTED, type TableMetadata } from "../metadata/metadata.js";
import { specToJson } from "../metadata/partition-spec.js";
import { locationToRecord } from "../metadata/paths.js";
import { userProperties, type IcebergProperties } from "../metadata/properties.js";
import { checkOrganization, sortOrderToJson } from "./organization.js";
import { checkNotReserved } from "./property-edits.js";
import { fieldsToJson, recordedFields } from "../metadata/schema-json.js";
import { defaultSortOrder } from "../metadata/sort-order.js";
import type { Update } from "../metadata/updates.js";

/**
 * The updates that make a new table, with no snapshot. If a catalog has staged the table, its schema, partition spec,
 * sort order and properties are taken from the catalog. Data files must carry the field ids that the catalog assigned,
 * and lie where its properties say.
 */
export function creationUpdates(table: NewTable, root: string, uuid: string, staged?: TableMetadata): Update[] {
  const { "format-version": chosen = DEFAULT_VERSION, ...properties } = table.properties;
  const version = parseFormatVersion(String(chosen));
  Object.keys(properties).forEach(checkNotReserved);
  checkNames(table.schema, version);
  for (const { field, path } of fieldsById(table.schema).values()) checkNewField(field, dottedName(path), version);

  const { schema, spec, order } = staged ? stagedLayout(staged) : ownLayout(table);
  const lastColumnId = [...recordedFields(schema.fields).keys()].reduce((a, b) => Math.max(a, b), 0);
  return [
    { action: "assign-uuid", uuid },
    { action: "upgrade-format-version", "format-version": version },
    { action: "set-location", location: locationToRecord(root) },
    { action: "add-schema", schema, "last-column-id": Math.max(lastColumnId, staged?.["last-column-id"] ?? 0) },
    { action: "set-current-schema", "schema-id": schema["schema-id"] },
    { action: "add-spec", spec },
    { action: "set-default-spec", "spec-id": spec["spec-id"] },
    { action: "add-sort-order", "sort-order": order },
    { action: "set-default-sort-order", "sort-order-id": order["order-id"] },
    { action: "set-properties", updates: { ...properties, ...(staged && stagedProperties(staged)) } },
  ];
}

function ownLayout({ schema, partitioning, organization = {} }: NewTable) {
  checkOrganization(organization, schema);
  const { sortOrder = [], identifierFields = [] } = organization;
  const identifiers = identifierFields.length > 0 && { "identifier-field-ids": [...identifierFields] };
  return {
    schema: { type: "struct", "schema-id": 0, ...identifiers, fields: fieldsToJson(schema) },
    spec: specToJson(partitioning, schema),
    order: sortOrderToJson(sortOrder),
  };
}

function stagedProperties({ properties }: TableMetadata): IcebergProperties {
  return Object.fromEntries(Object.entries(userProperties(properties)).filter(([key]) => key !== "format-version"));
}

function stagedLayout(staged: TableMetadata) {
  return {
    schema: currentSchema(staged),
    spec: defaultSpec(staged),
    order: defaultSortOrder(staged) ?? UNSORTED,
  };
}
