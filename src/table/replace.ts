import type { QuerySource } from "../engine/sources/query-source.js";
import { isExistingTable, isMissingTable } from "../util/errors.js";
import { defineForLoad, type WriteTableOptions } from "./load-definition.js";
import { resolveTable } from "./locate/in-catalog.js";
import { checkFormat } from "./locate/new-table.js";
import { withMaintenance } from "./maintenance/background/maintainers.js";
import { requireTable } from "./open.js";
import { commitWork, withSource } from "./run/commit-work.js";
import { StatementRun } from "./run/statement-run.js";
import { runCall, type TableContext } from "./shared/context.js";
import { replace } from "./statements/replace.js";
import { writeNewTable, type Written } from "./write-table.js";

/** A query that may read the table that it replaces is planned afresh for each run, so that it misses no commit. */
type Rows = QuerySource | (() => Promise<QuerySource>) | undefined;

export interface ReplaceOptions extends Omit<WriteTableOptions, "mode" | "where" | "branch"> {
  /** Creates the table if there is none. */
  readonly orCreate: boolean;
}

/** `[CREATE OR] REPLACE TABLE`: one commit gives the table this definition and these rows, and the history stays. */
export function replaceTable(location: string, source: Rows, given: ReplaceOptions): Promise<Written> {
  const { orCreate, ...options } = given;
  const root = resolveTable(location, options);
  const rows = async () => (typeof source === "function" ? source() : (source ?? []));
  const replaceExisting = async () => replaceIn(await requireTable(root, options), rows, options);
  return runCall(root, options, async () => {
    try {
      return await replaceExisting();
    } catch (error) {
      if (!orCreate || !isMissingTable(error)) throw error;
    }
    try {
      return await writeNewTable(location, await rows(), options);
    } catch (error) {
      if (!isExistingTable(error)) throw error;
    }
    return replaceExisting();
  });
}

async function replaceIn(
  located: TableContext,
  source: () => Promise<unknown>,
  options: Omit<ReplaceOptions, "orCreate">,
): Promise<Written> {
  checkFormat(located, options);
  const context = withMaintenance(located, options.maintain);
  const { value, result } = await commitWork(context, options, async (transaction) =>
    withSource(context.runtime.sourceHost(context.options.storage), await source(), options, async (rows) => {
      const { table, choices } = await defineForLoad(context.format.name, rows, options, false);
      await replace(new StatementRun(context, transaction, "replace table", options), table, rows);
      return choices;
    }),
  );
  return { result, choices: value };
}
