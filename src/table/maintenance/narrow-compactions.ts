// Compactions that only purge deleted rows or merge metadata, whatever the size of the data files.
import type { DataFile } from "../../model/table/data-file.js";
import { bindFilter } from "../../engine/expression/filter.js";
import { assertCanWrite } from "../../storage/store.js";
import { stillLive } from "../due/file-groups.js";
import { runCall, type TableContext } from "../shared/context.js";
import { compact, type CompactionGroup, type CompactionPlanner, type OptimizeResult } from "./compact.js";
import { groupsByPartition, layoutOf } from "./compaction-plan.js";
import { reportOptimize, type OptimizeOptions } from "./optimize.js";

type Options = Pick<OptimizeOptions, "where" | "targetFileSize" | "signal" | "onProgress">;

/** Rewrites the files whose deletes `isWanted` accepts, without their deleted rows, and leaves all other files. */
export function purgeDeletes(
  context: TableContext,
  isWanted: (deletes: DataFile["deletes"]) => boolean,
  options: Options,
): Promise<OptimizeResult> {
  let groups: CompactionGroup[] | undefined;
  return run(context, options, async (state, settings) => {
    const { predicate } = await context.runtime.engine.withSession(options.signal, (session) =>
      bindFilter(session, options.where, state.configuration.schema),
    );
    const { files } = await state.files(predicate);
    const layout = layoutOf(options, state.configuration, settings);
    // The groups are chosen once, since they are known by their keys, and each is rewritten only once.
    const wanted = files.filter(({ deletes }) => isWanted(deletes));
    groups ??= groupsByPartition(wanted, layout);
    return { groups: stillLive(groups, files), predicate, mergesMetadata: false };
  });
}

/** Merges small metadata files, in a commit that changes no data file. */
export function mergeMetadata(context: TableContext, options: Options): Promise<OptimizeResult> {
  return run(context, options, async (state) => ({ groups: [], mergesMetadata: await state.hasLooseMetadata(1) }));
}

function run(context: TableContext, options: Options, planner: CompactionPlanner): Promise<OptimizeResult> {
  return runCall(context.format.root, options, () => {
    assertCanWrite(context.store);
    return reportOptimize(context, options, () => compact(context, planner, options));
  });
}
