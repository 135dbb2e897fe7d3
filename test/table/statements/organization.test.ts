import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable, writeTable } from "../../../src/index.js";
import { pathList } from "../../../src/engine/sql/sql-text.js";
import { dataFiles } from "../../support/clustering.js";
import { withSession } from "../../support/runtime.js";
import { idsOf, MANY, newTable, ORDERS, orders, range, rowsOf, tempFolder } from "../../support/tables.js";

/** Each live file's sort order id, and its ids as they are stored. */
async function stored(table) {
  const read = (file) =>
    withSession(undefined, (it) => it.json(`SELECT id::INT AS id FROM read_parquet(${pathList([file.location])})`));
  return Promise.all(
    (await dataFiles(table)).map(async (file) => [
      file.entry.data_file.sort_order_id ?? 0,
      (await read(file)).map(({ id }) => id),
    ]),
  );
}

describe("an Iceberg sort order", () => {
  it("has directions, null orders and transforms, and gets its old id back", async () => {
    const sortBy = ["truncate(1, customer) desc nulls first", "bucket(4, amount) nulls last", "id desc"];
    const table = await newTable("iceberg", ORDERS, { sortBy });
    expect((await table.describe()).sortBy).toEqual(sortBy);
    await table.append([
      { id: 1, customer: "ax" },
      { id: 2, customer: "b" },
      { id: 3 },
      { id: 4, customer: "ab" },
      { id: 0, customer: "a", amount: "1" },
    ]);
    expect(await stored(table)).toEqual([[1, [3, 2, 0, 4, 1]]]);

    await expect(table.alter({ dropColumns: ["amount"] })).rejects.toThrow(/sort order uses it/);
    for (const [order, id] of [
      [["id ASC"], 2],
      [[], 0],
      [sortBy, 1],
    ]) {
      await table.alter({ sortBy: order });
      expect(await table.alter({ sortBy: order })).toMatchObject({ committed: false });
      await table.overwrite(orders(0, 1));
      expect(await stored(table)).toEqual([[id, [0]]]);
    }
    await table.alter({ dropColumns: ["amount"], addColumns: { at: "date" }, sortBy: ["month(at)"] });
    expect((await (await openTable(table.location)).describe()).sortBy).toEqual(["month(at)"]);
    await expect(table.alter({ sortBy: ["day(id)"] })).rejects.toThrow(/Cannot sort by "day\(id\)"/);
  });

  it.each([false, true])("is followed by every writer, with mergeOnRead %s", async (mergeOnRead) => {
    const table = await newTable("iceberg", ORDERS, { sortBy: ["id desc"], partitionBy: ["customer"], mergeOnRead });
    const throughWriter = async (options, rows) => {
      const writer = table.writer({ ...options, maintain: false });
      await writer.apply(rows.map((upsert) => ({ upsert })));
      await writer.close();
    };
    for (const write of [
      () => table.append(orders(0, 9)),
      () => throughWriter({}, orders(9, 18)),
      () => throughWriter({ key: ["id"] }, orders(12, 24)),
      () => table.merge(orders(20, 30), { on: ["id"] }),
      () => table.update({ set: { amount: "1" }, where: "id < 7" }),
      () => table.delete({ where: "id = 29" }),
      () => table.append(orders(29, MANY + 30)),
      () => table.optimize(),
    ]) {
      await write();
      for (const [order, ids] of await stored(table)) expect([order, ids]).toEqual([1, ids.toSorted((a, b) => b - a)]);
    }
    expect(await idsOf(table)).toEqual(range(0, MANY + 30));
  });

  it("is followed where DuckDB cannot write the columns", async () => {
    const schema = { id: "int", part: "int", bytes: "fixed(2)" };
    const table = await newTable("iceberg", schema, { sortBy: ["id desc"], partitionBy: ["part"] });
    await table.append(range(0, 6).map((id) => ({ id, part: id % 2 })));
    expect((await stored(table)).sort()).toEqual([
      [1, [4, 2, 0]],
      [1, [5, 3, 1]],
    ]);
  });

  it("is not claimed by files that a transaction wrote in the order before it", async () => {
    const table = await newTable("iceberg", ORDERS, { sortBy: ["id"] });
    await table.transaction(async (tx) => {
      await tx.append(orders(0, 2));
      await tx.alter({ sortBy: ["id desc"] });
      await tx.append(orders(2, 4));
    });
    expect((await stored(table)).sort()).toEqual([
      [0, [0, 1]],
      [2, [3, 2]],
    ]);
  });
});

describe("identifier fields", () => {
  const SCHEMA = { id: "int not null", code: "string not null", x: "double not null", note: "string" };
  const row = (id, note) => ({ id, code: "c", x: 0, note });
  const notes = async (table) => (await rowsOf(table)).map(({ note }) => note);

  it("are the default key of merge, and of a writer only when it asks", async () => {
    const table = await newTable("iceberg", SCHEMA, { identifierFields: ["id"], mergeOnRead: true });
    await table.merge([row(1, "a"), row(2, "b")]);
    await table.merge([row(2, "B"), row(3, "c")]);
    await expect(table.merge([row(9, "x"), row(9, "y")])).rejects.toThrow(/same key/);
    const keyed = table.writer({ key: "identifierFields", maintain: false });
    await Promise.all([keyed.write({ id: 3, note: "C" }), keyed.delete({ id: 1 })]);
    expect(await notes(table)).toEqual(["B", "C"]);
    await table.writer().write(row(3, "C"));
    expect(await notes(table)).toEqual(["B", "C", "C"]);

    await table.alter({ identifierFields: ["code", "id"] });
    await expect(keyed.write(row(2, "lost"))).rejects.toThrow(/no longer "id"/);
    await keyed.close();
    const next = table.writer({ key: "identifierFields", maintain: false });
    await next.write({ ...row(2, "d"), code: "d" });
    await next.close();
    expect((await notes(table)).sort()).toEqual(["B", "C", "C", "d"]);

    await table.alter({ identifierFields: [] });
    await expect(table.merge([row(1, "a")])).rejects.toThrow(/A merge needs on/);
    expect(() => table.writer({ key: "identifierFields" })).toThrow(/no identifier fields/);
  });

  it("stay valid through every alteration", async () => {
    const table = await newTable("iceberg", SCHEMA, { identifierFields: ["id"] });
    await expect(table.alter({ identifierFields: ["note"] })).rejects.toThrow(/not declared not null/);
    await expect(table.alter({ identifierFields: ["x"] })).rejects.toThrow(/of type double/);
    await expect(table.alter({ dropColumns: ["id"] })).rejects.toThrow(/identifier fields/);
    await expect(table.alter({ makeOptional: ["id"] })).rejects.toThrow(/identifier fields/);
    await expect(table.alter({ makeOptional: ["id"], identifierFields: ["id"] })).rejects.toThrow(/not null/);
    await table.alter({ renameColumns: { id: "number" }, widenColumns: { number: "long" } });
    expect((await table.describe()).identifierFields).toEqual(["number"]);
    await table.alter({ dropColumns: ["number"], identifierFields: ["code"] });
    expect((await (await openTable(table.location)).describe()).identifierFields).toEqual(["code"]);
  });

  it("may lie in a struct, but are then no default key", async () => {
    const schema = { a: "struct<id: int not null> not null", b: "struct<id: int not null>" };
    const table = await newTable("iceberg", schema, { identifierFields: ["a.id"] });
    await expect(table.alter({ identifierFields: ["b.id"] })).rejects.toThrow(/lies in a struct/);
    await expect(table.merge([{ a: { id: 1 } }])).rejects.toThrow(/inside a struct/);
  });

  it("make inferred columns not null", async () => {
    const [location, file] = ["table", "rows.csv"].map((name) => join(tempFolder(), name));
    writeFileSync(file, "id,note\n1,a\n");
    await writeTable(location, { file }, { format: "iceberg", identifierFields: ["id"] });
    expect((await (await openTable(location)).describe()).schema).toEqual({ id: "long not null", note: "string" });
  });
});
