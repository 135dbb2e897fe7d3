import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { createTable, InputError, openTable, sql, VarveError, writeTable } from "../../../src/index.js";
import {
  filesIn,
  FORMATS,
  idsOf,
  MANY,
  newTable,
  ORDERS,
  orders,
  range,
  rowsOf,
  tempFolder,
  WRITERS,
} from "../../support/tables.js";
import { inBatches } from "../batches.js";

describe.each(FORMATS)("a %s table", (format) => {
  /** Three files, of ids 0 to 9, 10 to 19 and 20 to 29. */
  const threeFiles = (options?) => inBatches([0, 10, 20], 10)(format, options);

  it("takes an upgrade again on a later load only if the table has it", async () => {
    const properties = format === "delta" ? { "delta.feature.deletionVectors": "supported" } : { "format-version": 3 };
    const load = async (table) => writeTable((await table).location, orders(0, 1), { properties });
    expect(await load(newTable(format, ORDERS, { properties }))).toMatchObject({ committed: true });
    await expect(load(newTable(format, ORDERS))).rejects.toThrow("A write cannot change that");
  });

  it("reads each of four versions back by number, time and snapshot id", async () => {
    const location = join(tempFolder(), "orders");
    const results = [await writeTable(location, orders(0, 100), { format, schema: ORDERS })];
    const table = await openTable(location);
    const moments = [];
    for (const write of [
      () => table.append(orders(100, 150)),
      () => table.update({ set: { customer: "changed" }, where: "id < 10" }),
      () => table.delete({ where: "id >= 145" }),
    ]) {
      moments.push(new Date());
      await setTimeout(3);
      results.push(await write());
    }
    moments.push(new Date());

    const first = format === "delta" ? 0 : 1;
    expect(results.map((result) => result.version)).toEqual(range(first, first + 4));
    for (const [index, { version, timestamp, snapshotId }] of results.entries()) {
      const ways = [
        { version },
        { timestamp },
        { timestamp: moments[index].toISOString() },
        ...(snapshotId ? [{ snapshotId }] : []),
      ];
      for (const at of ways) {
        const snapshot = await (await openTable(location)).snapshot(at);
        expect(snapshot.version).toBe(version);
        expect(await snapshot.scan().count()).toBe([100, 150, 150, 145][index]);
        expect(await snapshot.scan({ where: "customer = 'changed'" }).count()).toBe(index < 2 ? 0 : 10);
      }
    }
    expect(await table.history()).toMatchObject([
      { version: first + 3, operation: "delete", rowsDeleted: 5, filter: "id >= 145", timestamp: results[3].timestamp },
      { operation: "update", rowsUpdated: 10 },
      { operation: "append", rowsInserted: 50 },
      { operation: "append", rowsInserted: 100 },
    ]);
    expect(await table.describe()).toMatchObject({ format, rows: 145, files: 2, schema: ORDERS });
  });

  it("takes a time without a zone as UTC unless a zone is named", async () => {
    const table = await newTable(format, ORDERS);
    const { timestamp, version } = await table.append(orders(0, 1));
    await setTimeout(3);
    await table.append(orders(1, 2));
    const wall = (hours) => new Date(timestamp.getTime() + hours * 3_600_000).toISOString().slice(0, -1);
    expect((await table.snapshot({ timestamp: wall(0) })).version).toBe(version);
    expect((await table.snapshot({ timestamp: wall(5.5), timeZone: "Asia/Kolkata" })).version).toBe(version);
    expect((await table.snapshot({ timestamp: wall(5.5) })).version).toBe(version + 1);
    await expect(table.snapshot({ timestamp: "2024-10-27 02:30", timeZone: "Europe/Paris" })).rejects.toThrow(/twice/);
  });

  it("rewrites only the files that hold a matching row", async () => {
    const table = await threeFiles();
    expect(await table.update({ set: { amount: sql`amount * 2` }, where: "id + 0 = 15" })).toMatchObject({
      rowsUpdated: 1,
      filesAdded: 1,
      filesRemoved: 1,
      attempts: 1,
    });
    expect(await table.delete({ where: "id + 0 < 12" })).toMatchObject({
      rowsDeleted: 12,
      filesAdded: 1,
      filesRemoved: 2,
    });
    expect(await idsOf(table)).toEqual(range(12, 30));
    expect(await rowsOf(table, { where: "id = 15" })).toEqual([{ id: 15n, customer: "c0", amount: "31.00" }]);
  });

  it("commits nothing when nothing changes", async () => {
    const table = await threeFiles();
    const before = filesIn(table.location);
    for (const result of [
      await table.append([]),
      await table.delete({ where: "id > 99" }),
      await table.update({ set: { id: 0 }, where: "false" }),
    ]) {
      expect(result).toMatchObject({ committed: false, version: 3, skipped: false });
    }
    expect(filesIn(table.location)).toEqual(before);
  });

  it("evaluates every new value on the old row, and only where the row matches", async () => {
    const table = await newTable(format, { id: "int", a: "string", b: "string", n: "int", s: { x: "int", y: "int" } });
    await table.append([
      { id: 1, a: "5", b: "b", s: { x: 1, y: 2 } },
      { id: 2, a: "no number" },
      { id: 3, a: "6" },
    ]);
    await table.update({ set: { a: sql`b`, b: sql`a`, n: sql`a::INT`, "s.y": sql`id * 10` }, where: "id != 2" });
    expect(await rowsOf(table)).toEqual([
      { id: 1, a: "b", b: "5", n: 5, s: { x: 1, y: 10 } },
      { id: 2, a: "no number", b: null, n: null, s: null },
      { id: 3, a: null, b: "6", n: 6, s: { x: null, y: 30 } },
    ]);
  });

  it.each([
    ["x = 2", [1, 3, 5]],
    ["x != 5", [3, 5]],
    ["NOT x = 5", [3, 5]],
    ["x < 9", [3]],
    ["x NOT IN (1, NULL)", [1, 2, 3, 5]],
    ["x IS NULL", [1, 2, 5]],
  ])("keeps rows for which %s is not true", async (where, kept) => {
    const table = await newTable(format, { id: "int", x: "int" });
    await table.append([
      { id: 1, x: 1 },
      { id: 2, x: 2 },
    ]);
    await table.append([
      { id: 3, x: null },
      { id: 5, x: 5 },
    ]);
    await table.delete({ where });
    expect(await idsOf(table)).toEqual(kept);
  });

  it("overwrites everything, or what a filter covers", async () => {
    const table = await threeFiles();
    expect(await table.overwrite(orders(27, 28), { where: "id >= 15" })).toMatchObject({
      rowsDeleted: 15,
      rowsInserted: 1,
    });
    expect(await idsOf(table)).toEqual([...range(0, 15), 27]);
    await expect(table.overwrite(orders(4, 7), { where: "id < 6" })).rejects.toThrow(
      /Row 3: it does not match .* id < 6/,
    );
    expect(await table.overwrite(orders(50, 52))).toMatchObject({ rowsDeleted: 16, rowsInserted: 2 });
    expect(await idsOf(table)).toEqual([50, 51]);
    await table.overwrite([]);
    expect(await idsOf(table)).toEqual([]);
  });

  it("scans columns in the order asked for, up to a limit", async () => {
    const table = await threeFiles();
    const scan = table.scan({ columns: ["amount", "ID"], where: "customer = 'c1'", limit: 2 });
    expect((await scan.toArray()).map(Object.entries)).toEqual([
      [
        ["amount", "1.50"],
        ["id", 1n],
      ],
      [
        ["amount", "4.50"],
        ["id", 4n],
      ],
    ]);
    expect(await scan.count()).toBe(2);
    expect(await table.scan({ limit: 0 }).toArray()).toEqual([]);
  });

  it("skips files by statistics and by partition", async () => {
    const table = await threeFiles({ partitionBy: ["customer"] });
    const plan = (where) => table.scan({ where }).plan();
    expect(await plan("id BETWEEN 10 AND 19")).toMatchObject({ filesRead: 3, filesSkipped: 6 });
    expect(await plan(sql`customer = ${"c1"}`)).toMatchObject({ filesRead: 3, filesSkipped: 6 });
    expect(await plan(sql`customer IN (${["c0"]}) AND amount > ${20}`)).toMatchObject({
      filesRead: 1,
      filesSkipped: 8,
    });
    expect(await plan("id % 2 = 0")).toMatchObject({ filesRead: 9, filesSkipped: 0 });
  });

  it.each(Object.keys(WRITERS))("moves an updated row to its new partition, with the %s writer", async (writer) => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"], properties: WRITERS[writer](format) });
    const names = [
      "A/A",
      "B B",
      "ID$",
      "x%20x",
      "null",
      "__HIVE_DEFAULT_PARTITION__",
      "..",
      "é".repeat(400),
      "[*]",
      null,
    ];
    await table.append(names.map((customer, id) => ({ id, customer })));
    await table.update({ set: { customer: "B B" }, where: "id = 0" });
    expect((await rowsOf(table)).map((row) => row.customer)).toEqual(["B B", ...names.slice(1)]);
    expect(await idsOf(table, "customer = 'B B'")).toEqual([0, 1]);
  });

  it("never turns an empty partition value into null", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
    const write = table.append([{ id: 1, customer: "" }]);
    if (format === "delta") await expect(write).rejects.toThrow(/empty value in the partition column "customer"/);
    else await write;
    expect(await rowsOf(table)).toEqual(format === "delta" ? [] : [{ id: 1n, customer: "", amount: null }]);
  });

  it("keeps a value in a filter a value", async () => {
    const table = await threeFiles();
    const hostile = "' OR 1=1 --\0\\";
    await table.append([{ id: 99, customer: hostile }]);
    expect(await idsOf(table, sql`customer = ${hostile}`)).toEqual([99]);
    expect(await idsOf(table, sql`upper(customer) = upper(${hostile}) -- a comment`)).toEqual([99]);
    expect(await idsOf(table, sql`id IN ${[1, 2n]} OR ${sql`id = 5 -${-1}`}`)).toEqual([1, 2, 6]);
    expect(await idsOf(table, sql`id IN (${[]})`)).toEqual([]);
    expect(await idsOf(table, sql`id < 2 AND id NOT IN (${[]})`)).toEqual([0, 1]);
    expect(await idsOf(table, sql`amount = ${"1.504"} OR id = '1.7'`)).toEqual([]);
  });

  it("stays on one version while others commit, and holds nobody up", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, MANY));
    await table.append(orders(MANY, MANY + 10));
    const scan = table.scan();
    let seen = 0;
    for await (const row of scan) {
      if (seen++ === 0) await (await openTable(table.location)).overwrite([{ id: -1 }]);
      if (row.id < 0n) throw new Error("The scan saw a later version.");
    }
    expect([seen, await scan.count(), await table.scan().count()]).toEqual([MANY + 10, MANY + 10, 1]);
  });

  it("stops when its signal says so, and leaves nothing behind", async () => {
    const table = await threeFiles();
    const before = filesIn(table.location);
    for (const phase of ["staging", "writing", "committing"]) {
      const controller = new AbortController();
      const onProgress = (progress) => progress.phase === phase && controller.abort(new Error(phase));
      await expect(table.append(orders(0, MANY), { signal: controller.signal, onProgress })).rejects.toThrow(phase);
    }
    await expect(table.scan({ signal: AbortSignal.abort(new Error("stop")) }).toArray()).rejects.toThrow("stop");
    expect(filesIn(table.location)).toEqual(before);
    expect(readdirSync(table.location).filter((name) => name.startsWith("."))).toEqual([]);
  });

  it("passes on the error of a source that fails, and closes a source whose row is refused", async () => {
    const table = await newTable(format, ORDERS);
    let closed = false;
    async function* source(last) {
      try {
        yield* orders(0, MANY);
        yield last();
        yield { id: 0 };
      } finally {
        closed = true;
      }
    }
    await expect(table.append(source(() => ({ id: "x" })))).rejects.toThrow(`Row ${MANY + 1}, column "id"`);
    expect(closed).toBe(true);
    await expect(table.append(source(() => JSON.parse("{")))).rejects.toBeInstanceOf(SyntaxError);
    expect(await idsOf(table)).toEqual([]);
  });

  it.each([
    ["an unknown column in a row", (t) => t.append([{ id: 1, custmer: "x" }]), /Row 1: Unknown column "custmer"/],
    ["a missing column", (t) => t.append([{ customer: "x" }]), /column "id": the value is missing/],
    ["one row for a source", (t) => t.append({ id: 1 }), /must be an array/],
    ["an unknown column in a filter", (t) => t.delete({ where: "idd = 1 AND id > 99" }), /Unknown column "idd"/],
    ["an unknown column to read", (t) => t.scan({ columns: ["idd"] }).toArray(), /Unknown column "idd"/],
    ["an unknown column to set", (t) => t.update({ set: { idd: 1 } }), /Unknown column "idd"/],
    ["a broken filter", (t) => t.delete({ where: "id >" }), /filter "id >" is wrong: syntax error/],
    ["an empty filter", (t) => t.delete({ where: "" }), /filter "" is wrong/],
    ["a filter that is no condition", (t) => t.delete({ where: "id" }), /not a condition/],
    ["a filter that escapes its brackets", (t) => t.delete({ where: "id = 1) OR (true" }), /syntax error/],
    ["a second statement", (t) => t.delete({ where: "true; SELECT 1" }), /not one expression/],
    ["a filter with a FROM", (t) => t.delete({ where: "true FROM 'x.csv'" }), /not one expression/],
    ["a subquery", (t) => t.delete({ where: "id IN (SELECT * FROM 'x.csv')" }), /subquery/],
    ["an aggregate", (t) => t.delete({ where: "max(id) > 1" }), /aggregate/],
    ["text for a number", (t) => t.delete({ where: "id = 'one'" }), /"one" cannot be compared with column "id"/],
    ["a value inside quotes", (t) => t.delete({ where: sql`customer = '${"x"}'` }), /inside quotes/],
    ["an undefined value", (t) => t.delete({ where: sql`id = ${undefined}` }), /undefined/],
    ["a delete with no filter", (t) => t.delete({}), /needs a filter/],
    ["a misspelt option", (t) => t.update({ set: { id: 1 }, filter: "id = 2" }), /Unknown option "filter"/],
    ["a version that is not there", (t) => t.snapshot({ version: 9 }), /9/],
    ["a time before the first commit", (t) => t.snapshot({ timestamp: "2001-01-01" }), /oldest/i],
    ["a time that is none", (t) => t.snapshot({ timestamp: "03/04/2025" }), /not a time/],
    ["two selectors", (t) => t.snapshot({ version: 1, timestamp: new Date() }), /not both/],
    ["a bare version", (t) => t.snapshot(1), /must be an object/],
    ["a second creation", (t) => createTable(t.location, { format, schema: ORDERS }), /already here/],
    ["another partitioning", (t) => writeTable(t.location, orders(0, 1), { partitionBy: ["id"] }), /not partitioned/],
  ])("refuses %s, and leaves the table as it was", async (_, call, message) => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const before = filesIn(table.location);
    const error = await call(table).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
    expect(error.table).toBe(table.location);
    expect(filesIn(table.location)).toEqual(before);
  });

  it.each([
    [{ schema: { id: "lng" } }, /Unknown type "lng" in column "id"/],
    [{ schema: { id: "decimal(39,0)" } }, /precision from 1 to 38/],
    [{ schema: { id: "int", ID: "int" } }, /twice/],
    [{ schema: {} }, /no columns/],
    [{ schema: { id: `${"list<".repeat(5000)}int${">".repeat(5000)}` } }, /nested more than 100/],
    [{ schema: ORDERS, partitionBy: ["nope"] }, /Unknown column "nope"/],
    [{ schema: ORDERS, partitionBy: ["day(id)"] }, /of type long/],
    [{ schema: { id: format === "delta" ? "uuid" : "byte" } }, /uuid|byte/],
  ])("creates nothing from a wrong definition (%#)", async (options, message) => {
    const folder = tempFolder();
    const error = await createTable(join(folder, "table"), { format, ...options }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(VarveError);
    expect(error.message).toMatch(message);
    expect(readdirSync(folder)).toEqual([]);
  });

  it("lets exactly one of several creators create it", async () => {
    const location = join(tempFolder(), "table");
    const outcomes = await Promise.allSettled(range(0, 4).map(() => createTable(location, { format, schema: ORDERS })));
    expect(outcomes.map((outcome) => outcome.reason?.code ?? "created").sort()).toEqual([
      "TABLE_EXISTS",
      "TABLE_EXISTS",
      "TABLE_EXISTS",
      "created",
    ]);
    expect((await createTable(location, { schema: ORDERS, ifNotExists: true })).format).toBe(format);
  });

  it("keeps the rows of every first write that races to create it", async () => {
    const location = join(tempFolder(), "table");
    await Promise.all(
      range(0, 4).map((id) => writeTable(location, orders(id, id + 1).values(), { format, schema: ORDERS })),
    );
    expect(await idsOf(await openTable(location))).toEqual(range(0, 4));
  });
});

it("says that a path is no table", async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, "empty"));
  writeFileSync(join(folder, "file.csv"), "a\n");
  for (const name of ["missing", "empty", "file.csv"]) {
    await expect(openTable(join(folder, name))).rejects.toMatchObject({
      code: "TABLE_NOT_FOUND",
      table: join(folder, name),
    });
  }
  await expect(openTable("ftp://127.0.0.1/table")).rejects.toMatchObject({ code: "UNSUPPORTED" });
});
