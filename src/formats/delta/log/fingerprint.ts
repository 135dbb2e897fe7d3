import { toHex } from "../../../util/bytes.js";
import { nameOf } from "../../../storage/location.js";
import type { FileInfo } from "../../../storage/store.js";
import { readHint } from "./last-checkpoint.js";
import { HINT_NAME, versionIn, type Log } from "./log.js";

/** Enough to reach the time and the id in a commit's first line. */
const PREFIX_BYTES = 256;

/** A commit, or a file that is written only after the commit of its version. */
const WRITTEN_LATER = /^\d{20}\.(json|crc|checkpoint\..*(parquet|json))$/;

/** The newest file of a version, and enough of it to tell it from another file that took its name. */
export interface LogFileFingerprint {
  readonly location: string;
  readonly prefix: string;
  readonly size: number;
  readonly modifiedAt: number;
  readonly tag: string | undefined;
  /** The tag of a `_last_checkpoint` that was read, and found to name no later version. */
  readonly hintTag?: string;
}

export function fingerprintOf(
  location: string,
  bytes: Uint8Array,
  { size, modifiedAt, tag }: FileInfo,
): LogFileFingerprint {
  return { location, prefix: toHex(bytes.subarray(0, PREFIX_BYTES)), size, modifiedAt, tag };
}

export async function checkFingerprint(
  log: Log,
  fingerprint: LogFileFingerprint,
): Promise<"same" | "missing" | "replaced"> {
  const start = await readPrefix(log, fingerprint.location);
  if (!start) return "missing";
  return toHex(start) === fingerprint.prefix ? "same" : "replaced";
}

export function readPrefix(log: Log, location: string): Promise<Uint8Array | undefined> {
  return log.store.read(location, { offset: 0, length: PREFIX_BYTES });
}

/** The log from a fingerprint on: one listing where that is cheap, and else a request for each question. */
export interface LogProbe {
  stat(location: string): Promise<FileInfo | undefined>;
  /** Whether the log has a file of a version whose commit is missing, or of a later one. */
  goesPast(missing: string, next: string): Promise<boolean>;
  /** Whether the fingerprinted file is still the file that was read. */
  hasSameFile(): Promise<boolean>;
  /**
   * Asked once the commits up to `newest` have been read: whether the fingerprinted file is exactly as it was, and the hint names
   * no later version. Cleanup deletes the oldest files first, so while the fingerprinted file is there, no later file was deleted.
   */
  endsAt(newest: LogFileFingerprint): Promise<boolean>;
}

export async function probeFrom(log: Log, fingerprint: LogFileFingerprint): Promise<LogProbe> {
  const { store } = log;
  const name = nameOf(fingerprint.location);
  const isSame = async (): Promise<boolean> => (await checkFingerprint(log, fingerprint)) === "same";
  const isUntouched = (info?: FileInfo): boolean =>
    info?.size === fingerprint.size && info.modifiedAt === fingerprint.modifiedAt;
  const hasTag = (info?: FileInfo): boolean => fingerprint.tag !== undefined && info?.tag === fingerprint.tag;
  const isHintPast = async ({ location }: LogFileFingerprint): Promise<boolean> =>
    ((await readHint(log))?.version ?? -1) > versionIn(nameOf(location));

  const files = store.seeks ? await store.listAfter?.(log.folder, name.slice(0, name.indexOf("."))) : undefined;
  if (!files) {
    return {
      stat: (location) => store.stat(location),
      goesPast: async (_, next) => (await store.stat(next)) !== undefined,
      hasSameFile: isSame,
      async endsAt(newest) {
        // On a remote store the tag saves the request for the fingerprinted file's bytes, which pays for reading the hint.
        const [info, isPast] = await Promise.all([store.stat(fingerprint.location), isHintPast(newest)]);
        return !isPast && isUntouched(info) && (hasTag(info) || isSame());
      },
    };
  }

  const names = [...files.keys()];
  const hasSameFile = async (): Promise<boolean> => hasTag(files.get(name)) || isSame();
  /** The hint is worth a request only if it was written after the newest commit, and not for a checkpoint of that. */
  const isHintSuspect = (newest: LogFileFingerprint): boolean => {
    const [hint, version] = [files.get(HINT_NAME), versionIn(nameOf(newest.location))];
    if (!hint || hint.modifiedAt <= newest.modifiedAt || (hint.tag && hint.tag === fingerprint.hintTag)) return false;
    return !names.some((other) => versionIn(other) === version && other.includes(".checkpoint."));
  };
  return {
    stat: (location) => Promise.resolve(files.get(nameOf(location))),
    goesPast: (missing) =>
      Promise.resolve(
        names.some((other) => WRITTEN_LATER.test(other) && versionIn(other) >= versionIn(nameOf(missing))),
      ),
    hasSameFile,
    async endsAt(newest) {
      if (!isUntouched(files.get(name)) || (isHintSuspect(newest) && (await isHintPast(newest)))) return false;
      // Commits were read after the listing, so the listing cannot vouch for the fingerprinted file at that time.
      return newest === fingerprint ? hasSameFile() : isSame();
    },
  };
}
