import { describe, expect, it } from "vitest";
import { checkTable, openTable, writeTable } from "../../../src/index.js";
import { QuerySource } from "../../../src/engine/sources/query-source.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";
import { replaceTable } from "../../../src/table/replace.js";
import { filesIn, FORMATS, MODES, newTable, racing, rowsOf } from "../../support/tables.js";

const OLD = [1, 2, 3].map((id) => ({ id, p: id === 1 ? "a" : "b", n: id * 10 }));

async function oldTable(format, options = {}) {
  const table = await newTable(format, "id int, p string, n int", { partitionBy: ["p"], ...options });
  const { version } = await table.append(OLD);
  const replace = (schema, rows, more = {}) => writeTable(table.location, rows, { mode: "replace", schema, ...more });
  return { table, version, replace };
}

const LAYOUTS = [
  ...MODES,
  { name: "delta, column mapping", format: "delta", properties: { "delta.columnMapping.mode": "id" } },
  {
    name: "delta, change feed and row tracking",
    format: "delta",
    properties: { "delta.enableChangeDataFeed": true, "delta.enableRowTracking": true },
  },
];

it.each(LAYOUTS)("replaces columns, partitioning and rows in one commit: $name", async ({ format, properties }) => {
  const { table, replace } = await oldTable(format, { properties });
  const at = ({ version, snapshotId }) => (snapshotId ? { snapshotId } : { version });
  const versions = [[at(await table.delete({ where: "id = 3" })), OLD.slice(0, 2)]];
  for (const [schema, partitionBy, rows] of [
    ["id long, q date, n string", ["q"], [{ id: 7n, q: "2024-01-31", n: "seven" }]],
    ["id int not null, s struct<a: list<int>>", [], [{ id: 8, s: { a: [1] } }]],
    ["d date, p string, id int", ["d"], []],
    ["id int, p string, n int", ["p"], OLD],
  ]) {
    const result = await replace(schema, rows, { partitionBy, properties });
    expect(result).toMatchObject({ rowsInserted: rows.length, rowsDeleted: versions.at(-1)[1].length });
    expect(await table.describe()).toMatchObject({ partitionBy });
    expect(await rowsOf(table)).toEqual(rows);
    expect(await table.history({ limit: 1 })).toMatchObject([
      { operation: "replace table", rowsInserted: rows.length },
    ]);
    expect((await checkTable(table.location)).problems).toEqual([]);
    versions.push([at(result), rows]);
  }
  const afresh = await openTable(table.location);
  for (const [version, rows] of versions) expect(await rowsOf(await afresh.snapshot(version))).toEqual(rows);
  await table.restore(versions[0][0]);
  expect(await rowsOf(table)).toEqual(OLD.slice(0, 2));
});

describe.each(FORMATS)("replacing a table of %s", (format) => {
  it("keeps the old properties only on Iceberg, as Spark does", async () => {
    const { table, replace } = await oldTable(format, { properties: { owner: "me", team: "a" } });
    await replace("id int", [], { properties: { team: "b" }, comment: "new" });
    const { properties, comment } = await table.describe();
    expect([properties.owner, properties.team, comment]).toEqual([format === "delta" ? undefined : "me", "b", "new"]);
  });

  it("takes the new order of rows, and drops the old", async () => {
    const key = format === "delta" ? "clusterBy" : "sortBy";
    const { table, replace } = await oldTable(format);
    await replace("x string, id int", [{ x: "x", id: 1 }], { [key]: ["x"] });
    expect((await table.describe())[key].join()).toMatch(/^x/);
    await replace("id int", [{ id: 1 }]);
    expect((await table.describe())[key] ?? []).toEqual([]);
  });

  it("leaves the table as it was if a row does not fit", async () => {
    const { table, replace } = await oldTable(format);
    const before = filesIn(table.location);
    await expect(replace("id int not null", [{ id: 1 }, { id: null }])).rejects.toThrow(/"id"/);
    expect(filesIn(table.location)).toEqual(before);
  });

  it("tells its changes as deletes and inserts", async () => {
    const { table, version, replace } = await oldTable(format);
    await replace("id int, q string", [{ id: 9, q: "q" }]);
    const changes = await table.changes({ from: version }).toArray();
    expect(changes.map((it) => `${it._change_type} ${it.id}`).sort()).toEqual([
      ...OLD.map(({ id }) => `delete ${id}`),
      "insert 9",
    ]);
  });

  it.each(["id string", "ID int"])("refuses the changes across a new column %s", async (schema) => {
    const properties = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
    const { table, version, replace } = await oldTable(format, { properties });
    const { version: replaced } = await replace(schema, [], { properties }).then(() => table.snapshot());
    for (const options of [
      {},
      { from: version },
      { from: version, net: true },
      { from: replaced, to: version, net: true },
    ])
      await expect(table.changes(options).toArray()).rejects.toThrow(/replaced the table, and column "id"/i);
    expect(await table.changes({ to: version }).toArray()).toHaveLength(OLD.length);
    expect(await table.changes({ from: replaced }).toArray()).toEqual([]);
    await table.restore({ version });
    await expect(table.changes({ from: replaced, net: true }).toArray()).rejects.toThrow(/and column "id"/i);
  });

  it("runs again if rows are added meanwhile, whatever the table's isolation", async () => {
    const properties = format === "delta" ? {} : { "write.delete.isolation-level": "snapshot" };
    const { table } = await oldTable(format, { properties });
    const query = async () => new QuerySource(parseSchema("id string"), async () => "SELECT 'x'");
    const source = racing(query, () => table.append([{ id: 4, p: "c" }]));
    const { result } = await replaceTable(table.location, source, { orCreate: false });
    expect([source.runs, result.rowsDeleted, await rowsOf(table)]).toEqual([2, 4, [{ id: "x" }]]);
  });

  it("makes a write for the old definition run again", async () => {
    const { table, replace } = await oldTable(format);
    const work = racing(
      async (tx) => (await tx.delete({ where: "id = 1" }), tx.append([{ id: 5 }])),
      async () => (await table.append(OLD), replace("id long, q date", [{ id: 6 }], { partitionBy: ["q"] })),
    );
    await table.transaction(work);
    expect([work.runs, await rowsOf(table)]).toEqual([2, [5n, 6n].map((id) => ({ id, q: null }))]);
  });
});

it("does not replace an append-only Delta table, but makes one", async () => {
  const { table, replace } = await oldTable("delta");
  await replace("id int", [{ id: 1 }], { properties: { "delta.appendOnly": true } });
  await expect(replace("id int", [])).rejects.toThrow(/append/i);
  expect(await rowsOf(table)).toEqual([{ id: 1 }]);
});

it("changes the type of a partition column on Delta, and on Iceberg only widens it", async () => {
  const delta = await oldTable("delta");
  await delta.replace("id int, p int", [{ id: 1, p: 2 }], { partitionBy: ["p"] });
  expect(await rowsOf(delta.table, { where: "p = 2" })).toEqual([{ id: 1, p: 2 }]);
  const { table, replace } = await oldTable("iceberg", { partitionBy: ["p", "n"] });
  await expect(replace("id int, p int", [])).rejects.toThrow(/"p" cannot change from string to int/);
  await replace("id int, n long", [{ id: 1, n: 2 }], { partitionBy: ["n"] });
  expect(await rowsOf(table, { where: "n = 2" })).toEqual([{ id: 1, n: 2n }]);
  expect((await checkTable(table.location)).problems).toEqual([]);
});

it("keeps the partition columns of Iceberg's format version 1, unless it upgrades the table", async () => {
  const { table, replace } = await oldTable("iceberg", { properties: { "format-version": 1 } });
  await expect(replace("id int", [])).rejects.toThrow(/format-version to 2/);
  await replace("p string, id long", [{ id: 1, p: "x" }]);
  expect(await rowsOf(table)).toEqual([{ id: 1n, p: "x" }]);
  await replace("id int", [{ id: 2 }], { properties: { "format-version": 2 } });
  expect([await rowsOf(table), (await checkTable(table.location)).problems]).toEqual([[{ id: 2 }], []]);
});
