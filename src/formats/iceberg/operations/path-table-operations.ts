// Loads and commits the metadata of a table that has no catalog.
//
// Invariant: the current version is the highest `vN.metadata.json`. A commit creates the next file only if it is
// absent, and is reported as successful only if it is the newest version or a later version contains it.
//
// Race: while this writer is slow, others commit vN and later versions, and cleanup deletes vN. Creating vN then
// succeeds, but no reader sees it. So `#isHead` checks before publishing that the base is still the newest version, and
// `#confirm` checks afterwards that the base's file is unchanged and the hint is not ahead. If the store keeps failing
// when the base's file is checked, that file is taken to be unchanged. A load makes the same checks as `#isHead`, and
// stands in for it if it ran while the commit's files were written.
//
// Specification: "File System Tables". It commits by a rename, and calls the scheme deprecated and unsafe on object
// stores and local disks. Varve uses the store's atomic create-if-absent in place of the rename.

import { CommitUnknownError, CorruptTableError, UnsupportedError } from "../../../util/errors.js";
import { gzip } from "../../../storage/compression.js";
import { joinLocation, nameOf } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import { versionLost } from "../../check.js";
import { confirm, publish } from "../../publish.js";
import {
  hasCommit,
  type TableOperations,
  type Edit,
  type MetadataVersion,
  type CommitOutcome,
} from "./table-operations.js";
import { MissingFileError } from "../util/errors.js";
import { catalogNumber, MetadataFolder, versionName, versionNumber } from "./metadata-folder.js";
import type { Listing, MetadataFile } from "./metadata-folder.js";
import { numberOf, probe } from "./probe.js";
import { ByteWriter } from "../avro/binary.js";
import { encodeMetadata } from "../metadata/metadata-text.js";
import type { TableMetadata } from "../metadata/metadata.js";
import { copyError, lastReadable } from "./newest-file.js";
import { isNameReused, successorOf, withLogEntry } from "./metadata-log.js";
import { deleteUntracked } from "./old-metadata.js";
import { TablePaths } from "../metadata/paths.js";
import { commitSettingsOf } from "../metadata/properties.js";
import { applyUpdates, checkRequirements } from "../metadata/updates.js";
import type { Emit } from "../../../util/events/events.js";
import { warnOf } from "../../../util/events/warnings.js";

/** How many times to list the folder when cleanup keeps deleting the newest listed file before it can be read. */
const MAX_LISTINGS = 10;

/** A table whose current version is the highest `vN.metadata.json` in its folder. To commit is to create the next. */
export class PathTableOperations implements TableOperations {
  readonly #store: Store;
  readonly #root: string;
  readonly #emit: Emit | undefined;
  readonly #folder: MetadataFolder;
  #head: MetadataFile | undefined;
  #listed: { readonly names: string[]; readonly listing?: Listing } | undefined;
  /**
   * The last commit's buffer, kept for reuse. With thousands of snapshots, garbage collection of a new buffer after
   * each commit took a fifth of the time.
   */
  #spareWriter: ByteWriter | undefined;

  constructor(store: Store, root: string, emit?: Emit) {
    this.#emit = emit;
    this.#store = store;
    this.#root = root;
    this.#folder = new MetadataFolder(store, joinLocation(root, "metadata"), warnOf(emit, "METADATA_IGNORED", root));
  }

  /** Keeps its listing for the first load. A hint with no metadata file counts as a table whose metadata is lost. */
  async exists(): Promise<boolean> {
    const { names, hasHint } = (this.#listed = await this.#folder.listWithHint());
    return names.length > 0 || (hasHint && (await this.#folder.hintedNumber()) > 0);
  }

  async load(): Promise<MetadataFile | undefined> {
    const known = this.#head;
    const found = await this.#findSoundNewest(known).catch((error: unknown) => {
      // Forget the cached head, so that each later load lists the folder and finds either the corruption or its repair.
      if (error instanceof CorruptTableError) this.#head = undefined;
      throw error;
    });
    const isSameTable = known?.metadata["table-uuid"] && known.metadata["table-uuid"] === found?.metadata["table-uuid"];
    if (isSameTable && numberOf(found) >= 0 && numberOf(found) < numberOf(known)) {
      throw versionLost(this.#folder.locate(versionName(numberOf(found) + 1, false)), `v${numberOf(known)}`);
    }
    // A concurrent call may have advanced the cached head. The head moves backwards only if the table was replaced.
    if (this.#head === known) return (this.#head = found);
    if (found) this.#advance(found);
    return numberOf(found) >= 0 && numberOf(found) < numberOf(this.#head) ? this.#head : found;
  }

  /** For a table whose newest version is damaged or lost. */
  lastReadable(): Promise<MetadataVersion | undefined> {
    return lastReadable(this.#folder);
  }

  recent(): MetadataVersion | undefined {
    return this.#store.isRemote ? this.#head : undefined;
  }

  checkWritable({ location }: MetadataVersion): void {
    if (versionNumber(nameOf(location)) === undefined) {
      throw new UnsupportedError(
        `A catalog owns this table (its metadata file is ${nameOf(location)}), so it is read-only by path: ` +
          "the catalog would not see the write. Write through the catalog.",
      );
    }
  }

  async commit(base: MetadataVersion | undefined, edit: Edit, { isJustLoaded = false } = {}): Promise<CommitOutcome> {
    // A catalog may have taken the table over since the write began.
    if (base) this.checkWritable(base);
    checkRequirements(edit.requirements, base?.metadata);
    const previous = base as MetadataFile | undefined;
    const number = previous ? numberOf(previous) + 1 : 1;
    const edited = applyUpdates(base?.metadata, edit.updates, edit.timestamp);
    const paths = new TablePaths(this.#root, edited.location);
    const metadata = base ? withLogEntry(edited, base, paths.record(`metadata/${nameOf(base.location)}`)) : edited;
    const { gzipMetadata, deletesOldMetadata } = commitSettingsOf(metadata.properties);
    const location = this.#folder.locate(versionName(number, gzipMetadata));

    // Create-if-absent is not enough: the version may exist under another suffix, or may have existed and been cleaned
    // up.
    if (!isJustLoaded && !(await this.#isHead(previous))) return { outcome: "lost" };
    const writer = this.#spareWriter ?? new ByteWriter();
    this.#spareWriter = undefined;
    const json = encodeMetadata(metadata, writer);
    const failure = await publish(this.#store, location, gzipMetadata ? gzip(json) : json);
    if (failure) return failure;
    // A request to a remote store may have been sent twice, and the other copy may still be reading the bytes.
    if (!this.#store.isRemote) this.#spareWriter = writer;

    // A request that fails leaves the file to be read again by the next load.
    const listing = this.#folder.prefersListing
      ? await this.#folder.listVersions(number - 1).catch(() => undefined)
      : undefined;
    const isListed = listing !== undefined && this.#folder.prefersListing;
    const [info, standing] = await Promise.all([
      isListed ? listing.get(nameOf(location)) : this.#store.stat(location).catch(() => undefined),
      this.#confirm(previous, { location, metadata }, edit.commitId, listing),
    ]);
    if (standing === "stray") return { outcome: "lost" };
    const version = { location, metadata, info, isListed };
    // If later versions exist, this file may be a duplicate under a name that cleanup freed, so it must not become the
    // head.
    if (standing === "newest") {
      this.#advance(version);
      const warn = warnOf(this.#emit, "HINT_NOT_WRITTEN", this.#root);
      // A throttled hint is written later, but only if a hint already exists. So the first commit must wait for its
      // own.
      await this.#folder.writeHint(number, previous && warn).catch(warn);
      if (deletesOldMetadata)
        await deleteUntracked(this.#store, this.#root, version).catch(
          warnOf(this.#emit, "OLD_METADATA_NOT_DELETED", this.#root),
        );
    }
    return { outcome: "committed", version };
  }

  #advance(version: MetadataFile): void {
    if (numberOf(version) > numberOf(this.#head)) this.#head = version;
  }

  async #isHead(version: MetadataFile | undefined): Promise<boolean> {
    if (!version) return (await this.#folder.list()).length === 0;
    const newest = await this.#findNewest(version);
    return newest?.location === version.location && isSameVersion(newest.metadata, version.metadata);
  }

  /**
   * Checks that the version just published did not reuse a name that cleanup had freed. It is then either the newest
   * version or followed by others, and otherwise a stray. It throws `CommitUnknownError` if nothing shows which.
   */
  async #confirm(
    previous: MetadataFile | undefined,
    version: MetadataVersion,
    commitId: string,
    listing: Listing | undefined,
  ): Promise<"newest" | "followed" | "stray"> {
    const number = numberOf(version);
    // The commit point has passed, so a failure of these reads must not fail the commit.
    const [followsOn, hinted] = await Promise.all([
      // The first version has no previous file to check, and the hint can be out of date, so the folder must be listed.
      confirm(
        async () => (previous ? this.#folder.isUnchanged(previous, listing) : (await this.#folder.list()).length === 1),
        warnOf(this.#emit, "COMMIT_NOT_CONFIRMED", this.#root),
      ),
      this.#folder.hintedNumber(listing),
    ]);
    if (followsOn && hinted <= number) return "newest";
    const newest = await this.#discover().catch(() => undefined);
    if (followsOn && numberOf(newest) === number) return "newest";
    if (newest && numberOf(newest) > number) {
      if (hasCommit(newest.metadata, commitId)) return "followed";
      // The commit's snapshot may have expired already, but the version that followed it still has it.
      const next = await successorOf(this.#folder, version, newest).catch(() => undefined);
      if (next && hasCommit(next.metadata, commitId)) return "followed";
      const isSameTable = newest.metadata["table-uuid"] === version.metadata["table-uuid"];
      if (!followsOn && isSameTable && (await isNameReused(this.#folder, version, newest).catch(() => false)))
        return "stray";
    }
    throw new CommitUnknownError(commitId, `old metadata files were cleaned up while v${number} was being written`);
  }

  async #findSoundNewest(known: MetadataFile | undefined): Promise<MetadataFile | undefined> {
    const found = await this.#findNewest(known);
    const error = found && found !== known && (await copyError(this.#folder, found));
    if (error) throw error;
    return found;
  }

  async #findNewest(known: MetadataFile | undefined): Promise<MetadataFile | undefined> {
    return (await probe(this.#folder, known)) ?? this.#discover();
  }

  async #discover(): Promise<MetadataFile | undefined> {
    const listed = this.#listed;
    this.#listed = undefined;
    const isNumbered = listed?.names.every((name) => versionNumber(name) !== undefined);
    const probed = listed && isNumbered ? await this.#newestListed(listed.names, listed.listing) : undefined;
    if (probed) return probed;
    // Between a listing and the read, cleanup can free the name and a slow writer reuse it. Later versions then exist,
    // so the file is accepted only once a probe or another listing finds none.
    let newest: MetadataFile | undefined;
    for (let listings = 1; ; listings++) {
      const loss = newest && (await this.#folder.lossAfter(nameOf(newest.location)));
      if (newest && !loss && numberOf(newest) < 0) return newest;
      const { names, hasHint, listing } = await this.#folder.listWithHint();
      if (names.length === 0) return hasHint ? this.#unlessAllLost() : undefined;
      if (newest && !names.some((name) => follows(name, newest!)) && (await this.#folder.isUnchanged(newest))) {
        if (loss) throw loss;
        return newest;
      }
      newest = await this.#folder.newestOf(names, undefined, listing);
      const current = numberOf(newest) < 0 ? (hasHint ? undefined : newest) : await probe(this.#folder, newest);
      if (current) return current;
      if (listings === MAX_LISTINGS) throw new MissingFileError(this.#folder.locate(names.at(-1)!));
    }
  }

  async #newestListed(names: readonly string[], listing: Listing | undefined): Promise<MetadataFile | undefined> {
    // The folder remembers the hint, which saves the probe a round trip.
    const [newest] = await Promise.all([
      this.#folder.newestOf(names, undefined, listing),
      listing && this.#folder.hintedNumber(listing),
    ]);
    return probe(this.#folder, newest);
  }

  /** For a folder that was listed with a hint but no metadata file: throws if a second listing confirms the loss. */
  async #unlessAllLost(): Promise<MetadataFile | undefined> {
    const loss = await this.#folder.lossAfter(undefined);
    if ((await this.#folder.list()).length > 0) return this.#discover();
    if (loss) throw loss;
    return undefined;
  }
}

/** Whether a file's name is of a later version, in the numbering that this version has. */
function follows(name: string, version: MetadataVersion): boolean {
  const numberIn = numberOf(version) < 0 ? catalogNumber : versionNumber;
  return (numberIn(name) ?? -1) > (numberIn(nameOf(version.location)) ?? -1);
}

function isSameVersion(a: TableMetadata, b: TableMetadata): boolean {
  return ["table-uuid", "last-updated-ms", "current-snapshot-id"].every((key) => a[key] === b[key]);
}
