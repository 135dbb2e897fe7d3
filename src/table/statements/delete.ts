import { deletedRows } from "../../engine/read/deleted-rows.js";
import type { Session } from "../../engine/duckdb/engine.js";
import { inGroups } from "../../engine/read/file-rows.js";
import { bindFilter, type Filter } from "../../engine/expression/filter.js";
import { fileMustMatch } from "../../model/table/pruning.js";
import { feedFiles, feedRows } from "../run/change-feed.js";
import type { StatementResult, Where } from "../shared/options.js";
import { matchingRows, readFiles } from "../run/read-rows.js";
import { matchedRows, replaceRows } from "./replace-rows.js";
import { pushAll, type StatementRun } from "../run/statement-run.js";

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
  let deleted = 0;
  for await (const matches of matchingRows(
    run,
    session,
    files.filter((file) => !whole.has(file)),
    filter,
  )) {
    await replaceRows(run, session, matches);
    await feedRows(run, session, async () => ({ delete: await matchedRows(run, session, matches) }));
    for (const { matched } of matches) deleted += matched.count;
  }
  for (const group of inGroups([...whole])) {
    const masks = await deletedRows(run.reader(session), group);
    group.forEach((file, index) => (deleted += file.rows! - masks[index]!.count));
    pushAll(run.removed, group);
  }
  await feedFiles(run, session, "delete", [...whole]);
  return deleted;
}
