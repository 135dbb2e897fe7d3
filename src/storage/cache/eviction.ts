import { randomUUID } from "node:crypto";
import { appendFile, readdir, rename, rm, stat, truncate } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { codeOf } from "../disk.js";

/** The cache's two folders: `FILES` holds the entries, and `WORK` the working folders of running processes. */
export const FILES = "files";
export const WORK = "work";

/** An entry's size is rounded up to a multiple of this, so that the size limit also limits the number of entries. */
const UNIT_BYTES = 2 ** 16;
/** The fraction of the size limit that may be added between two scans of the whole cache. */
const SLACK = 1 / 8;
/** The age at which a working folder is removed anyway, since a process on another host cannot be seen to exit. */
const ABANDONED_MS = 7 * 86_400_000;

const units = (bytes: number): number => Math.ceil(bytes / UNIT_BYTES);
const host = (): string => hostname().replace(/[^\w.-]/g, "_");

/** A unique name for a working folder. It includes the host and process id, so that abandoned folders can be found. */
export function workName(): string {
  return `${host()}+${process.pid}+${randomUUID()}`;
}

/** Removes an entry. It is renamed first, so that no process sees a partly deleted entry. */
export async function evict(entry: string): Promise<void> {
  const doomed = join(dirname(entry), "..", WORK, workName());
  try {
    await rename(entry, doomed);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return;
    throw error;
  }
  await rm(doomed, { recursive: true, force: true });
}

/**
 * Records the cache's growth, and evicts the least recently used entries once it has grown enough. The counter that all
 * processes share is the length of the file `tally`, to which one byte is appended for each `UNIT_BYTES`.
 */
export async function account(folder: string, grown: readonly number[], maxBytes: number): Promise<void> {
  if (grown.length === 0) return;
  const tally = join(folder, "tally");
  await appendFile(tally, new Uint8Array(grown.reduce((sum, bytes) => sum + units(bytes), 0)), { mode: 0o600 });
  if ((await stat(tally)).size * UNIT_BYTES < maxBytes * SLACK) return;
  await truncate(tally);
  await removeAbandoned(join(folder, WORK));
  await evictOldest(join(folder, FILES), maxBytes * (1 - SLACK));
}

async function evictOldest(folder: string, room: number): Promise<void> {
  const entries: { path: string; usedAt: number; bytes: number }[] = [];
  for (const name of await readdir(folder)) {
    const entry = await measure(join(folder, name)).catch(() => undefined);
    if (entry) entries.push(entry);
  }
  for (const { path, bytes } of entries.sort((a, b) => b.usedAt - a.usedAt)) {
    room -= units(bytes) * UNIT_BYTES;
    if (room < 0) await evict(path);
  }
}

async function measure(path: string): Promise<{ path: string; usedAt: number; bytes: number }> {
  const files = await Promise.all((await readdir(path)).map((name) => stat(join(path, name))));
  return { path, usedAt: (await stat(path)).mtimeMs, bytes: files.reduce((sum, { blocks }) => sum + blocks * 512, 1) };
}

async function removeAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const [owner, pid] = name.split("+");
    const path = join(folder, name);
    const age = Date.now() - ((await stat(path).catch(() => undefined))?.mtimeMs ?? Infinity);
    if (age > ABANDONED_MS || (owner === host() && hasEnded(Number(pid))))
      await rm(path, { recursive: true, force: true });
  }
}

function hasEnded(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}
