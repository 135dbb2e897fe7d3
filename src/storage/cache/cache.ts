// The disk cache of remote data files, which all of a user's processes share without locks.
//
// Invariant: a reader sees only bytes of the remote file as it was when the lease began. Two races threaten that.
// Another process may evict an entry during a read, so each lease reads through its own hard links, which POSIX keeps
// valid after the entry's name is removed. The remote file may have been replaced, so each lease checks its size, time
// and ETag first. copy.ts fills an entry, and eviction.ts keeps the cache within its size limit.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { InputError, missingFile, StorageError, VarveError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import { reasonOf } from "../disk.js";
import { nameOf } from "../location.js";
import type { CacheOptions } from "../options.js";
import { LEASES_PER_CACHE } from "../store.js";
import type { ByteRange, CopyHint, FileInfo, Lease, LocalFile } from "../store.js";
import { Copy, type Downloaded, type Origin } from "./copy.js";
import { evict, FILES, reserve, SLICES, WORK, workName } from "./eviction.js";
import { warnOf } from "../../util/events/warnings.js";
import type { Emit } from "../../util/events/events.js";

/** The remote store from which the cache downloads. */
export interface CacheSource {
  stat(location: string): Promise<FileInfo | undefined>;
  /** As in `Service`. */
  describesDownloads(location: string): Promise<boolean>;
  download(location: string, range: ByteRange, signal?: AbortSignal): Promise<Downloaded | undefined>;
}

/** Leases local copies of remote files to the engine, which reads only the local disk. */
export class Cache {
  readonly maxBytes: number;
  readonly #folder: string;
  readonly #warn: (error: unknown) => undefined;

  constructor({ folder, maxBytes }: CacheOptions = {}, emit?: Emit) {
    this.#warn = warnOf(emit, "CACHE_NOT_CLEANED");
    const { VARVE_CACHE_DIR, VARVE_CACHE_BYTES } = process.env;
    // The default is not in the home folder, because a serverless function cannot write there.
    this.#folder = resolve(folder ?? (VARVE_CACHE_DIR || join(tmpdir(), `varve-cache-${process.getuid?.() ?? ""}`)));
    this.maxBytes = maxBytes ?? Number(VARVE_CACHE_BYTES || 2 ** 31);
    if (!(this.maxBytes > 0)) throw new InputError("VARVE_CACHE_BYTES must be a number of bytes.");
  }

  /** Creates an empty working folder. If the process dies before removing the folder, a later eviction removes it. */
  workFolder(): Promise<string> {
    return this.#guard(async () => {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      const { uid, mode } = await stat(this.#folder);
      if (process.getuid && (uid !== process.getuid() || mode & 0o022))
        throw new Error("it must belong to this user, and no other may write to it");
      const folder = join(this.#folder, WORK, workName());
      for (const made of [join(this.#folder, FILES), join(this.#folder, SLICES), folder])
        await mkdir(made, { recursive: true, mode: 0o700 });
      return folder;
    });
  }

  async acquireLocal(
    source: CacheSource,
    locations: readonly string[],
    hints: readonly CopyHint[] = [],
  ): Promise<Lease> {
    const folder = await this.workFolder();
    const copies: Copy[] = [];
    let hasWarned = false;
    // A cache that cannot be cleaned fails in the same way for each range.
    const warnOnce = (error: unknown): void => {
      if (!hasWarned) this.#warn(error);
      hasWarned = true;
    };
    const makeRoom = (bytes: number) => reserve(this.#folder, bytes, this.maxBytes, warnOnce);
    const end = async (): Promise<void> => {
      await Promise.all(copies.map((copy) => copy.close().catch(this.#warn)));
      await rm(folder, { recursive: true, force: true }).catch(this.#warn);
      // What this lease held may have kept the cache over its limit.
      (await makeRoom(0))();
    };
    const acquire = async (location: string, index: number): Promise<LocalFile> => {
      const { first, slice } = hints[index] ?? {};
      const entry = this.#entry(location, slice);
      const download: Origin["download"] = async (range, signal) =>
        (await source.download(location, range, signal)) ?? missing(location);
      // The store is asked on every lease, so that a cached copy is never read after its file was replaced, deleted or
      // made inaccessible.
      const savesStat = first?.length && !existsSync(entry) && (await source.describesDownloads(location));
      const early = savesStat ? await download(first) : undefined;
      const info = early?.info ?? (await source.stat(location)) ?? missing(location);
      const name = nameOf(location).replace(/[^\w.-]/g, "_");
      const path = join(folder, `${index}-${name.slice(-100)}`);
      const origin = { location, info, download, reserve: makeRoom };
      const copy = await this.#guard(() => Copy.open(entry, path, origin));
      copies.push(copy);
      // Bytes that came without the file's ETag may be those of the file that it replaced.
      if (early?.info) await this.#guard(() => copy.add(first!.offset, early));
      return {
        location,
        path,
        copy: { size: info.size, fill: (ranges, signal) => this.#guard(() => copy.fill(ranges, signal), signal) },
      };
    };
    const load = (): number => (copies.reduce((sum, copy) => sum + copy.wanted, 0) * LEASES_PER_CACHE) / this.maxBytes;
    try {
      return { files: await settleAll(locations.map(acquire)), load, end };
    } catch (error) {
      await end();
      throw error;
    }
  }

  /** As `DataStore.reserveLocal`. */
  reserve(bytes: number): Promise<() => void> {
    return reserve(this.#folder, bytes, this.maxBytes, this.#warn);
  }

  async forget(location: string): Promise<void> {
    const entry = this.#entry(location);
    const folder = join(this.#folder, SLICES);
    const slices = (await readdir(folder).catch(() => [])).filter((name) => name.startsWith(basename(entry)));
    for (const path of [entry, ...slices.map((name) => join(folder, name))]) await evict(path).catch(this.#warn);
  }

  #entry(location: string, slice?: number): string {
    const name = createHash("sha256").update(location).digest("hex").slice(0, 32);
    return slice === undefined ? join(this.#folder, FILES, name) : join(this.#folder, SLICES, `${name}-${slice}`);
  }

  async #guard<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof VarveError) throw cause;
      const advice = "Set storage.cache.folder or VARVE_CACHE_DIR to use another.";
      throw new StorageError(`Cannot use the cache in ${this.#folder}: ${reasonOf(cause)}. ${advice}`, { cause });
    }
  }
}

function missing(location: string): never {
  throw missingFile(location);
}
