// Finds the files of a log on a store that cannot list, by asking for each name that could exist.
//
// Invariant: commits have no gaps, and cleanup deletes the oldest first. So if commit N is still there after N + 1 was
// found missing, N was the newest at that moment. A checkpoint of N does not prove that, since it can outlive the
// commits after it.
//
// Race: a commit can be made, and older ones cleaned up, between two requests. So the last commit is asked for again.
//
// Specification: "Last Checkpoint File", "Checkpoint Naming Scheme" and "Metadata Cleanup".

import { joinLocation, nameOf } from "../../../storage/location.js";
import type { FileInfo, Store } from "../../../storage/store.js";
import { StorageError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { probeVersions } from "../../probing.js";
import type { Hint } from "./hint.js";
import { padded } from "./names.js";

const BATCH = 16;
const MAX_PARTS = 10_000;

/** The log's files of version `from` and later, by name in ascending order. Older checkpoints may be left out. */
export async function probeLog(
  { store, folder }: { readonly store: Store; readonly folder: string },
  hint: Hint | undefined,
  from: number,
): Promise<Map<string, FileInfo>> {
  const files = new Map<string, FileInfo>();
  const has = async (name: string): Promise<boolean> => {
    const info = await store.stat(joinLocation(folder, name));
    if (info) files.set(name, info);
    return info !== undefined;
  };
  const hasCommit = (version: number) => has(`${padded(version)}.json`);

  const start = hint?.version ?? 0;
  const [earlier, later] = await Promise.all([
    probeBack(start - 1, from, hasCommit),
    probeVersions(start, hasCommit),
    mapInParallel(hint ? checkpointNames(hint) : [], has),
  ]);
  const newest = later.at(-1);
  if (newest === undefined && !hint) return files;
  if (newest === undefined || !(await hasCommit(newest))) {
    throw new StorageError(
      `Cannot tell the newest version without a listing: ${joinLocation(folder, `${padded(newest ?? start)}.json`)} ` +
        "is missing. Either _last_checkpoint is out of date, or the log was copied only in part.",
    );
  }
  // Spark checkpoints at multiples of 10 and delta-rs just before those of 100, and cleanup stops at a checkpoint.
  const versions = [...earlier, ...later];
  const oldest = versions[0]!;
  const likely = [oldest - 1, ...versions].filter((it) => it <= oldest || it % 10 === 0 || it % 100 === 99);
  const others = likely.filter((it) => it >= from && it !== hint?.version).map(classicName);
  // A checksum of the next version shows that its commit is lost.
  await mapInParallel([...others, `${padded(newest + 1)}.crc`], has);
  return new Map([...files].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The unbroken run of versions that ends at `last` and starts no earlier than `first`. */
async function probeBack(last: number, first: number, exists: (version: number) => Promise<boolean>) {
  const found: number[] = [];
  for (let next = last; next >= first;) {
    const batch = Array.from({ length: Math.min(BATCH, next - first + 1) }, () => next--);
    const missing = (await Promise.all(batch.map(exists))).indexOf(false);
    found.push(...(missing < 0 ? batch : batch.slice(0, missing)));
    if (missing >= 0) break;
  }
  return found.reverse();
}

const classicName = (version: number): string => `${padded(version)}.checkpoint.parquet`;

function checkpointNames({ version, parts = 0, v2Checkpoint }: Hint): string[] {
  const digits = (number: number): string => String(number).padStart(10, "0");
  const partNames = Array.from(
    { length: Math.min(parts, MAX_PARTS) },
    (_, index) => `${padded(version)}.checkpoint.${digits(index + 1)}.${digits(parts)}.parquet`,
  );
  return [classicName(version), ...partNames, ...(v2Checkpoint ? [nameOf(v2Checkpoint.path)] : [])];
}
