import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { openTable } from "../../../src/index.js";
import { atNextCommit, overtake } from "../../support/commit-point.js";
import { PARTITIONINGS, randomBatches, randomSchema } from "../../support/random-rows.js";
import { runsOf, seedOf } from "../../support/seeds.js";
import { filesIn, MODES, newTable, racing, rowsOf } from "../../support/tables.js";

const SCHEMA = {
  turn: "int",
  x: "double",
  text: "string",
  point: "struct<f: float, list: list<double>>",
  tags: "map<string, double>",
};
const PLAIN = { x: 0, text: "", point: { f: 0, list: [0] }, tags: new Map([["a", 0]]) };

/** Rows that differ from `PLAIN` as little as rows can, each with a filter that matches no other. */
const KINDS = [
  [{ x: -0 }, "signbit(x) AND x = 0"],
  [{ x: NaN }, "isnan(x)"],
  [{ x: null }, "x IS NULL"],
  [{ text: null }, "text IS NULL"],
  [{ text: "\0" }, "strlen(text) = 1"],
  [{ point: null }, "point IS NULL"],
  [{ point: { f: null, list: null } }, "point IS NOT NULL AND point.f IS NULL"],
  [{ point: { f: -0, list: [0] } }, "signbit(point.f)"],
  [{ point: { f: 0, list: [-0] } }, "signbit(point.list[1])"],
  [{ point: { f: 0, list: [] } }, "len(point.list) = 0"],
  [{ point: { f: 0, list: [null] } }, "len(point.list) = 1 AND point.list[1] IS NULL"],
  [{ tags: new Map([["a", -0]]) }, "signbit(tags['a'])"],
  [{ tags: new Map() }, "cardinality(tags) = 0"],
  [{ tags: null }, "tags IS NULL"],
].map(([values, where]) => ({ row: { turn: 0, ...PLAIN, ...values }, where }));

/** Plain rows come first, so that a comparison that is too lax takes one of them. */
const BATCH = [...Array(KINDS.length).fill({ turn: 0, ...PLAIN }), ...KINDS.map(({ row }) => row)];

const spell = (row) =>
  JSON.stringify([row.turn, row.x, row.text, row.point, row.tags], (_, value) =>
    value instanceof Map ? [...value] : typeof value === "number" ? (Object.is(value, -0) ? "-0" : `${value}`) : value,
  );
const isOf = (kind) => (row) => spell({ ...row, turn: 0 }) === spell(kind.row);

const compacted = ({ location }) => filesIn(location).filter((file) => /\.o\w+\.parquet$/.test(file));

const TRACKED = { "delta.enableRowTracking": true, "delta.enableChangeDataFeed": true };
const MASKING = [
  ...MODES.filter(({ masks }) => masks),
  { name: "delta, row tracking", format: "delta", properties: { ...MODES[1].properties, ...TRACKED } },
];

const LAYOUTS = [{}, { sortBy: ["x desc"] }, { zOrderBy: ["text", "x"] }];

const round = fc.record({
  kinds: fc.shuffledSubarray(KINDS, { minLength: KINDS.length }),
  layouts: fc.tuple(fc.constantFrom(...LAYOUTS), fc.constantFrom(...LAYOUTS)),
  updates: fc.tuple(fc.boolean(), fc.boolean(), fc.boolean()),
});

describe.each(MASKING)("rows that move on $name", ({ format, properties }) => {
  async function setUp() {
    const table = await newTable(format, SCHEMA, { properties });
    const model = { rows: [] };
    const append = async (target, rows) => {
      await target.append(rows);
      model.rows.push(...rows);
    };
    /** Gives the change to the model, which is due once the statement has been committed. */
    const change = async (target, kinds, isUpdate, turn) => {
      const where = kinds.map((kind) => `(${kind.where})`).join(" OR ");
      const left = model.rows.filter((row) => kinds.some((kind) => isOf(kind)(row))).map(spell);
      const { rowsUpdated, rowsDeleted } = await (isUpdate
        ? target.update({ where, set: { turn } })
        : target.delete({ where }));
      expect(rowsUpdated + rowsDeleted).toBe(left.length);
      return () => {
        for (const text of left) {
          const [row] = model.rows.splice(model.rows.map(spell).indexOf(text), 1);
          if (isUpdate) model.rows.push({ ...row, turn });
        }
      };
    };
    const check = async () =>
      expect((await table.scan().toArray()).map(spell).sort()).toEqual(model.rows.map(spell).sort());
    return { table, rival: await openTable(table.location), append, change, check };
  }
  const rounds = (seed) => fc.sample(round, { seed: seedOf(seed), numRuns: runsOf(2) }).entries();

  it("a compaction deletes from its output exactly the rows that a rival changed", async () => {
    const { table, rival, append, change, check } = await setUp();
    for (const [turn, { kinds, layouts, updates }] of rounds(1)) {
      await append(table, BATCH);
      await append(table, BATCH);
      let written;
      atNextCommit(async (write) => {
        written = compacted(table);
        (await change(rival, kinds.slice(0, 4), updates[0], turn + 1))();
        await append(rival, [kinds[0].row]);
        const lost = await write();
        overtake(async () => (await change(rival, kinds.slice(4, 7), updates[1], turn + 1))());
        return lost;
      });
      expect(await table.optimize(layouts[0])).toMatchObject({ attempts: 3, filesAdded: 1 });
      await check();
      expect(compacted(table)).toEqual(written);
    }
    expect(await table.check({ deep: true })).toMatchObject({ ok: true });
  });

  it("a transaction's deletes follow exactly its rows through compactions, among rows that look the same", async () => {
    const { table, rival, append, change, check } = await setUp();
    for (const [turn, { kinds, layouts, updates }] of rounds(2)) {
      await append(table, BATCH);
      await append(table, BATCH);
      let apply;
      const work = racing(
        async (tx) => (apply = await change(tx, kinds.slice(0, 7), updates[0], turn + 1)),
        async () => {
          // The transaction may miss this copy of one of its rows, and must leave it.
          await append(rival, [kinds[0].row]);
          await rival.optimize(layouts[0]);
          (await change(rival, [kinds[7]], updates[1], turn + 1))();
          await rival.optimize(layouts[1]);
          overtake(async () => (await change(rival, [kinds[8]], updates[2], turn + 1))());
        },
      );
      await table.transaction(work, { isolation: "write-serializable" });
      apply();
      expect(work.runs).toBe(1);
      await check();
    }
    expect(await table.check({ deep: true })).toMatchObject({ ok: true });
  });
});

it.each([
  ["delta", [], { ...MODES[1].properties, "delta.columnMapping.mode": "name" }],
  ["delta", PARTITIONINGS.delta[2].slice(0, 1), MODES[1].properties],
  ["iceberg", [], MODES[3].properties],
  ["iceberg", ["flag"], MODES[4].properties],
])(
  "finds the extreme values of every type in a %s table partitioned by %j",
  async (format, partitionBy, properties) => {
    const table = await newTable(format, randomSchema(format), { partitionBy, properties, timestamps: "string" });
    for (const rows of randomBatches(format, partitionBy, { seed: seedOf(3), count: 2, size: 20 }))
      await table.append(rows);
    const [rival, before] = [await openTable(table.location), await rowsOf(table)];
    const wheres = ["id = 1", "id % 3 = 2"];
    for (const [index, where] of wheres.entries()) {
      const work = racing(
        (tx) => tx.delete({ where }),
        () => rival.optimize({ sortBy: [index === 0 ? "big" : "text"] }),
      );
      await table.transaction(work);
      expect(work.runs).toBe(1);
    }
    expect(await rowsOf(table)).toEqual(before.filter(({ id }) => id !== 1 && id % 3 !== 2));
  },
);
