// Detects a truncated commit. A commit has no end marker, so one that is cut at the end of a line is still valid JSON.
// Its first line, the `commitInfo`, survives such a cut, and the counts in that line show whether actions are missing.

import { member, type Action, type RecordOf } from "./actions.js";

/** How `engineInfo` begins in the commits that Varve writes. */
export const ENGINE = "Varve/";

/** The member of Varve's `commitInfo` that counts the other actions of the commit. Release 0.1 did not write it. */
export const ACTION_COUNT = "varve.actions";

/** The names of operations that change only the table's configuration, in lower case. */
export const ALTERATION =
  /^((add|drop|rename|change|replace) columns?|(un)?set tblproperties|(add|drop) constraint|drop feature|upgrade protocol|alter table)$/;

/** The engines and operations whose metrics are known never to count more files than the commit has actions for. */
const COUNTING_ENGINE = /^(Apache-Spark\/|delta-rs[.:])/;
const COUNTED_OPERATION =
  /^(write|streaming update|delete|update|merge|optimize|restore|(create|replace|create or replace) table as select)$/;

/** Spark's names for each count, and then those of delta-rs. */
const FILES_ADDED = [
  ...["numAddedFiles", "numTargetFilesAdded", "numRestoredFiles"],
  ...["num_added_files", "num_target_files_added", "numFilesAdded", "numRestoredFile"],
];
const FILES_REMOVED = [
  ...["numRemovedFiles", "numTargetFilesRemoved"],
  ...["num_removed_files", "num_target_files_removed", "numFilesRemoved", "numRemovedFile"],
];

type Info = RecordOf<"commitInfo">;

/** The number of actions of each kind in a commit, whether or not Varve knows the kind. */
export type ActionCounts = ReadonlyMap<string, number>;

/** Says which actions a commit lacks, judging by its own `commitInfo`, if any. `actions` parses the commit again. */
export function missingActions(info: Info, counts: ActionCounts, actions: () => Iterable<Action>): string | undefined {
  const engine = [info.engineInfo, info.clientVersion].find((name) => typeof name === "string") ?? "";
  const operation = typeof info.operation === "string" ? info.operation.toLowerCase() : "";
  if (engine.startsWith(ENGINE)) return missingFromOwnCommit(info, operation, counts);
  const isCounted = COUNTING_ENGINE.test(engine) && COUNTED_OPERATION.test(operation);
  return isCounted ? missingFromForeignCommit(info, counts, actions) : undefined;
}

/** The version that Varve wrote a commit as. Other engines' `readVersion` may be any earlier one, so it says nothing. */
export function ownVersion({ engineInfo, readVersion = -1 }: Info): number | undefined {
  return typeof engineInfo === "string" && engineInfo.startsWith(ENGINE) ? Number(readVersion) + 1 : undefined;
}

function missingFromOwnCommit(info: Info, operation: string, counts: ActionCounts): string | undefined {
  const found = (kind: string): number => counts.get(kind) ?? 0;
  const { added, removed, withDeletes, changeFiles } = claimsOf(info);
  // An alteration that changed nothing is committed only for its `txn`, which is written after any `metaData`.
  const needsMetaData = ALTERATION.test(operation) || operation === "restore" || operation === "convert";
  const others = [...counts.values()].reduce((a, b) => a + b) - found("commitInfo");
  return (
    lacking("add", found("add"), (added || metric(info, "numFiles")) + withDeletes) ??
    lacking("remove", found("remove"), removed + withDeletes) ??
    lacking("cdc", found("cdc"), changeFiles) ??
    lacking("metaData", found("metaData"), Number(needsMetaData && found("txn") === 0)) ??
    lacking("other", others, Number(info[ACTION_COUNT]))
  );
}

function missingFromForeignCommit(
  info: Info,
  counts: ActionCounts,
  actions: () => Iterable<Action>,
): string | undefined {
  const { added, removed, withDeletes, changeFiles } = claimsOf(info);
  // These two kinds are counted together, because delta-rs may count change files among the files that it added.
  const written = (counts.get("add") ?? 0) + (counts.get("cdc") ?? 0);
  // Spark's `numFiles` includes files that came out empty and were never added, so rows must be missing too.
  const files = metric(info, "numFiles");
  const lacksRows = written < files && !counts.has("cdc") && rowsAdded(actions()) < metric(info, "numOutputRows");
  return (
    lacking("add and cdc", written, lacksRows ? files : added + withDeletes + changeFiles) ??
    lacking("remove", counts.get("remove") ?? 0, Math.max(removed, withDeletes))
  );
}

/**
 * The file counts that the metrics claim. `withDeletes` counts files that got a deletion vector, each a remove and an
 * add.
 */
function claimsOf(info: Info) {
  return {
    added: metric(info, ...FILES_ADDED),
    removed: metric(info, ...FILES_REMOVED),
    withDeletes: metric(info, "numDeletionVectorsAdded", "numTargetDeletionVectorsAdded"),
    changeFiles: metric(info, "numAddedChangeFiles", "numTargetChangeFilesAdded"),
  };
}

function lacking(kind: string, found: number, claimed: number): string | undefined {
  return found < claimed ? `it has ${found} of the ${claimed} ${kind} actions that its commitInfo counts` : undefined;
}

/** The first of these metrics that the commit has, or zero. */
function metric(info: Info, ...names: string[]): number {
  return Number(names.map((name) => member(info.operationMetrics, name)).find(Boolean) ?? 0);
}

/** The rows in the added files. NaN if a file's statistics have no count. */
function rowsAdded(actions: Iterable<Action>): number {
  let rows = 0;
  for (const { kind, record } of actions) {
    if (kind === "add") rows += Number(/^\{\s*"numRecords"\s*:\s*(\d+)/.exec(record.stats ?? "")?.[1]);
  }
  return rows;
}
