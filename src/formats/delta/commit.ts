import { toUtf8 } from "../../model/bytes.js";
import type { Change } from "../../model/change.js";
import type { Environment } from "../../model/environment.js";
import { CommitUnknownError } from "../../model/errors.js";
import type { Attempt, PreparedCommit } from "../format.js";
import { confirm, publish } from "../publish.js";
import { encodePath } from "./actions.js";
import type { DeltaFile } from "./data-file.js";
import { assertWritable } from "./features.js";
import { commitInfoOf } from "./history.js";
import { loadVersion } from "./load.js";
import { anchorOf, checkAnchor, parseActions } from "./log-file.js";
import { commitLocation, listLog } from "./log.js";
import { formatPartition } from "./partition-values.js";
import { digest } from "./replay.js";
import { MAX_CACHED_FILES } from "./segment.js";
import { setting } from "./settings.js";
import type { DeltaState } from "./state.js";
import { statisticsWriter } from "./statistics-writer.js";

/** A commit is one file, so nothing is written before an attempt, and there is nothing to abandon. */
export function prepareCommit(
  base: DeltaState,
  change: Change,
  environment: Environment,
  onCommitted: (state: DeltaState) => void,
): PreparedCommit {
  assertWritable(base.metadata, change.removed.length > 0);
  const info = commitInfoOf(change, base.metadata);
  const adds = addLines(base, change, Math.floor(environment.now()));

  async function attempt(head: DeltaState): Promise<Attempt> {
    const { log } = head;
    // Once the head has been cleaned up, the next version's name may be free again.
    const isCurrent = head.anchor ? (await checkAnchor(log, head.anchor)) === "same" : !(await listLog(log));
    if (!isCurrent) return { outcome: "lost" };

    const now = Math.floor(environment.now());
    const location = commitLocation(log, head.version + 1);
    const bytes = toUtf8(otherLines(head, change, info, now) + adds);
    // Read back before publishing, so that no commit lands that Varve itself would refuse.
    const parsed = digest(location, parseActions(log, location, bytes), MAX_CACHED_FILES);
    const failure = await publish(log.store, location, bytes);
    if (failure) return failure;

    // The commit has landed. From here on, a store that fails must not fail the call.
    const [visible, file] = await Promise.all([
      confirm(() => isOnTheLog(head)),
      log.store.stat(location).catch(() => undefined),
    ]);
    if (!visible) {
      throw new CommitUnknownError(
        change.id,
        `the log was cleaned up or replaced while version ${head.version + 1} was written, so readers may never see it`,
      );
    }
    const state = head.advance(parsed, anchorOf(location, bytes, file?.modifiedAt ?? now));
    onCommitted(state);
    await checkpointIfDue(state, now).catch(() => undefined);
    return { outcome: "committed", state };
  }

  return { attempt: (head) => attempt(head as DeltaState), abandon: () => Promise.resolve() };
}

/** Whether the commit just made after `head` is part of the table. Cleanup deletes the oldest files first. */
async function isOnTheLog({ log, anchor, metadata }: DeltaState): Promise<boolean> {
  if (anchor) return (await checkAnchor(log, anchor)) === "same";
  const listing = await listLog(log);
  if (!listing?.checkpoints.length) return true;
  return (await loadVersion(log, listing, listing.newest)).metadata.metaData.id === metadata.metaData.id;
}

async function checkpointIfDue(state: DeltaState, now: number): Promise<void> {
  if (state.version === 0 || state.version % setting(state.definition.properties, "delta.checkpointInterval") !== 0)
    return;
  const { writeCheckpoint } = await import("./checkpoint-writer.js");
  state.adopt(await writeCheckpoint(state, now));
}

const line = (kind: string, record: object): string => `${JSON.stringify({ [kind]: record })}\n`;

function addLines({ metadata }: DeltaState, change: Change, now: number): string {
  const statisticsOf = statisticsWriter(metadata);
  const lines = change.added.map((file) =>
    line("add", {
      path: encodePath(file.relativePath),
      partitionValues: formatPartition(metadata.partitionColumns, file.partition),
      size: file.size,
      modificationTime: now,
      dataChange: true,
      ...statisticsOf(file),
    }),
  );
  return lines.join("");
}

/** All that depends on the head or on the time of the attempt. */
function otherLines(head: DeltaState, change: Change, info: object, now: number): string {
  const { metadata, version } = head;
  const creates = version < 0;
  const dated = metadata.inCommitTimestampsFrom !== undefined;
  const timestamp = dated && !creates ? Math.max(now, head.timestamp + 1) : now;
  const commitInfo = {
    inCommitTimestamp: dated ? timestamp : undefined,
    timestamp,
    txnId: change.id,
    readVersion: creates ? undefined : version,
    ...info,
  };
  // A commit may name each application only once.
  const appVersions = new Map(change.appVersions.map((app) => [app.appId, app.version]));
  return [
    line("commitInfo", commitInfo),
    ...(creates ? [line("protocol", metadata.protocol), line("metaData", metadata.metaData)] : []),
    ...Array.from(appVersions, ([appId, version]) => line("txn", { appId, version, lastUpdated: now })),
    ...change.removed.map((file) => line("remove", removalOf(file as DeltaFile, now))),
  ].join("");
}

/** The path and the deletion vector go back as they were read, since together they are the file's key. */
function removalOf({ action: { record } }: DeltaFile, now: number): object {
  return {
    path: record.path,
    deletionTimestamp: now,
    dataChange: true,
    extendedFileMetadata: true,
    partitionValues: record.partitionValues ?? {},
    size: record.size,
    tags: record.tags ?? undefined,
    deletionVector: record.deletionVector ?? undefined,
    baseRowId: record.baseRowId ?? undefined,
    defaultRowCommitVersion: record.defaultRowCommitVersion ?? undefined,
  };
}
