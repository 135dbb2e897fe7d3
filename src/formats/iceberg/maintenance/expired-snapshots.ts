// Finds the manifest lists and manifests that only expired snapshots name, without reading every retained snapshot.
//
// Invariant: a file is reported only after a commit has removed every snapshot that names it. A snapshot that Varve
// wrote has only its parent's manifests and new ones, so if its parent is retained its own list need not be read.
//
// Race: a reader that loaded a snapshot just before it expired has yet to read its manifests. So they are reported only
// a minute after the snapshot stopped being the newest. If the process ends before then, vacuum deletes them.

import { nameOf } from "../../../storage/location.js";
import { CorruptTableError } from "../../../util/errors.js";
import { inBatches } from "../../../util/parallel.js";
import { readManifestList } from "../manifest/manifest-list.js";
import { COMMIT_ID } from "../manifest/summary.js";
import type { TableFiles } from "../manifest/table-files.js";
import type { SnapshotJson, TableMetadata } from "../metadata/metadata.js";
import { refsOf } from "../metadata/snapshot-refs.js";
import { parentIdOf } from "../metadata/snapshots.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";

const READER_GRACE_MS = 60_000;

/** The snapshots that one handle has expired, and whose metadata files it has yet to delete. */
export class ExpiredSnapshots {
  /** When each stopped being the newest. */
  readonly #supersededAt = new Map<SnapshotJson, number>();
  #tableId: string | null | undefined;

  /** `before` is the metadata that still had the snapshots. */
  add(snapshots: readonly SnapshotJson[], before: TableMetadata, now: number): void {
    this.#belongTo(before);
    const log = before["snapshot-log"];
    const ends = new Map(log.map((entry, index) => [entry["snapshot-id"], log[index + 1]?.["timestamp-ms"]]));
    for (const it of snapshots) this.#supersededAt.set(it, Math.min(now, ends.get(it["snapshot-id"]) ?? now));
  }

  /** The files that may be deleted now. Each snapshot is reported once. */
  async takeFiles({ parts: { table, source } }: IcebergSnapshot, now: number): Promise<string[]> {
    this.#belongTo(source.metadata);
    const [due, waiting]: [SnapshotJson[], SnapshotJson[]] = [[], []];
    for (const [snapshot, time] of this.#supersededAt) (time <= now - READER_GRACE_MS ? due : waiting).push(snapshot);
    if (due.length === 0) return [];

    const { snapshots } = source.metadata;
    const tips = new Set(Array.from(refsOf(source.metadata).values(), (ref) => ref["snapshot-id"]));
    const retained = [...withUnknownManifests(snapshots), ...snapshots.filter((it) => tips.has(it["snapshot-id"]))];
    const needed = [
      ...snapshots.flatMap((it) => it["manifest-list"] ?? []),
      ...(await filesOf(table, retained, "throw")),
      ...(await filesOf(table, withUnknownManifests(waiting), "skip")),
    ];
    // A location can be spelled in many ways, so any file with a needed name is kept.
    const names = new Set(needed.map(nameOf));
    const files = [...(await filesOf(table, due, "skip"))].filter((location) => !names.has(nameOf(location)));
    for (const snapshot of due) this.#supersededAt.delete(snapshot);
    return files;
  }

  /** Forgets the snapshots if the table has been replaced, since the new table cannot show which files they need. */
  #belongTo({ "table-uuid": tableId }: TableMetadata): void {
    if (tableId !== this.#tableId) this.#supersededAt.clear();
    this.#tableId = tableId;
  }
}

/**
 * The snapshots whose manifest lists must be read: those whose parent is not in the list, and those that another engine
 * wrote. Any other has only its parent's manifests and new ones.
 */
function withUnknownManifests(snapshots: readonly SnapshotJson[]): SnapshotJson[] {
  const ids = new Set<bigint | undefined>(snapshots.map((it) => it["snapshot-id"]));
  return snapshots.filter((it) => !ids.has(parentIdOf(it)) || it.summary?.[COMMIT_ID] === undefined);
}

/** The list of an expired snapshot may be damaged, or another cleanup may have deleted it. */
async function filesOf(table: TableFiles, snapshots: readonly SnapshotJson[], unreadable: "skip" | "throw") {
  const read = async (snapshot: SnapshotJson): Promise<string[]> => {
    const manifests = await readManifestList(table, snapshot).catch((error: unknown) => {
      if (unreadable === "skip" && error instanceof CorruptTableError) return [];
      throw error;
    });
    return manifests.map((manifest) => manifest.manifest_path).concat(snapshot["manifest-list"] ?? []);
  };
  const locations = new Set<string>();
  for await (const paths of inBatches(snapshots, 16, read)) {
    for (const path of paths) locations.add(table.resolved.paths.resolve(path));
  }
  return locations;
}
