import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { mkdir, unlink } from "node:fs/promises";
import { constants } from "node:os";
import { basename, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { getSystemErrorMap, promisify } from "node:util";
import { messageOf } from "../util/errors.js";
import type { ByteRange, FileInfo } from "./store.js";
import { warnOf } from "../util/events/warnings.js";
import type { Emit } from "../util/events/events.js";

// Lookups and small transfers use synchronous calls. The kernel answers them from memory, much faster than a trip to
// the thread pool, and a small commit makes dozens of them. Calls that wait for the disk or its journal (syncing, and
// creating or removing a name) use the thread pool.

const [open, read, writeFile, fsync] = [
  promisify(fs.open),
  promisify(fs.read),
  promisify(fs.writeFile),
  promisify(fs.fsync),
];

const DIRECT_BYTES = 2 ** 18;
const MAX_READ_BYTES = 2 ** 30;
/** How long synchronous calls, and the work between them, may block the event loop before it gets a turn. */
const TURN_MS = 8;

let turnEnds = 0;

async function takeTurns(): Promise<void> {
  if (performance.now() < turnEnds) return;
  await setImmediate();
  turnEnds = performance.now() + TURN_MS;
}

/** Returns undefined if the path does not exist or is not a regular file. */
export async function statFile(path: string): Promise<FileInfo | undefined> {
  await takeTurns();
  const info = fs.statSync(path, { throwIfNoEntry: false });
  return info?.isFile() ? { size: info.size, modifiedAt: Math.floor(info.mtimeMs) } : undefined;
}

/** Reads a range of a file, by default the whole file. A caller may lend a `buffer` that has room for the range. */
export async function readRange(
  path: string,
  { offset, length }: ByteRange = { offset: 0, length: Infinity },
  buffer?: Uint8Array,
): Promise<Uint8Array> {
  await takeTurns();
  // Without `O_NONBLOCK`, opening a named pipe that has a file's name would block the process.
  const file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  try {
    const size = Math.max(0, Math.min(length, fs.fstatSync(file).size - offset));
    const bytes = buffer?.subarray(0, size) ?? Buffer.allocUnsafeSlow(size);
    let filled = 0;
    while (filled < bytes.length) {
      const args = [file, bytes, filled, Math.min(bytes.length - filled, MAX_READ_BYTES), offset + filled] as const;
      const count = bytes.length <= DIRECT_BYTES ? fs.readSync(...args) : (await read(...args)).bytesRead;
      if (count === 0) break;
      filled += count;
    }
    return new Uint8Array(bytes.buffer, bytes.byteOffset, filled);
  } finally {
    fs.closeSync(file);
  }
}

/** Writes the bytes to a hidden temporary file (a draft) in the folder of `path`, and returns the draft's path. */
export async function writeDraft(path: string, bytes: Uint8Array, durable: boolean, emit?: Emit): Promise<string> {
  const draft = join(dirname(path), `.${basename(path).slice(0, 100)}.${randomUUID()}.tmp`);
  const file = await open(draft, "wx").catch(async (error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    await makeFolder(dirname(path));
    return open(draft, "wx");
  });
  try {
    if (bytes.length <= DIRECT_BYTES) fs.writeFileSync(file, bytes);
    else await writeFile(file, bytes);
    // Delta uses the modification time as the commit's timestamp. The time that the kernel sets lags the clock by a few
    // milliseconds, which could date a commit before it began.
    const seconds = (Date.now() + 0.5) / 1000;
    fs.futimesSync(file, seconds, seconds);
    if (durable) await fsync(file);
  } catch (error) {
    await discard(draft, emit);
    throw error;
  } finally {
    fs.closeSync(file);
  }
  return draft;
}

/** A new folder survives a crash only once its parent is synced. */
export async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true });
  if (first === undefined) return;
  for (let made = folder; made.length >= first.length; made = dirname(made)) await sync(dirname(made));
}

export async function sync(path: string): Promise<void> {
  const file = fs.openSync(path, "r");
  try {
    await fsync(file);
  } finally {
    fs.closeSync(file);
  }
}

/** Removes a draft. A leftover draft does no harm, so a failure is only a warning. */
export function discard(draft: string, emit: Emit | undefined): Promise<void> {
  return unlink(draft).catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") warnOf(emit, "ORPHAN_NOT_DELETED")(error);
  });
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "";
}

/** The system's words for an error number, such as "no space left on device". Node's numbers are negative. */
export function describeErrno(errno: number): string {
  if (Math.abs(errno) === constants.errno.EDQUOT) return "the disk quota is used up";
  return getSystemErrorMap().get(-Math.abs(errno))?.[1] ?? `system error ${Math.abs(errno)}`;
}

/** Why a call to the file system failed. Node's own message would also show the path of a draft or a copy. */
export function reasonOf(error: unknown): string {
  const { errno, syscall } = error as NodeJS.ErrnoException;
  return errno === undefined || syscall === undefined ? messageOf(error) : describeErrno(errno);
}

/** Whether a call failed because there is no such file. No file can have a name that is too long, or that holds U+0000. */
export function isAbsence(error: unknown, path: string): boolean {
  return ["ENOENT", "ENOTDIR", "ENAMETOOLONG"].includes(codeOf(error)) || path.includes("\0");
}
