import { toHex } from "../../../util/bytes.js";
import { nameOf } from "../../../storage/location.js";
import type { FileInfo } from "../../../storage/store.js";
import { readHint } from "./last-checkpoint.js";
import { HINT_NAME, versionIn, type Log } from "./log.js";

/** Enough to reach the time and the id in a commit's first line. */
const MARK_BYTES = 256;

/** A commit, or a file that is written only after the commit of its version. */
const WRITTEN_LATER = /^\d{20}\.(json|crc|checkpoint\..*(parquet|json))$/;

/** The newest file of a version, and enough of it to tell it from another file that took its name. */
export interface Anchor {
  readonly location: string;
  readonly mark: string;
  readonly size: number;
  readonly modifiedAt: number;
  readonly tag: string | undefined;
  /** The tag of a `_last_checkpoint` that was read, and found to name no later version. */
  readonly hintTag?: string;
}

export function anchorOf(location: string, bytes: Uint8Array, { size, modifiedAt, tag }: FileInfo): Anchor {
  return { location, mark: toHex(bytes.subarray(0, MARK_BYTES)), size, modifiedAt, tag };
}

export async function checkAnchor(log: Log, anchor: Anchor): Promise<"same" | "missing" | "replaced"> {
  const start = await readMark(log, anchor.location);
  if (!start) return "missing";
  return toHex(start) === anchor.mark ? "same" : "replaced";
}

export function readMark(log: Log, location: string): Promise<Uint8Array | undefined> {
  return log.store.read(location, { offset: 0, length: MARK_BYTES });
}

/** The log from an anchor on: one listing where that is cheap, and else a request for each question. */
export interface Look {
  stat(location: string): Promise<FileInfo | undefined>;
  /** Whether the log has a file of a version whose commit is missing, or of a later one. */
  goesPast(missing: string, next: string): Promise<boolean>;
  /** Whether the anchor is still the file that was read. */
  isAnchored(): Promise<boolean>;
  /**
   * Asked once the commits up to `newest` have been read: whether the anchor is exactly as it was, and the hint names
   * no later version. Cleanup deletes the oldest files first, so while the anchor is there, no later file was deleted.
   */
  endsAt(newest: Anchor): Promise<boolean>;
}

export async function lookFrom(log: Log, anchor: Anchor): Promise<Look> {
  const { store } = log;
  const name = nameOf(anchor.location);
  const isSame = async (): Promise<boolean> => (await checkAnchor(log, anchor)) === "same";
  const isUntouched = (info?: FileInfo): boolean => info?.size === anchor.size && info.modifiedAt === anchor.modifiedAt;
  const hasTag = (info?: FileInfo): boolean => anchor.tag !== undefined && info?.tag === anchor.tag;
  const isHintPast = async ({ location }: Anchor): Promise<boolean> =>
    ((await readHint(log))?.version ?? -1) > versionIn(nameOf(location));

  const files = store.seeks ? await store.listAfter?.(log.folder, name.slice(0, name.indexOf("."))) : undefined;
  if (!files) {
    return {
      stat: (location) => store.stat(location),
      goesPast: async (_, next) => (await store.stat(next)) !== undefined,
      isAnchored: isSame,
      async endsAt(newest) {
        // On a remote store the tag saves the request for the anchor's bytes, which pays for reading the hint.
        const [info, isPast] = await Promise.all([store.stat(anchor.location), isHintPast(newest)]);
        return !isPast && isUntouched(info) && (hasTag(info) || isSame());
      },
    };
  }

  const names = [...files.keys()];
  const isAnchored = async (): Promise<boolean> => hasTag(files.get(name)) || isSame();
  /** The hint is worth a request only if it was written after the newest commit, and not for a checkpoint of that. */
  const isHintSuspect = (newest: Anchor): boolean => {
    const [hint, version] = [files.get(HINT_NAME), versionIn(nameOf(newest.location))];
    if (!hint || hint.modifiedAt <= newest.modifiedAt || (hint.tag && hint.tag === anchor.hintTag)) return false;
    return !names.some((other) => versionIn(other) === version && other.includes(".checkpoint."));
  };
  return {
    stat: (location) => Promise.resolve(files.get(nameOf(location))),
    goesPast: (missing) =>
      Promise.resolve(
        names.some((other) => WRITTEN_LATER.test(other) && versionIn(other) >= versionIn(nameOf(missing))),
      ),
    isAnchored,
    async endsAt(newest) {
      if (!isUntouched(files.get(name)) || (isHintSuspect(newest) && (await isHintPast(newest)))) return false;
      // Commits were read after the listing, so the listing cannot vouch for the anchor at that time.
      return newest === anchor ? isAnchored() : isSame();
    },
  };
}
