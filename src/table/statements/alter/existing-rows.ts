import type { Session } from "../../../engine/duckdb/engine.js";
import { NO_FILTER } from "../../../engine/expression/filter.js";
import { bindCheck } from "../../../engine/expression/row-rules.js";
import { liveRows } from "../../../engine/read/live-rows.js";
import type { Schema } from "../../../model/types/types.js";
import { readFiles, scanGroups } from "../../run/read-rows.js";
import type { StatementRun } from "../../run/statement-run.js";

/**
 * Gives `use` the `wanted` columns of all the table's rows, as a series of queries. The read is recorded, so the statement
 * runs again if another writer adds rows meanwhile.
 */
export async function eachLiveQuery(
  run: StatementRun,
  wanted: Schema,
  use: (session: Session, query: string) => Promise<unknown>,
): Promise<void> {
  const { files } = await readFiles(run.context, run.transaction, NO_FILTER);
  await run.withSession(async (session) => {
    for await (const group of scanGroups(run, session, files))
      await use(session, await liveRows(run.reader(session), group, run.schema, wanted));
  });
}

/** Fails, naming a row, unless every row obeys the rules. */
export async function checkRows(run: StatementRun, rules: readonly Parameters<typeof bindCheck>[0][]): Promise<void> {
  if (rules.length === 0) return;
  const checks = await Promise.all(rules.map((rule) => bindCheck(rule, run.schema)));
  const wanted = run.schema.filter((field) => checks.some(({ columns }) => columns.includes(field)));
  await eachLiveQuery(run, wanted, (session, rows) =>
    session.run(`SELECT count(*) FROM (${rows}) WHERE ${checks.map(({ sql }) => sql).join(" AND ")}`),
  );
}
