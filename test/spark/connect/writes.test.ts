import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { createTable, sql } from "../../../src/index.js";
import { expectClean, listen } from "../../support/events.js";
import { FORMATS, idsOf, MODES, newTable, ORDERS, orders, rowsOf, tempFolder } from "../../support/tables.js";
import { ADDRESS, lakeAt } from "./lakes.js";
import { expectSameProgram } from "./program.js";

async function onSpark(table) {
  return (await lakeAt(dirname(table.location), { spark: ADDRESS })).table(table.location);
}

// The cluster runs it on copy-on-write tables.
it.each(MODES.filter(({ name }) => /delta, deletion|position/.test(name)))(
  "the same program gives the same table on $name",
  ({ format, properties }) => expectSameProgram(format, properties, ADDRESS),
);

const SCRIPT = [
  "INSERT INTO t (id, part) SELECT id + 10, part FROM t WHERE id < 3",
  `MERGE INTO t USING (SELECT id * 2 AS k, amount / 2 AS half FROM t WHERE id < 4) s ON id = k
     WHEN MATCHED AND k = 2 THEN DELETE WHEN MATCHED THEN UPDATE SET amount = half
     WHEN NOT MATCHED THEN INSERT (id, part) VALUES (k + 100, 'new')
     WHEN NOT MATCHED BY SOURCE AND id > 11 THEN UPDATE SET amount = 0`,
  "MERGE INTO t USING (VALUES (3, 0.5)) s(id, amount) ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
  "UPDATE t SET amount = 1 WHERE id > (SELECT max(id) FROM t)",
  // Neither of these may take the rows whose partition value is null.
  "INSERT INTO t REPLACE WHERE part < 'b' SELECT id + 20, 'a', amount FROM t WHERE part = 'a'",
  "DELETE FROM t WHERE part <> 'a'",
];

describe.each(FORMATS)("on %s", (format) => {
  it("SQL's writes do the same as locally", async () => {
    const run = async (spark) => {
      const lake = await lakeAt(tempFolder(), { spark });
      await lake.sql(`CREATE TABLE t (id int, part string, amount decimal(9,2)) USING ${format} PARTITIONED BY (part);
        INSERT INTO t VALUES (0, 'a', 1), (1, 'b', 3), (2, NULL, 5), (3, NULL, 7), (4, 'z', 9)`);
      const seen = [];
      for (const statement of SCRIPT) {
        const [{ version, committed, rowsInserted, rowsUpdated, rowsDeleted }] = await lake.sql(statement);
        seen.push({ version, committed, rowsInserted, rowsUpdated, rowsDeleted }, await rowsOf(await lake.table("t")));
      }
      return seen;
    };
    expect(await run(ADDRESS)).toEqual(await run(undefined));
  });

  it("a write and a compaction send their events", async () => {
    const { runtime, take, all } = listen();
    const table = await newTable(format, ORDERS);
    for (const from of [0, 3]) await table.append(orders(from, from + 3));
    const handle = await (await lakeAt(dirname(table.location), { spark: ADDRESS, runtime })).table(table.location);
    await handle.delete({ where: "id = 1 OR customer = 'canary'" });
    await handle.optimize({ zOrderBy: ["id"] });
    expect(take("commit")).toMatchObject([
      { operation: "delete", executor: "spark", table: table.location, version: 3, rowsDeleted: 1 },
      { operation: "optimize", executor: "spark", version: 4 },
    ]);
    expect(take("maintenance")).toMatchObject([{ task: "optimize", outcome: "ok", version: 4 }]);
    expectClean(all);
  });

  it("a write returns its own version when another has committed since", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const handle = await onSpark(table);
    const { format: seam } = handle.context;
    const commitsAfter = seam.commitsAfter.bind(seam);
    seam.commitsAfter = async function* (version) {
      if ((await table.snapshot()).version === 2) await table.append(orders(5, 6));
      yield* commitsAfter(version);
    };
    expect(await handle.delete({ where: "id = 1" })).toMatchObject({ version: 2, rowsDeleted: 1 });
    expect((await table.history()).map(({ version }) => version).slice(0, 2)).toEqual([3, 2]);
  });

  it("odd names and nested values stay as they are", async () => {
    const schema = {
      id: "long",
      "a`b'${x}": "string",
      at: { n: "long", tags: ["decimal(4,1)"] },
      m: "map<string, timestamptz>",
    };
    const properties = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
    const table = await createTable(join(tempFolder(), "it's `${a}` é%20"), { format, schema, properties });
    const row = { id: 1n, "a`b'${x}": "\\", at: { n: 2n, tags: ["1.5", null] }, m: new Map([["k", new Date(5)]]) };
    const handle = await onSpark(table);
    expect(await handle.overwrite([row])).toMatchObject({ rowsInserted: 1, rowsDeleted: 0 });
    await handle.update({ set: { "a`b'${x}": sql`${sql.column("a`b'${x}")} || ${"'"}`, "at.tags": sql`[2, 3]` } });
    expect(await handle.optimize({ zOrderBy: ["id"] })).toMatchObject({ version: 3, filesRemoved: 1 });
    expect(await rowsOf(table)).toEqual([{ ...row, "a`b'${x}": "\\'", at: { n: 2n, tags: ["2.0", "3.0"] } }]);
  });
});

describe("a write on Spark", () => {
  async function filled(format = "iceberg") {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    return [await onSpark(table), table];
  }

  function fileOf(name, text) {
    const file = join(tempFolder(), name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return { file };
  }

  it("loads Parquet, writes to a branch, and sorts", async () => {
    const [handle, table] = await filled();
    const file = join(tempFolder(), "{a,b}*.parquet");
    await (await lakeAt(tempFolder())).sql("SELECT 7::int AS id, 1.25::double AS amount").toFile(file);
    await table.createBranch("audit");
    const { snapshotId } = await handle.branch("audit").append({ file });
    expect((await rowsOf(await table.snapshot({ snapshotId }))).at(-1)).toEqual({
      id: 7n,
      customer: null,
      amount: "1.25",
    });
    expect(await idsOf(table)).toEqual([0, 1, 2]);
    const result = await handle.optimize({ sortBy: ["id desc"], where: "id >= 0" });
    expect(result).toMatchObject({ version: 3, filesRemoved: 1, bytesAdded: (await table.describe()).bytes });
    expect((await table.scan().toArray()).map(({ id }) => id)).toEqual([2n, 1n, 0n]);
  });

  it("takes columns from key=value folders", async () => {
    const [handle, table] = await filled();
    const { file: first } = fileOf("customer=007/a.csv", "id,amount\n3,1\n4,1\n5,1\n");
    const { file: second } = fileOf("customer=a%2Fb/a.csv", "id,amount\n6,1\n");
    await handle.append({ file: [first, dirname(second)], fileFormat: "csv" });
    expect((await rowsOf(table)).slice(3).map(({ customer }) => customer)).toEqual(["007", "007", "007", "a/b"]);
    await expect(handle.append(fileOf("amount=0.125/a.csv", "id,customer\n7,x\n"))).rejects.toThrow(/does not fit/);
    await expect(handle.append(fileOf("a.csv", "id,amount\r\n7,1\n8,1\n"))).rejects.toThrow(/Malformed/);
  });

  it("refuses a value that Spark would round, and leaves the table as it was", async () => {
    const [handle, table] = await filled();
    const failures = {
      'Column "amount": "0.125" does not fit decimal(12,2).': () =>
        handle.update({ set: { amount: sql`amount / 4` }, where: "id = 0" }),
      'Column "id": "1.7" does not fit long.': () => handle.append(fileOf("a.csv", "id,amount\n1.7,1\n")),
      "has a line break or is not UTF-8": () =>
        handle.append(fileOf("a.csv", Buffer.from("id,customer\n1,é\n", "latin1"))),
      Malformed: () => handle.append(fileOf("a.csv", "id,amount\n1,1,1\n")),
      "NULL value appeared": () => handle.append(fileOf("a.csv", "id,amount\n,1\n")),
      'Unknown column "other"': () => handle.append(fileOf("a.csv", "id,other\n1,1\n")),
      "does not exist": () => handle.append({ file: join(table.location, "missing.parquet") }),
      "with id = 9, has the same key": () => handle.merge([{ id: 9 }, { id: 9 }], { on: ["id"] }),
      "does not match the overwrite's filter": () => handle.overwrite(orders(5, 6), { where: "id = 1" }),
    };
    for (const [message, write] of Object.entries(failures))
      await expect
        .soft(write())
        .rejects.toMatchObject({ code: "INVALID_INPUT", message: expect.stringContaining(message) });
    expect(await table.history()).toHaveLength(1);
  });

  it("refuses by name what cannot run there", async () => {
    const [handle, table] = await filled();

    const refusals = {
      "A transaction": () => handle.transaction(() => {}),
      "The option txn": () => handle.delete({ where: "true", txn: { appId: "a", version: 1 } }),
      "The option mergeSchema": () => handle.merge([], { on: ["id"], mergeSchema: true }),
      "The function hash": () => handle.delete({ where: "hash(id) = 1" }),
      "a stream of bytes": () => handle.append({ file: (async function* () {})(), fileFormat: "csv" }),
      "the option dateFormat": () => handle.append({ file: "a.csv", dateFormat: "DD/MM/YYYY" }),
      "whose name hides it": () => handle.append(fileOf("_a.csv", "id,amount\n1,1\n")),
      "a jsonl file": () => handle.append({ file: "a.jsonl" }),
      "This filter of an overwrite": () => handle.overwrite([], { where: "id % 2 = 0" }),
      "looks like a pattern": () => handle.append({ file: "a[1].csv" }),
    };
    for (const [message, write] of Object.entries(refusals))
      await expect
        .soft(write())
        .rejects.toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining(message) });
    expect(await table.history()).toHaveLength(1);
  });
});
