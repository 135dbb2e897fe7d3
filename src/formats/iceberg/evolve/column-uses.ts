import { InputError, quoted } from "../../../util/errors.js";
import { dottedName, fieldsById } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { mapInParallel } from "../../../util/parallel.js";
import { DELETES, liveFiles, type ManifestFile } from "../manifest/manifest-list.js";
import { EQUALITY_DELETES, readManifest } from "../manifest/manifest.js";
import { currentSchema, defaultSpec, type TableMetadata } from "../metadata/metadata.js";
import { defaultSortOrder, sourceIdsOf } from "../metadata/sort-order.js";
import type { TableFiles } from "../manifest/table-files.js";

/**
 * Throws if a new schema drops or changes a column that the identifier fields, sort order or partition specs depend on.
 */
export function checkColumnUses(metadata: TableMetadata, before: Schema, after: Schema): void {
  const [old, now] = [fieldsById(before), fieldsById(after)];
  const refuse = (id: number, what: string): InputError =>
    new InputError(`Column ${quoted(dottedName(old.get(id)!.path))} cannot ${what}.`, {
      column: dottedName(old.get(id)!.path),
    });
  const isDropped = (id: number): boolean => old.has(id) && !now.has(id);

  for (const id of currentSchema(metadata)["identifier-field-ids"] ?? []) {
    if (isDropped(id)) throw refuse(id, "be dropped: it is one of the table's identifier fields");
    if (now.get(id)?.path.some(({ required }) => !required)) {
      throw refuse(id, "become optional: it is one of the table's identifier fields");
    }
  }
  const sorted = defaultSortOrder(metadata)?.fields.flatMap(sourceIdsOf).find(isDropped);
  if (sorted !== undefined) throw refuse(sorted, "be dropped: the table's sort order uses it");

  const partitioned = defaultSpec(metadata).fields.flatMap(sourceIdsOf).find(isDropped);
  if (partitioned !== undefined) {
    const remedy = metadata["format-version"] === 1 ? "Upgrade to format version 2, and change" : "Change";
    throw refuse(partitioned, `be dropped: the table is partitioned by it. ${remedy} the partitioning first`);
  }
  checkPartitionNames(metadata, before, after);
}

/** Other engines resolve every spec, old ones too, and refuse a table in which a column has a partition field's name. */
export function checkPartitionNames(metadata: TableMetadata, before: Schema, after: Schema): void {
  const idsByName = new Map(Array.from(fieldsById(after), ([id, { path }]) => [dottedName(path), id]));
  for (const field of metadata["partition-specs"].flatMap(({ fields }) => fields)) {
    const namesake = idsByName.get(field.name);
    if (namesake === undefined || sourceIdsOf(field).includes(namesake)) continue;
    if (dottedName(fieldsById(before).get(namesake)?.path ?? []) !== field.name) {
      throw new InputError(`No column can be named ${quoted(field.name)}: a partition field has, or had, that name.`);
    }
  }
}

/** Throws if live files still need a column that `table` has dropped: other engines could no longer read them. */
export async function checkDroppedColumns(
  table: TableFiles,
  before: Schema,
  listManifests: () => Promise<readonly ManifestFile[]>,
): Promise<void> {
  const { resolved } = table;
  if (resolved.configuration.schema === before) return;
  const now = fieldsById(resolved.configuration.schema);
  const dropped = new Map([...fieldsById(before)].filter(([id]) => !now.has(id)));
  if (dropped.size === 0) return;
  const check = (ids: readonly number[], reason: string): void => {
    for (const { path } of ids.flatMap((id) => dropped.get(id) ?? [])) {
      throw new InputError(`Column ${quoted(dottedName(path))} cannot be dropped: ${reason}. Rewrite the rows first.`, {
        column: dottedName(path),
      });
    }
  };
  const live = (await listManifests()).filter((manifest) => liveFiles(manifest) !== 0);
  await mapInParallel(live, async (manifest) => {
    const { fields } = resolved.spec(manifest.partition_spec_id).json;
    check(fields.flatMap(sourceIdsOf), "older files are still partitioned by it");
    if (manifest.content !== DELETES) return;
    for (const { data_file: file } of await readManifest(table, manifest)) {
      if (file.content === EQUALITY_DELETES) check(file.equality_ids ?? [], "equality deletes have it as a key");
    }
  });
}
