import { StorageError } from "../util/errors.js";

/** Probing stops once this many versions in a row are missing, so that a small gap is not taken for the end. */
const LOOK_AHEAD = 8;
const MAX_BATCH = 64;
/** A server that claims to have every file would otherwise be asked for ever. */
const MAX_VERSIONS = 20_000;

/** For a store that cannot list: the versions from `first` on that exist, in ascending order. */
export async function probeVersions(first: number, exists: (version: number) => Promise<boolean>): Promise<number[]> {
  const found: number[] = [];
  for (let next = first; next <= (found.at(-1) ?? first) + LOOK_AHEAD;) {
    if (found.length > MAX_VERSIONS)
      throw new StorageError(`The server has more than ${MAX_VERSIONS} versions after ${first}, too many to probe.`);
    const isUnbroken = found.length === next - first;
    const length = isUnbroken
      ? Math.min(Math.max(found.length, LOOK_AHEAD + 1), MAX_BATCH)
      : (found.at(-1) ?? first) + LOOK_AHEAD + 1 - next;
    const batch = Array.from({ length }, () => next++);
    const answers = await Promise.all(batch.map(exists));
    found.push(...batch.filter((_, index) => answers[index]));
  }
  return found;
}
