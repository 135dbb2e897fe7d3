import { SHALLOW_CLONE_OF } from "../../cleanup.js";
import type { CloneProperties } from "../../format.js";
import { UNSORTED, type TableMetadata } from "../metadata/metadata.js";
import { locationToRecord } from "../metadata/paths.js";
import { userProperties } from "../metadata/properties.js";
import type { Update } from "../metadata/updates.js";
import { lastColumnId } from "./schema-evolution.js";

/** These say where the source keeps its files. */
const NOT_CLONED = /^write\.(data|metadata|object-storage|folder-storage)\.path$/;

/**
 * The updates that make a new table with the definition in `source`. Every schema, spec and sort order keeps its id,
 * because the files' entries refer to them.
 */
export function cloneUpdates(source: TableMetadata, root: string, uuid: string, given: CloneProperties): Update[] {
  const kept = Object.entries({ ...userProperties(source.properties), ...given }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined && !NOT_CLONED.test(entry[0]),
  );
  // Other engines' expiry deletes a file wherever it lies, and so would delete the source's.
  if (given[SHALLOW_CLONE_OF] !== undefined) kept.push(["gc.enabled", "false"]);
  const lastId = lastColumnId(source);
  const orders = source["sort-orders"].length > 0 ? source["sort-orders"] : [UNSORTED];
  return [
    { action: "assign-uuid", uuid },
    { action: "upgrade-format-version", "format-version": source["format-version"] },
    { action: "set-location", location: locationToRecord(root) },
    ...source.schemas.map((schema): Update => ({ action: "add-schema", schema, "last-column-id": lastId })),
    { action: "set-current-schema", "schema-id": source["current-schema-id"] },
    ...source["partition-specs"].map((spec): Update => ({ action: "add-spec", spec })),
    { action: "set-default-spec", "spec-id": source["default-spec-id"] },
    ...orders.map((order): Update => ({ action: "add-sort-order", "sort-order": order })),
    { action: "set-default-sort-order", "sort-order-id": source["default-sort-order-id"] ?? 0 },
    { action: "set-properties", updates: Object.fromEntries(kept) },
  ];
}
