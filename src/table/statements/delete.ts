import { deletedRows } from "../../engine/read/deleted-rows.js";
import type { Session } from "../../engine/duckdb/engine.js";
import { inGroups } from "../../engine/read/file-rows.js";
import { bindFilter, type Filter } from "../../engine/expression/filter.js";
import { fileMustMatch } from "../../model/table/pruning.js";
import type { DataFile } from "../../model/table/data-file.js";
import { sumOf, type Unit } from "../../transaction/repair.js";
import { pushAll } from "../../util/collections.js";
import { feedFiles, feedRows, feedsWholeFiles } from "../run/change-feed.js";
import type { StatementResult, Where } from "../shared/options.js";
import { readFiles } from "../run/read-rows.js";
import { changeMatches, fileByFile } from "./change-matches.js";
import { matchedRows, replaceRows } from "./replace-rows.js";
import type { StatementRun } from "../run/statement-run.js";

export function deleteRows(run: StatementRun, where: Where): Promise<StatementResult> {
  return run.withSession(async (session) => {
    const filter = await bindFilter(session, where, run.schema);
    return run.finish({ deleted: await removeMatches(run, session, filter) }, filter.text);
  });
}

/** Gives the number of rows removed. A file whose partition and statistics show that it wholly matches is not read. */
export async function removeMatches(run: StatementRun, session: Session, filter: Filter): Promise<number> {
  const { files } = await readFiles(run.context, run.transaction, filter);
  const whole = new Set(files.filter((file) => file.rows !== undefined && fileMustMatch(filter.predicate, file)));
  const others = files.filter((file) => !whole.has(file));
  const deleted = await changeMatches(run, session, others, {
    counted: "deleted",
    filter,
    expressions: [],
    keepsPartitions: true,
    async apply(matches, targetFileSize) {
      await replaceRows(run, session, matches, [], targetFileSize);
      await feedRows(run, session, async () => ({ delete: await matchedRows(run, session, matches) }));
    },
  });
  return deleted + (await removeFiles(run, session, [...whole]));
}

/** Gives the number of live rows that the files held. */
function removeFiles(run: StatementRun, session: Session, files: readonly DataFile[]): Promise<number> {
  // Whether these rows go to the change feed depends on the rest of the statement, and so may differ between runs.
  const isFed = feedsWholeFiles(run);
  return fileByFile(run, files, `/* whole files, in the change feed: */ ${isFed}`, async (toRemove, isContended) => {
    const units: Unit[] = [];
    const parts = [false, true].map((contended) => toRemove.filter((file) => isContended(file) === contended));
    for (const group of parts.flatMap((part) => inGroups(part))) {
      const masks = await deletedRows(run.reader(session), group);
      const own = group.map((file, index) => ({
        inputs: [file],
        removed: [file],
        rows: { deleted: file.rows! - masks[index]!.count },
      }));
      const { changeFiles } = await run.apart(() => feedFiles(run, session, "delete", group));
      pushAll(units, isFed ? [{ ...sumOf(own), inputs: group, changeFiles }] : own);
    }
    return units;
  });
}
