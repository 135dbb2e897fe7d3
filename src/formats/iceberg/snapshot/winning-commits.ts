import type { Commit } from "../../format.js";
import { mapInParallel } from "../../../util/parallel.js";
import { without } from "../../restoration.js";
import { alterationsBetween, type Alteration } from "../metadata/metadata-commit-ids.js";
import { configurationKey } from "../metadata/resolved-metadata.js";
import { MissingFileError } from "../util/errors.js";
import { IcebergFile } from "./data-file.js";
import { DeleteIndex } from "../manifest/delete-index.js";
import { findSnapshot, parentIdOf, versionOf } from "../metadata/snapshots.js";
import { readManifestList, type ManifestFile } from "../manifest/manifest-list.js";
import { ADDED, fileKey, isData, readManifest, type LiveEntry } from "../manifest/manifest.js";
import type { SnapshotJson, TableMetadata } from "../metadata/metadata.js";
import { APP_VERSION_PREFIX, CREATION_ID } from "../metadata/properties.js";
import type { IcebergSnapshot } from "./snapshot.js";
import { appIdsOf, BLIND, COMMIT_ID } from "../manifest/summary.js";
import type { TableFiles } from "../manifest/table-files.js";

/**
 * The commits between two versions, one for each snapshot. Iceberg does not record the order of metadata-only changes,
 * so those come last, where they cannot keep a writer from finding its own commit.
 */
export async function commitsBetween(
  base: IcebergSnapshot,
  head: IcebergSnapshot,
  { files, rowsOnly, allowsGap }: { files: boolean; rowsOnly?: boolean; allowsGap?: boolean },
): Promise<Commit[] | undefined> {
  if (head.parts.creation) return base.parts.creation ? [] : undefined;
  const before = base.parts.creation ? undefined : base.parts.source.metadata;
  const after = head.parts.source.metadata;
  if (before && before["table-uuid"] !== after["table-uuid"]) return undefined;
  const snapshots = snapshotsBetween(base, head) ?? (allowsGap && !files ? onlyListed(base, head) : undefined);
  // The files of a catalog's plan may be copies, which the files in manifests cannot be compared with.
  if (files && snapshots?.length && head.parts.operations.scanPlanner) return undefined;
  const commits: Commit[] | undefined = files
    ? snapshots && (await describeAll(head, snapshots, base.parts.snapshot))
    : snapshots?.map((snapshot) => ({ ...noFiles(head), ...summarize(snapshot) }));
  if (!commits || rowsOnly) return commits;

  if (!before) {
    const [first, ...rest] = commits;
    const id = after.properties[CREATION_ID];
    if (first && id === undefined) return [{ ...first, changesConfiguration: true }, ...rest];
    const timestamp = first?.timestamp ?? head.timestamp;
    return [
      { ...noFiles(head), version: 0, timestamp, id, changesConfiguration: true, appIds: changedApps(after) },
      ...commits,
    ];
  }
  const alterations = alterationsBetween(before, after);
  if (!alterations) return undefined;
  // A restore of the main branch affects another branch only if it changed the configuration, which is detected below.
  const altersConfiguration = ({ operation }: Alteration): boolean =>
    !operation || (operation === "restore" && !head.isOnSideBranch);
  for (const alteration of alterations) {
    const { id, version, snapshotId, timestamp } = alteration;
    commits.push({
      ...noFiles(head),
      id,
      version,
      snapshotId,
      timestamp,
      changesConfiguration: altersConfiguration(alteration),
      appIds: [],
    });
  }
  const reported = new Set(commits.flatMap((commit) => commit.appIds));
  const appIds = changedApps(after, before).filter((appId) => !reported.has(appId));
  const changesConfiguration =
    !alterations.some(altersConfiguration) && configurationKey(before) !== configurationKey(after);
  const isOnlyChange = commits.length === 0 && base.parts.source.location !== head.parts.source.location;
  if (changesConfiguration || appIds.length > 0 || isOnlyChange) {
    const { version, snapshotId } = head;
    commits.push({
      ...noFiles(head),
      version,
      snapshotId,
      timestamp: after["last-updated-ms"],
      changesConfiguration,
      appIds,
    });
  }
  return commits;
}

export function noFiles({ configuration }: IcebergSnapshot) {
  return { changesRows: false, blind: false, onlyAdds: true, added: [], configuration, touches: () => false };
}

/** The snapshots after the base's, up to the head's. Undefined after a rollback, or if one of them has expired. */
function snapshotsBetween(base: IcebergSnapshot, head: IcebergSnapshot): SnapshotJson[] | undefined {
  const { metadata } = head.parts.source;
  const line: SnapshotJson[] = [];
  for (let id = head.snapshotId; id !== base.snapshotId;) {
    const snapshot = findSnapshot(metadata, id);
    if (!snapshot || line.length === metadata.snapshots.length) return undefined;
    line.push(snapshot);
    id = parentIdOf(snapshot);
  }
  line.reverse();
  const last = base.parts.source.metadata["last-sequence-number"];
  return base.snapshotId === undefined && hasGapBefore(line[0], last, metadata) ? undefined : line;
}

/** The head's snapshot, if it is later than the base's and the catalog lists no other, as Nessie does. */
function onlyListed(base: IcebergSnapshot, head: IcebergSnapshot): SnapshotJson[] | undefined {
  const { operations, source, snapshot } = head.parts;
  const isOnly = snapshot && source.metadata.snapshots.length === 1 && parentIdOf(snapshot) === undefined;
  return isOnly && operations.serviceWritesMetadata && head.version > base.version ? [snapshot] : undefined;
}

/**
 * Some engines erase a snapshot's link to its expired parent, and then only the sequence numbers show the gap. A number
 * that belongs to a snapshot of another branch is no gap. `last` is the last sequence number of the empty table. In
 * format version 1, the sign is a summary that counts files from before the snapshot.
 */
export function hasGapBefore(first: SnapshotJson | undefined, last: number, { snapshots }: TableMetadata): boolean {
  const count = (key: string): number => Number(first?.summary?.[`${key}-data-files`] ?? 0);
  if (versionOf(first) === 0) return count("total") + count("deleted") > count("added");
  const skipped = versionOf(first) - last - 1;
  return (
    skipped > 0 && snapshots.filter((it) => versionOf(it) > last && versionOf(it) < versionOf(first)).length < skipped
  );
}

function changedApps(after: TableMetadata, before?: TableMetadata): string[] {
  return Object.keys({ ...before?.properties, ...after.properties })
    .filter((key) => key.startsWith(APP_VERSION_PREFIX) && before?.properties[key] !== after.properties[key])
    .map((key) => key.slice(APP_VERSION_PREFIX.length));
}

export async function describeAll(
  head: IcebergSnapshot,
  line: SnapshotJson[],
  base?: SnapshotJson,
): Promise<Commit[] | undefined> {
  const { table } = head.parts;
  const steps = line.map((snapshot, index) => ({ snapshot, parent: line[index - 1] ?? base }));
  try {
    return await mapInParallel(steps, async ({ snapshot, parent }) =>
      describe(table, snapshot, await changedEntries(table, snapshot, parent), parent),
    );
  } catch (error) {
    // Expiry has deleted a manifest or manifest list since the head was loaded.
    if (error instanceof MissingFileError) return undefined;
    throw error;
  }
}

/** The files that a snapshot added and removed. */
export interface ChangedEntries {
  readonly added: LiveEntry[];
  readonly removed: LiveEntry[];
}

export function describe(
  table: TableFiles,
  snapshot: SnapshotJson,
  { added, removed }: ChangedEntries,
  parent?: SnapshotJson,
): Commit {
  const summary = summarize(snapshot);
  const files = (entries: LiveEntry[]): IcebergFile[] =>
    entries.filter(isData).map((entry) => new IcebergFile(entry, table.resolved));
  const gone = new Set(files(removed).map((file) => file.location));
  // Removing a delete file brings rows back, unless a compaction removed it.
  const deletes = new DeleteIndex(
    [...added, ...(summary.changesRows ? removed : [])].filter((entry) => !isData(entry)),
  );
  // The first snapshot after an upgrade gives every row an id. Rows that were rewritten before then would lack those
  // ids.
  const givesIds = hasRowIds(snapshot) && parent !== undefined && !hasRowIds(parent);
  const isTouched = (file: IcebergFile): boolean =>
    (givesIds && file.lineage?.firstRowId === undefined) || deletes.assign([file.entry]).size > 0;
  return {
    ...summary,
    onlyAdds: removed.length === 0 && added.every(isData),
    added: files(added),
    configuration: table.resolved.configuration,
    touches: (file) => gone.has(file.location) || (file instanceof IcebergFile && isTouched(file)),
  };
}

export function summarize(snapshot: SnapshotJson) {
  const summary = snapshot.summary ?? {};
  return {
    version: versionOf(snapshot),
    snapshotId: snapshot["snapshot-id"],
    timestamp: snapshot["timestamp-ms"],
    id: summary[COMMIT_ID],
    changesConfiguration: false,
    appIds: appIdsOf(snapshot),
    changesRows: summary.operation !== "replace",
    blind: summary[BLIND] === "true",
  };
}

function hasRowIds(snapshot: SnapshotJson): boolean {
  return typeof snapshot["first-row-id"] === "bigint";
}

/** Compares the manifests that differ, since not every writer marks the entries that it removes. */
async function changedEntries(
  table: TableFiles,
  snapshot: SnapshotJson,
  parent: SnapshotJson | undefined,
): Promise<ChangedEntries> {
  const read = async (manifests: ManifestFile[], keep?: (entry: LiveEntry) => boolean): Promise<LiveEntry[]> =>
    (await mapInParallel(manifests, (manifest) => readManifest(table, manifest, keep))).flat();
  const now = await readManifestList(table, snapshot);

  // An append removes nothing, so the manifests that it merged need not be read.
  if (snapshot.summary?.operation === "append" && versionOf(snapshot) > 0) {
    const own = now.filter(
      (manifest) => manifest.sequence_number === versionOf(snapshot) && manifest.added_files_count !== 0,
    );
    return { added: await read(own, (entry) => entry.status === ADDED), removed: [] };
  }
  const then = await readManifestList(table, parent);
  const pathOf = (manifest: ManifestFile): string => manifest.manifest_path;
  const [entered, left] = await Promise.all([read(without(now, then, pathOf)), read(without(then, now, pathOf))]);
  const keyOf = (entry: LiveEntry): string => `${entry.sequence_number} ${fileKey(entry)}`;
  return { added: without(entered, left, keyOf), removed: without(left, entered, keyOf) };
}
