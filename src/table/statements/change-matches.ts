import type { Session } from "../../engine/duckdb/engine.js";
import { isDeterministic } from "../../engine/expression/determinism.js";
import type { Filter } from "../../engine/expression/filter.js";
import type { FileMatch } from "../../engine/read/live-rows.js";
import type { DataFile } from "../../model/table/data-file.js";
import { sumOf, type Redo, type Unit } from "../../transaction/repair.js";
import { pushAll } from "../../util/collections.js";
import { matchingRows } from "../run/read-rows.js";
import type { StatementRun } from "../run/statement-run.js";
import { inBatches, unitsOf, type SizedMatch } from "./match-units.js";
import { isMasked } from "./replace-rows.js";

/** What an update or a delete does to the rows that match. */
export interface RowChange {
  readonly counted: "updated" | "deleted";
  readonly filter: Filter;
  /** All the other SQL that decides what is written, and whether the statement fails. */
  readonly expressions: readonly string[];
  /** False if a row may move to another partition. */
  readonly keepsPartitions: boolean;
  /** Adds what becomes of the matches to the run. */
  apply(matches: readonly FileMatch[], targetFileSize: number): Promise<void>;
}

/** Changes the matching rows of the files, and gives their number. After a conflict it repairs the last run's work. */
export function changeMatches(
  run: StatementRun,
  session: Session,
  files: readonly DataFile[],
  change: RowChange,
): Promise<number> {
  const { counted, filter, keepsPartitions } = change;
  // The filter's SQL has the time as a constant, so only its text shows that it reads the clock.
  const sql = [filter.sql, filter.text, ...change.expressions].join("\n");
  return fileByFile(run, files, sql, async (toScan, isContended) => {
    const units: Unit[] = [];
    const unmatched = new Set(toScan);
    for await (const found of matchingRows(run, session, toScan, filter)) {
      for (const { file } of found) unmatched.delete(file);
      const matches = found.map((match) => sized(run, match, counted));
      // Files that other writers have just changed are likely to change again, so they share no unit with the rest.
      const parts = [false, true].map((contended) => matches.filter(({ file }) => isContended(file) === contended));
      const { targetFileSize } = run.settings;
      const batches = parts.flatMap((part) =>
        keepsPartitions || part.length === 0 ? inBatches(part, targetFileSize) : { matches: part, targetFileSize },
      );
      for (const batch of batches) {
        const effects = await run.apart(() => change.apply(batch.matches, batch.targetFileSize));
        pushAll(units, unitsOf(batch.matches, effects, counted, keepsPartitions));
      }
    }
    return units.concat(Array.from(unmatched, (file) => ({ inputs: [file] })));
  });
}

/**
 * Adds the units for the files to the run, and gives the number of rows that they change. Units of the last run are kept
 * only if it ran the same `sql`: a subquery has been replaced by its result, which may differ in each run.
 */
export async function fileByFile(
  run: StatementRun,
  files: readonly DataFile[],
  sql: string,
  redo: Redo,
): Promise<number> {
  const { engine } = run.context.runtime;
  const work = { key: sql, isDeterministic: () => isDeterministic(engine, sql, run.options.signal) };
  const units = await (run.mayRepair ? run.transaction.repair.unitsFor(files, redo, work) : redo(files, () => false));
  const { rows, ...effects } = sumOf(units);
  run.include(effects);
  return rows.updated + rows.deleted;
}

function sized(run: StatementRun, match: FileMatch, counted: RowChange["counted"]): SizedMatch {
  const { file, matched, deleted } = match;
  const copied = isMasked(run, file) ? 0 : (file.rows ?? NaN) - deleted.count - matched.count;
  const updated = counted === "updated" ? matched.count : 0;
  return { ...match, dataRows: copied + updated, changeRows: run.settings.changeFeed ? matched.count + updated : 0 };
}
