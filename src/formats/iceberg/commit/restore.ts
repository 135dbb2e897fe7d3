import { InputError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { fieldsById } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { compareFiles, type Restoration } from "../../restoration.js";
import { checkBranchesReadable } from "../metadata/snapshot-refs.js";
import { checkColumnUses } from "../evolve/column-uses.js";
import type { IcebergFile } from "../snapshot/data-file.js";
import { findSnapshot } from "../metadata/snapshots.js";
import { DATA, readManifestList } from "../manifest/manifest-list.js";
import { fileKey } from "../manifest/manifest.js";
import { parseSchema } from "../metadata/schema.js";
import { currentSchema, MAIN, UNSORTED, type TableMetadata } from "../metadata/metadata.js";
import { followSchema } from "../evolve/property-edits.js";
import { defaultSortOrder, sourceIdsOf } from "../metadata/sort-order.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { SPEC_ID } from "../manifest/summary.js";
import { applyUpdates, type Update } from "../metadata/updates.js";

/**
 * A restore moves the main branch, and makes the target's schema and spec current. No ref can point at the empty table
 * before the first snapshot, so going back to that removes every file instead.
 */
export async function planRestore(
  head: IcebergSnapshot,
  target: IcebergSnapshot,
  altered: (updates: readonly Update[], metadata: TableMetadata) => IcebergSnapshot,
): Promise<Restoration> {
  const filesOf = async (state: IcebergSnapshot) => (await state.files(ALL_ROWS)).files as readonly IcebergFile[];
  const keyOf = (file: IcebergFile): string => [file.location, ...file.deleteEntries.map(fileKey).sort()].join("\0");
  const wanted = await filesOf(target);
  const { returning, removed } = compareFiles(await filesOf(head), wanted, keyOf);
  const { paths } = target.parts.table.resolved;
  const entries = wanted.flatMap((file) => [file.entry, ...file.deleteEntries]);
  const needs = new Set(entries.map((entry) => paths.resolve(entry.data_file.file_path)));

  const { metadata } = head.parts.source;
  const updates = await configurationUpdates(metadata, head.configuration.schema, target);
  if (target.snapshotId !== undefined && target.snapshotId !== head.snapshotId) {
    updates.push({ action: "set-snapshot-ref", "ref-name": MAIN, type: "branch", "snapshot-id": target.snapshotId });
  }
  if (updates.length + removed.length === 0) return { state: head, returning, removed, needs };
  const after = applyUpdates(metadata, updates, metadata["last-updated-ms"]);
  checkColumnUses(after, head.configuration.schema, target.configuration.schema);
  return { state: altered(updates, after), returning, removed, needs };
}

/** Checked on the head of every attempt, because the conflict rules let an expiry or a new branch pass. */
export function checkRestorable(head: TableMetadata, snapshotId: bigint, schemaId: number): void {
  if (!findSnapshot(head, snapshotId)) {
    throw new InputError(`Snapshot ${snapshotId} expired while it was being restored.`, { code: "VERSION_NOT_FOUND" });
  }
  if (schemaId !== head["current-schema-id"]) checkBranchesReadable(head, schemaId);
}

/** The table's metadata, with the schema, spec and sort order that this version has as the current ones. */
export async function definitionOf(state: IcebergSnapshot): Promise<TableMetadata> {
  const { metadata } = state.parts.source;
  const schemaId = metadata["current-schema-id"];
  const isHead =
    state.snapshotId === metadata["current-snapshot-id"] && state.parts.table.resolved.schemaId === schemaId;
  if (isHead) return metadata;
  const updates = await configurationUpdates(metadata, parseSchema(currentSchema(metadata).fields).schema, state);
  return applyUpdates(metadata, updates, metadata["last-updated-ms"]);
}

/** The updates that take `metadata`, whose current schema is `schema`, to the configuration of `target`. */
async function configurationUpdates(
  metadata: TableMetadata,
  schema: Schema,
  target: IcebergSnapshot,
): Promise<Update[]> {
  if (target.parts.branch !== undefined || !target.parts.snapshot) return [];
  const { schemaId } = target.parts.table.resolved;
  const columns = fieldsById(target.configuration.schema);
  const updates: Update[] = [];
  if (schemaId !== metadata["current-schema-id"]) {
    updates.push({ action: "set-current-schema", "schema-id": schemaId });
    updates.push(...followSchema(metadata.properties, schema, target.configuration.schema));
  }
  const specId = (await specOf(target)) ?? metadata["default-spec-id"];
  if (specId !== metadata["default-spec-id"]) updates.push({ action: "set-default-spec", "spec-id": specId });
  const sortedBy = defaultSortOrder(metadata)?.fields.flatMap(sourceIdsOf) ?? [];
  if (sortedBy.some((id) => !columns.has(id))) {
    if (!metadata["sort-orders"].some((order) => order["order-id"] === 0)) {
      updates.push({ action: "add-sort-order", "sort-order": UNSORTED });
    }
    updates.push({ action: "set-default-sort-order", "sort-order-id": 0 });
  }
  return updates;
}

/**
 * The partition spec of a snapshot. Iceberg does not record one, so this is the spec that Varve put in the summary, or
 * else the spec of the snapshot's newest files.
 */
async function specOf({
  parts: { source, snapshot, table },
  configuration,
}: IcebergSnapshot): Promise<number | undefined> {
  const columns = fieldsById(configuration.schema);
  const usable = source.metadata["partition-specs"]
    .filter(({ fields }) => fields.flatMap(sourceIdsOf).every((id) => columns.has(id)))
    .map((spec) => spec["spec-id"]);
  const written = (await readManifestList(table, snapshot))
    .filter((manifest) => manifest.content === DATA)
    .sort((a, b) => b.min_sequence_number - a.min_sequence_number)
    .sort((a, b) => Number(b.added_files_count !== 0) - Number(a.added_files_count !== 0))
    .map((manifest) => manifest.partition_spec_id);
  return [Number(snapshot?.summary?.[SPEC_ID]), ...written].find((id) => usable.includes(id));
}
