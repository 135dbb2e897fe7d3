import type { Store } from "../../storage/store.js";
import type { GroupLimits } from "./file-groups.js";

/** Rough rates of a slow machine. A compaction corrects them by the time that its first groups take. */
const LOCAL = { startMs: 20, msPerFile: 1, bytesPerMs: 30_000 };
const REMOTE = { startMs: 200, msPerFile: 10, bytesPerMs: 10_000 };

/** How long it may take to open or delete these files and to rewrite these bytes. */
export function expectedMs({ isRemote }: Store, files: number, bytes = 0): number {
  const { startMs, msPerFile, bytesPerMs } = isRemote ? REMOTE : LOCAL;
  return startMs + files * msPerFile + bytes / bytesPerMs;
}

/**
 * The least time to size a group for, when it is rewritten whatever the budget. On a remote store the round trips of a
 * run cost more than its files do, so the smallest groups would fall behind a steady writer for good.
 */
export function leastGroupMs({ isRemote }: Store): number {
  return isRemote ? 1000 : 0;
}

/**
 * The limits of a group that is expected to take no longer than this. Half of the time is allowed for opening files,
 * and half for rewriting bytes.
 */
export function limitsWithin({ isRemote }: Store, milliseconds: number): GroupLimits {
  const { startMs, msPerFile, bytesPerMs } = isRemote ? REMOTE : LOCAL;
  const half = (milliseconds - startMs) / 2;
  return { files: Math.floor(half / msPerFile), bytes: half * bytesPerMs };
}
