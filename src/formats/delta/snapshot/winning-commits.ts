import type { Store } from "../../../storage/store.js";
import type { Commit } from "../../format.js";
import { isFileAction, resolvePath, type Action } from "../log/actions.js";
import { fingerprintOf, checkFingerprint, type LogFileFingerprint } from "../log/fingerprint.js";
import { CLUSTERING_DOMAIN } from "../metadata/clustering.js";
import { DeltaFile } from "./data-file.js";
import { parseActions, readLogFile } from "../log/log-file.js";
import { commitLocation, ignoreMissing, type Log } from "../log/log.js";
import { parseCommit } from "./log-replay.js";
import type { DeltaSnapshot, CachedCommit } from "./snapshot.js";

/** The most commits that are requested at once, and the size of a commit after which the next is read alone. */
const MAX_BATCH = 16;
const LARGE_COMMIT = 2 ** 18;

type CommitFile = { fingerprint: LogFileFingerprint; actions: Iterable<Action> };

export async function commitsBetween(base: DeltaSnapshot, head: DeltaSnapshot): Promise<Commit[] | undefined> {
  if (base === head) return [];
  const { log, fingerprint } = base;
  if (fingerprint && (base.tableId !== head.tableId || head.version < base.version)) return undefined;
  const followed = head.recentCommits.findIndex(({ after }) => after === fingerprint);
  if (followed >= 0) return head.recentCommits.slice(followed).map((step) => commitOf(log, step));
  const commits: Commit[] = [];
  const readNext = commitsAfter(log, base.version, log.store, head.version);
  for (let state = base; state.version < head.version;) {
    const file = await readNext();
    if (!file) return undefined;
    const actions = [...file.actions];
    const previous = state.configuration;
    state = state.advance(parseCommit(file.fingerprint.location, actions, 0), file.fingerprint);
    const { metadata, version, timestamp } = state;
    commits.push(commitOf(log, { metadata, previous, version, timestamp, actions }));
  }
  // A managing catalog never lets a name be reused, but may delete a staged file once it is published.
  if (!fingerprint || log.ratified) return commits;
  // If the base's file has been cleaned up, the commits just read may be a slow writer's, under reused names.
  const found = await checkFingerprint(log, fingerprint);
  return found === "same" || (found === "missing" && commits.length === 0) ? commits : undefined;
}

/**
 * Gives a function that reads the next commit at each call, as `readCommit` does. The further it gets, the more commits
 * it requests at once: one at a time, a distant reader would never catch up with a fast writer.
 */
export function commitsAfter(
  log: Log,
  version: number,
  files: Pick<Store, "stat">,
  last = Infinity,
): () => Promise<CommitFile | undefined> {
  let next = version + 1;
  let batch: (CommitFile | undefined)[] = [];
  let isLarge = false;
  return async () => {
    if (batch.length === 0) {
      const length = isLarge ? 1 : Math.min(Math.ceil((next - version) / 3), MAX_BATCH, last - next + 1);
      batch = await Promise.all(Array.from({ length }, (_, index) => readCommit(log, next + index, files)));
    }
    const file = batch.shift();
    // Discard the rest of the batch. If this commit appears later, the answers about its successors may be out of date.
    if (!file) batch = [];
    isLarge = (file?.fingerprint.size ?? 0) > LARGE_COMMIT;
    next++;
    return file;
  };
}

/** Undefined when there is no such commit. Its actions are parsed as they are taken, the last one first. */
export async function readCommit(
  log: Log,
  version: number,
  files: Pick<Store, "stat"> = log.store,
): Promise<CommitFile | undefined> {
  const location = commitLocation(log, version);
  const file = await files.stat(location);
  if (!file) return undefined;
  const bytes = await readLogFile(log, location, file.size).catch(ignoreMissing);
  return bytes && { fingerprint: fingerprintOf(location, bytes, file), actions: parseActions(log, location, bytes) };
}

export function commitOf(log: Log, step: Omit<CachedCommit, "after">): Commit {
  const { metadata, version, timestamp } = step;
  const actions = step.actions.toReversed();
  const info = actions.find((action) => action.kind === "commitInfo")?.record;
  const files = actions.filter(isFileAction);
  const adds = files.filter(({ kind }) => kind === "add");
  const deletedRows = (action: (typeof files)[number]): number => action.record.deletionVector?.cardinality ?? 0;
  const removed = new Map(files.filter(({ kind }) => kind === "remove").map((it) => [it.location, deletedRows(it)]));
  const touched = new Set([
    ...removed.keys(),
    ...adds.filter((add) => deletedRows(add) > 0).map((add) => add.location),
  ]);
  // After a `metaData` action, the configuration is the same object only if just the high-water marks have moved.
  const movesHighWaterMark =
    step.previous === metadata.configuration && actions.some(({ kind }) => kind === "metaData");
  return {
    version,
    timestamp,
    id: typeof info?.txnId === "string" ? info.txnId : undefined,
    changesConfiguration: actions.some(
      (it) => changesConfiguration(it) && !(movesHighWaterMark && it.kind === "metaData"),
    ),
    movesHighWaterMark,
    restores: info?.operation === "RESTORE",
    appIds: actions.flatMap((action) => (action.kind === "txn" ? action.record.appId : [])),
    changesRows: files.some(({ record }) => record.dataChange !== false),
    blind: info?.isBlindAppend === true && touched.size === 0,
    // A file that is added again with no more deleted rows than before, as in a restore, may bring rows back, so it
    // counts.
    added: adds
      .filter((add) => deletedRows(add) <= (removed.get(add.location) ?? Infinity))
      .map((add) => new DeltaFile(log, metadata, add)),
    onlyAdds: touched.size === 0 && adds.every(({ record }) => record.dataChange !== false),
    changeFiles: actions.flatMap(({ kind, record, origin }) =>
      kind === "cdc"
        ? new DeltaFile(log, metadata, {
            kind: "add",
            record,
            origin,
            location: resolvePath(log.root, record.path, origin),
          })
        : [],
    ),
    configuration: metadata.configuration,
    touches: (file) => touched.has(file.location),
  };
}

/** The clustering columns count, since new files must have statistics for them. */
function changesConfiguration({ kind, record }: Action): boolean {
  return kind === "domainMetadata" ? record.domain === CLUSTERING_DOMAIN : kind === "protocol" || kind === "metaData";
}
