// The disk cache of remote data files, which all of a user's processes share without locks.
//
// Invariant: a reader sees only bytes of the remote file as it was when the lease began. Two races threaten that.
// Another process may evict an entry during a read, so each lease reads through its own hard links, which POSIX keeps
// valid after the entry's name is removed. The remote file may have been replaced, so each lease checks its size, time
// and ETag first. copy.ts fills an entry, and eviction.ts keeps the cache within its size limit.

import { createHash } from "node:crypto";
import { mkdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { InputError, missingFile, StorageError, VarveError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import { reasonOf } from "../disk.js";
import { nameOf } from "../location.js";
import type { CacheOptions } from "../options.js";
import type { ByteRange, FileInfo, Lease, LocalFile } from "../store.js";
import { Copy } from "./copy.js";
import { account, evict, FILES, WORK, workName } from "./eviction.js";
import { warnOf } from "../../util/warnings.js";
import type { Emit } from "../../util/events.js";

/** The remote store from which the cache downloads. */
export interface CacheSource {
  stat(location: string): Promise<FileInfo | undefined>;
  read(location: string, range: ByteRange, signal?: AbortSignal): Promise<Uint8Array | undefined>;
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
      for (const made of [join(this.#folder, FILES), folder]) await mkdir(made, { recursive: true, mode: 0o700 });
      return folder;
    });
  }

  async acquireLocal(source: CacheSource, locations: readonly string[]): Promise<Lease> {
    const folder = await this.workFolder();
    const copies: Copy[] = [];
    const end = async (): Promise<void> => {
      await rm(folder, { recursive: true, force: true }).catch(this.#warn);
      const grown = copies.map((copy) => copy.fetched).filter((bytes) => bytes > 0);
      await account(this.#folder, grown, this.maxBytes).catch(this.#warn);
    };
    const acquire = async (location: string, index: number): Promise<LocalFile> => {
      // The store is asked on every lease, so that a cached copy is never read after its file was replaced, deleted or
      // made inaccessible.
      const info = (await source.stat(location)) ?? missing(location);
      const path = join(
        folder,
        `${index}-${nameOf(location)
          .replace(/[^\w.-]/g, "_")
          .slice(-100)}`,
      );
      const download = async (range: ByteRange, signal?: AbortSignal): Promise<Uint8Array> =>
        (await source.read(location, range, signal)) ?? missing(location);
      const copy = await this.#guard(() => Copy.open(this.#entry(location), path, info, download));
      copies.push(copy);
      return {
        location,
        path,
        copy: { size: info.size, fill: (ranges, signal) => this.#guard(() => copy.fill(ranges, signal), signal) },
      };
    };
    try {
      return { files: await settleAll(locations.map(acquire)), end };
    } catch (error) {
      await end();
      throw error;
    }
  }

  forget(location: string): Promise<void> {
    return evict(this.#entry(location)).catch(this.#warn);
  }

  #entry(location: string): string {
    return join(this.#folder, FILES, createHash("sha256").update(location).digest("hex").slice(0, 32));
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
