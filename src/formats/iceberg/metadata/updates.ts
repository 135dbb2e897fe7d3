import { ConflictError } from "../../../util/errors.js";
import {
  MAIN,
  type SchemaJson,
  type SnapshotJson,
  type SortOrderJson,
  type SpecJson,
  type TableMetadata,
} from "./metadata.js";
import { FIRST_PARTITION_FIELD_ID, lastPartitionId, numberedSpecs } from "./partition-spec.js";
import { statisticsWithout } from "./statistics-files.js";

/** An edit of a table's metadata, as a REST catalog takes it. */
export type Update =
  | { readonly action: "assign-uuid"; readonly uuid: string }
  | { readonly action: "upgrade-format-version"; readonly "format-version": number }
  | { readonly action: "set-location"; readonly location: string }
  | { readonly action: "add-schema"; readonly schema: SchemaJson; readonly "last-column-id": number }
  | { readonly action: "set-current-schema"; readonly "schema-id": number }
  | { readonly action: "add-spec"; readonly spec: SpecJson }
  | { readonly action: "set-default-spec"; readonly "spec-id": number }
  | { readonly action: "add-sort-order"; readonly "sort-order": SortOrderJson }
  | { readonly action: "set-default-sort-order"; readonly "sort-order-id": number }
  | { readonly action: "set-properties"; readonly updates: Readonly<Record<string, string>> }
  | { readonly action: "remove-properties"; readonly removals: readonly string[] }
  | { readonly action: "remove-snapshot-ref"; readonly "ref-name": string }
  | { readonly action: "remove-snapshots"; readonly "snapshot-ids": readonly bigint[] }
  | { readonly action: "add-snapshot"; readonly snapshot: SnapshotJson }
  | {
      readonly action: "set-snapshot-ref";
      readonly "ref-name": string;
      readonly type: string;
      readonly "snapshot-id": bigint;
      /** A limit whose key is absent is left unchanged. One that is explicitly undefined is removed. */
      readonly "max-ref-age-ms"?: number;
      readonly "max-snapshot-age-ms"?: number;
      readonly "min-snapshots-to-keep"?: number;
    };

/** What must still be true of the table for the updates to be right. */
export type Requirement =
  | { readonly type: "assert-create" }
  | { readonly type: "assert-table-uuid"; readonly uuid: string }
  | { readonly type: "assert-ref-snapshot-id"; readonly ref: string; readonly "snapshot-id": bigint | null }
  | { readonly type: "assert-current-schema-id"; readonly "current-schema-id": number }
  | { readonly type: "assert-last-assigned-field-id"; readonly "last-assigned-field-id": number }
  | { readonly type: "assert-last-assigned-partition-id"; readonly "last-assigned-partition-id": number }
  | { readonly type: "assert-default-sort-order-id"; readonly "default-sort-order-id": number }
  | { readonly type: "assert-default-spec-id"; readonly "default-spec-id": number };

/** The requirements that the table is still the same one, and that these refs are where they were, or still absent. */
export function refsUnchanged(metadata: TableMetadata, refs: Iterable<string>): Requirement[] {
  const uuid = metadata["table-uuid"];
  const requirements: Requirement[] = uuid ? [{ type: "assert-table-uuid", uuid }] : [];
  for (const ref of refs) {
    requirements.push({
      type: "assert-ref-snapshot-id",
      ref,
      "snapshot-id": metadata.refs?.[ref]?.["snapshot-id"] ?? null,
    });
  }
  return requirements;
}

/** For a commit that Varve applies itself, as a REST catalog would check it. */
export function checkRequirements(requirements: readonly Requirement[], metadata: TableMetadata | undefined): void {
  const unmet = requirements.find((requirement) => !isMet(requirement, metadata));
  if (unmet) throw new ConflictError(`The table no longer meets the commit's requirement ${unmet.type}.`);
}

/** The metadata is undefined for a table that does not exist yet. */
export function isMet(requirement: Requirement, metadata: TableMetadata | undefined): boolean {
  if (!metadata) return requirement.type === "assert-create";
  switch (requirement.type) {
    case "assert-create":
      return false;
    case "assert-table-uuid":
      return metadata["table-uuid"] === requirement.uuid;
    case "assert-ref-snapshot-id":
      return (metadata.refs?.[requirement.ref]?.["snapshot-id"] ?? null) === requirement["snapshot-id"];
    case "assert-current-schema-id":
      return metadata["current-schema-id"] === requirement["current-schema-id"];
    case "assert-last-assigned-field-id":
      return (metadata["last-column-id"] ?? 0) === requirement["last-assigned-field-id"];
    case "assert-last-assigned-partition-id":
      return lastPartitionId(metadata) === requirement["last-assigned-partition-id"];
    case "assert-default-sort-order-id":
      return metadata["default-sort-order-id"] === requirement["default-sort-order-id"];
    case "assert-default-spec-id":
      return metadata["default-spec-id"] === requirement["default-spec-id"];
  }
}

const NO_TABLE: TableMetadata = {
  "format-version": 2,
  "table-uuid": undefined,
  location: "",
  "last-sequence-number": 0,
  "last-updated-ms": 0,
  "last-column-id": 0,
  "current-schema-id": -1,
  schemas: [],
  "default-spec-id": -1,
  "partition-specs": [],
  "last-partition-id": FIRST_PARTITION_FIELD_ID - 1,
  "default-sort-order-id": -1,
  "sort-orders": [],
  properties: {},
  "current-snapshot-id": undefined,
  refs: {},
  snapshots: [],
  "snapshot-log": [],
  "metadata-log": [],
};

/** The metadata after the updates, made at `timestamp`. All that they do not name stays as it is. */
export function applyUpdates(
  base: TableMetadata | undefined,
  updates: readonly Update[],
  timestamp: number,
): TableMetadata {
  const start = { ...(base ?? NO_TABLE), "last-updated-ms": timestamp };
  return updates.reduce<TableMetadata>((metadata, update) => ({ ...metadata, ...changesOf(update, metadata) }), start);
}

function changesOf(update: Update, metadata: TableMetadata): Partial<TableMetadata> {
  switch (update.action) {
    case "assign-uuid":
      return { "table-uuid": update.uuid };
    case "upgrade-format-version":
      return {
        ...(metadata["format-version"] === 1 && requiredSinceVersion2(metadata)),
        ...(update["format-version"] >= 3 && { "next-row-id": metadata["next-row-id"] ?? 0n }),
        "format-version": update["format-version"],
      };
    case "set-location":
      return { location: update.location };
    case "add-schema":
      return { schemas: [...metadata.schemas, update.schema], "last-column-id": update["last-column-id"] };
    case "set-current-schema":
      return { "current-schema-id": update["schema-id"] };
    case "add-spec": {
      const ids = update.spec.fields.map((field) => field["field-id"] ?? 0);
      const last = Math.max(lastPartitionId(metadata), ...ids);
      return { "partition-specs": [...metadata["partition-specs"], update.spec], "last-partition-id": last };
    }
    case "set-default-spec":
      return { "default-spec-id": update["spec-id"] };
    case "add-sort-order":
      return { "sort-orders": [...metadata["sort-orders"], update["sort-order"]] };
    case "set-default-sort-order":
      return { "default-sort-order-id": update["sort-order-id"] };
    case "set-properties":
      return { properties: { ...metadata.properties, ...update.updates } };
    case "remove-properties": {
      const kept = Object.entries(metadata.properties).filter(([key]) => !update.removals.includes(key));
      return { properties: Object.fromEntries(kept) };
    }
    case "add-snapshot": {
      const { snapshot } = update;
      const firstRowId = snapshot["first-row-id"];
      return {
        snapshots: [...metadata.snapshots, snapshot],
        "last-sequence-number": snapshot["sequence-number"] ?? 0,
        ...(typeof firstRowId === "bigint" && { "next-row-id": firstRowId + (snapshot["added-rows"] ?? 0n) }),
      };
    }
    case "remove-snapshots": {
      const ids = new Set(update["snapshot-ids"]);
      const log = metadata["snapshot-log"];
      return {
        ...statisticsWithout(metadata, ids),
        snapshots: metadata.snapshots.filter((snapshot) => !ids.has(snapshot["snapshot-id"])),
        // Drop all earlier entries too. With a gap, time travel would return the preceding snapshot for an expired
        // one's time.
        "snapshot-log": log.slice(log.findLastIndex((entry) => ids.has(entry["snapshot-id"])) + 1),
      };
    }
    case "remove-snapshot-ref":
      return {
        refs: Object.fromEntries(Object.entries(metadata.refs ?? {}).filter(([name]) => name !== update["ref-name"])),
      };
    case "set-snapshot-ref": {
      const { "ref-name": name, "snapshot-id": id, type } = update;
      const ref = Object.entries({ ...metadata.refs?.[name], ...update }).filter(
        ([key, value]) => value !== undefined && key !== "action" && key !== "ref-name",
      );
      const refs = { ...metadata.refs, [name]: { ...Object.fromEntries(ref), "snapshot-id": id, type } };
      if (name !== MAIN || id === metadata["current-snapshot-id"]) return { refs };
      const entry = { "snapshot-id": id, "timestamp-ms": metadata["last-updated-ms"] };
      return { refs, "current-snapshot-id": id, "snapshot-log": [...metadata["snapshot-log"], entry] };
    }
  }
}

/** Fills in what version 1 could leave out, and takes away what only it has. */
function requiredSinceVersion2(metadata: TableMetadata): Partial<TableMetadata> {
  return {
    schema: undefined,
    "partition-spec": undefined,
    "partition-specs": numberedSpecs(metadata),
    "last-partition-id": lastPartitionId(metadata),
    "default-sort-order-id": metadata["default-sort-order-id"] ?? 0,
  };
}
