import type { TableSnapshot } from "../../../formats/snapshot.js";
import type { WriteSettings } from "../../../model/table/configuration.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { planTiers, type TierGroup } from "../../due/compaction-tiers.js";
import { sizeOf, stillLive } from "../../due/file-groups.js";
import { MANY_MANIFESTS } from "../../due/needs.js";
import { orderOf, tagOf, TIERED, type Layout } from "../../due/run-tag.js";
import { expectedMs, limitsWithin } from "../../due/work-time.js";
import type { TableContext } from "../../shared/context.js";
import type { WorkOptions } from "../../shared/options.js";
import { compact, type CompactionGroup, type CompactionPlanner, type OptimizeResult } from "../compact.js";
import { clusteringOf } from "../compaction-plan.js";
import { reportOptimize } from "../optimize.js";
import type { Budget } from "./budget.js";
import type { StepCounts } from "./options.js";

/**
 * The outputs of one round can make the next tier due. A few rounds settle any table that is left alone, and the limit
 * ends the run on one that is written all the time.
 */
const MAX_WHOLE_ROUNDS = 4;
/** A compaction that nobody asked for must not hold writers back for longer than this. */
const MAX_TURN_MS = 1000;

/** Rewrites the groups that are due, in rounds, for as long as the next group is expected to fit the budget. */
export async function compactTiers(
  context: TableContext,
  budget: Budget,
  options: WorkOptions,
): Promise<StepCounts & { readonly isPartial: boolean }> {
  const { environment, format, store } = context;
  const totals = { filesAdded: 0, filesRemoved: 0, bytesAdded: 0, bytesRemoved: 0 };
  let version: number | undefined;
  /** How many times longer than expected the last round took. */
  let slowness = 1;
  for (let round = 0, wholeRounds = 0; ; round++) {
    const state = await format.load();
    const due = await dueGroups(context, state, budget.leftMs / slowness);
    const done = (isPartial: boolean) => ({ ...totals, ...(version !== undefined && { version }), isPartial });
    if (due.length === 0 && !(await state.hasLooseMetadata(MANY_MANIFESTS))) return done(false);

    const mustProgress = round === 0 && budget.mustProgress;
    let expected = 0;
    const groups = due.filter(({ files }, index) => {
      const more = expectedMs(store, files.length, sizeOf(files));
      const fits = (expected + more) * slowness <= budget.leftMs || (mustProgress && index === 0);
      if (fits) expected += more;
      return fits;
    });
    const hasRoom =
      due.length > 0 ? groups.length > 0 : mustProgress || expectedMs(store, MANY_MANIFESTS) <= budget.leftMs;
    if (!hasRoom || wholeRounds === MAX_WHOLE_ROUNDS || options.signal?.aborted) return done(true);

    const start = environment.elapsed();
    const result = await runRound(context, groups, budget, options);
    if (!result.committed) return done(true);
    for (const key of Object.keys(totals) as (keyof typeof totals)[]) totals[key] += result[key];
    version = result.version;
    if (expected > 0) slowness = Math.max(0.01, (environment.elapsed() - start) / expected);
    if (groups.length === due.length) wholeRounds++;
  }
}

async function dueGroups({ store }: TableContext, state: TableSnapshot, withinMs: number): Promise<CompactionGroup[]> {
  const settings = state.writeSettings("optimize");
  const { files } = await state.files(ALL_ROWS);
  return planTiers(files, settings.targetFileSize, limitsWithin(store, withinMs)).map((group, index) => ({
    key: String(index),
    files: group.files,
    layout: layoutFor(group, state, settings),
  }));
}

/** The table's own sort order needs no mention here, since every write applies it. */
function layoutFor(
  { files, keepsLayout }: TierGroup,
  { configuration }: TableSnapshot,
  settings: WriteSettings,
): Layout {
  const plain = { targetFileSize: settings.targetFileSize, hash: TIERED, ...clusteringOf(configuration, settings) };
  const tag = keepsLayout ? tagOf(files[0]!) : undefined;
  return tag
    ? { targetFileSize: plain.targetFileSize, hash: tag.hash, ...orderOf(files[0]!, configuration.schema) }
    : plain;
}

function runRound(
  context: TableContext,
  groups: readonly CompactionGroup[],
  budget: Budget,
  { signal, onProgress }: WorkOptions,
): Promise<OptimizeResult> {
  const planner: CompactionPlanner = async (state) => ({
    groups: stillLive(groups, (await state.files(ALL_ROWS)).files),
    mergesMetadata: groups.length === 0 && (await state.hasLooseMetadata(MANY_MANIFESTS)),
  });
  // The estimate may be wrong, so after the first group the round goes by the time that its groups really take.
  const start = context.environment.elapsed();
  let begun = 0;
  const shouldStop = (): boolean =>
    groups.length > 1 && begun++ > 0 && (context.environment.elapsed() - start) / (begun - 1) > budget.leftMs;
  const options = { signal, onProgress, shouldStop, maxTurnMs: MAX_TURN_MS };
  return reportOptimize(context, { signal }, () => compact(context, planner, options));
}
