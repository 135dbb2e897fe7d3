import type { Session } from "../../../engine/duckdb/engine.js";
import type { FileMatch } from "../../../engine/read/live-rows.js";
import { writeBatch } from "../../../engine/write/js-writer.js";
import { canWriteBatch } from "../../../engine/write/write-files.js";
import type { RowCounts } from "../../../model/table/change.js";
import { RowMask } from "../../../model/table/row-mask.js";
import { pushAll } from "../../../util/collections.js";
import { feedRows } from "../../run/change-feed.js";
import type { StatementRun } from "../../run/statement-run.js";
import { isMasked, matchedRows, replaceRows } from "../replace-rows.js";
import { batchOf, byFiles, queryOf, type NewRows } from "./new-rows.js";
import type { StoredKeys } from "./stored-keys.js";

/** Up to this many rows, a file is written without the engine where the table allows that. */
const FEW_ROWS = 8192;

/** Removes every stored row of the slots that are marked in `changed`, and writes the new rows. */
export async function writeOutcomes(
  run: StatementRun,
  stored: StoredKeys,
  changed: Int32Array,
  newRows: NewRows,
): Promise<RowCounts> {
  const matches = stored.matches.map(({ file, deleted, keys, positions }): FileMatch => {
    const matched = new RowMask();
    for (let row = 0; row < keys.length; row++) if (changed[keys[row]!]) matched.add(positions[row]!);
    return { file, deleted, matched };
  });
  const readsOldRows =
    run.settings.changeFeed !== undefined ||
    matches.some(({ file }) => !isMasked(run, file)) ||
    newRows.rows.some(({ missing }) => missing.length > 0);
  await run.withSession((session) =>
    (readsOldRows ? writeByFiles : writeAtOnce)(run, session, stored, matches, newRows),
  );
  const updated = newRows.slots.reduce((total, slot) => total + Number(stored.matchOf(slot) >= 0), 0);
  const removed = matches.reduce((total, { matched }) => total + matched.count, 0);
  return { inserted: newRows.rows.length - updated, updated, deleted: removed - updated };
}

const hasRows = ({ matched }: FileMatch): boolean => matched.count > 0;

/** For whole rows on a merge-on-read table. It reads no data file. */
async function writeAtOnce(
  run: StatementRun,
  session: Session,
  stored: StoredKeys,
  matches: readonly FileMatch[],
  newRows: NewRows,
): Promise<void> {
  await replaceRows(run, session, matches.filter(hasRows));
  const { length } = newRows.rows;
  if (length === 0) return;
  session.markShort();
  const destination = run.destination(run.schemaWithRowIds);
  const files =
    length <= FEW_ROWS && canWriteBatch(destination)
      ? await writeBatch(batchOf(run, stored, newRows), destination)
      : await run.write(session, await queryOf(run, session, stored, newRows), destination);
  pushAll(run.added, files);
}

async function writeByFiles(
  run: StatementRun,
  session: Session,
  stored: StoredKeys,
  matches: readonly FileMatch[],
  newRows: NewRows,
): Promise<void> {
  const { groups, inserted } = byFiles(run, stored, newRows);
  const queryIfAny = async (some: NewRows): Promise<string | undefined> =>
    some.rows.length > 0 ? queryOf(run, session, stored, some) : undefined;
  const steps = groups.length > 0 ? groups : [{ matches: [], slots: [], rows: [] }];
  for await (const group of session.inTurn(steps)) {
    const own = group.matches.map((index) => matches[index]!).filter(hasRows);
    const [after, added] = [await queryIfAny(group), group === steps.at(-1) ? await queryIfAny(inserted) : undefined];
    await replaceRows(
      run,
      session,
      own,
      [after, added].filter((query) => query !== undefined),
    );
    await feedRows(run, session, async () => {
      const replaced = new Map(own.map(({ file }) => [file, new RowMask()]));
      for (const slot of group.slots) replaced.get(matches[stored.matchOf(slot)]!.file)!.add(stored.positionOf(slot));
      const select = (maskOf: (match: FileMatch) => RowMask): Promise<string> =>
        matchedRows(run, session, own.map((match) => ({ ...match, matched: maskOf(match) })).filter(hasRows));
      return {
        delete: await select(({ file, matched }) => matched.difference(replaced.get(file)!)),
        update_preimage: await select(({ file }) => replaced.get(file)!),
        update_postimage: after,
        insert: added,
      };
    });
  }
}
