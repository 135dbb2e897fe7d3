import type { SortKey } from "../../../model/table/configuration.js";
import { fieldsById } from "../../../model/types/schema.js";
import { canTransform } from "../../../model/table/transforms.js";
import { isPrimitive, type Schema } from "../../../model/types/types.js";
import type { SortOrderJson, TableMetadata } from "./metadata.js";
import { parseTransform } from "./partition-spec.js";

export interface SortOrder {
  readonly id: number;
  readonly keys: readonly SortKey[];
}

export function defaultSortOrder(metadata: TableMetadata): SortOrderJson | undefined {
  return metadata["sort-orders"].find((order) => order["order-id"] === metadata["default-sort-order-id"]);
}

/**
 * Undefined if there is no order, or Varve cannot apply it. Sorting is optional, and each file records whether it is
 * sorted.
 */
export function parseSortOrder(json: SortOrderJson | undefined, schema: Schema): SortOrder | undefined {
  if (!json?.fields.length) return undefined;
  const keys: SortKey[] = [];
  for (const field of json.fields) {
    const [sourceId = -1, ...others] = sourceIdsOf(field);
    const source = fieldsById(schema).get(sourceId);
    const transform = parseTransform(field.transform);
    if (!source || source.repeated || others.length > 0 || transform.kind === "unknown") return undefined;
    if (!isPrimitive(source.field.type) || !canTransform(transform, source.field.type)) return undefined;
    const descending = field.direction.toLowerCase() === "desc";
    keys.push({ sourceId, transform, descending, nullsFirst: field["null-order"].toLowerCase() === "nulls-first" });
  }
  return { id: json["order-id"], keys };
}

/** The columns of a sort field or a partition field. */
export function sourceIdsOf(field: { "source-id"?: number; "source-ids"?: number[] }): number[] {
  return field["source-ids"] ?? (field["source-id"] === undefined ? [] : [field["source-id"]]);
}
