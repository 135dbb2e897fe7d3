import { realpathSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { listTables, openTable } from "../../src/index.js";
import { Replica } from "../../src/postgres/lake/replica.js";
import { warehouseOf } from "../../src/sql/session/open-warehouse.js";
import { filesIn, idsOf, rowsOf, tempFolder } from "../support/tables.js";
import { copyInto, KEPT, putBack } from "./kept.js";
import { FILE_TIME, LAKE } from "./place.js";
import { asExpected } from "./text.js";

async function expectWhole(table, versions) {
  for (const { version, rows } of versions)
    expect(asExpected(await rowsOf(await table.snapshot({ version }))), `version ${version}`).toEqual(rows);
  expect(asExpected(await rowsOf(table))).toEqual(versions.at(-1).rows);
}

/** By the kind of table, which its name gives after the format: that what it keeps besides its rows still does its job. */
const STATE = {
  async operations(table) {
    expect(await table.append([{ id: 8 }], { txn: { appId: "release", version: 7 } })).toMatchObject({ skipped: true });
    expect(await table.appVersion("release")).toBe(7);
  },

  async stream(table, { cursor }) {
    const [described, applied] = await table.history({ limit: 2 });
    expect([described.userMetadata, applied.userMetadata]).toEqual(["described", { by: "ana" }]);
    const changes = [];
    for await (const commit of table.commits({ cursor, columns: ["id", "text"] }))
      for await (const { _change_type, text } of commit.changes) changes.push(`${_change_type} ${text}`);
    // The update is told as one because the rows have kept their ids.
    expect(changes.sort()).toEqual(["delete row 3", "update_postimage changed", "update_preimage row 2"]);

    expect(await table.offsets()).toEqual({ "topic/0": 5n, "topic/1": 2n ** 53n - 1n });
    const writer = table.writer({ key: ["id"], sequenceBy: "sequence", maintain: false });
    const late = [1, 2].map((id) => ({ upsert: { id, text: "late", sequence: 15 } }));
    expect(await writer.apply(late, { offsets: { "topic/0": 5 } })).toMatchObject({ skipped: true });
    await writer.apply(late, { from: { "topic/0": 5 }, offsets: { "topic/0": 6 } });
    await writer.close();
    expect((await rowsOf(table)).map(({ text }) => text)).toEqual(["late", "changed"]);
  },

  async loads(table) {
    // The record knows a file by its real path, which is another where /tmp is a link.
    if (realpathSync(LAKE) !== LAKE) return;
    const [landing, other] = ["landing", "other"].map((name) => join(table.location, "..", name));
    // A copy has new times. With those, the tickets that were left would be watched for 3 seconds.
    for (const file of [landing, other, join(table.location, "_varve")].flatMap(filesIn))
      utimesSync(file, FILE_TIME, FILE_TIME);
    writeFileSync(join(landing, "4.csv"), "id,text\n4,row 4\n");
    const loaded = await table.append({ file: landing, onlyNew: true });
    expect(loaded).toMatchObject({ filesSkipped: 2, changedFiles: [], rowsInserted: 1 });
    const again = await table.append({ file: other, onlyNew: true, record: "other" });
    expect(again).toMatchObject({ filesSkipped: 1, changedFiles: [], committed: false });

    expect(await table.maintain({ maxVersions: 1 })).toMatchObject({ ok: true, finished: true });
    expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
  },

  async clone(table) {
    await table.overwrite([{ id: 4 }]);
    await table.expire({ olderThan: 0, keepLast: 1, force: true });
    await table.vacuum({ olderThan: 0, force: true });
    expect(await idsOf(await openTable(join(table.location, "../source")))).toEqual([1, 3]);
  },

  async adopted(table) {
    await table.alter({ renameColumns: { "Some Text": "text" } });
    expect(await rowsOf(table, { where: "part = 'p0'" })).toEqual([{ id: 2n, text: "row 2", part: "p0" }]);
  },

  async columns(table) {
    const isDelta = table.format === "delta";
    await table.append([{ id: 3 }]);
    const [added] = await rowsOf(table, { where: "id = 3" });
    expect(added).toMatchObject({ status: "open", ...(isDelta && { serial: 3n, twice: 6n }) });
    expect(await table.describe()).toMatchObject({
      columnComments: { id: "The key" },
      ...(isDelta ? { clusterBy: ["id"] } : { sortBy: ["id desc"], identifierFields: ["id"] }),
    });
    if (isDelta) await expect(table.append([{ id: 4, code: "abc" }])).rejects.toThrow(/varchar\(2\)/i);
  },

  // The slot is not kept, so this goes as far as a run does before it asks Postgres for changes.
  async replica({ location, format }, { database, membership }) {
    const warehouse = warehouseOf(join(location, "../.."), {});
    const source = {
      name: `public.${format}`,
      path: ["public", format],
      shape: { columns: [{ name: "id", type: "long" }] },
    };
    const replica = await Replica.open(warehouse, source, `${database}/${format}`, {});
    await replica.resume(membership);
    replica.close();
    replica.checkColumns();
    expect(replica.position).toBeGreaterThan(0);
    expect(replica.shape).toMatchObject({ membership, columns: [{ name: "id" }, { name: "text" }] });
  },

  spliced: async (table) => expect(await idsOf(table, "n = 1")).toEqual([7]),

  catalog: async (table, { options }) => expect(await listTables(options)).toMatchObject([{ name: "sales.orders" }]),
};
const kindOf = ({ path }) => Object.keys(STATE).find((kind) => path.includes(`-${kind}`)) ?? "operations";
const named = (tables) => tables.map((kept) => [`${kept.release}/${kept.path}`, kept]);

it.each(named(KEPT))("%s has every version whole, keeps its state, and takes writes", async (_, kept) => {
  const location = await putBack(kept);
  const { name = location, options } = kept.saved;
  const table = await openTable(name, { ...options, timestamps: "string" });
  await expectWhole(table, kept.versions);
  expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  await STATE[kindOf(kept)](table, kept.saved);

  const [first, ...others] = await idsOf(table);
  await table.append([{ id: 10_000 }]);
  await table.delete({ where: `id = ${first}` });
  expect(await idsOf(table)).toEqual([...others, 10_000]);
});

const MOVABLE = KEPT.filter((kept) => kindOf(kept) === "operations");
it.each(named(MOVABLE))("%s can be read in another place", async (_, kept) => {
  await expectWhole(await openTable(copyInto(tempFolder(), kept), { timestamps: "string" }), kept.versions.slice(-1));
});
