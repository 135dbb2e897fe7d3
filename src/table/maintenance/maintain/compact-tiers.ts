import { PROVIDERS } from "../../../formats/providers.js";
import type { TableSnapshot } from "../../../formats/snapshot.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { onNewest } from "../../../transaction/expired-base.js";
import { VarveError } from "../../../util/errors.js";
import { planDue, type TierGroup } from "../../due/compaction-tiers.js";
import { stillLive } from "../../due/file-groups.js";
import { MANY_MANIFESTS } from "../../due/needs.js";
import { orderOf, tagOf, TIERED, type Layout } from "../../due/run-tag.js";
import { expectedMs, leastGroupMs, limitsWithin } from "../../due/work-time.js";
import { compactionSettings, type TableContext } from "../../shared/context.js";
import type { WorkOptions } from "../../shared/options.js";
import { addCounts, compact } from "../compact.js";
import type { CompactionCounts, CompactionGroup, CompactionPlanner, CompactOptions } from "../compact.js";
import { clusterLayouts } from "../cluster-plan.js";
import { reportOptimize } from "../optimize.js";
import type { Budget } from "./budget.js";
import type { TaskResult } from "./options.js";
import { findUnreadable, isFaultOfFiles } from "./unreadable-files.js";
import { sizeOf } from "../../../model/table/data-file.js";

/**
 * The outputs of one round can make the next tier due. A few rounds are enough for any table that gets no writes, and
 * this limit ends the run on a table that gets them all the time.
 */
const MAX_WHOLE_ROUNDS = 4;
/** A compaction that nobody asked for must not hold writers back for longer than this. */
const MAX_TURN_MS = 1000;

/** What the rounds of one run have done and found. */
interface Progress {
  readonly totals: CompactionCounts;
  commits: number;
  version?: number;
  /** The locations of the files that cannot be rewritten, which later rounds leave out. */
  readonly unreadable: Set<string>;
  /** The first failure. */
  error?: VarveError;
}

/**
 * Rewrites the groups that are due, in rounds, for as long as the next group is expected to fit the budget. A failure is
 * returned with the counts, and a file that cannot be read keeps no other file from being merged.
 */
export async function compactTiers(context: TableContext, budget: Budget, options: WorkOptions): Promise<TaskResult> {
  const totals = { filesAdded: 0, filesRemoved: 0, bytesAdded: 0, bytesRemoved: 0 };
  const progress: Progress = { totals, commits: 0, unreadable: new Set() };
  const isPartial = await runRounds(context, budget, options, progress).catch((error: unknown) => {
    if (options.signal?.aborted || !(error instanceof VarveError)) throw error;
    progress.error = error;
    return true;
  });
  const { version, error } = progress;
  return { ...totals, ...(version !== undefined && { version }), ...(error && { error }), isPartial };
}

/** True if work is left. */
async function runRounds(context: TableContext, budget: Budget, options: WorkOptions, progress: Progress) {
  const { environment, format, store } = context;
  /** How many times longer than expected the last round took. */
  let slowness = 1;
  for (let wholeRounds = 0; ;) {
    const mustProgress = progress.version === undefined && budget.mustProgress;
    const { state, due, isSettled } = await onNewest(format, async (state) => {
      const withinMs = Math.max(budget.leftMs / slowness, mustProgress ? leastGroupMs(store) : 0);
      const due = await dueGroups(context, state, withinMs, progress.unreadable);
      return { state, due, isSettled: due.length === 0 && !(await state.hasLooseMetadata(MANY_MANIFESTS)) };
    });
    if (isSettled) return false;

    let expected = 0;
    const groups = due.filter(({ files }, index) => {
      const more = expectedMs(store, files.length, sizeOf(files));
      const fits = (expected + more) * slowness <= budget.leftMs || (mustProgress && index === 0);
      if (fits) expected += more;
      return fits;
    });
    const hasRoom =
      due.length > 0 ? groups.length > 0 : mustProgress || expectedMs(store, MANY_MANIFESTS) <= budget.leftMs;
    if (!hasRoom || wholeRounds === MAX_WHOLE_ROUNDS || options.signal?.aborted) return true;

    const [start, before] = [environment.elapsed(), progress.commits];
    const failed = await runRound(context, groups, budget, options, progress);
    for (const { files } of failed) {
      const found = await findUnreadable(context, state, files, options.signal);
      for (const { location } of found.length > 0 ? found : files) progress.unreadable.add(location);
    }
    if (failed.length > 0) continue;
    if (progress.commits === before) return true;
    if (expected > 0) slowness = Math.max(0.01, (environment.elapsed() - start) / expected);
    if (groups.length === due.length) wholeRounds++;
  }
}

async function dueGroups(
  { store, environment }: TableContext,
  state: TableSnapshot,
  withinMs: number,
  unreadable: ReadonlySet<string>,
): Promise<CompactionGroup[]> {
  const { targetFileSize } = compactionSettings({ store }, state);
  const files = (await state.files(ALL_ROWS)).files.filter(({ location }) => !unreadable.has(location));
  const isClustered = Boolean(state.clusterBy?.().length);
  const groups = planDue(files, targetFileSize, isClustered, limitsWithin(store, withinMs)).map((group) => ({
    ...group,
    staysInRun: group.keepsLayout && group.files[0]!.cube?.isCurrent === true,
  }));
  const plain = { targetFileSize, hash: TIERED };
  const clustered = isClustered ? clusterLayouts(state, files, groups, plain, environment.uuid()) : undefined;
  return groups.map((group, index) => ({
    key: String(index),
    files: group.files,
    layout: ownLayout(group, state, plain) ?? clustered?.(group) ?? plain,
  }));
}

/** The layout that the user gave a file. The table's sort order needs no mention, since every write applies it. */
function ownLayout({ files, keepsLayout }: TierGroup, state: TableSnapshot, plain: Layout): Layout | undefined {
  const tag = keepsLayout && !files[0]!.cube ? tagOf(files[0]!) : undefined;
  return tag && { ...plain, hash: tag.hash, ...orderOf(files[0]!, state.configuration.schema) };
}

/** Returns the groups that failed because one of their files cannot be read. */
async function runRound(
  context: TableContext,
  groups: readonly CompactionGroup[],
  budget: Budget,
  { signal, onProgress }: WorkOptions,
  progress: Progress,
): Promise<CompactionGroup[]> {
  const planner: CompactionPlanner = async (state) => ({
    groups: stillLive(groups, (await state.files(ALL_ROWS)).files),
    mergesMetadata: groups.length === 0 && (await state.hasLooseMetadata(MANY_MANIFESTS)),
  });
  const upkeep = await PROVIDERS[context.format.name].upkeep();
  const failed: CompactionGroup[] = [];
  // The estimate may be wrong, so after the first group the round goes by the time that its groups really take.
  const start = context.environment.elapsed();
  let begun = 0;
  const options: CompactOptions = {
    ...{ signal, onProgress, maxTurnMs: MAX_TURN_MS },
    shouldStop: () =>
      groups.length > 1 && begun++ > 0 && (context.environment.elapsed() - start) / (begun - 1) > budget.leftMs,
    skipsFailed(group, error) {
      if (!isFaultOfFiles(error)) return false;
      progress.error ??= error;
      failed.push(group);
      return true;
    },
    // A branch may have been created while the files were rewritten.
    checkBase: (base) => upkeep.assertMayCompact?.(base),
    onCommit(version, counts) {
      progress.commits++;
      progress.version = version;
      addCounts(progress.totals, counts);
    },
  };
  // The error is thrown only so that the round's event says that it failed.
  await reportOptimize(context, { signal }, async () => {
    const result = await compact(context, planner, options);
    if (failed.length > 0) throw progress.error!;
    return result;
  }).catch((error: unknown) => {
    if (error !== progress.error) throw error;
  });
  return failed;
}
