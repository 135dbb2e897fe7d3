/*
 * Data files name their columns by field id, and a catalog may assign its own ids to a schema that a commit adds. No
 * requirement can forbid that. So the catalog's metadata is compared with the commit afterwards, and a commit that
 * would put values in the wrong columns is taken back.
 */
import { CorruptTableError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import { findSnapshot, parentIdOf } from "../metadata/snapshots.js";
import {
  currentSchema,
  defaultSpec,
  findSchema,
  findSpec,
  MAIN,
  type SpecJson,
  type TableMetadata,
} from "../metadata/metadata.js";
import { parseSchema } from "../metadata/schema.js";
import { userProperties } from "../metadata/properties.js";
import { sourceIdsOf } from "../metadata/sort-order.js";
import { refsUnchanged, type Update } from "../metadata/updates.js";
import { addedSnapshot, commitRequest, type CommitRequest } from "./requests.js";
import type { TableSource } from "./table-source.js";

/** A commit that a catalog has taken. */
export interface Landed {
  /** Undefined if the commit created the table. */
  readonly before: TableMetadata | undefined;
  readonly request: CommitRequest;
  /** The table as the commit meant to leave it. */
  readonly meant: TableMetadata;
  /** The table as the catalog has it, perhaps after later commits. */
  readonly actual: TableMetadata;
}

/** Whether a request holds ids that a catalog could assign anew. */
export function proposesIds({ updates }: CommitRequest): boolean {
  return updates.some(({ action }) => action === "add-schema" || action === "add-spec");
}

/** If the catalog's ids are not those that the table's files carry, this takes the commit back and throws. */
export async function checkAssignedIds(source: TableSource, landed: Landed): Promise<void> {
  const difference = findDifference(landed);
  if (difference === undefined) return;
  const lead = `The catalog ${difference}, so values would be read from the wrong columns.`;
  if (await undoCommit(source, landed)) {
    const advice = landed.before
      ? "Change the table first, and then write to it."
      : "Create the table empty, then write.";
    throw new UnsupportedError(
      `${lead} The commit was taken back.${addedSnapshot(landed.request.updates) ? ` ${advice}` : ""}`,
    );
  }
  const repair = landed.before
    ? `Make schema ${landed.before["current-schema-id"]} current again, and roll back any snapshot that the commit added.`
    : "Drop the table.";
  throw new CorruptTableError(`${lead} The commit could not be taken back, and its files are deleted. ${repair}`);
}

/** Completes the sentence "The catalog ...". Undefined if every file is read correctly under the catalog's ids. */
function findDifference({ before, request, meant, actual }: Landed): string | undefined {
  const hasFiles = addedSnapshot(request.updates) !== undefined;
  // A new column that no file holds yet may have any id that the table has never used.
  const isInUse = (id: number): boolean => hasFiles || id <= (before?.["last-column-id"] ?? 0);
  const [asked, given] = [meant, actual].map((it) => columnsOf(it, meant["current-schema-id"])) as [Columns, Columns];
  const givenIds = new Map(Array.from(given, ([id, { path }]) => [path, id]));
  for (const [id, { path, name }] of asked) {
    const givenId = givenIds.get(path) ?? (given.has(id) ? id : undefined);
    if (givenId === id || !(isInUse(id) || isInUse(givenId ?? Infinity))) continue;
    return `gave column ${quoted(name)} ${givenId === undefined ? "no field id" : `the field id ${givenId}`} in place of ${id}`;
  }

  const shapeOf = (spec: SpecJson | undefined, columns: Columns): string =>
    JSON.stringify(
      spec?.fields.map((field) => [
        field.transform,
        sourceIdsOf(field).map((id) => (hasFiles ? id : columns.get(id)?.name.toLowerCase())),
        hasFiles && field["field-id"],
      ]),
    );
  const specId = meant["default-spec-id"];
  const givenSpec = findSpec(actual, specId) ?? (hasFiles ? undefined : defaultSpec(actual));
  const isSameSpec = shapeOf(findSpec(meant, specId), asked) === shapeOf(givenSpec, given);
  return isSameSpec ? undefined : "gave the partition spec other ids than the commit did";
}

type Columns = ReadonlyMap<number, { readonly path: string; readonly name: string }>;

/** The fields, by id, of the schema of this id, or of the current schema if the catalog chose another id for it. */
function columnsOf(metadata: TableMetadata, schemaId: number): Columns {
  const { fields } = findSchema(metadata, schemaId) ?? currentSchema(metadata);
  return new Map(
    Array.from(walkFields(parseSchema(fields).schema), ({ field, path }) => [
      field.id,
      { path: JSON.stringify(path.map(({ name }) => name)), name: dottedName(path) },
    ]),
  );
}

/**
 * Undoes the commit. False if the catalog refuses, or if another writer has since added a snapshot, which would be
 * lost.
 */
async function undoCommit(source: TableSource, landed: Landed): Promise<boolean> {
  const { before, meant, request } = landed;
  const snapshotId = addedSnapshot(request.updates)?.["snapshot-id"];
  const isGone = (now: TableMetadata | undefined): boolean =>
    now?.["table-uuid"] !== landed.actual["table-uuid"] ||
    (!findSnapshot(now!, snapshotId) && (!before || now!["current-schema-id"] === before["current-schema-id"]));
  const look = async () => (await source.load())?.version.metadata;
  const drop = () => source.call("DELETE", "drop", { query: { purgeRequested: "false" } });
  const revert = (now: TableMetadata) => source.commit(reversal(landed, now));
  try {
    let now = await look();
    // Someone who may not drop a table may still be allowed to empty it.
    for (const undo of before ? [revert] : [drop, revert]) {
      if (now?.["table-uuid"] !== landed.actual["table-uuid"]) break;
      const hasNewer = now!.snapshots.some((it) => !findSnapshot(meant, it["snapshot-id"]));
      if (hasNewer || now!["last-sequence-number"] > meant["last-sequence-number"]) return false;
      await undo(now!).catch(() => undefined);
      if (isGone((now = await look()))) break;
    }
    return isGone(now);
  } catch {
    return false;
  }
}

/** The commit that removes the snapshot, and puts back the configuration and the properties, application versions among them. */
function reversal({ before, request }: Landed, now: TableMetadata): CommitRequest {
  const snapshot = addedSnapshot(request.updates);
  const updates: Update[] = [];
  if (snapshot) {
    const parentId = parentIdOf(snapshot);
    const ref = { "ref-name": MAIN };
    updates.push(
      parentId === undefined
        ? { action: "remove-snapshot-ref", ...ref }
        : { action: "set-snapshot-ref", ...ref, type: "branch", "snapshot-id": parentId },
      { action: "remove-snapshots", "snapshot-ids": [snapshot["snapshot-id"]] },
    );
  }
  if (before) {
    updates.push(
      { action: "set-current-schema", "schema-id": before["current-schema-id"] },
      { action: "set-default-spec", "spec-id": before["default-spec-id"] },
    );
    if (request.updates.some(({ action }) => action === "set-default-sort-order")) {
      updates.push({ action: "set-default-sort-order", "sort-order-id": before["default-sort-order-id"] ?? 0 });
    }
  }
  const edited = request.updates.flatMap((update) =>
    update.action === "set-properties"
      ? Object.keys(update.updates)
      : update.action === "remove-properties"
        ? update.removals
        : [],
  );
  const earlier = before?.properties ?? userProperties(now.properties);
  const restored = Object.entries(earlier).filter(([key]) => edited.includes(key));
  updates.push(
    { action: "remove-properties", removals: edited.filter((key) => !Object.hasOwn(earlier, key)) },
    { action: "set-properties", updates: Object.fromEntries(restored) },
  );
  return commitRequest(now, { requirements: refsUnchanged(now, []), updates });
}
