import { CorruptTableError, InputError, UnsupportedError } from "../../../util/errors.js";
import { inBatches } from "../../../util/parallel.js";
import { isCount, type RecordOf, type TableAction } from "../log/actions.js";
import type { LogFileFingerprint } from "../log/fingerprint.js";
import { readCommitInfo } from "../log/log-file.js";
import { commitLocation, UnreadableLogError, type Listing, type Log } from "../log/log.js";
import type { Metadata } from "../metadata/table-configuration.js";

/**
 * When each commit in a listing was made: by its in-commit timestamp where the table uses them, and else by its file's
 * modification time, moved to a millisecond after the previous commit if it is no later, as Spark does.
 */
export class Timeline {
  readonly #log: Log;
  readonly #listing: Listing;
  readonly #inCommitFrom: number;
  #fileTimes: Promise<Map<number, number>> | undefined;

  /** `metadata` is the newest version's. */
  constructor(log: Log, listing: Listing, metadata: Metadata) {
    this.#log = log;
    this.#listing = listing;
    this.#inCommitFrom = metadata.inCommitTimestampsFrom ?? Infinity;
  }

  /** The commit time of a version whose commit file is in the listing. */
  async timestampOf(version: number, info?: RecordOf<"commitInfo">): Promise<number> {
    const location = commitLocation(this.#log, version);
    if (version >= this.#inCommitFrom)
      return inCommitTimestamp(info ?? (await readCommitInfo(this.#log, location)), location);
    const time = (await (this.#fileTimes ??= this.#readFileTimes())).get(version);
    if (time === undefined) throw new UnreadableLogError(location);
    return time;
  }

  /** The newest version at or before the time. */
  async versionAt(timestamp: number): Promise<number> {
    const { oldest, commits } = this.#listing;
    const versions = [...commits].filter((version) => version >= oldest);
    // Copying a table can move its files' times past its in-commit timestamps, so the two kinds are searched
    // separately.
    const inCommit = versions.filter((version) => version >= this.#inCommitFrom);
    const byFile = versions.filter((version) => version < this.#inCommitFrom);
    if (this.#log.store.readsOnlyByName && byFile.length > 0) await this.#checkDated(byFile[0]!);
    const found = (await this.#search(inCommit, timestamp)) ?? (await this.#search(byFile, timestamp));
    if (found !== undefined) return found;
    const first = versions[0];
    const made = first === undefined ? "" : `, committed at ${timeText(await this.timestampOf(first))}`;
    const message = `There is no version at or before ${timeText(timestamp)}. The oldest version is ${first ?? oldest}${made}.`;
    throw new InputError(message, { code: "VERSION_NOT_FOUND" });
  }

  async #checkDated(version: number): Promise<void> {
    if ((await this.#listing.stat(commitLocation(this.#log, version)))?.modifiedAt !== 0) return;
    throw new UnsupportedError("The server does not say when its files were written. Choose a version, not a time.");
  }

  async #search(versions: readonly number[], timestamp: number): Promise<number | undefined> {
    let [low, high] = [0, versions.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((await this.timestampOf(versions[middle]!)) <= timestamp) low = middle + 1;
      else high = middle;
    }
    return versions[low - 1];
  }

  async #readFileTimes(): Promise<Map<number, number>> {
    const versions = [...this.#listing.commits].filter((version) => version < this.#inCommitFrom);
    const stat = async (version: number) =>
      [version, await this.#listing.stat(commitLocation(this.#log, version))] as const;
    const times = new Map<number, number>();
    for await (const [version, file] of inBatches(versions, 64, stat)) {
      // Commits left over from before the oldest readable version do not affect the times of later ones.
      const previous = version === this.#listing.oldest ? undefined : times.get(version - 1);
      if (file) times.set(version, after(previous, file.modifiedAt));
    }
    return times;
  }
}

/** The time of the commit that follows `previous` and leaves the table with `metadata`. */
export function nextTimestamp(
  previous: { readonly version: number; readonly timestamp: number },
  metadata: Metadata,
  actions: readonly TableAction[],
  file: LogFileFingerprint,
): number {
  if (metadata.inCommitTimestampsFrom === undefined) {
    return after(previous.version < 0 ? undefined : previous.timestamp, file.modifiedAt);
  }
  return inCommitTimestamp(actions.find((action) => action.kind === "commitInfo")?.record, file.location);
}

function after(previous: number | undefined, time: number): number {
  return previous === undefined ? time : Math.max(time, previous + 1);
}

function inCommitTimestamp(info: RecordOf<"commitInfo"> | undefined, location: string): number {
  if (isCount(info?.inCommitTimestamp)) return info.inCommitTimestamp;
  throw new CorruptTableError(
    `The log file ${location} is damaged: it lacks the inCommitTimestamp that the table requires.`,
    { file: location },
  );
}

function timeText(timestamp: number): string {
  return new Date(timestamp).toJSON() ?? String(timestamp);
}
