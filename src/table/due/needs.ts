// Decides which maintenance is due, for both `maintain` and `describe`. It reads metadata only, and lists no data folder.

import { checkCollectable } from "../../formats/cleanup.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import { PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { sizeOf, type DataFile } from "../../model/table/data-file.js";
import { sumBy } from "../../util/collections.js";
import { compactionSettings } from "../shared/context.js";
import { CorruptTableError, UnsupportedError } from "../../util/errors.js";
import { MANY_FILES, planDue } from "./compaction-tiers.js";
import { counted, type DueContext, type Need, type TaskName } from "./due-task.js";
import { readLastVacuum } from "./last-vacuum.js";
import { findMirror, lagBehind, OWNER } from "./mirror-position.js";
import { expectedMs } from "./work-time.js";

export interface NeedOptions {
  readonly maxVersions?: number;
  /**
   * Reports cleanup as due only when several versions or metadata files can go at once. It is for a caller that asks
   * every few commits.
   */
  readonly inBatches?: boolean;
  /** The files to judge in place of the newest version's. */
  readonly files?: readonly DataFile[];
}

/**
 * This is more manifests than the appends between two compactions add, so that manifests alone seldom cause a commit.
 */
export const MANY_MANIFESTS = 3 * MANY_FILES;
const CLEANUP_BATCH = 20;
const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const IDLE_INTERVALS = 7;

type Rule = (context: DueContext, newest: TableSnapshot, options: NeedOptions) => Promise<Need | undefined>;

/** Undefined if the task is not due. Throws `UnsupportedError`, with the reason, if the table forbids the task. */
export function needFor(task: TaskName, ...args: Parameters<Rule>): ReturnType<Rule> {
  return RULES[task](...args);
}

const RULES: Record<TaskName, Rule> = {
  async optimize({ format, store }, newest, options) {
    const { targetFileSize } = compactionSettings({ store }, newest);
    const files = options.files ?? (await newest.files(ALL_ROWS)).files;
    const groups = planDue(files, targetFileSize, Boolean(newest.clusterBy?.().length));
    const masked = sumBy(groups, (group) => group.masked);
    const all = sumBy(groups, (group) => group.files.length);
    const loose = sumBy(groups, (group) => (group.isForClustering ? group.files.length : 0));
    const reasons = [
      ...counted(all - masked - loose, "small file", "to merge"),
      ...counted(loose, "file", "to cluster"),
      ...counted(masked, "file", "with deletes"),
    ];
    if (all === 0 && (await newest.hasLooseMetadata(MANY_MANIFESTS))) reasons.push("many small manifests to merge");
    if (reasons.length === 0) return undefined;
    (await PROVIDERS[format.name].upkeep()).assertMayCompact?.(newest);
    const least = groups[0]?.files.slice(0, MANY_FILES) ?? [];
    const urgency = Math.max(1, all / MANY_FILES);
    return { reasons, urgency, expectedMs: expectedMs(store, least.length, sizeOf(least)) };
  },

  async checkpoint({ format, store }, newest) {
    const commits = (await (await PROVIDERS[format.name].upkeep()).checkpoints?.overdueCommits(newest)) ?? 0;
    if (commits === 0) return undefined;
    newest.writeSettings("append");
    const reasons = counted(commits, "commit", "since the last checkpoint");
    return { reasons, urgency: commits / CLEANUP_BATCH, expectedMs: expectedMs(store, commits) };
  },

  async mirror(context) {
    if (context.main || context.owner !== undefined) return undefined;
    const head = await findMirror(context)
      .then((mirror) => mirror?.load())
      .catch((error: unknown) => {
        if (!(error instanceof CorruptTableError)) throw error;
        throw new UnsupportedError(`The mirror is damaged. Delete the folder ${MIRROR_FOLDER}, and convert again.`, {
          cause: error,
        });
      });
    if (!head?.configuration.properties[OWNER] || !(await lagBehind(context.format, head))) return undefined;
    return { reasons: ["the mirror is behind"], urgency: 1, expectedMs: expectedMs(context.store, MANY_FILES) };
  },

  async expire(context, newest, { maxVersions, inBatches }) {
    await assertMayClean(context, newest, "expire");
    const { expirable, retained } = await context.format.cleanup.backlog(maxVersions);
    // An expiry costs about as much as the history that it keeps, so its batches grow with that.
    const least = inBatches ? Math.max(Math.min(CLEANUP_BATCH, retained), retained / 10) : 1;
    if (expirable === 0 || expirable < least) return undefined;
    const why = maxVersions === undefined ? "past retention" : "past retention or maxVersions";
    const reasons = counted(expirable, "version", why);
    return { reasons, urgency: expirable / CLEANUP_BATCH, expectedMs: expectedMs(context.store, expirable + retained) };
  },

  async metadata(context, newest, { inBatches }) {
    (await PROVIDERS[context.format.name].upkeep()).assertMayClean(newest, "metadata");
    const { oldMetadataFiles: count } = await context.format.cleanup.backlog();
    if (count < (inBatches ? CLEANUP_BATCH : 1)) return undefined;
    await assertMayClean(context, newest, "expire");
    const reasons = counted(count, "old metadata file", "to delete");
    return { reasons, urgency: count / CLEANUP_BATCH, expectedMs: expectedMs(context.store, count) };
  },

  async vacuum(context, newest) {
    const { format, environment, store } = context;
    await assertMayClean(context, newest, "vacuum");
    const retention = await format.cleanup.vacuumRetention();
    const now = environment.now();
    const recorded = await readLastVacuum(context);
    // A record from far in the future would put vacuum off for ever.
    const last = recorded && recorded.startedAt <= now + DAY ? recorded : undefined;
    const age = now - (last?.startedAt ?? -Infinity);
    const interval = Math.min(Math.max(retention, HOUR), DAY);
    if (age < interval) return undefined;

    const { startedAt = -Infinity, changedAt } = await (await PROVIDERS[format.name].upkeep()).historySpan(newest);
    if (startedAt > now - retention) return undefined;
    // A table that has been idle for long gets new garbage only from failed writers and from versions that expire.
    if (last && changedAt <= last.startedAt - retention && age < IDLE_INTERVALS * interval) return undefined;
    return {
      reasons: [last ? `last vacuumed ${new Date(last.startedAt).toISOString()}` : "not yet vacuumed by maintain"],
      urgency: age / interval,
      expectedMs: last?.durationMs ?? expectedMs(store, newest.version),
    };
  },
};

async function assertMayClean(
  { format, owner }: DueContext,
  newest: TableSnapshot,
  task: "expire" | "vacuum",
): Promise<void> {
  if (owner !== undefined) throw new UnsupportedError(`This is a read-only mirror. Maintain the table ${owner}.`);
  checkCollectable(newest);
  (await PROVIDERS[format.name].upkeep()).assertMayClean(newest, task);
}
