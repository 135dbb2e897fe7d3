import type { Session } from "../../engine/duckdb/engine.js";
import { fileGroups, unionAll } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import type { DataFile } from "../../model/table/data-file.js";
import { newField } from "../../model/schema/schema-spec.js";
import { FIRST_MADE_UP_ID, type Field } from "../../model/types/types.js";
import { pushAll } from "../../util/collections.js";
import type { StatementRun } from "./statement-run.js";

/** What happened to a row. An update gives two: the row as it was, and as it became. */
export type ChangeType = "insert" | "delete" | "update_preimage" | "update_postimage";

export const CHANGE_TYPE: Field = { ...newField("_change_type", { kind: "string" }), id: FIRST_MADE_UP_ID + 2 ** 29 };

/** Writes rows to the table's change feed, if it keeps one. Each query has at least the schema's columns. */
export async function feedRows(
  run: StatementRun,
  session: Session,
  queries: () => Promise<Partial<Record<ChangeType, string>>>,
): Promise<void> {
  const { changeFeed } = run.settings;
  if (!changeFeed) return;
  const schema = [...run.schema, CHANGE_TYPE];
  const [columns, typeName] = [sqlNames(run.schema).join(", "), sqlNames(schema).at(-1)];
  const typed = Object.entries(await queries()).flatMap(([type, query]) =>
    query ? `SELECT ${columns}, '${type}' AS ${typeName} FROM (${query})` : [],
  );
  if (typed.length === 0) return;
  const destination = run.destination(schema, { ...run.settings, dataFolder: changeFeed.folder, sortOrder: undefined });
  pushAll(run.changeFiles, await run.write(session, unionAll(typed), destination));
}

/**
 * Whether the rows of wholly added or removed files must be written to the change feed. Readers derive those rows from
 * a commit that has no change files, but if a commit has any, they read only its change files.
 */
export function feedsWholeFiles(run: StatementRun): boolean {
  return run.settings.changeFeed !== undefined && (run.sharesCommit || run.changeFiles.length > 0);
}

export async function feedFiles(
  run: StatementRun,
  session: Session,
  type: "insert" | "delete",
  files: readonly DataFile[],
): Promise<void> {
  if (!feedsWholeFiles(run)) return;
  for await (const group of session.inTurn(fileGroups(run.context.store, files))) {
    await feedRows(run, session, async () => ({ [type]: await liveRows(run.reader(session), group, run.schema) }));
  }
}
