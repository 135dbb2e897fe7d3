import { bindFilter } from "../../engine/expression/filter.js";
import { checkKeys } from "../../util/known-keys.js";
import { reportMaintenance } from "../../util/maintenance-events.js";
import type { TableContext } from "../shared/context.js";
import { WORK_KEYS, type CommitOptions, type Where } from "../shared/options.js";
import { compact, type CompactionPlanner, type OptimizeResult } from "./compact.js";
import { layoutOf, planCompaction, type LayoutOptions } from "./compaction-plan.js";

export type { OptimizeResult };

/** What to compact, and into what. */
export interface OptimizeOptions extends LayoutOptions, Pick<CommitOptions, "signal" | "onProgress" | "retry"> {
  /** Only the files that may hold a matching row. */
  readonly where?: Where;
}

export async function optimize(context: TableContext, options: OptimizeOptions): Promise<OptimizeResult> {
  checkKeys(options, ["where", "sortBy", "zOrderBy", "targetFileSize", "retry", ...WORK_KEYS], "optimize");
  return reportOptimize(context, options, () => compact(context, plannerOf(context, options), options));
}

/** Runs a compaction, here or on an executor, and sends its `maintenance` event. */
export function reportOptimize(
  context: TableContext,
  { signal }: OptimizeOptions,
  work: () => Promise<OptimizeResult>,
): Promise<OptimizeResult> {
  const detailsOf = ({ version, filesAdded, filesRemoved }: OptimizeResult) => ({ version, filesAdded, filesRemoved });
  return reportMaintenance(context, { table: context.format.root, task: "optimize", signal, detailsOf }, work);
}

function plannerOf({ runtime }: TableContext, options: OptimizeOptions): CompactionPlanner {
  return async (state, settings) => {
    const { configuration } = state;
    const layout = layoutOf(options, configuration, settings);
    const filter = await runtime.engine.withSession(options.signal, (session) =>
      bindFilter(session, options.where, configuration.schema),
    );
    const { files } = await state.files(filter.predicate);
    const groups = Array.from(planCompaction(files, configuration.spec, layout), ([key, files]) => ({
      key,
      files,
      layout,
    }));
    return {
      groups,
      filter: options.where === undefined ? undefined : filter.text,
      mergesMetadata: await state.hasLooseMetadata(),
    };
  };
}
