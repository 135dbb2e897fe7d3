import { deletedRows } from "../engine/deleted-rows.js";
import { withSession, type Session } from "../engine/engine.js";
import { inGroups, inMasks } from "../engine/file-rows.js";
import { bindFilter, type Filter } from "../engine/filter.js";
import { liveRows, type FileMatch } from "../engine/live-rows.js";
import { sqlNames } from "../engine/sql-text.js";
import type { DataFile, NewFile } from "../model/data-file.js";
import { fileMustMatch } from "../model/pruning.js";
import type { RowChanges, Where } from "./options.js";
import type { StatementRun } from "./statement.js";

export function deleteRows(run: StatementRun, where: Where): Promise<RowChanges> {
  return withSession(run.options.signal, async (session) => {
    const filter = await bindFilter(session, where, run.schema);
    const { added, removed, deleted } = await removeMatches(run, session, filter);
    return run.finish({ filter: filter.text, added, removed, rows: { deleted } });
  });
}

/** Drops the files whose rows all match, and rewrites without the matching rows those that hold some. */
export async function removeMatches(
  run: StatementRun,
  session: Session,
  filter: Filter,
): Promise<{ added: NewFile[]; removed: DataFile[]; deleted: number }> {
  const { files } = await run.transaction.files(filter.predicate);
  const whole = new Set(files.filter((file) => file.rows !== undefined && fileMustMatch(filter.predicate, file)));
  const removed = [...whole];
  const added: NewFile[][] = [];
  let deleted = 0;
  for (const group of inGroups(removed)) {
    const masks = await deletedRows(run.reader(session), group);
    group.forEach((file, index) => (deleted += file.rows! - masks[index]!.count));
  }
  for await (const matches of run.matches(
    session,
    files.filter((file) => !whole.has(file)),
    filter,
  )) {
    for (const { file, matched } of matches) {
      removed.push(file);
      deleted += matched.count;
    }
    const partial = matches.filter(({ file, matched, deleted }) => matched.count + deleted.count !== file.rows);
    if (partial.length === 0) continue;
    const { rows, isMatch } = await matchedRows(run, session, partial);
    added.push(
      await run.write(session, `SELECT ${sqlNames(run.schema).join(", ")} FROM (${rows}) WHERE NOT ${isMatch}`),
    );
  }
  return { added: added.flat(), removed, deleted };
}

/** A query for the live rows of the files, and the condition that tells the matching ones. */
export async function matchedRows(
  run: StatementRun,
  session: Session,
  matches: readonly FileMatch[],
): Promise<{ rows: string; isMatch: string }> {
  const files = matches.map((match) => match.file);
  return {
    rows: await liveRows(
      run.reader(session),
      files,
      run.schema,
      run.schema,
      matches.map((match) => match.deleted),
    ),
    isMatch: await inMasks(
      session,
      matches.map((match) => match.matched),
    ),
  };
}
