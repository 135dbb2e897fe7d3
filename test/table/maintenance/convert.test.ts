import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createTable, openTable } from "../../../src/index.js";
import { varve } from "../../support/command.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, ORDERS, orders, rowsOf, tempFolder } from "../../support/tables.js";

const other = (format) => (format === "delta" ? "iceberg" : "delta");
const convert = (table) => table.convert({ to: other(table.format) });
const MAPPED = { delta: { "delta.columnMapping.mode": "name" }, iceberg: {} };

async function expectMirrored(table) {
  const result = await convert(table);
  const mirror = await openTable(result.location);
  expect(mirror.format).toBe(other(table.format));
  expect(await rowsOf(mirror)).toEqual(await rowsOf(table));
  return { result, mirror };
}

describe.each(MODES)("converting $name", ({ format, masks, properties }) => {
  it("carries over only what is new, and keeps deleted rows deleted", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"], properties });
    await table.append(orders(0, 12));
    await table.delete({ where: "id = 3" });
    const before = filesIn(table.location);
    const { result, mirror } = await expectMirrored(table);
    expect(result).toMatchObject({ committed: true, filesAdded: 3, ownerVersion: 2, notes: [] });
    expect(filesIn(table.location).filter((file) => !file.startsWith(result.location))).toEqual(before);
    expect(filesIn(result.location).filter((file) => /(?<!deletes)\.parquet$/.test(file))).toEqual([]);

    const converted = filesIn(table.location);
    expect(await convert(table)).toMatchObject({ committed: false, version: result.version });
    expect(filesIn(table.location)).toEqual(converted);

    await table.append(orders(12, 13));
    await table.delete({ where: "id = 6" });
    const counts = masks ? { filesAdded: 1, filesMasked: 1 } : { filesAdded: 2, filesRemoved: 1 };
    expect((await expectMirrored(table)).result).toMatchObject(counts);
    expect(await idsOf(mirror, "customer = 'c0'")).toEqual([0, 9, 12]);
    expect(await mirror.scan({ where: "id = 12" }).plan()).toMatchObject({ filesRead: 1 });

    await table.restore({ version: 1 });
    await expectMirrored(table);
    expect(await idsOf(mirror, "customer = 'c0'")).toEqual([0, 3, 6, 9]);
  });
});

describe.each(FORMATS)("the mirror of a %s table", (format) => {
  it("tells how far its conversion is", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 1));
    const seen = [];
    await table.convert({ to: other(format), onProgress: (progress) => seen.push(progress) });
    expect(seen).toEqual([{ phase: "scanning", fraction: 1 }, { phase: "committing" }]);
  });

  it("follows renamed, dropped and added columns", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"], properties: MAPPED[format] });
    await expectMirrored(table);
    await table.append(orders(0, 3));
    await expectMirrored(table);
    await table.alter({ renameColumns: { customer: "buyer" }, dropColumns: ["amount"] });
    await table.alter({ addColumns: { amount: "string" } });
    await expectMirrored(table);
    await table.append([{ id: 3, buyer: "b", amount: "x" }]);
    await table.alter({ renameColumns: { amount: "note" } });
    await table.append([{ id: 4, buyer: "b", note: "y" }]);
    const { mirror } = await expectMirrored(table);
    expect((await rowsOf(mirror)).map((row) => row.note)).toEqual([null, null, null, "x", "y"]);
  });

  it("keeps nested columns apart as the schema grows", async () => {
    const table = await newTable(format, { id: "int", s: "struct<a: int, l: list<string>>", m: "map<string, int>" });
    await table.append([{ id: 1, s: { a: 5, l: ["x"] }, m: new Map([["k", 1]]) }]);
    await expectMirrored(table);
    await table.alter({ addColumns: { extra: "int" } });
    await table.append([{ id: 2, s: { a: 6, l: [] }, extra: 7 }]);
    expect(await idsOf((await expectMirrored(table)).mirror, "s.a = 5")).toEqual([1]);
  });

  it("finds a timestamp beyond the millisecond, and a NaN", async () => {
    const table = await newTable(format, { id: "int", at: "timestamptz", x: "double" });
    const at = "2024-01-01T00:00:00.080758Z";
    await table.append([1, NaN].map((x, id) => ({ id, at, x })));
    const { mirror } = await expectMirrored(table);
    expect(await idsOf(mirror, `"at" = '${at}'`)).toEqual([0, 1]);
    expect(await idsOf(mirror, "x > 5")).toEqual([1]);
  });

  it("refuses every change, naming its owner", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const { mirror, result } = await expectMirrored(table);
    const before = filesIn(table.location);
    for (const change of [
      () => mirror.append(orders(3, 4)),
      () => mirror.delete({ where: "id = 1" }),
      () => mirror.alter({ addColumns: { x: "int" } }),
      () => mirror.optimize(),
      () => mirror.restore({ version: result.version }),
      ...(format === "delta" ? [() => mirror.createTag("t"), () => mirror.branch("main").append(orders(3, 4))] : []),
      () => mirror.expire(),
      () => mirror.vacuum({ dryRun: true }),
      () => convert(mirror),
    ]) {
      await expect(change()).rejects.toThrow(`read-only mirror: its data files belong to the table ${table.location}.`);
    }
    expect(filesIn(table.location)).toEqual(before);
  });

  it("is reported stale by a read and by its owner's vacuum, which spares it", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const { mirror, result } = await expectMirrored(table);
    const now = { olderThan: 0, force: true };
    expect((await table.vacuum(now)).staleMirror).toBeUndefined();
    await table.overwrite(orders(5, 7));
    await expect(rowsOf(mirror)).rejects.toThrow(/stale: it shows version 1 of its owner .* at version 2/);
    const old = await mirror.snapshot({ version: result.version });
    expect(await idsOf(old)).toEqual([0, 1, 2]);

    await table.expire({ ...now, keepLast: 1 });
    const stale = { location: result.location, filesMissing: 1 };
    expect((await table.vacuum({ ...now, dryRun: true })).staleMirror).toMatchObject(stale);
    expect((await table.vacuum(now)).staleMirror).toMatchObject(stale);
    await expect(rowsOf(old)).rejects.toThrow("stale: its owner no longer has the data file");
    expect((await expectMirrored(table)).result.version).toBe(result.version + 1);
  });

  it("does not stop its owner's vacuum when it is damaged", async () => {
    const table = await newTable(format, ORDERS);
    for (const file of filesIn((await convert(table)).location)) if (file.endsWith(".json")) writeFileSync(file, "{");
    expect((await table.vacuum()).staleMirror?.message).toContain("cannot be read");
  });

  it("follows a widened column", async () => {
    const properties = format === "delta" ? { "delta.enableTypeWidening": true } : {};
    const table = await newTable(format, { id: "int", x: "float" }, { properties });
    await table.append([{ id: 1, x: 0.1 }]);
    await convert(table);
    await table.alter({ widenColumns: { id: "long", x: "double" } });
    const { mirror } = await expectMirrored(table);
    expect(await idsOf(mirror, "x > 0.1 AND id = 1")).toEqual([1]);
    if (mirror.format === "delta") {
      const commit = readFileSync(join(mirror.location, "_delta_log/00000000000000000001.json"), "utf8");
      const { metaData } = JSON.parse(commit.split("\n").find((line) => line.startsWith('{"metaData"')));
      expect(JSON.parse(metaData.schemaString).fields.map(({ metadata }) => metadata["delta.typeChanges"])).toEqual([
        [{ fromType: "integer", toType: "long" }],
        [{ fromType: "float", toType: "double" }],
      ]);
    }
  });

  it("commits once when conversions race", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const results = await Promise.all([convert(table), convert(table), convert(table)]);
    expect(results.filter(({ committed }) => committed)).toHaveLength(1);
  });

  it("is not taken for the mirror of another table", async () => {
    const { location } = await convert(await newTable(format, ORDERS));
    const table = await createTable(join(tempFolder(), "table"), { format, schema: ORDERS });
    const copy = join(table.location, "_varve_mirror");
    cpSync(location, copy, { recursive: true });
    await expect(convert(table)).rejects.toThrow("moved or replaced. Delete the folder _varve_mirror");
    rmSync(copy, { recursive: true });
    await expectMirrored(table);
  });
});

it("the command says how to open the mirror, and vacuum that it is stale", async () => {
  const table = await newTable("delta", ORDERS);
  const { stdout } = await varve("convert", table.location, "--to", "iceberg");
  expect(stdout).toContain(`spark.read.format("iceberg").load("${table.location}/_varve_mirror")`);
  await table.append(orders(0, 1));
  expect((await varve("vacuum", table.location)).stdout).toContain("_varve_mirror is stale: it shows version 0");
});

describe("what the other format lacks", () => {
  it("is reported where rows stay right", async () => {
    const table = await newTable("iceberg", ORDERS, { partitionBy: ["bucket(2, id)", "customer"] });
    await table.append(orders(0, 4));
    const first = await expectMirrored(table);
    expect(first.result.notes).toEqual([expect.stringContaining("bucket(2, id) is left out")]);
    expect(await first.mirror.describe()).toMatchObject({ partitionBy: ["customer"], protocol: "reader 1, writer 7" });
    await table.append([{ id: 9, customer: "" }]);
    expect((await expectMirrored(table)).result.notes[1]).toContain("by customer is left out");
  });

  it.each(["uuid", "time"])("is refused for the type %s", async (type) => {
    await expect(convert(await newTable("iceberg", { x: type }))).rejects.toThrow(`column "x" is of type ${type}`);
  });

  it("is refused for a list without field ids among columns that have them", async () => {
    const table = await newTable("delta", { id: "int", l: "list<int>" }, { properties: MAPPED.delta });
    await table.append([{ id: 1, l: [1] }]);
    await expect(convert(table)).rejects.toThrow('none for "l.element"');
  });

  it("is refused for a widening that Iceberg does not know", async () => {
    const table = await newTable("delta", { x: "int" }, { properties: { "delta.enableTypeWidening": true } });
    await table.append([{ x: 1 }]);
    await table.alter({ widenColumns: { x: "double" } });
    await expect(convert(table)).rejects.toThrow('holds the double column "x" as INTEGER');
  });

  it("does not include the table's own format", async () => {
    const table = await newTable("delta", ORDERS);
    await expect(table.convert({ to: "delta" })).rejects.toThrow("in the delta format already");
  });
});
