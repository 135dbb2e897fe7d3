import type { Change } from "../../model/change.js";
import { VARVE_VERSION } from "../../model/version.js";
import type { CommitInfo } from "../format.js";
import { member, type RecordOf } from "./actions.js";
import { readCommitInfo } from "./log-file.js";
import { commitLocation, UnreadableLogError, type Listing, type Log } from "./log.js";
import type { Metadata } from "./metadata.js";
import type { Timeline } from "./timeline.js";

/** Newest first, back to the first commit that has been cleaned up. */
export async function* readHistory(log: Log, listing: Listing, timeline: Timeline): AsyncGenerator<CommitInfo> {
  for (let version = listing.newest; listing.commits.has(version); version--) {
    try {
      const info = await readCommitInfo(log, commitLocation(log, version));
      yield { version, timestamp: await timeline.timestampOf(version, info), ...describeCommit(info) };
    } catch (error) {
      if (error instanceof UnreadableLogError && error.missing) return;
      throw error;
    }
  }
}

/** The `commitInfo` of a change, in Spark's words. All its parameters and metrics are text, as Spark's are. */
export function commitInfoOf(change: Change, metadata: Metadata): Record<string, unknown> {
  const { operation, rows, added, removed, filter } = change;
  const sum = (counts: readonly number[]): number => counts.reduce((a, b) => a + b, 0);
  const written = sum(added.map((file) => file.rows));
  const bytes = sum(added.map((file) => file.size));
  const partitionBy = JSON.stringify(metadata.metaData.partitionColumns);
  const predicate = JSON.stringify(filter === undefined ? [] : [filter]);
  const removal = { numRemovedFiles: removed.length, numRemovedBytes: sum(removed.map((file) => file.size)) };
  const rewrite = {
    ...removal,
    numAddedFiles: added.length,
    numAddedBytes: bytes,
    numCopiedRows: written - rows.inserted - rows.updated,
  };
  const output = { numFiles: added.length, numOutputRows: rows.inserted, numOutputBytes: bytes };

  const { name, parameters, metrics } = {
    create: {
      name: added.length === 0 ? "CREATE TABLE" : "CREATE TABLE AS SELECT",
      parameters: { partitionBy, properties: JSON.stringify(metadata.definition.properties) },
      metrics: output,
    },
    append: { name: "WRITE", parameters: { mode: "Append", partitionBy }, metrics: output },
    overwrite: {
      name: "WRITE",
      parameters: { mode: "Overwrite", partitionBy, predicate: filter },
      metrics: { ...output, ...removal, numDeletedRows: rows.deleted },
    },
    update: { name: "UPDATE", parameters: { predicate }, metrics: { ...rewrite, numUpdatedRows: rows.updated } },
    delete: { name: "DELETE", parameters: { predicate }, metrics: { ...rewrite, numDeletedRows: rows.deleted } },
    transaction: {
      name: "TRANSACTION",
      parameters: { predicate },
      metrics: {
        ...rewrite,
        numInsertedRows: rows.inserted,
        numUpdatedRows: rows.updated,
        numDeletedRows: rows.deleted,
      },
    },
  }[operation];
  return {
    operation: name,
    operationParameters: parameters,
    isolationLevel: ISOLATION_NAMES[change.isolation],
    isBlindAppend: change.blind,
    operationMetrics: Object.fromEntries(Object.entries(metrics).map(([key, count]) => [key, String(count)])),
    engineInfo: `${ENGINE}${VARVE_VERSION}`,
  };
}

const ENGINE = "Varve/";
const ISOLATION_NAMES = {
  serializable: "Serializable",
  "write-serializable": "WriteSerializable",
  snapshot: "SnapshotIsolation",
};

function describeCommit(info: RecordOf<"commitInfo">): Omit<CommitInfo, "version" | "timestamp"> {
  const operation = operationOf(info);
  const engine = textOf(info.engineInfo ?? info.clientVersion);
  // Varve records every count that its operation can change.
  const otherwise = engine?.startsWith(ENGINE) ? 0 : undefined;
  const metric = (...names: string[]): number | undefined => {
    const spellings = names.flatMap((name) => [name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)]);
    const found = spellings
      .map((name) => member(info.operationMetrics, name))
      .find((it) => /^\d+$/.test(textOf(it) ?? ""));
    return found === undefined ? undefined : Number(found);
  };
  const onlyInserts = ["create", "append", "overwrite"].includes(operation);
  const described = {
    commitId: textOf(info.txnId),
    engine,
    filter: filterOf(member(info.operationParameters, "predicate")),
    rowsInserted:
      (onlyInserts ? metric("numOutputRows", "numAddedRows") : metric("numInsertedRows", "numTargetRowsInserted")) ??
      otherwise,
    rowsUpdated: metric("numUpdatedRows", "numTargetRowsUpdated") ?? otherwise,
    rowsDeleted: metric("numDeletedRows", "numTargetRowsDeleted") ?? otherwise,
    filesAdded: metric("numAddedFiles", "numFiles", "numTargetFilesAdded", "numFilesAdded"),
    filesRemoved: metric("numRemovedFiles", "numTargetFilesRemoved", "numFilesRemoved") ?? otherwise,
  };
  return { operation, ...Object.fromEntries(Object.entries(described).filter(([, value]) => value !== undefined)) };
}

function operationOf(info: RecordOf<"commitInfo">): string {
  const name = textOf(info.operation)?.toLowerCase() ?? "unknown";
  if (name.startsWith("create table")) return "create";
  if (name !== "write") return name;
  return textOf(member(info.operationParameters, "mode"))?.toLowerCase() === "overwrite" ? "overwrite" : "append";
}

/** Spark records most predicates as a JSON list inside a string. */
function filterOf(predicate: unknown): string | undefined {
  if (typeof predicate !== "string") return undefined;
  try {
    const terms: unknown = JSON.parse(predicate);
    const isList = Array.isArray(terms) && terms.every((term) => typeof term === "string");
    return isList ? terms.join(" AND ") || undefined : predicate;
  } catch {
    return predicate;
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}
