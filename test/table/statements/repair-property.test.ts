import { cpSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { liveRows } from "../../../src/engine/read/live-rows.js";
import { sqlNames } from "../../../src/engine/sql/sql-text.js";
import { connect, openTable, sql } from "../../../src/index.js";
import { ISOLATION_LEVELS } from "../../../src/model/table/configuration.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { readerOf } from "../../../src/table/shared/context.js";
import { seeded } from "../../simulation/scheduler.js";
import { overtakeEach } from "../../support/commit-point.js";
import { runsOf, seedOf } from "../../support/seeds.js";
import { filesIn, idsOf, MODES, newTable, range, tempFolder } from "../../support/tables.js";

/** `part = 1` matches whole files, and `id >= 4` some whole files and some in part. */
const FILTERS = ["id % 2 = 0", "id % 3 != 1 AND part != 0", "id >= 4", "part = 1", "n < 5"];

const STATEMENTS = [
  (where) => (table, options) => table.delete({ where, ...options }),
  (where) => (table, options) => table.update({ set: { n: sql`n + 10` }, where, ...options }),
  (where) => (table, options) => table.update({ set: { part: sql`2 - part` }, where, ...options }),
];

const THROUGH_SQL = (where) => async (table) => {
  const lake = await connect({ warehouse: dirname(table.location) });
  return (await lake.sql(`UPDATE "table" SET n = n * 2 + 1 WHERE ${where}`).toArray())[0];
};

const RIVALS = [
  (table, { rows }) => table.append(rows(3)),
  (table, { random }) => table.delete({ where: `id = ${random.below(18)}` }),
  (table, { random }) => table.update({ set: { n: sql`n + 1` }, where: `id % 9 = ${random.below(9)}` }),
  (table, { random }) => table.optimize({ where: `part = ${random.below(3)}` }),
  (table, { random, rows }) => {
    const part = random.below(3);
    return table.overwrite(rows(2, part), { where: `part = ${part}` });
  },
];

/** Every live row, with its id and the version that last changed it where the table has those. */
async function rowsWithIds({ context }) {
  const state = await context.format.load();
  const { schema, layout } = state.configuration;
  const columns = layout.lineage ? [...schema, layout.lineage.rowId, layout.lineage.version] : schema;
  const { files } = await state.files(ALL_ROWS);
  return context.runtime.engine.withSession(undefined, async (session) => {
    const rows = await liveRows(readerOf(context, session, state.configuration), files, columns);
    return session.json(`SELECT ${sqlNames(columns).join(", ")} FROM (${rows}) ORDER BY ALL`);
  });
}

/** All that must not depend on whether a statement was repaired. How its rows are spread over files may. */
async function outcomeOf(table, { rowsInserted, rowsUpdated, rowsDeleted }, before) {
  const [last] = await table.history({ limit: 1 });
  const changes = last.version > before ? await table.changes({ from: before }).toArray() : [];
  return {
    counts: [rowsInserted, rowsUpdated, rowsDeleted],
    history: [last.version, last.operation, last.filter, last.rowsUpdated, last.rowsDeleted, last.filesRemoved],
    rows: await rowsWithIds(table),
    changes: changes.map(({ id, part, n, _change_type }) => [id, part, n, _change_type].join()).sort(),
  };
}

/** The data and change files that no commit names. */
async function orphansOf({ context: { format }, location }, first) {
  const commits = await format.commitsBetween(first, await format.load());
  const named = commits.flatMap(({ added, changeFiles = [] }) => [...added, ...changeFiles].map((it) => it.location));
  return filesIn(location).filter((file) => /part-[^/]*\.parquet$/.test(file) && !named.includes(file));
}

describe.each(MODES)("$name", ({ format, properties }) => {
  const mode = MODES.findIndex((it) => it.properties === properties);

  it.each(range(0, runsOf(2)))("a repaired statement does what it would do afresh on the head: %i", async (run) => {
    const random = seeded(seedOf(1000 * mode + run));
    const isolation = ISOLATION_LEVELS[(mode + run) % 3];
    const own = {
      delta: { "delta.enableChangeDataFeed": run % 2 === 0, "delta.enableRowTracking": random.chance(0.5) },
      iceberg: random.chance(0.5) ? { "format-version": 3 } : {},
    };
    const tiny = { [format === "delta" ? "delta.targetFileSize" : "write.target-file-size-bytes"]: 1000 };
    const table = await newTable(format, "id long, part int, n int", {
      partitionBy: random.pick([[], ["part"], ["part"]]),
      properties: { ...own[format], ...(random.chance(0.4) && tiny), ...properties },
    });
    const [first, other] = [await table.context.format.load(), await openTable(table.location)];
    let ids = 0;
    const rows = (count, part?) => range(0, count).map(() => ({ id: ids, part: part ?? ids % 3, n: ids++ % 7 }));
    for (let file = 0; file < 3; file++) await table.append(rows(6));

    const where = random.pick(FILTERS);
    const statement = random.pick(isolation === "serializable" ? [...STATEMENTS, THROUGH_SQL] : STATEMENTS)(where);
    const head = { copy: join(tempFolder(), "head"), version: -1 };
    const rivals = async () => {
      // A weaker level may miss new rows unless the statement conflicts, as it does when a matching row goes.
      if (isolation !== "serializable" || random.chance(0.5))
        await other.delete({ where: `id = ${random.pick([...(await idsOf(other, where))])}` });
      else await other.append(rows(6));
      for (let count = random.below(3); count > 0; count--) await random.pick(RIVALS)(other, { random, rows });
      head.version = (await other.snapshot()).version;
      rmSync(head.copy, { recursive: true, force: true });
      cpSync(table.location, head.copy, { recursive: true });
    };
    overtakeEach(...range(0, 1 + random.below(3)).map(() => rivals));
    const repaired = await outcomeOf(table, await statement(table, { isolation }), head.version);
    expect(await orphansOf(table, first)).toEqual([]);
    expect((await table.check({ deep: true })).problems).toEqual([]);

    // A statement that has nothing left to change makes no further attempt, and so leaves a rival waiting.
    vi.restoreAllMocks();
    rmSync(table.location, { recursive: true });
    cpSync(head.copy, table.location, { recursive: true });
    const afresh = await openTable(table.location);
    expect(repaired).toEqual(await outcomeOf(afresh, await statement(afresh, { isolation }), head.version));
  });
});
