import type { RowSource } from "../../engine/sources/source.js";
import type { NewTable } from "../../formats/format.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { pushAll } from "../../util/collections.js";
import { countLiveRows } from "../run/read-rows.js";
import { countRows, type StatementRun } from "../run/statement-run.js";
import type { StatementResult } from "../shared/options.js";
import { writeSource } from "./append.js";
import { reportBadRows, requireGoodRows, withRejected } from "./bad-rows.js";
import { checkExpressions } from "./alter/declared-columns.js";
import { withDrift } from "./schema-evolution.js";
import type { DriftOptions } from "./drift.js";

/** Gives the table a new definition and new rows. It is the only statement of its transaction. */
export async function replace(
  run: StatementRun,
  table: NewTable,
  source: RowSource,
  options?: DriftOptions,
): Promise<StatementResult> {
  const replaced = run.context.format.replace(run.state, table);
  const { files: old } = await run.transaction.files(ALL_ROWS);
  const deleted = await countLiveRows(run, old);
  run.resetTo(replaced);
  await checkExpressions(run);
  const files = await withDrift(run, source, options, () => writeSource(run, source));
  requireGoodRows(source, files);
  await reportBadRows(run, source);
  // A replacement writes no change files, because those can hold only one set of columns. Readers of a change feed use
  // the data files instead.
  pushAll(run.removed, old);
  pushAll(run.added, files);
  return withRejected(run.finish({ inserted: countRows(files), deleted }), source);
}
