import { createHash } from "node:crypto";
import type { HistoryEntry, Table } from "../../index.js";
import {
  MAX_COMMITS,
  PAGE_SIZE,
  type Commit,
  type Head,
  type History,
  type Pair,
  type Version,
} from "../shared/protocol.js";
import type { PageRequest } from "./tables.js";
import { countFor, refsOf, versionOf } from "./versions.js";

export async function head(request: PageRequest): Promise<Head> {
  const [table, { scope, signal }] = [await request.table(), request];
  const snapshot = await table.snapshot({ signal });
  const version = versionOf(snapshot);
  const state = JSON.stringify([version, snapshot.configuration, await refsOf(table, signal)]);
  const stamp = createHash("sha256").update(state).digest("hex");
  return { ...version, format: table.format, words: scope.argumentsFor(await request.target()), stamp };
}

export async function history(request: PageRequest): Promise<History> {
  const [table, { signal }] = [await request.table(), request];
  const limit = countFor(request, "limit", PAGE_SIZE, MAX_COMMITS);
  const commits = await commitsOf(table, limit + 1, signal);
  return { commits: commits.slice(0, limit), hasOlder: commits.length > limit, refs: await refsOf(table, signal) };
}

/** The oldest version that can still be read. */
export async function oldest(request: PageRequest): Promise<Version> {
  const [table, { signal }] = [await request.table(), request];
  const { oldestVersion: version } = await table.describe({ signal });
  // In Iceberg's format version 1 every snapshot has the version 0.
  const isAmbiguous = table.format === "iceberg" && version === 0;
  const first = isAmbiguous ? (await table.history({ signal })).findLast(({ snapshotId }) => snapshotId) : undefined;
  return versionOf(first ?? (await table.snapshot({ version, signal })));
}

export async function commitsOf(table: Table, limit: number, signal: AbortSignal): Promise<Commit[]> {
  return (await table.history({ limit, signal })).map((entry) => commitOf(entry, table));
}

function commitOf(entry: HistoryEntry, { format }: Table): Commit {
  const { operation, branch, restoredVersion, engine, rowsInserted, rowsUpdated, rowsDeleted, userMetadata } = entry;
  const version = versionOf(entry);
  // On Iceberg an alteration makes a snapshot only if it has a summary, which names its engine.
  const isVersion =
    format === "delta" || !(restoredVersion === entry.version || (operation === "alter" && engine === undefined));
  const parent = format === "delta" ? (entry.version > 0 ? entry.version - 1 : undefined) : entry.parentSnapshotId;
  const details = {
    Engine: engine,
    Filter: entry.filter,
    "Files added": entry.filesAdded,
    "Files removed": entry.filesRemoved,
    Snapshot: entry.snapshotId,
    "Commit id": entry.commitId,
  };
  const notes = typeof userMetadata === "string" ? { Note: userMetadata } : { ...userMetadata };
  return {
    ...{ ...version, isVersion, operation, branch, restoredVersion, engine, rowsInserted, rowsUpdated, rowsDeleted },
    key: isVersion ? version.at : `${version.at}-${version.time}`,
    parent: parent?.toString(),
    details: [notes, details]
      .flatMap((record) => Object.entries(record))
      .flatMap(([name, value]): Pair[] => (value === undefined ? [] : [[name, String(value)]])),
  };
}
