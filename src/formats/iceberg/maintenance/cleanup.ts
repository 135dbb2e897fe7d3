// Tells vacuum which files an Iceberg table still needs, and commits the expiry of snapshots.
//
// Invariant: every file that is reachable from a snapshot in the current metadata is reported. Expiry only removes
// snapshots from the metadata, so a file is deleted only after a commit has made it unreachable.
//
// Races: a writer can move a ref onto a snapshot that is about to expire, so the expiry requires the refs to be
// unmoved. Another cleanup can delete manifests while they are being read, so the work then starts again on newer
// metadata.
//
// Specification: "Snapshot Retention Policy".

import type { Environment } from "../../../util/environment.js";
import { CommitUnknownError, messageOf } from "../../../util/errors.js";
import { StorageError, UnsupportedError } from "../../../util/errors.js";
import { joinLocation, parentOf } from "../../../storage/location.js";
import { checkCollectable, noBacklogIfRefused } from "../../cleanup.js";
import type { Backlog, Cleanup, Expiry, ExpiryRequest, ExternalFiles, LiveFile } from "../../cleanup.js";
import { without } from "../../restoration.js";
import { refsOf } from "../metadata/snapshot-refs.js";
import { assertExclusiveLocation } from "./shared-location.js";
import { nextTimestamp } from "../commit/commit.js";
import { corrupt, MissingFileError } from "../util/errors.js";
import { parentIdOf, versionOf } from "../metadata/snapshots.js";
import type { ExpiredSnapshots } from "./expired-snapshots.js";
import { neededOnlyBy, visitFiles } from "./snapshot-files.js";
import { HINT, isMetadataName, MetadataFolder, trackedFiles } from "../operations/metadata-folder.js";
import { listUntrackedInCatalog, listUntracked, traceUntracked } from "../operations/old-metadata.js";
import { applyRetention } from "./expiry.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { statisticsFiles } from "../metadata/statistics-files.js";
import { refsUnchanged, type Update } from "../metadata/updates.js";
import { externalFiles } from "../metadata/write-paths.js";
import { verifyBranches } from "./verify.js";

const ORPHAN_AGE_MS = 3 * 86_400_000;

/** A version is retained for as long as the metadata has its snapshot. Expiry only takes snapshots out of that. */
export class IcebergCleanup implements Cleanup {
  readonly sweepsMetadata = true;
  readonly hiddenFolders = [];
  readonly #newest: () => Promise<IcebergSnapshot>;
  readonly #environment: Environment;
  readonly #expired: ExpiredSnapshots;

  constructor(newest: () => Promise<IcebergSnapshot>, environment: Environment, expired: ExpiredSnapshots) {
    this.#expired = expired;
    this.#newest = newest;
    this.#environment = environment;
  }

  async vacuumRetention(): Promise<number> {
    await this.#owned();
    return ORPHAN_AGE_MS;
  }

  async externalFiles(): Promise<ExternalFiles | undefined> {
    const { source, table } = (await this.#newest()).parts;
    return externalFiles(source.metadata.properties, table.resolved.paths);
  }

  verify(since?: number): Promise<LiveFile[]> {
    return this.#onNewest((head) => verifyBranches(head, since));
  }

  async historyStart(): Promise<number> {
    const { metadata } = (await this.#newest()).parts.source;
    // Snapshots of format version 1 have no number, so their loss shows only in the parent of the oldest that is left.
    const { snapshots, "last-sequence-number": last } = metadata;
    const isWhole = snapshots.length === last && snapshots.every((it) => versionOf(it) > (parentIdOf(it) ? 1 : 0));
    if (isWhole && (last > 0 || metadata["format-version"] > 1)) return -Infinity;
    // Expiry drops the snapshot log up to the last entry of an expired snapshot, so the rest of the log is complete.
    return metadata["snapshot-log"][0]?.["timestamp-ms"] ?? Infinity;
  }

  visitReachableFiles(_before: number, visit: (location: string) => void): Promise<void> {
    return this.#onNewest((head) => this.#neededBy(head, visit));
  }

  async #onNewest<T>(work: (head: IcebergSnapshot) => Promise<T>): Promise<T> {
    for (let head = await this.#newest(); ;) {
      try {
        return await work(head);
      } catch (error) {
        if (!(error instanceof MissingFileError)) throw error;
        // Another cleanup may have expired a snapshot and deleted its files. It is corruption only if the metadata is
        // current.
        const stale = head.parts.source.location;
        head = await this.#newest();
        if (head.parts.source.location === stale) throw error;
      }
    }
  }

  async #neededBy(head: IcebergSnapshot, visit: (location: string) => void): Promise<void> {
    const { table, source, operations } = head.parts;
    const folder = joinLocation(table.resolved.paths.root, "metadata");
    if (operations.hasExternalPointer) await assertExclusiveLocation(new MetadataFolder(table.store, folder), source);
    const current = parentOf(source.location);
    if (operations.hasExternalPointer && !operations.serviceWritesMetadata && current !== folder)
      await assertExclusiveLocation(new MetadataFolder(table.store, current), source, true);
    for (const name of await table.store.list(folder)) {
      if (isMetadataName(name) || name === HINT) visit(joinLocation(folder, name));
    }
    // A catalog may keep its metadata files in another of the table's folders.
    if (operations.hasExternalPointer) {
      for (const path of trackedFiles(source)) visit(table.resolved.paths.resolve(path));
    }
    for (const location of (await operations.catalogFiles?.()) ?? []) visit(location);
    // This includes the statistics files of snapshots that another engine has expired, since the metadata still names
    // them.
    for (const { path } of statisticsOf(head)) visit(table.resolved.paths.resolve(path));
    await visitFiles(head, source.metadata.snapshots, visit);
  }

  async obsoleteMetadataFiles(before: number): Promise<string[]> {
    const { table, source, operations } = (await this.#owned()).parts;
    // A catalog deletes the metadata files that it wrote.
    if (operations.serviceWritesMetadata) return [];
    const { paths } = table.resolved;
    if (!operations.hasExternalPointer) return listUntracked(table.store, paths.root, source, before);
    await assertExclusiveLocation(new MetadataFolder(table.store, joinLocation(paths.root, "metadata")), source);
    return listUntrackedInCatalog(table.store, paths, source, before);
  }

  async supersededMetadataFiles(): Promise<string[]> {
    return superseded(await this.#owned());
  }

  releasedMetadataFiles(): Promise<string[]> {
    return this.#onNewest((head) => this.#expired.takeFiles(head, this.#environment.now()));
  }

  backlog(maxVersions?: number): Promise<Backlog> {
    return this.#backlog(maxVersions).catch(noBacklogIfRefused);
  }

  async #backlog(maxVersions: number | undefined): Promise<Backlog> {
    const head = await this.#owned();
    checkCollectable(head);
    const { source } = head.parts;
    const expirable = applyRetention(source, { maxVersions, force: true }, this.#environment.now()).snapshots.length;
    const retained = source.metadata.snapshots.length - expirable;
    return { expirable, retained, oldMetadataFiles: (await superseded(head, 1)).length };
  }

  async planExpiry(request: ExpiryRequest): Promise<Expiry> {
    const head = await this.#owned();
    const { snapshots, refs } = applyRetention(head.parts.source, request, this.#environment.now());
    const ids = snapshots.map((snapshot) => snapshot["snapshot-id"]);
    const updates: Update[] = refs.map((name) => ({ action: "remove-snapshot-ref", "ref-name": name }));
    if (ids.length > 0) updates.push({ action: "remove-snapshots", "snapshot-ids": ids });
    const gone = new Set(ids);
    const statistics = statisticsOf(head);
    // A retained snapshot may share a statistics file with an expired one.
    const kept = statistics.filter(({ snapshotId }) => !gone.has(snapshotId));
    const locationOf = ({ path }: { path: string }): string => head.parts.table.resolved.paths.resolve(path);
    const locations = without(statistics, kept, locationOf).map(locationOf);
    return {
      versions: snapshots.map(versionOf).sort((a, b) => a - b),
      refs,
      files: [],
      released: async () => [...(await neededOnlyBy(head, snapshots, request.signal)), ...locations],
      isCommit: updates.length > 0,
      commit: async () => {
        if (updates.length > 0 && !(await this.#commit(head, updates))) return false;
        this.#expired.add(snapshots, head.parts.source.metadata, this.#environment.now());
        return true;
      },
    };
  }

  async #commit({ parts: { source, operations } }: IcebergSnapshot, updates: readonly Update[]): Promise<boolean> {
    const { metadata } = source;
    const requirements = refsUnchanged(metadata, refsOf(metadata).keys());
    const timestamp = nextTimestamp(metadata, this.#environment.now(), true);
    const edit = { commitId: this.#environment.uuid(), timestamp, requirements, updates };
    // Without a catalog, an unknown outcome can be treated as lost: a new plan finds whatever is still left to expire.
    const result = await operations.commit(source, edit).catch((error: unknown) => {
      if (!(error instanceof CommitUnknownError)) throw error;
      // A catalog may still apply the request, or keep failing in this way, so planning again could loop for ever.
      return operations.checksOnlyRequirements
        ? ({ outcome: "unknown", cause: error.cause } as const)
        : ({ outcome: "lost" } as const);
    });
    if (result.outcome !== "unknown") return result.outcome === "committed";
    const { cause } = result;
    throw new StorageError(
      `The expiry may or may not have landed: ${messageOf(cause).replace(/\.$/, "")}. Run it again.`,
      { cause },
    );
  }

  async #owned(): Promise<IcebergSnapshot> {
    const head = await this.#newest();
    const { source, operations, table } = head.parts;
    operations.checkWritable(source);
    const { moved, recorded } = table.resolved.paths;
    if (!moved) return head;
    throw new UnsupportedError(
      `Cleaning up a moved Iceberg table is not supported: its metadata places it at ${recorded}. Open it there.`,
    );
  }
}

/** A table that has switched the deletion of old metadata files off keeps them until a vacuum. */
async function superseded({ parts: { table, source, operations } }: IcebergSnapshot, mostLogs?: number) {
  const { store, resolved } = table;
  const setting = source.metadata.properties["write.metadata.delete-after-commit.enabled"];
  if (setting?.trim().toLowerCase() === "false") return [];
  return operations.hasExternalPointer
    ? traceUntracked(store, resolved.paths, source, mostLogs)
    : listUntracked(store, resolved.paths.root, source, Infinity);
}

function statisticsOf({ parts: { source } }: IcebergSnapshot): ReturnType<typeof statisticsFiles> {
  try {
    return statisticsFiles(source.metadata);
  } catch (error) {
    throw corrupt(source.location, error);
  }
}
