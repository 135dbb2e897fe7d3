// The local disk as a `Store`.
//
// Invariant: a file appears whole or not at all and, unless it is a hint, is durable before the call returns. It is
// written under a hidden name (a draft), synced and moved into place, and then its folder is synced. The race is
// between writers that create the same name. `create` relies on POSIX link(2), which fails atomically with EEXIST if
// the name exists, whereas rename(2) would replace the other writer's file.

import { randomUUID } from "node:crypto";
import { link, mkdir, readdir, realpath, rename, rmdir, stat, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { StorageError, UnsupportedError } from "../util/errors.js";
import { settleAll } from "../util/promises.js";
import { throwIfCancelled } from "./cancellation.js";
import { codeOf, discard, isAbsence, makeFolder, readRange, reasonOf, statFile, sync, writeDraft } from "./disk.js";
import { schemeOf } from "./location.js";
import {
  NotWrittenError,
  type ByteRange,
  type DataStore,
  type FileInfo,
  type FolderEntry,
  type Lease,
} from "./store.js";
import type { Emit } from "../util/events/events.js";

/** A store whose locations are local paths. */
export class LocalStore implements DataStore {
  readonly maxLeaseBytes = Infinity;
  readonly #emit: Emit | undefined;

  constructor(emit?: Emit) {
    this.#emit = emit;
  }

  read(location: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    return unlessMissing("read", location, () => readRange(location, range));
  }

  stat(location: string): Promise<FileInfo | undefined> {
    return unlessMissing("read", location, () => statFile(location));
  }

  async list(folder: string, { startAfter = "" } = {}): Promise<string[]> {
    const entries = await unlessMissing("list", folder, () => readdir(folder, { withFileTypes: true }));
    return (entries ?? [])
      .filter((entry) => !entry.isDirectory() && entry.name > startAfter)
      .map((entry) => entry.name)
      .sort();
  }

  put(location: string, bytes: Uint8Array, { hint = false } = {}): Promise<void> {
    return attempt("write", location, async () => {
      const draft = await writeDraft(location, bytes, !hint, this.#emit);
      try {
        await rename(draft, location);
      } catch (error) {
        await discard(draft, this.#emit);
        throw error;
      }
      if (!hint) await sync(dirname(location));
    });
  }

  async create(location: string, bytes: Uint8Array): Promise<boolean> {
    const draft = await attempt(
      "write",
      location,
      () => writeDraft(location, bytes, true, this.#emit),
      NotWrittenError,
    );
    try {
      // Unlike a rename, a link fails if the name is taken.
      await link(draft, location);
    } catch (error) {
      await discard(draft, this.#emit);
      if (codeOf(error) === "EEXIST") return false;
      const Failure = REFUSALS.has(codeOf(error)) ? NotWrittenError : StorageError;
      throw new Failure(`Cannot create ${location}: ${reasonOf(error)}.`, { file: location, cause: error });
    }
    await settleAll([attempt("sync", location, () => sync(dirname(location))), discard(draft, this.#emit)]);
    return true;
  }

  async delete(location: string): Promise<boolean> {
    return (await unlessMissing("delete", location, () => unlink(location).then(() => true))) ?? false;
  }

  async entries(folder: string): Promise<FolderEntry[]> {
    const entries = await unlessMissing("list", folder, () => readdir(folder, { withFileTypes: true }));
    return (entries ?? []).map((entry) => ({
      name: entry.name,
      kind: entry.isFile() ? "file" : entry.isDirectory() ? "folder" : "other",
    }));
  }

  realLocation(location: string): Promise<string | undefined> {
    return unlessMissing("read", location, () => realpath(location).catch(unless("ELOOP", undefined)));
  }

  async deleteFolder(folder: string, unchangedSince = Infinity): Promise<boolean> {
    const removed = await unlessMissing("delete", folder, async () => {
      if (Math.floor((await stat(folder)).mtimeMs) > unchangedSince) return false;
      return rmdir(folder).then(() => true, unless("ENOTEMPTY", false));
    });
    return removed ?? false;
  }

  async acquireLocal(locations: readonly string[]): Promise<Lease> {
    const files = await Promise.all(
      locations.map((path) => attempt("read", path, () => Promise.resolve({ location: path, path }))),
    );
    return { files, end: () => Promise.resolve() };
  }

  stagingFolder(root: string): Promise<string> {
    // Inside the table, so that a rename never crosses file systems. Other engines skip names that start with a dot.
    const folder = join(root, `.varve-${randomUUID()}`);
    return attempt("write in", root, async () => {
      await makeFolder(root);
      await mkdir(folder);
      return folder;
    });
  }

  async moveIn(moves: readonly { readonly from: string; readonly to: string }[]): Promise<void> {
    const folders = new Set<string>();
    for (const { from, to } of moves) {
      await attempt("write", to, async () => {
        if (!folders.has(dirname(to))) await makeFolder(dirname(to));
        folders.add(dirname(to));
        await sync(from);
        // A concurrent vacuum may have removed the empty folder, so create the folder again and retry.
        await rename(from, to).catch(async (error: unknown) => {
          if (codeOf(error) !== "ENOENT") throw error;
          await makeFolder(dirname(to));
          await rename(from, to);
        });
      });
    }
    for (const folder of folders) await attempt("sync", folder, () => sync(folder));
  }
}

/** Errors after which the link certainly was not made. After an I/O error or a network timeout, it may have been. */
const REFUSALS = new Set(["ENOSPC", "EDQUOT", "EACCES", "EPERM", "EROFS", "ENOENT", "ENOTSUP", "EMLINK"]);

function unless<T>(code: string, fallback: T): (error: unknown) => T {
  return (error) => {
    if (codeOf(error) !== code) throw error;
    return fallback;
  };
}

async function attempt<T>(verb: string, location: string, work: () => Promise<T>, Failure = StorageError): Promise<T> {
  if (verb === "read" || verb === "list") throwIfCancelled();
  const scheme = schemeOf(location);
  if (scheme !== undefined) {
    throw new UnsupportedError(
      `Cannot ${verb} ${location}: a local table can have only local files, not ${scheme}: locations.`,
    );
  }
  try {
    return await work();
  } catch (error) {
    throw new Failure(`Cannot ${verb} ${location}: ${reasonOf(error)}.`, { file: location, cause: error });
  }
}

function unlessMissing<T>(verb: string, location: string, work: () => Promise<T>): Promise<T | undefined> {
  return attempt(verb, location, () =>
    work().catch((error: unknown) => {
      if (isAbsence(error, location)) return undefined;
      throw error;
    }),
  );
}
