// A clone is a new table whose first commit adds the data files of one version of another: shared, or copied.
//
// Invariant: the clone has exactly that version's rows. Its deletes are always its own, written anew as masks, so it
// shares nothing but data files.
//
// Race: another writer creates a table in the same folder. The clone is then refused, and deletes its copies. Each copy
// has a name of its own, so that cannot harm a rival clone of the same source.

import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SHALLOW_CLONE_OF } from "../formats/cleanup.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { AddedFile } from "../model/table/change.js";
import { sizeOf, type DataFile } from "../model/table/data-file.js";
import { dataFileName, parseDataFileName } from "../model/table/file-names.js";
import { partitionFolder } from "../model/table/partitioning.js";
import { reasonOf } from "../storage/disk.js";
import { isWithin, nameOf } from "../storage/location.js";
import { isSameKind } from "../storage/open-store.js";
import type { StorageOptions } from "../storage/options.js";
import { resolveLocation } from "../storage/resolve-location.js";
import type { Transaction } from "../transaction/transaction.js";
import { CorruptTableError, InputError, StorageError, UnsupportedError, VarveError } from "../util/errors.js";
import { locateNewFile } from "../storage/data-location.js";
import { mapInParallel } from "../util/parallel.js";
import { checkBoolean } from "../util/setting-checks.js";
import { findOrPlace } from "./locate/locate.js";
import { headOrElse } from "./locate/new-table.js";
import { assertOwnsFiles } from "./locate/read-only-mirror.js";
import { commitWork } from "./run/commit-work.js";
import { readRowCount, liveFiles } from "./run/live-files.js";
import type { TableContext } from "./shared/context.js";
import { WORK_KEYS, type WorkOptions } from "./shared/options.js";
import { toSelector, type At } from "./shared/time-travel.js";
import type { AnyVersion } from "./shared/version.js";

/** The options of `clone`. They can select the version to clone, which by default is the newest. */
export interface CloneOptions extends At<AnyVersion>, WorkOptions {
  /**
   * Gives the clone its own copies of the data files. By default the clone is shallow, and reads the files of its
   * source.
   *
   * A shallow Iceberg clone has `gc.enabled=false`, since other engines' cleanup would delete the source's files. Varve
   * still cleans up the clone's own files, unless you unset its property `varve.shallow-clone-of`.
   */
  readonly deep?: boolean;
  /** The storage options for the clone's location. By default those of the source table. */
  readonly storage?: StorageOptions;
}

/** The new table, and what it took from its source. */
export interface CloneResult {
  /** The clone's folder. */
  readonly location: string;
  /** The version of the clone's first commit. */
  readonly version: number;
  /** The version of the source table that was cloned. */
  readonly sourceVersion: number;
  readonly rows: number;
  readonly filesAdded: number;
  /** The size of the data files that were copied, which is 0 for a shallow clone. */
  readonly bytesCopied: number;
}

export async function clone(source: TableContext, to: string | URL, options: CloneOptions): Promise<CloneResult> {
  const at = toSelector(options, "deep", "storage", ...WORK_KEYS);
  const { deep = false, storage = source.options.storage, signal, onProgress } = options;
  checkBoolean(deep, "deep");
  assertOwnsFiles(source);
  const [from, location] = [source.format.root, resolveLocation(to)];
  if (isWithin(location, from) || isWithin(from, location)) throw overlaps(from);
  if (!deep && !isSameKind(from, location)) {
    throw new UnsupportedError("A shallow clone must be on the same kind of storage as its source. Make a deep one.");
  }

  const state = await source.format.load(at);
  const written = (await source.format.cleanup.externalFiles?.())?.folders.find((it) => isWithin(it, location));
  if (written !== undefined) throw overlaps(written);
  const target = await findOrPlace(location, source.format.name, { ...source.options, catalog: undefined, storage });
  // That others share the source's files says nothing of the clone's own.
  const properties = { [SHALLOW_CLONE_OF]: deep ? undefined : from, "gc.enabled": undefined };
  const draft = () => target.format.draftClone(state, properties);
  const { value, result } = await commitWork(
    target,
    { signal, onProgress },
    async (transaction) => {
      if (transaction.base.version >= 0) {
        throw new InputError("A table is already here. A clone needs a new folder.", { code: "TABLE_EXISTS" });
      }
      const added = await takeFiles({ source, target, transaction, options }, state);
      const inserted = added.reduce((sum, file) => sum + file.rows - (file.deletedRows?.count ?? 0), 0);
      const cloned = { source: from, version: state.version, deep };
      transaction.record({ operation: "clone", added, rows: { inserted }, cloned });
      return deep ? sizeOf(added) : 0;
    },
    () => headOrElse(target, draft),
  );
  const { version, rowsInserted: rows, filesAdded } = result;
  return { location, version, sourceVersion: state.version, rows, filesAdded, bytesCopied: value! };
}

function overlaps(location: string): InputError {
  return new InputError(`The clone's folder overlaps ${location}, so a vacuum of one table could harm the other.`);
}

interface Cloning {
  readonly source: TableContext;
  readonly target: TableContext;
  readonly transaction: Transaction;
  readonly options: CloneOptions;
}

/** The files of `state` as the clone adds them. For a deep clone, the copies are then in place. */
async function takeFiles(cloning: Cloning, state: TableSnapshot): Promise<AddedFile[]> {
  const { source, target, transaction, options } = cloning;
  const settings = transaction.begin("clone");
  const live = [...(await liveFiles(source, state, "A clone")).values()];
  const inside = live.find(({ file }) => isWithin(file.location, target.format.root));
  if (inside) throw overlaps(inside.file.location);

  let done = 0;
  return mapInParallel(live, async ({ file: original, allDeleted }): Promise<AddedFile> => {
    options.signal?.throwIfAborted();
    const { spec, partition } = original;
    // A shallow clone reads the file through its own store, which may have other credentials.
    const size = await storedSize(options.deep ? source : target, original, state.version);
    const rows = original.rows ?? (await readRowCount(source, original.location));
    const { relativePath, location } = options.deep
      ? locateNewFile(target.format.root, settings, partitionFolder(spec, partition), copyName(target, original))
      : { relativePath: "", location: original.location };
    if (options.deep) await copy(cloning, original.location, size, location);
    options.onProgress?.({ phase: options.deep ? "writing" : "scanning", fraction: ++done / live.length });
    return {
      ...{ original, location, relativePath, size, rows, spec, partition, deletes: [], metrics: new Map() },
      statistics: (field) => original.statistics(field),
      deletedRows: allDeleted.count > 0 ? allDeleted : undefined,
    };
  });
}

/** The real size, since readers find the footer by it and other writers sometimes record a wrong one. */
async function storedSize({ store }: TableContext, file: DataFile, version: number): Promise<number> {
  const { location } = file;
  const size = (await store.stat(location))?.size;
  if (size === undefined) {
    const message = `Version ${version} cannot be cloned, as its file ${location} is gone, perhaps vacuumed.`;
    throw new InputError(message, { code: "VERSION_NOT_FOUND" });
  }
  if (size === file.size || file.isSizeLoose) return size;
  const message = `The data file ${location} has ${size} bytes, and the table records ${file.size}.`;
  throw new CorruptTableError(message, { file: location });
}

/**
 * Varve recognises its own files, and how they were compacted, by their names. So the copy of such a file keeps its
 * name, apart from the UUID.
 */
function copyName({ environment }: TableContext, { location }: DataFile): string {
  const name = nameOf(location);
  const own = parseDataFileName(name);
  if (own) return dataFileName(environment.uuid(), own.tag);
  return `copy-${environment.uuid()}${/\.[a-z]+$/.exec(name)?.[0] ?? ""}`;
}

const CHUNK_BYTES = 8 * 2 ** 20;

async function copy({ source, target, transaction, options }: Cloning, from: string, size: number, to: string) {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let offset = 0; offset < size; offset += CHUNK_BYTES) {
      const length = Math.min(CHUNK_BYTES, size - offset);
      const bytes = await source.store.read(from, { offset, length });
      if (bytes?.length !== length) {
        throw new CorruptTableError(`The data file ${from} changed or went while it was copied.`, { file: from });
      }
      yield bytes;
    }
  }
  const staging = await target.store.stagingFolder(target.format.root);
  try {
    const draft = join(staging, "copy");
    await writeFile(draft, chunks(), { signal: options.signal }).catch((cause: unknown) => {
      options.signal?.throwIfAborted();
      if (cause instanceof VarveError) throw cause;
      throw new StorageError(`Cannot write ${to}: ${reasonOf(cause)}.`, { file: to, cause });
    });
    transaction.willWrite(to);
    await target.store.moveIn([{ from: draft, to }]);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
