import { separateAlteration } from "../metadata/metadata-commit-ids.js";
import { refsOf } from "../metadata/snapshot-refs.js";
import type { Edit } from "../operations/table-operations.js";
import { currentSchema, MAIN, type TableMetadata } from "../metadata/metadata.js";
import { lastPartitionId } from "../metadata/partition-spec.js";
import { printableSchema } from "../metadata/schema.js";
import { defaultSortOrder } from "../metadata/sort-order.js";
import { applyUpdates, refsUnchanged, type Requirement, type Update } from "../metadata/updates.js";

/** The body of a commit. */
export interface CommitRequest {
  readonly requirements: readonly Requirement[];
  readonly updates: readonly Update[];
}

/**
 * A catalog applies a commit to any version that meets its requirements, not only to its base. So this adds every
 * requirement that pins the configuration and, unless the commit adds a snapshot, the refs.
 */
export function commitRequest(base: TableMetadata, { requirements, updates }: CommitRequest): CommitRequest {
  const orderId = base["default-sort-order-id"];
  const all: Requirement[] = [
    { type: "assert-current-schema-id", "current-schema-id": base["current-schema-id"] },
    { type: "assert-last-assigned-field-id", "last-assigned-field-id": base["last-column-id"] ?? 0 },
    { type: "assert-default-spec-id", "default-spec-id": base["default-spec-id"] },
    { type: "assert-last-assigned-partition-id", "last-assigned-partition-id": lastPartitionId(base) },
    ...requirements,
  ];
  if (typeof orderId === "number") all.push({ type: "assert-default-sort-order-id", "default-sort-order-id": orderId });
  if (!addedSnapshot(updates)) all.push(...refsUnchanged(base, [MAIN, ...refsOf(base).keys()]));
  const distinct = new Map(all.map((it) => ["ref" in it ? `ref ${it.ref}` : it.type, it]));
  return { requirements: [...distinct.values()], updates: updates.flatMap((update) => asSent(update, base)) };
}

/** The first commit of a table that the catalog has staged, with the id that it gave. */
export function stagedRequest(staged: TableMetadata, { requirements, updates }: Edit): CommitRequest {
  const sent = updates.flatMap((update): Update[] =>
    update.action === "assign-uuid"
      ? [{ ...update, uuid: staged["table-uuid"] ?? update.uuid }]
      : asSent(update, staged),
  );
  return { requirements, updates: sent };
}

/** The body that creates a table like this one. The catalog chooses its place, and may number its columns anew. */
export function createRequest(metadata: TableMetadata, stage: boolean) {
  const order = defaultSortOrder(metadata);
  return {
    "stage-create": stage,
    schema: printableSchema(currentSchema(metadata)),
    "partition-spec": metadata["partition-specs"][0],
    ...(order?.fields.length && { "write-order": order }),
    properties: { ...metadata.properties, "format-version": String(metadata["format-version"]) },
  };
}

/** The snapshot that these updates add, if any. */
export function addedSnapshot(updates: readonly Update[]) {
  return updates.find((update) => update.action === "add-snapshot")?.snapshot;
}

function asSent(update: Update, base: TableMetadata): Update[] {
  switch (update.action) {
    case "add-schema":
      return [{ ...update, schema: printableSchema(update.schema) as typeof update.schema }];
    case "remove-snapshots":
      // Iceberg's Java code takes only one id in each update, up to 1.8.
      return update["snapshot-ids"].map((id) => ({ ...update, "snapshot-ids": [id] }));
    case "set-properties":
      return separateAlteration(update.updates, base);
    case "set-snapshot-ref": {
      // A catalog replaces the whole ref, so its unchanged retention limits must be sent again.
      const { "ref-name": name, action } = update;
      return [{ ...applyUpdates(base, [update], 0).refs![name]!, action, "ref-name": name }];
    }
    default:
      return [update];
  }
}
