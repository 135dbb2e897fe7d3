// Drops a table feature: one commit turns it off, a compaction rewrites the files that need it, and one commit lowers the
// protocol. The table is sound after each, so a call that was stopped can be made again.
//
// Invariant: when the protocol is lowered, no live file needs the feature.
//
// Race: another writer can turn the feature on again, or restore files that need it. Either changes the configuration.
// So the steps start again if that has changed since the files were chosen, and a later change is a conflict. Writes of
// rows conflict with none of the steps, except as they do with any compaction.

import type { FeatureDrop } from "../../formats/feature-drop.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { byLocation, type DataFile } from "../../model/table/data-file.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import type { Transaction } from "../../transaction/transaction.js";
import { ConflictError, InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { assertOwnsFiles } from "../locate/read-only-mirror.js";
import { commitWork } from "../run/commit-work.js";
import type { TableContext } from "../shared/context.js";
import { WORK_KEYS, type CommitOptions, type WriteResult } from "../shared/options.js";
import { compact, type CompactionPlanner } from "./compact.js";
import { groupsByPartition, layoutOf } from "./compaction-plan.js";

/** The options of `dropFeature`. It takes no `txn`, because it makes several commits. */
export type DropFeatureOptions = Pick<CommitOptions, "signal" | "onProgress" | "retry">;

/** What dropping a feature did, over all its commits. `committed` is false if the table did not have the feature. */
export type DropFeatureResult = Pick<WriteResult, "version" | "committed" | "filesAdded" | "filesRemoved">;

const MAX_ROUNDS = 3;

export async function dropFeature(
  context: TableContext,
  name: string,
  options: DropFeatureOptions,
): Promise<DropFeatureResult> {
  checkKeys(options, [...WORK_KEYS, "retry"], "dropFeature");
  if (typeof name !== "string") throw new InputError('Name the table feature to drop, such as "deletionVectors".');
  assertOwnsFiles(context);
  const { format } = context;
  if (!format.planFeatureDrop) {
    throw new UnsupportedError("An Iceberg table has no table features, and its format version cannot be lowered.");
  }
  const totals = { committed: false, filesAdded: 0, filesRemoved: 0 };
  const commit = async (alter: (base: TableSnapshot) => TableSnapshot | Promise<TableSnapshot>) => {
    const { result } = await commitWork(context, options, (transaction) => recordAlteration(transaction, alter));
    totals.committed ||= result.committed;
    return result;
  };

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const head = await format.load();
    const drop = await format.planFeatureDrop(head, name);
    if (!drop) return { version: head.version, ...totals };
    await commit((base) => drop.disable(base));

    const start = await format.load();
    const files = await drop.filesToRewrite(start);
    if (files.length > 0) {
      const { filesAdded, filesRemoved } = await compact(context, plannerOf(start, files), options);
      totals.filesAdded += filesAdded;
      totals.filesRemoved += filesRemoved;
    }
    const last = await commit(async (base) =>
      (await isReady(context, drop, start, files, base)) ? drop.downgrade(base) : base,
    );
    if (last.committed) return { version: last.version, ...totals };
  }
  throw new ConflictError(
    `The table feature ${quoted(name)} was not dropped, because other writers kept changing the table's definition. ` +
      "Run it again when they have stopped.",
  );
}

async function recordAlteration(
  transaction: Transaction,
  alter: (base: TableSnapshot) => TableSnapshot | Promise<TableSnapshot>,
): Promise<void> {
  transaction.begin("alter");
  transaction.record({ operation: "alter", altered: await alter(transaction.base) });
}

/** Rewrites those of the files that are still live, also one that is alone in its partition. */
function plannerOf(start: TableSnapshot, files: readonly DataFile[]): CompactionPlanner {
  const layout = layoutOf({}, start.configuration, start.writeSettings("optimize"));
  const groups = groupsByPartition(files, layout);
  return async (state) => {
    const live = byLocation((await state.files(ALL_ROWS)).files);
    const left = groups.map((it) => ({ ...it, files: it.files.flatMap(({ location }) => live.get(location) ?? []) }));
    return { groups: left.filter((group) => group.files.length > 0), mergesMetadata: false };
  };
}

/** Whether the feature has been off from `start` to `base`, and the files that needed it at `start` are gone. */
async function isReady(
  { format }: TableContext,
  drop: FeatureDrop,
  start: TableSnapshot,
  files: readonly DataFile[],
  base: TableSnapshot,
): Promise<boolean> {
  const since = await format.commitsBetween(start, base, { files: false });
  if (!since || since.some((commit) => commit.changesConfiguration) || drop.disable(base) !== base) return false;
  const locations = new Set(files.map((file) => file.location));
  return !(await drop.filesToRewrite(base)).some((file) => locations.has(file.location));
}
