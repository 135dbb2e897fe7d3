import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { jsonLines, MAIN, run, varve } from "../support/command.js";
import { filesIn, FORMATS, newTable, ORDERS, orders, tempFolder } from "../support/tables.js";

describe.each(FORMATS)("the command on %s", (format) => {
  it("skips a replay, and reads the changes since a time", async () => {
    const table = await newTable(format, ORDERS);
    const { timestamp } = await table.append(orders(0, 3));
    const remove = (id) =>
      varve("delete", table.location, "--where", `id = ${id}`, "--txn", "a=b=7", "--isolation", "snapshot");
    expect((await remove(0)).stdout).toMatch(/^Committed/);
    expect((await remove(1)).stdout).toMatch(/^Skipped/);
    expect(await table.appVersion("a=b")).toBe(7);
    const changes = await varve("changes", table.location, "--from", timestamp.toISOString(), "--json");
    expect(jsonLines(changes)).toMatchObject([{ id: 0, _change_type: "delete" }]);
  });

  it("writes, updates, deletes and looks back", async () => {
    const folder = tempFolder();
    const [table, file, output] = ["table", "orders.csv", "out.csv"].map((name) => join(folder, name));
    writeFileSync(file, "id,customer,amount\n1,Ada,19.90\n2,Grace,5.00\n3,Ada,0.50\n");
    const first = format === "delta" ? 0 : 1;

    const schema = "id long not null, customer string, amount decimal(12,2)";
    expect(
      await varve(
        "write",
        table,
        file,
        "--format",
        format,
        "--schema",
        schema,
        "--partition-by",
        "customer",
        "--property",
        "a=b=c",
      ),
    ).toEqual({
      status: 0,
      stdout: `Committed version ${first}: 3 rows inserted, 2 files added.\n`,
      stderr: "",
    });
    const updated = await varve("update", table, "--set", "amount = amount * 2", "--where", "id = 2", "--json");
    expect(jsonLines(updated)).toMatchObject([{ version: first + 1, rowsUpdated: 1 }]);
    await varve("delete", table, "--where", "amount < 1");

    const [history, count, old, described, exported] = await Promise.all([
      varve("history", table, "--json"),
      varve("scan", table, "--count"),
      varve(
        "scan",
        table,
        "--version",
        String(first),
        "--where",
        "id = 2",
        "--columns",
        "amount,id",
        "--json",
        "--stats",
      ),
      varve("describe", table, "--json"),
      varve("scan", table, "--where", "id = 2", "--output", output),
    ]);
    expect(jsonLines(history).map((entry) => [entry.version, entry.operation, typeof entry.snapshotId])).toEqual(
      ["delete", "update", "append"].map((name, age) => [
        first + 2 - age,
        name,
        format === "delta" ? "undefined" : "string",
      ]),
    );
    expect(count.stdout).toBe("2\n");
    expect(old).toMatchObject({
      stdout: '{"amount":"5.00","id":2}\n',
      stderr: expect.stringContaining('"filesRead":'),
    });
    expect(jsonLines(described)).toMatchObject([
      { format, rows: 2, schema: ORDERS, partitionBy: ["customer"], properties: { a: "b=c" } },
    ]);
    expect([exported.status, readFileSync(output, "utf8")]).toEqual([0, "id,customer,amount\n2,Grace,10.00\n"]);
    expect((await varve("scan", table, "--timestamp", jsonLines(history)[1].timestamp, "--count")).stdout).toBe("3\n");
  });
});

it("fails with one message and a status, and changes nothing", async () => {
  const { location } = await newTable("delta", ORDERS);
  const before = filesIn(location);
  const cases = [
    [["scan", join(location, "nope")], /no table here/],
    [["scan", location, "--version", "7"], /7/],
    [["delete", location, "--where", "idd = 1"], /Unknown column "idd"/],
    [["delete", location], /--where/],
    [["update", location, "--set", "amount", "--where", "true"], /COLUMN = SQL/],
    [["scan", location, "--output", "rows.orc"], /format of "rows.orc"/],
  ];
  for (const [index, result] of (await Promise.all(cases.map(([args]) => varve(...args)))).entries()) {
    expect(result).toEqual({ status: 1, stdout: "", stderr: expect.stringMatching(/^error: [^\n]*\n$/) });
    expect(result.stderr).toMatch(cases[index][1]);
  }
  expect(filesIn(location)).toEqual(before);
});

it("aligns wide characters, keeps values exact, and lets no control character through", async () => {
  const table = await newTable("delta", { id: "long", text: "string", at: "timestamptz" });
  await table.append([
    { id: 9007199254740993n, text: "日本", at: "2024-01-01T00:00:00.000001Z" },
    { id: 2, text: "\x1b[2J\n\x9b" },
  ]);
  const [grid, json] = await Promise.all([varve("scan", table.location), varve("scan", table.location, "--json")]);
  expect(grid.stdout.split("\n")).toEqual([
    "              id  text               at",
    "----------------  -----------------  ---------------------------",
    "9007199254740993  日本               2024-01-01T00:00:00.000001Z",
    "               2  \\u001b[2J\\n\\u009b  NULL",
    "",
  ]);
  expect(json.stdout).toBe(
    '{"id":9007199254740993,"text":"日本","at":"2024-01-01T00:00:00.000001Z"}\n{"id":2,"text":"\\u001b[2J\\n\\u009b","at":null}\n',
  );
});

it("is quiet when its reader goes away", async () => {
  const table = await newTable("delta", ORDERS);
  await table.append(orders(0, 20_000));
  const result = await run("sh", [
    "-c",
    '"$0" "$1" scan "$2" --json | head -n 1',
    process.execPath,
    MAIN,
    table.location,
  ]);
  expect(result).toEqual({ status: 0, stdout: '{"id":0,"customer":"c0","amount":"0.50"}\n', stderr: "" });
});

it("gives help and history without loading DuckDB, and its package's version", async () => {
  const { location } = await newTable("delta", ORDERS);
  const withoutAddons = (...args) => run(process.execPath, ["--no-addons", MAIN, ...args]);
  const [help, history, scan, version] = await Promise.all([
    withoutAddons("--help"),
    withoutAddons("history", location),
    withoutAddons("scan", location),
    varve("--version"),
  ]);
  expect([help.status, history.status, scan.status]).toEqual([0, 0, 1]);
  expect(history.stdout).toMatch(/ 0 .* create/);
  expect(version.stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
});

it("says what to write instead, after a newcomer's usual slips", async () => {
  const folder = tempFolder();
  const inFolder = (...args) => run(process.execPath, [MAIN, ...args], { cwd: folder });
  const [varchar, decimal, catalog, warehouse, help] = await Promise.all([
    inFolder("create", "t", "--schema", "name varchar, id long"),
    inFolder("create", "t", "--schema", "amount decimal"),
    inFolder("scan", "sales.orders", "--catalog", "catalog.db"),
    inFolder("sql", "SELECT * FROM orders"),
    inFolder("--help"),
  ]);
  expect(varchar.stderr).toContain("as in varchar(20). For text of any length, write string.");
  expect(decimal.stderr).toContain("as in decimal(12,2)");
  expect(catalog.stderr).toContain("Write --catalog as sqlite:PATH");
  expect(warehouse.stderr).toContain("(--warehouse)");
  expect(help.stdout).toContain("SHOW TABLES");
});
