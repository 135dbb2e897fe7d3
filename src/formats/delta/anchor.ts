import { toHex } from "../../model/bytes.js";
import { nameOf } from "../../storage/location.js";
import type { FileInfo } from "../../storage/store.js";
import type { Log } from "./log.js";

/** Enough to reach the time and the id in a commit's first line. */
const MARK_BYTES = 256;

/** The newest file of a version, and enough of it to tell it from another file that took its name. */
export interface Anchor {
  readonly location: string;
  readonly mark: string;
  readonly modifiedAt: number;
  readonly tag: string | undefined;
}

export function anchorOf(location: string, bytes: Uint8Array, { modifiedAt, tag }: Omit<FileInfo, "size">): Anchor {
  return { location, mark: toHex(bytes.subarray(0, MARK_BYTES)), modifiedAt, tag };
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
  /** Whether a commit follows one that is missing. */
  goesPast(missing: string, next: string): Promise<boolean>;
  /** Whether the anchor is still the file that was read. */
  isAnchored(): Promise<boolean>;
}

export async function lookFrom(log: Log, anchor: Anchor): Promise<Look> {
  const { store } = log;
  const isSame = async (): Promise<boolean> => (await checkAnchor(log, anchor)) === "same";
  const name = nameOf(anchor.location);
  const files = store.seeks ? await store.listAfter?.(log.folder, name.slice(0, -1)) : undefined;
  if (!files) {
    const goesPast = async (_: string, next: string) => (await store.stat(next)) !== undefined;
    return { stat: (location) => store.stat(location), goesPast, isAnchored: isSame };
  }
  const newest = [...files.keys()].findLast((other) => /^\d{20}\.json$/.test(other)) ?? "";
  return {
    stat: (location) => Promise.resolve(files.get(nameOf(location))),
    goesPast: (missing) => Promise.resolve(newest > nameOf(missing)),
    isAnchored: async () => (anchor.tag !== undefined && files.get(name)?.tag === anchor.tag) || isSame(),
  };
}
