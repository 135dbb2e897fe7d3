// Applies the changes of a table that has no key. Postgres sends each old row whole, and equal rows are interchangeable,
// so all that counts is how many more or fewer there are of each.

import { collectRows, deletedRows } from "../../engine/read/deleted-rows.js";
import { FILE, fileGroups, POSITION } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { BatchSource } from "../../engine/sources/batch-source.js";
import { batchRelation } from "../../engine/sources/staging.js";
import { HIDDEN, sqlNames } from "../../engine/sql/sql-text.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { RowMask } from "../../model/table/row-mask.js";
import { childrenOf, isFloating, type Schema } from "../../model/types/types.js";
import { tupleKey, type Datum } from "../../model/types/values.js";
import { batchOfRows } from "../../model/values/batches.js";
import { feedRows } from "../../table/run/change-feed.js";
import type { StatementRun } from "../../table/run/statement-run.js";
import { append } from "../../table/statements/append.js";
import { matchedRows, replaceRows } from "../../table/statements/replace-rows.js";
import type { SourceChange } from "../source/pgoutput.js";
import { outOfStep, type Replica } from "./replica.js";
import type { NewRun } from "./reshape.js";

type Row = readonly Datum[];

export async function applyByValue(newRun: NewRun, replica: Replica, changes: readonly SourceChange[]): Promise<void> {
  const { added, removed } = netEffect(changes);
  if (removed.length > 0 && (await removeRows(newRun("delete"), removed)) < removed.length) throw outOfStep(replica);
  if (added.length === 0) return;
  const run = newRun("append");
  await append(run, new BatchSource(run.schema, batchOfRows(added, run.schema.length)));
}

function netEffect(changes: readonly SourceChange[]): { added: Row[]; removed: Row[] } {
  if (changes.every(({ before }) => !before)) return { added: changes.map(({ after }) => after!), removed: [] };
  const [added, removed] = [new Map<string, Row[]>(), [] as Row[]];
  for (const { before, after } of changes) {
    if (before && !added.get(tupleKey(before))?.pop()) removed.push(before);
    if (!after) continue;
    const identity = tupleKey(after);
    if (!added.get(identity)?.push(after)) added.set(identity, [after]);
  }
  return { added: [...added.values()].flat(), removed };
}

/** Removes one equal stored row for each of `rows`, and returns how many it found. */
async function removeRows(run: StatementRun, rows: readonly Row[]): Promise<number> {
  const { schema } = run;
  const { files } = await run.transaction.files(ALL_ROWS);
  const [identity, number, rest] = [identityOf(schema), `${HIDDEN}number`, `${HIDDEN}rest`];
  let count = 0;
  await run.withSession(async (session) => {
    const given = await batchRelation(session, schema, batchOfRows(rows, schema.length), "The deleted rows");
    // Equal rows are numbered from 1, so that each can be paired with one of the stored rows that equal it.
    const numbered = (from: string, order: string): string =>
      `SELECT *, row_number() OVER (PARTITION BY value ORDER BY ${order}) AS ${number} FROM (${from})`;
    const keep = async (query: string): Promise<string> => {
      const table = session.newName();
      await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} AS ${query}`);
      return table;
    };
    let wanted = await keep(`SELECT ${identity} AS value, ${given.locator} AS ${rest} FROM (${given.sql})`);
    for await (const group of session.inTurn(fileGroups(run.context.store, files))) {
      if (count === rows.length) break;
      const reader = run.reader(session);
      const deleted = await deletedRows(reader, group);
      const live = await liveRows(reader, group, schema, schema, { deleted });
      const stored = `SELECT * FROM (SELECT ${identity} AS value, ${FILE}, ${POSITION} FROM (${live}))
        SEMI JOIN ${wanted} USING (value)`;
      const pairs = await keep(`SELECT ${FILE}, ${POSITION}, ${rest} FROM (${numbered(stored, `${FILE}, ${POSITION}`)})
        JOIN (${numbered(`FROM ${wanted}`, rest)}) USING (value, ${number})`);
      const masks = group.map(() => new RowMask());
      await collectRows(reader, `SELECT ${FILE}, ${POSITION} FROM ${pairs}`, masks);
      const matches = group
        .map((file, index) => ({ file, matched: masks[index]!, deleted: deleted[index]! }))
        .filter(({ matched }) => matched.count > 0);
      if (matches.length === 0) continue;
      await replaceRows(run, session, matches);
      await feedRows(run, session, async () => ({ delete: await matchedRows(run, session, matches) }));
      for (const { matched } of matches) count += matched.count;
      wanted = await keep(`FROM ${wanted} ANTI JOIN ${pairs} USING (${rest})`);
    }
  });
  run.finish({ deleted: count });
  return count;
}

/**
 * SQL for a value that is equal exactly when two rows are. Floating-point numbers are compared as text, or -0 would
 * equal 0.
 */
function identityOf(schema: Schema): string {
  const members = sqlNames(schema).map((name, index) => {
    const { type } = schema[index]!;
    return `c${index} := ${isFloating(childrenOf(type)[0]?.type ?? type) ? `CAST(${name} AS VARCHAR)` : name}`;
  });
  return `struct_pack(${members.join(", ")})`;
}
