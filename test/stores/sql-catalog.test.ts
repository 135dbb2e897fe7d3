import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { connect, createTable, openTable, registerTable, writeTable } from "../../src/index.js";
import { jsonLines, varve } from "../support/command.js";
import { filesIn, idsOf, newTable, ORDERS, orders, racing, range, tempFolder } from "../support/tables.js";
import { startPostgres } from "./support/postgres.js";
import { inDatabase, newSqlCatalog } from "./support/sql-catalogs.js";

let postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres?.stop());

/** A new catalog with the table `n.t`, which has one row. */
async function start({ database = "SQLite", version = 1, properties = {} } = {}) {
  const catalog = await newSqlCatalog({ database, version }, postgres);
  await writeTable("n.t", orders(0, 1), { schema: ORDERS, properties, catalog });
  const lake = await connect({ catalog });
  const column = async (statement) => (await lake.sql(statement)).map((row) => Object.values(row)[0]);
  return { catalog, lake, column, table: await lake.table("n.t") };
}

const metadataFiles = ({ location }) =>
  readdirSync(join(location, "metadata"))
    .filter((name) => name.endsWith(".json"))
    .sort();
const numbersOf = (table) => metadataFiles(table).map((name) => parseInt(name));

describe.each(["SQLite", "Postgres"])("the rows in %s", (database) => {
  it("are those that Java writes, and a schema of version 0 stays so", async () => {
    for (const version of [0, 1]) {
      const { catalog, table } = await start({ database, version });
      await table.append(orders(1, 2));
      const [previous, current] = metadataFiles(table).map(
        (name) => `file://${catalog.warehouse}/n/t/metadata/${name}`,
      );
      expect(current).toMatch(/\/00001-[0-9a-f-]{36}\.metadata\.json$/);
      expect(await inDatabase(catalog, "SELECT * FROM iceberg_tables")).toEqual([
        {
          catalog_name: "default",
          table_namespace: "n",
          table_name: "t",
          metadata_location: current,
          previous_metadata_location: previous,
          ...(version === 1 && { iceberg_type: "TABLE" }),
        },
      ]);
    }
  });

  it("may gain a type while Varve runs, and a view is no table", async () => {
    const { catalog, table, column } = await start({ database, version: 0 });
    await inDatabase(
      catalog,
      `ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5);
       INSERT INTO iceberg_tables VALUES ('default', 'n', 'v', 'file:/view.metadata.json', NULL, 'VIEW')`,
    );
    await table.append(orders(1, 2));
    expect(await column("SHOW TABLES IN n")).toEqual(["t"]);
    for (const text of ["FROM n.v", "DROP TABLE n.v", "ALTER TABLE n.v RENAME TO w"])
      await expect(column(text)).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
    for (const text of [
      "CREATE TABLE n.v (id INT)",
      "CREATE TABLE n.v AS SELECT 1 AS id",
      "ALTER TABLE n.t RENAME TO v",
    ])
      await expect(column(text)).rejects.toThrow(/already a view "n.v"/);
    await expect(column("DROP TABLE n.t; DROP NAMESPACE n")).rejects.toThrow(/not empty: it holds "n.v"/);
  });

  it("of another catalog in the database are kept apart", async () => {
    const { catalog, table } = await start({ database });
    const other = { ...catalog, name: "other" };
    const lake = await connect({ catalog: other });
    const missing = { code: "TABLE_NOT_FOUND", message: expect.stringContaining('"other", but it has "default"') };
    await expect(openTable("n.t", { catalog: other })).rejects.toMatchObject(missing);
    await expect(lake.sql("FROM n.t")).rejects.toMatchObject(missing);
    await writeTable("n.t", orders(5, 6), { schema: ORDERS, catalog: other });
    await lake.sql("DROP TABLE n.t PURGE; DROP NAMESPACE n");
    expect(await idsOf(table)).toEqual([0]);
  });

  it("may be renamed under a handle, which then says so and writes nothing", async () => {
    const { lake, table, column } = await start({ database });
    await lake.sql("ALTER TABLE n.t RENAME TO u");
    await expect(table.append(orders(1, 2))).rejects.toThrow("The table has been dropped or renamed.");
    expect(await column("SELECT count(*)::int FROM n.u")).toEqual([1]);
  });

  it("cannot hold every name", async () => {
    const { catalog } = await start({ database });
    const create = (name) => createTable(name, { schema: ORDERS, catalog });
    await expect(create('"a.b".t')).rejects.toThrow(/cannot hold a dot/);
    for (const name of [`n.${"t".repeat(255)} `, "n.a\0b", "n.\ud800"])
      await expect(create(name)).rejects.toThrow(/cannot store/);
    expect((await create(`n.${"𝒳".repeat(255)}`)).location).toContain("/n/𝒳");
  });

  it("are made by commands that race in an empty database, and then exit", async () => {
    const { uri, warehouse } = await newSqlCatalog({ database }, postgres);
    const [file, outside] = [join(tempFolder(), "rows.csv"), join(warehouse, "outside")];
    writeFileSync(file, "id\n1\n2\n");
    await writeTable(outside, [{ id: 3 }], { format: "iceberg", schema: { id: "long" } });
    const flags = [
      "--catalog",
      uri,
      "--json",
      ...(database === "SQLite" ? [] : ["--catalog-option", `warehouse=${warehouse}`]),
    ];
    const results = await Promise.all(range(0, 3).map(() => varve("write", "n.t", file, ...flags)));
    expect(results).toMatchObject(range(0, 3).map(() => ({ status: 0 })));
    expect(jsonLines(await varve("register", "n.u", outside, ...flags))).toEqual([{ name: "n.u", location: outside }]);
    const rows = jsonLines(await varve("sql", "FROM n.t UNION ALL FROM n.u ORDER BY 1", ...flags));
    expect(rows.map(({ id }) => Number(id))).toEqual([1, 1, 1, 2, 2, 2, 3]);
  });
});

it.each([
  [{ uri: "sqlite:" }, /path of a file/],
  [{ uri: "sqlite::memory:" }, /path of a file/],
  [{ uri: "sqlite:///catalog.db" }, /programs disagree/],
  [{ uri: "mysql://127.0.0.1/d" }, /must be sqlite:PATH or postgres/],
  [{ uri: "postgres://127.0.0.1/d?currentSchema=lake" }, /currentSchema is only for Java/],
  [{ token: "secret" }, /wrong for a SQL catalog.*"token"/],
  [{ type: undefined }, /type: "sql"/],
  [{ type: "hive" }, /catalog.type is wrong/],
])("the options %o are refused", async (options, reason) => {
  const catalog = { ...(await newSqlCatalog({ database: "SQLite" })), ...options };
  await expect(openTable("n.t", { catalog })).rejects.toThrow(reason);
});

describe("a table's folder", () => {
  it("is never shared, never inside another table's, and never outside the warehouse", async () => {
    const { catalog, lake, column } = await start();
    await column("ALTER TABLE n.t RENAME TO kept");
    const names = ["n.t", "n.t.inner", 'n.".."', 'n."../../x"', '"/".t'];
    for (const name of names) await column(`CREATE TABLE ${name} AS SELECT 1 AS id`);
    const folders = await Promise.all(["n.kept", ...names].map(async (name) => (await lake.table(name)).location));
    expect(folders.map((folder) => folder.replace(catalog.warehouse, "").replace(/-[0-9a-f-]{36}$/, "-ID"))).toEqual([
      "/n/t",
      "/n/t-ID",
      "/n.t/inner",
      "/n/__-ID",
      "/n/_._.._x-ID",
      "/_/t",
    ]);
    await column("VACUUM n.t RETAIN 0 HOURS FORCE; DROP TABLE n.t PURGE");
    expect([await column("SELECT id FROM n.kept"), await column("FROM n.t.inner")]).toEqual([[0n], [1]]);
  });

  it("keeps its plain name after a creation that failed", async () => {
    const { catalog } = await start();
    mkdirSync(join(catalog.warehouse, "n/u/data"), { recursive: true });
    expect((await createTable("n.u", { schema: ORDERS, catalog })).location).toBe(join(catalog.warehouse, "n/u"));
  });

  it("lies in the namespace's location, if it has one", async () => {
    const { catalog } = await start();
    const folder = tempFolder();
    await inDatabase(
      catalog,
      `INSERT INTO iceberg_namespace_properties VALUES ('default', 'n', 'location', 'file:${folder}/')`,
    );
    expect((await createTable("n.u", { schema: ORDERS, catalog })).location).toBe(join(folder, "u"));
  });

  it("on Postgres needs a warehouse, which is also the only local folder allowed", async () => {
    const { catalog } = await start({ database: "Postgres" });
    const { warehouse, ...bare } = catalog;
    await expect(createTable("n.u", { schema: ORDERS, catalog: bare })).rejects.toThrow(
      /a warehouse.*--catalog-option/,
    );
    await expect(openTable("n.t", { catalog: { ...bare, warehouse: tempFolder() } })).rejects.toThrow(
      /outside its localFolder/,
    );
    expect(await idsOf(await openTable("n.t", { catalog: { ...bare, localFolder: warehouse } }))).toEqual([0]);
  });

  it.each(["its path", "a link"])("may hold the SQLite file, given by %s, and cleanup leaves that", async (how) => {
    const table = await newTable("iceberg", ORDERS);
    await table.append(orders(0, 1));
    const folder = how === "a link" ? join(tempFolder(), "link") : table.location;
    if (how === "a link") symlinkSync(table.location, folder);
    const catalog = { type: "sql", uri: `sqlite:${folder}/catalog.db` };
    await registerTable("n.t", table.location, { catalog });
    await inDatabase(catalog, "PRAGMA journal_mode = WAL");
    const lake = await connect({ catalog });
    await (await lake.table("n.t")).append(orders(1, 2));
    writeFileSync(join(table.location, "orphan.parquet"), "");
    const { files } = await (await lake.table("n.t")).vacuum({ olderThan: "0s", force: true });
    expect(files.map(({ path }) => path)).toEqual(["orphan.parquet"]);
    await expect(lake.sql("DROP TABLE n.t PURGE")).rejects.toThrow(/The catalog lies in its folder/);
    expect(await idsOf(await lake.table("n.t"))).toEqual([0, 1]);
  });

  it("is deleted by PURGE with its mirror, but not what a link in it leads to", async () => {
    const { table, column } = await start();
    const outside = tempFolder();
    writeFileSync(join(outside, "mine.txt"), "");
    await table.convert({ to: "delta" });
    symlinkSync(outside, join(table.location, "link"));
    await column("DROP TABLE n.t PURGE");
    expect([existsSync(table.location), readdirSync(outside)]).toEqual([false, ["mine.txt"]]);
  });

  it("is deleted by PURGE if it is a shallow clone's, and the source stays", async () => {
    const { catalog, table, column } = await start();
    const before = filesIn(table.location);
    const { location } = await table.clone(join(tempFolder(), "clone"));
    await registerTable("n.clone", location, { catalog });
    await column("DROP TABLE n.clone PURGE");
    expect([existsSync(location), filesIn(table.location)]).toEqual([false, before]);
  });

  it.each([
    ["others use its files", ({ table }) => table.alter({ setProperties: { "gc.enabled": "false" } }), /gc.enabled/],
    [
      "a Delta table lies in it",
      ({ table }) => writeTable(`${table.location}/d`, [{ id: 1 }], { schema: ORDERS }),
      /Another table lies/,
    ],
    [
      "an Iceberg table lies in it",
      ({ table }) => writeTable(`${table.location}/i`, [{ id: 1 }], { format: "iceberg", schema: { id: "long" } }),
      /Another table lies/,
    ],
    [
      "the table has a second name",
      ({ catalog }) =>
        inDatabase(
          catalog,
          "INSERT INTO iceberg_tables SELECT 'other', 'm', 'u', metadata_location, NULL, NULL FROM iceberg_tables",
        ),
      /"other" has this table as "m.u"/,
    ],
  ])("is not purged if %s", async (_, arrange, reason) => {
    const made = await start();
    await arrange(made);
    const before = filesIn(made.table.location);
    await expect(made.column("DROP TABLE n.t PURGE")).rejects.toThrow(reason);
    expect([filesIn(made.table.location), await idsOf(made.table)]).toEqual([before, [0]]);
  });
});

describe("old metadata files", () => {
  const properties = { "write.metadata.previous-versions-max": 2 };
  const appendFive = async (table) => {
    for (const id of range(1, 6)) await table.append(orders(id, id + 1));
  };

  it("are deleted by each commit, if the table asks for that", async () => {
    const more = { "write.metadata.delete-after-commit.enabled": true, "write.metadata.compression-codec": "gzip" };
    const { table } = await start({ properties: { ...properties, ...more } });
    await appendFive(table);
    expect([numbersOf(table), metadataFiles(table)[2]]).toEqual([
      [3, 4, 5],
      expect.stringMatching(/\.gz\.metadata\.json$/),
    ]);
  });

  it("are deleted by maintenance", async () => {
    const { table } = await start({ properties });
    for (const id of range(1, 40)) await table.alter({ setProperties: { id } });
    await table.maintain();
    expect(numbersOf(table)).toEqual([37, 38, 39]);
  });

  it("are deleted by a vacuum, with those of lost commits, but not one whose commit may be on its way", async () => {
    const { table } = await start({ properties });
    await appendFive(table);
    const folder = join(table.location, "metadata");
    const current = join(folder, metadataFiles(table).at(-1));
    for (const number of [5, 6]) cpSync(current, join(folder, `0000${number}-${crypto.randomUUID()}.metadata.json`));
    await table.vacuum();
    expect(numbersOf(table)).toEqual([0, 1, 2, 3, 4, 5, 5, 6]);
    await table.vacuum({ olderThan: 0, force: true });
    expect([numbersOf(table), await idsOf(table)]).toEqual([[3, 4, 5, 6], range(0, 6)]);
    expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  });

  it("are not left by commits that lose a race", async () => {
    const { catalog, table } = await start();
    await Promise.all(range(1, 6).map(async (id) => (await openTable("n.t", { catalog })).append(orders(id, id + 1))));
    expect(numbersOf(table)).toEqual(range(0, 6));
  });

  it("do not stand in for a current one that is lost, and the table can still be dropped", async () => {
    const { catalog, table, column } = await start();
    await table.append(orders(1, 2));
    rmSync(join(table.location, "metadata", metadataFiles(table)[1]));
    await expect(openTable("n.t", { catalog })).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
    await column("DROP TABLE n.t");
    expect(await column("SHOW TABLES IN n")).toEqual([]);
  });
});

describe("registering", () => {
  async function byPath() {
    const table = await newTable("iceberg", ORDERS, { properties: { "write.metadata.previous-versions-max": 1 } });
    await table.append(orders(0, 1));
    return table;
  }

  it("a dropped table needs its metadata file, and a table has one name", async () => {
    const { table, column } = await start();
    const file = join(table.location, "metadata", metadataFiles(table)[0]);
    await expect(column(`CALL system.register_table('n.u', '${file}')`)).rejects.toThrow(/has this table as "n.t"/);
    await column("DROP TABLE n.t");
    await expect(column(`CALL system.register_table('n.u', '${table.location}')`)).rejects.toThrow(
      metadataFiles(table)[0],
    );
    await column(`CALL system.register_table(table => 'n.u', metadata_file => '${file}')`);
    expect(await column("SELECT id FROM n.u")).toEqual([0n]);
  });

  it("refuses a Delta table, a mirror, a copy, an old version and an empty folder", async () => {
    const { catalog, column } = await start();
    const [delta, iceberg, copy] = [await newTable("delta", ORDERS), await byPath(), tempFolder()];
    cpSync(iceberg.location, copy, { recursive: true });
    mkdirSync(join(copy, "empty"));
    for (const [location, reason] of [
      [delta.location, /only iceberg/],
      [(await delta.convert({ to: "iceberg" })).location, /mirror is read-only/],
      [copy, /moved or copied/],
      [join(iceberg.location, "metadata/v1.metadata.json"), /v2.metadata.json is later/],
      [join(copy, "empty"), /no table here/],
    ]) {
      await expect(registerTable("n.u", location, { catalog })).rejects.toThrow(reason);
    }
    expect(await column("SHOW TABLES IN n")).toEqual(["t"]);
  });

  it("registers nothing once its signal has fired", async () => {
    const [{ catalog, column }, { location }, reason] = [await start(), await byPath(), new Error("Stop.")];
    await expect(registerTable("n.u", location, { catalog, signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    expect(await column("SHOW TABLES IN n")).toEqual(["t"]);
  });

  it("does not let a later write by path be forked or vacuumed away", async () => {
    const [{ catalog }, original] = [await start(), await byPath()];
    const table = await registerTable("n.u", original.location, { catalog });
    await original.append(orders(1, 2));
    for (const call of [() => table.append(orders(2, 3)), () => table.vacuum({ olderThan: 0, force: true })])
      await expect(call()).rejects.toThrow(/written by its path/);
    expect(await idsOf(original)).toEqual([0, 1]);
  });

  it("stops a handle on the path, also in the middle of a write, once the catalog has committed", async () => {
    const [{ catalog }, original] = [await start(), await byPath()];
    const table = await registerTable("n.u", original.location, { catalog });
    const work = racing(
      (tx) => tx.append(orders(8, 9)),
      () => table.append(orders(1, 2)),
    );
    await expect(original.transaction(work)).rejects.toThrow(/Write through the catalog/);
    await expect(original.append(orders(9, 10))).rejects.toThrow(/Write through the catalog/);
    expect([await idsOf(table), await idsOf(original)]).toEqual([
      [0, 1],
      [0, 1],
    ]);
    expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  });

  it("leaves the files from before it to be cleaned up too", async () => {
    const [{ catalog }, original] = [await start(), await byPath()];
    const table = await registerTable("n.u", original.location, { catalog });
    for (const id of range(1, 4)) await table.append(orders(id, id + 1));
    await table.vacuum({ olderThan: 0, force: true });
    expect([numbersOf(table), await idsOf(await openTable(original.location))]).toEqual([[4, 5], range(0, 4)]);
  });
});
