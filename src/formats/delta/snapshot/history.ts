import { withoutUndefined } from "../../../util/objects.js";
import type { CommitInfo } from "../../format.js";
import { member, type RecordOf } from "../log/actions.js";
import { ALTERATION, ENGINE } from "../log/commit-counts.js";
import { readCommitInfo } from "../log/log-file.js";
import { commitLocation, UnreadableLogError, type Listing, type Log } from "../log/log.js";
import type { Timeline } from "./commit-timestamps.js";
import { isTextsByName, type UserMetadata } from "../../../model/table/user-metadata.js";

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

/** Spark chooses the `txnId` of a commit that it makes for Varve, so Varve's own id is in the user's metadata. */
const GIVEN_ID = /^varve\.commit-id=(.+)$/;

function describeCommit(info: RecordOf<"commitInfo">): Omit<CommitInfo, "version" | "timestamp"> {
  const operation = operationOf(info);
  const engine = textOf(info.engineInfo ?? info.clientVersion);
  // Varve records every count that its operation can change, except that a restore reads no rows.
  const otherwise = engine?.startsWith(ENGINE) && operation !== "restore" ? 0 : undefined;
  const restored = operation === "restore" ? textOf(member(info.operationParameters, "version")) : undefined;
  const metric = (...names: string[]): number | undefined => {
    const spellings = names.flatMap((name) => [name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)]);
    const found = spellings
      .map((name) => member(info.operationMetrics, name))
      .find((it) => /^\d+$/.test(textOf(it) ?? ""));
    return found === undefined ? undefined : Number(found);
  };
  const onlyInserts = ["create", "clone", "append", "overwrite", "replace table"].includes(operation);
  const described = {
    commitId: GIVEN_ID.exec(textOf(info.userMetadata) ?? "")?.[1] ?? textOf(info.txnId),
    engine,
    userMetadata: userMetadataOf(textOf(info.userMetadata)),
    restoredVersion: /^\d+$/.test(restored ?? "") ? Number(restored) : undefined,
    filter: filterOf(member(info.operationParameters, "predicate")),
    rowsInserted:
      (onlyInserts ? metric("numOutputRows", "numAddedRows") : metric("numInsertedRows", "numTargetRowsInserted")) ??
      otherwise,
    rowsUpdated: metric("numUpdatedRows", "numTargetRowsUpdated") ?? otherwise,
    rowsDeleted: metric("numDeletedRows", "numTargetRowsDeleted") ?? otherwise,
    filesAdded: metric("numAddedFiles", "numFiles", "numTargetFilesAdded", "numFilesAdded", "numRestoredFiles"),
    filesRemoved: metric("numRemovedFiles", "numTargetFilesRemoved", "numFilesRemoved") ?? otherwise,
  };
  return { operation, ...withoutUndefined(described) };
}

/** Delta records one text, so texts by name are stored as JSON. */
function userMetadataOf(text: string | undefined): UserMetadata | undefined {
  if (!text || GIVEN_ID.test(text)) return undefined;
  try {
    const json: unknown = JSON.parse(text);
    return isTextsByName(json) ? json : text;
  } catch {
    return text;
  }
}

function operationOf(info: RecordOf<"commitInfo">): string {
  const name = textOf(info.operation)?.toLowerCase() ?? "unknown";
  if (name.startsWith("create table")) return "create";
  const isOwn = textOf(info.engineInfo)?.startsWith(ENGINE);
  if (isOwn && name.startsWith("replace table")) return "replace table";
  if (ALTERATION.test(name) || (isOwn && name === "cluster by")) return "alter";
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
