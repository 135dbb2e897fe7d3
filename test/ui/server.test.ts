import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect, createTable } from "../../src/index.js";
import { varve } from "../support/command.js";
import { filesIn, FORMATS, orders, ORDERS, range, tempFolder } from "../support/tables.js";
import { startUi } from "./support.js";

let [folder, ui] = [];

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "varve-test-"));
  for (const format of FORMATS) {
    const properties = { "fs.s3a.secret.key": "hunter2", owner: "sales", source: "jdbc:mysql://me:hunter2@db/x" };
    const table = await createTable(join(folder, "lake", format), {
      format,
      schema: ORDERS,
      properties,
      mergeOnRead: true,
    });
    await table.append(orders(0, 70));
    await table.append([{ id: 70, extra: "x" }], { mergeSchema: true });
    await table.append(orders(71, 120));
    await table.delete({ where: "id % 10 = 3" });
    await table.clone(join(folder, "lake", "copies", format));
  }
  writeFileSync(join(folder, "private.csv"), "confidential_column\n1\n");
  ui = await startUi("--warehouse", join(folder, "lake"));
});

afterAll(async () => {
  expect([await ui.stop(), ui.log()]).toEqual([0, expect.not.stringContaining("error")]);
  rmSync(folder, { recursive: true });
});

const statusOf = (url, options = {}) =>
  new Promise((resolve, reject) =>
    request(url, options, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end(),
  );

test("nothing is served without the token, to another host name or origin, or for another method", async () => {
  const { origin, port, pathname } = new URL(ui.address);
  const tables = `${ui.address}api/tables`;
  const nearly = `${origin}${pathname.slice(0, -2)}${pathname.at(-2) === "a" ? "b" : "a"}/api/tables`;
  expect(await statusOf(tables)).toBe(200);
  expect(await statusOf(tables, { headers: { host: `localhost:${port}`, origin: `http://localhost:${port}` } })).toBe(
    200,
  );
  for (const url of [origin, `${origin}/api/tables`, `${origin}/page.js`, nearly])
    expect(await statusOf(url), url).toBe(403);
  for (const headers of [
    { host: `example.test:${port}` },
    { host: "localhost.example.test" },
    { origin: "http://example.test" },
    { origin: "null" },
  ])
    expect(await statusOf(tables, { headers })).toBe(403);
  expect(await statusOf(tables, { method: "POST" })).toBe(405);
  expect(await statusOf(`${ui.address}api/constructor`)).toBe(404);
  expect((await fetch(ui.address)).headers.get("content-security-policy")).toContain("default-src 'none'");
});

test("only the listed tables can be named", async () => {
  expect((await ui.ask("tables")).tables.map(({ name }) => name)).toEqual([
    "copies/delta",
    "copies/iceberg",
    ...FORMATS,
  ]);
  for (const table of [join(folder, "lake", "delta"), "../lake/delta", "copies"])
    expect(await ui.ask("rows", { table })).toEqual({ message: "There is no table of this name here." });
});

describe.each(FORMATS)("on %s", (table) => {
  test("pages hold each live row once, also of a clone whose files are elsewhere, and nothing is written", async () => {
    const before = filesIn(folder);
    for (const name of [table, `copies/${table}`]) {
      const pages = [];
      for (const offset of [0, 50, 100]) pages.push(await ui.ask("rows", { table: name, offset }));
      expect(pages.map(({ hasMore }) => hasMore)).toEqual([true, true, false]);
      const ids = pages.flatMap(({ rows }) => rows.map(([id]) => Number(id.spelled)));
      expect(ids.sort((a, b) => a - b)).toEqual(range(0, 120).filter((id) => id % 10 !== 3));
    }
    for (const question of ["summary", "history", "files", "check"]) await ui.ask(question, { table });
    expect(filesIn(folder)).toEqual(before);
  });

  test("a filter reaches no other file", async () => {
    const reading = `FROM read_csv('${join(folder, "private.csv")}')`;
    expect((await ui.ask("rows", { table, where: `EXISTS (${reading})` })).message).toContain(
      "subquery is not allowed",
    );
    // This function binds a query, which reads the file's header, and its error suggests the file's columns.
    const where = `json_serialize_plan('SELECT confidential ${reading.replaceAll("'", "''")}')::VARCHAR LIKE '%confidential_column%'`;
    expect((await (await connect()).sql(`SELECT ${where} AS found`))[0].found).toBe(true);
    expect((await ui.ask("rows", { table, where })).rows).toEqual([]);
  });

  test("a secret among the properties is hidden", async () => {
    expect((await ui.ask("configuration", { table })).properties).toEqual(
      expect.arrayContaining([
        ["fs.s3a.secret.key", "(hidden)"],
        ["owner", "sales"],
        ["source", "(hidden)"],
      ]),
    );
  });

  test("a column that a write added is found, and so are the masked rows", async () => {
    const { found } = await ui.ask("alterations", { table });
    expect(found).toMatchObject([
      { first: { version: 2 }, differences: [{ subject: "column", name: "extra", after: "string" }] },
    ]);
    expect(await ui.ask("files", { table })).toMatchObject({ files: 3, rows: 120, rowsMasked: 12 });
    expect(await ui.ask("size", { table, at: 2 })).toMatchObject({ files: 2, rows: 71 });
  });
});

describe("tables that come and go", () => {
  let [lake, own] = [];
  beforeAll(async () => {
    lake = mkdtempSync(join(folder, "odd [1] *?-"));
    own = await startUi("--warehouse", lake);
  });
  afterAll(() => own.stop());
  const make = async (name, format, rows, options = {}) => {
    const table = await createTable(join(lake, name), { format, schema: { id: "string" }, ...options });
    for (const row of rows) await table.append([row]);
    return table;
  };
  const rowsOf = async (table, parameters) => (await own.ask("rows", { table, ...parameters })).rows;

  test("a table is read in a folder that looks like a glob, and so is one of another format in its place", async () => {
    for (const format of FORMATS) {
      await make("replaced", format, [{ id: format }]);
      expect(await rowsOf("replaced")).toEqual([[format]]);
      rmSync(join(lake, "replaced"), { recursive: true });
      expect((await own.ask("head", { table: "replaced" })).message).toContain("There is no");
    }
  });

  test("later pages keep the first one's columns and version, and a tag may be named like a day", async () => {
    const table = await make("paged", "iceberg", [{ id: "a" }]);
    await table.createTag("2020-01-01");
    await table.alter({ addColumns: { note: "string" } });
    const pin = (await own.ask("rows", { table: "paged" })).of.at;
    expect(await rowsOf("paged", { pin, where: "note IS NULL" })).toEqual([["a", null]]);
    await table.append([{ id: "b" }]);
    expect(await rowsOf("paged", { pin })).toEqual([["a"]]);
    expect(await rowsOf("paged", { at: "2020-01-01" })).toEqual([["a"]]);
  });

  test("the oldest snapshot is found in format version 1", async () => {
    const table = await make("v1", "iceberg", [{ id: "a" }, { id: "b" }], { properties: { "format-version": 1 } });
    expect((await own.ask("oldest", { table: "v1" })).at).toBe(String((await table.history()).at(-1).snapshotId));
  });

  test("text in a variant differs from a number", async () => {
    await make("variant", "delta", [{ v: ["1", 1] }], { schema: { v: "variant" } });
    expect(await rowsOf("variant")).toEqual([[{ items: [{ spelled: '"1"' }, { spelled: "1" }] }]]);
  });
});

test("a catalog's tables are listed and read, and their commands name the catalog", async () => {
  const uri = `sqlite:${join(tempFolder(), "catalog.db")}`;
  const lake = await connect({ catalog: { type: "sql", uri, warehouse: tempFolder() } });
  await lake.sql("CREATE SCHEMA sales; CREATE TABLE sales.orders AS SELECT 7 AS id");
  const own = await startUi("--catalog", uri);
  onTestFinished(() => own.stop());
  expect((await own.ask("tables")).tables).toEqual([{ name: "sales.orders" }]);
  expect((await own.ask("rows", { table: "sales.orders" })).rows).toEqual([[{ spelled: "7" }]]);
  expect((await own.ask("head", { table: "sales.orders" })).words).toBe(`sales.orders --catalog ${uri}`);
  await lake.sql("DROP TABLE sales.orders; CREATE TABLE sales.orders AS SELECT 8 AS id");
  await own.ask("head", { table: "sales.orders" });
  expect((await own.ask("rows", { table: "sales.orders" })).rows).toEqual([[{ spelled: "8" }]]);
});

test("it does not start without its table, or on a port that is taken", async () => {
  const [missing, taken] = await Promise.all([
    varve("ui", join(folder, "nothing")),
    varve("ui", join(folder, "lake", "delta"), "--port", new URL(ui.address).port),
  ]);
  expect(missing).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("There is no table here") });
  expect(taken).toMatchObject({ status: 1, stderr: expect.stringContaining("another program has it") });
});

test("the pages of a comparison go on where the last ended, with each old row before its new one", async () => {
  const table = await createTable(join(tempFolder(), "orders"), { schema: ORDERS });
  await table.append(orders(0, 50));
  await table.update({ where: "id < 40", set: { customer: "new" } });
  const own = await startUi(table.location);
  onTestFinished(() => own.stop());
  const pagesOf = async (parameters) => {
    const ask = (offset) => own.ask("changes", { table: "orders", from: 1, offset, ...parameters });
    return [...(await ask(0)).rows, ...(await ask(50)).rows].map((row) => `${row[0].spelled} ${row.at(-1)}`);
  };
  expect(await pagesOf({ key: "id" })).toEqual(
    range(0, 40).flatMap((id) => [`${id} update_preimage`, `${id} update_postimage`]),
  );
  expect(await pagesOf({})).toEqual(["delete", "insert"].flatMap((type) => range(0, 40).map((id) => `${id} ${type}`)));
});
