import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { liveRows } from "../../../src/engine/read/live-rows.js";
import { sqlNames } from "../../../src/engine/sql/sql-text.js";
import { connect, openTable, sql } from "../../../src/index.js";
import { walkFields } from "../../../src/model/types/schema.js";
import { isPrimitiveField } from "../../../src/model/types/types.js";
import { readerOf } from "../../../src/table/shared/context.js";
import { withSession } from "../../support/runtime.js";
import { runsOf, seedOf } from "../../support/seeds.js";
import { codecKey, copiedShare, largeTable, liveFiles, ROWS } from "../../support/spliced.js";
import { byId, FORMATS, MODES, newTable } from "../../support/tables.js";

/** A digest of every value, with the ids and versions of the rows that were there at first. Later versions count as one. */
async function digestOf(table, version = 1000) {
  const { configuration } = await table.context.format.load();
  const { lineage } = configuration.layout;
  const schema = [...configuration.schema, ...(lineage ? [lineage.rowId, lineage.version] : [])];
  const values = [...sqlNames(schema)];
  if (lineage) {
    const [rowId, rowVersion] = values.splice(-2);
    // A row that a merge inserts has no `pad`, and gets another id each time.
    values.push(`CASE WHEN pad IS NOT NULL THEN ${rowId} END`, `least(${rowVersion}, ${version + 1})`);
  }
  return withSession(undefined, async (session) => {
    const rows = await liveRows(readerOf(table.context, session, configuration), await liveFiles(table), schema);
    return session.json(`SELECT count(*), sum(hash(${values.join(", ")})) FROM (${rows})`);
  });
}

/** A footer has no bounds for a chunk with NaN, where a full rewrite still knows the lower one. */
const comparable = (statistics) => ({ ...statistics, ...(statistics.mayHaveNaN && { lower: undefined }) });

async function statisticsOf(table) {
  const { schema } = (await table.context.format.load()).configuration;
  const fields = [...walkFields(schema)].flatMap(({ field, repeated }) =>
    !repeated && isPrimitiveField(field) ? field : [],
  );
  return (await liveFiles(table)).map((file) =>
    fields.map((field) => [field.name, comparable(file.statistics(field))]),
  );
}

/**
 * Does the work by a full rewrite, undoes it, and does it again by a splice. It compares the rows, the counts and what
 * `observe` gives, and returns the share that the splice copied. Files with another codec than the table's are never spliced.
 */
async function bothWays(table, work, observe?) {
  const { version } = await table.snapshot();
  const take = async (codec) => {
    await table.alter({ setProperties: { [codecKey(table.format)]: codec } });
    const { version: from } = await table.snapshot();
    let counts;
    const share = await copiedShare(table, async () => {
      const { rowsInserted, rowsUpdated, rowsDeleted } = await work(table);
      counts = [rowsInserted, rowsUpdated, rowsDeleted];
    });
    return { share, outcome: [counts, await digestOf(table, version), await observe?.(table, from)] };
  };
  const full = await take("zstd");
  await table.restore({ version });
  const spliced = await take("snappy");
  expect([full.share, spliced.outcome]).toEqual([0, full.outcome]);
  return spliced.share;
}

async function changesOf(table, from) {
  const changes = await table.changes({ from }).toArray();
  return byId(changes.sort((a, b) => a._change_type.localeCompare(b._change_type))).map(
    ({ id, n, score, people, _change_type: type }) => [id, type, n, score, people],
  );
}

const TRACKED = {
  delta: { "delta.enableRowTracking": true, "delta.enableChangeDataFeed": true, "delta.columnMapping.mode": "name" },
  iceberg: { "format-version": 3 },
};

/** Ids near the ends of row groups, and anywhere. */
const id = fc.oneof(
  fc.tuple(fc.constantFrom(0, 122_880, 245_760, ROWS), fc.integer({ min: -3, max: 3 })).map(([at, by]) => at + by),
  fc.nat(ROWS),
);
const stretch = fc
  .tuple(id, fc.constantFrom(0, 5, 3000, 130_000))
  .map(([at, more]) => `id BETWEEN ${at} AND ${at + more}`);
const where = fc.oneof(stretch, fc.constantFrom("id % 1000 < 3", "id % 2 = 0"));
const set = fc.constantFrom(
  { n: sql`n + id` },
  { score: sql`if(id % 5 = 0, 'nan'::DOUBLE, -id)`, flag: null },
  { tags: sql`[pad, NULL]`, "point.x": 4 },
  { text: sql`text || '!'`, wide: "-1.5" },
);
const step = fc.oneof(
  stretch.map((where) => ({ kind: "delete", where })),
  fc.record({ kind: fc.constant("update"), where, set }),
  fc.record({ kind: fc.constant("merge"), id }),
);

function run(table, { kind, where, set, id }) {
  if (kind === "delete") return table.delete({ where });
  if (kind === "update") return table.update({ where, set });
  return table.merge(
    [id, ROWS + 10 + id].map((id) => ({ id, n: -1 })),
    { on: ["id"] },
  );
}

describe.each(FORMATS)("a spliced %s file", (format) => {
  test.each([false, true])("has the rows of a full rewrite, with row ids: %s", async (tracks) => {
    const { table } = await largeTable(format, { properties: tracks ? TRACKED[format] : {} });
    const shares = [];
    for (const each of fc.sample(step, {
      seed: seedOf(format.length + Number(tracks)),
      numRuns: Math.min(runsOf(3), 8),
    }))
      shares.push(await bothWays(table, (it) => run(it, each)));
    expect(Math.max(...shares)).toBeGreaterThan(0.3);
    expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  });

  test("has the statistics and the changes of a full rewrite", async () => {
    const { table } = await largeTable(format, {
      properties:
        format === "delta" ? { "delta.enableChangeDataFeed": true, "delta.dataSkippingNumIndexedCols": 99 } : {},
    });
    for (const work of [
      (it) => it.delete({ where: "id < 1001 OR id = 5000" }),
      (it) => it.update({ where: "id % 100000 = 1 OR score = 'nan'", set: { n: sql`-id`, score: 2.5 } }),
    ]) {
      const observe = async (it, from) => [await statisticsOf(it), await changesOf(it, from)];
      expect(await bothWays(table, work, observe)).toBeGreaterThan(0.5);
    }
  });

  test("takes a column that the old file lacks only if the update sets it, and leaves out a dropped one", async () => {
    const { table } = await largeTable(format, {
      properties: format === "delta" ? { "delta.columnMapping.mode": "name" } : {},
    });
    await table.alter({ addColumns: { added: "string" }, dropColumns: ["big"] });
    // An Iceberg table is restored to the columns of a snapshot.
    await table.append([{ id: -1 }]);
    const { version } = await table.snapshot();
    expect(await copiedShare(table, () => table.delete({ where: "id = 1" }))).toBe(0);
    await table.restore({ version });
    expect(await bothWays(table, (it) => it.update({ where: "id = 7", set: { added: "x" } }))).toBeGreaterThan(0.9);
    expect(await table.scan({ where: "added IS NOT NULL", columns: ["id", "added"] }).toArray()).toEqual([
      { id: 7n, added: "x" },
    ]);
  });

  test("is not made where rows change partition, or where new values would make a row group too large", async () => {
    const { table } = await largeTable(format, { partitionBy: ["part"] });
    const inPlace = await bothWays(table, (it) => it.update({ where: "id % 1000 = 9", set: { n: 1 } }));
    expect(inPlace).toBeGreaterThan(0.9);
    expect(
      await bothWays(table, (it) => it.update({ where: "id % 1000 = 9", set: { text: sql`repeat('x', 150000)` } })),
    ).toBe(0);
    await bothWays(table, (it) => it.update({ where: "id = 10", set: { part: 1 } }));
    expect(await table.scan({ where: "part = 1", columns: ["id"] }).toArray()).toEqual([{ id: 10n }]);
  });
});

test.each(MODES.filter(({ masks }) => masks))(
  "a compaction copies whole row groups: $name",
  async ({ format, properties }) => {
    const { table, more } = await largeTable(format, { properties });
    await more(ROWS, ROWS + 130_000);
    for (const first of [500_000, 600_000]) await more(first, first + 10);
    await table.delete({ where: "id = 3 OR id = 500001" });
    const before = await digestOf(table);
    expect(await copiedShare(table, () => table.optimize())).toBeGreaterThan(0.5);
    expect(await digestOf(table)).toEqual(before);
    expect((await liveFiles(table)).map(({ rows, deletes }) => [rows, deletes])).toEqual([[ROWS + 130_018, []]]);
    expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  },
);

test("a sorted Iceberg file stays sorted, and one that is not sorted is rewritten", async () => {
  const { table } = await largeTable("iceberg");
  await table.alter({ sortBy: ["pad"] });
  expect(await copiedShare(table, () => table.delete({ where: "id = 1" }))).toBe(0);
  expect(await copiedShare(table, () => table.delete({ where: "pad < '001'" }))).toBeGreaterThan(0.5);
  expect(await copiedShare(table, () => table.update({ where: "id % 9 = 0", set: { n: 0 } }))).toBeGreaterThan(0.9);
  expect((await liveFiles(table)).map(({ sortedBy }) => sortedBy?.length)).toEqual([1]);
  const pads = (await table.scan({ columns: ["pad"] }).toArray()).map(({ pad }) => pad);
  expect(pads.every((pad, index) => index === 0 || pads[index - 1] <= pad)).toBe(true);
  await table.update({ where: "id = 2", set: { pad: "z" } });
  expect((await liveFiles(table)).every(({ sortedBy }) => sortedBy)).toBe(true);
});

test("an update of a void column alone copies every chunk", async () => {
  const { location } = await newTable("delta", { id: "long", pad: "string", nothing: "binary" });
  // Only other engines make such a column.
  const commit = join(location, "_delta_log", "00000000000000000000.json");
  writeFileSync(commit, readFileSync(commit, "utf8").replaceAll("binary", "void"));
  const lake = await connect();
  await lake.sql(`INSERT INTO '${location}' (id, pad) SELECT i, md5(i::VARCHAR) FROM range(80000) t(i)`);
  const table = await openTable(location);
  const before = await digestOf(table);
  expect(await copiedShare(table, () => table.update({ where: "id = 1", set: { nothing: null } }))).toBeGreaterThan(
    0.9,
  );
  expect(await digestOf(table)).toEqual(before);
});
