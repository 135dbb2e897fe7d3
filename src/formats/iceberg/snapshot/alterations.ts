// Finds the commits that changed only a table's configuration, which make no snapshot. A table property lists Varve's
// latest ones. Any other shows only as a difference between two consecutive files of `metadata-log`. To save requests,
// a file is read only if its timestamp matches no known commit.
//
// Specification: `metadata-log` in "Table Metadata Fields".

import { mapInParallel } from "../../../util/parallel.js";
import type { CommitInfo } from "../../format.js";
import { alterationsOf, type Alteration } from "../metadata/metadata-commit-ids.js";
import type { TableMetadata } from "../metadata/metadata.js";
import { configurationKey } from "../metadata/resolved-metadata.js";
import { currentOf, oldestFirst, parentIdOf, versionOf } from "../metadata/snapshots.js";

/** Reads an earlier metadata file by its recorded path. Undefined if it is gone or cannot be read. */
export type ReadMetadata = (path: string) => Promise<TableMetadata | undefined>;

/** The main branch's history, newest first, with the alterations in their places. */
export async function* withAlterations(
  history: readonly CommitInfo[],
  metadata: TableMetadata,
  read: ReadMetadata,
): AsyncGenerator<CommitInfo> {
  const log = new AlterationLog(metadata, read);
  for (const commit of history) {
    await log.readBackTo(commit.timestamp);
    while (log.found[0] && isAfter(log.found[0], commit)) yield log.found.shift()!;
    yield commit;
  }
  // What came before an expired snapshot has expired with it.
  const [oldest] = oldestFirst(metadata);
  if (oldest && (parentIdOf(oldest) !== undefined || versionOf(oldest) > 1)) return;
  await log.readBackTo(-Infinity);
  yield* log.found;
}

/** Writers' clocks differ, so time decides only where the versions cannot. */
function isAfter(alteration: CommitInfo, commit: CommitInfo): boolean {
  if (commit.operation !== "restore" && commit.branch === undefined) {
    if (alteration.snapshotId === commit.snapshotId) return true;
    if (alteration.version !== commit.version) return alteration.version > commit.version;
  }
  return alteration.timestamp >= commit.timestamp;
}

/** What is compared of two consecutive metadata files. */
interface FileSummary extends Pick<CommitInfo, "version" | "snapshotId" | "timestamp"> {
  readonly configuration: string;
  readonly snapshotIds: ReadonlySet<bigint>;
  readonly alterations: readonly Alteration[];
}

class AlterationLog {
  /** Newest first. */
  readonly found: CommitInfo[];
  readonly #metadata: TableMetadata;
  readonly #read: ReadMetadata;
  readonly #known: ReadonlySet<string>;
  /** The files that may be alterations, by their place in the log, oldest first. The current file comes last. */
  readonly #unread: { readonly index: number; readonly timestamp: number }[];

  constructor(metadata: TableMetadata, read: ReadMetadata) {
    const own = alterationsOf(metadata);
    this.#metadata = metadata;
    this.#read = read;
    this.#known = new Set(own.map(({ id }) => id));
    this.found = own.flatMap((it) => (it.operation ? [] : entryOf(it))).reverse();
    const commits = [...metadata.snapshots, ...metadata["snapshot-log"]];
    const explained = new Set([...commits.map((it) => it["timestamp-ms"]), ...own.map((it) => it.timestamp)]);
    const times = [...metadata["metadata-log"].map((entry) => entry["timestamp-ms"]), metadata["last-updated-ms"]];
    // Two files may have the same timestamp, so each known commit is matched to only one of them.
    this.#unread = times.flatMap((timestamp, index) =>
      explained.delete(timestamp) || index === 0 ? [] : { index, timestamp },
    );
  }

  async readBackTo(time: number): Promise<void> {
    const due = this.#unread.splice(this.#unread.findLastIndex(({ timestamp }) => timestamp < time) + 1);
    if (due.length === 0) return;
    const indexes = [...new Set(due.flatMap(({ index }) => [index - 1, index]))];
    const files = new Map(await mapInParallel(indexes, async (index) => [index, await this.#summary(index)] as const));
    for (const { index } of due.reverse()) {
      const [before, after] = [files.get(index - 1), files.get(index)];
      const entry = before && after && this.#alterationBetween(before, after);
      if (entry) this.found.push(entry);
    }
    this.found.sort((a, b) => b.timestamp - a.timestamp);
  }

  #alterationBetween(before: FileSummary, after: FileSummary): CommitInfo | undefined {
    const own = after.alterations.find(({ id }) => !before.alterations.some((earlier) => earlier.id === id));
    if (own) return own.operation || this.#known.has(own.id) ? undefined : entryOf(own);
    const { version, snapshotId, timestamp } = after;
    const addsSnapshot = [...after.snapshotIds].some((id) => !before.snapshotIds.has(id));
    if (addsSnapshot || snapshotId !== before.snapshotId || after.configuration === before.configuration)
      return undefined;
    return { version, snapshotId, timestamp, operation: "alter" };
  }

  async #summary(index: number): Promise<FileSummary | undefined> {
    const entry = this.#metadata["metadata-log"][index];
    const metadata = entry ? await this.#read(entry["metadata-file"]) : this.#metadata;
    // A slow writer can have made another file under a name that cleanup had freed.
    if (!metadata || (entry && entry["timestamp-ms"] !== metadata["last-updated-ms"])) return undefined;
    const { snapshot } = currentOf(metadata);
    return {
      version: versionOf(snapshot),
      snapshotId: snapshot?.["snapshot-id"],
      timestamp: metadata["last-updated-ms"],
      configuration: configurationKey(metadata),
      snapshotIds: new Set(metadata.snapshots.map((it) => it["snapshot-id"])),
      alterations: alterationsOf(metadata),
    };
  }
}

function entryOf({ id, ...alteration }: Alteration): CommitInfo {
  return { ...alteration, operation: "alter", commitId: id };
}
