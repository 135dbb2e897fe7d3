import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createTable, openTable, writeTable } from "../../src/index.js";
import { varve } from "../support/command.js";
import { FORMATS, idsOf, newTable, ORDERS, orders, tempFolder } from "../support/tables.js";

describe.each(FORMATS)("a new %s table", (format) => {
  const [key, on, off] =
    format === "delta"
      ? ["delta.enableDeletionVectors", true, false]
      : ["write.update.mode", "merge-on-read", "copy-on-write"];

  const makers = {
    createTable: async (location) =>
      (await createTable(location, { format, schema: ORDERS, mergeOnRead: true })).append(orders(0, 5)),
    writeTable: (location) => writeTable(location, orders(0, 5), { format, schema: ORDERS, mergeOnRead: true }),
    "varve write": (location) => {
      writeFileSync(`${location}.csv`, "id,customer\n0,a\n1,a\n2,a\n3,a\n4,a\n");
      return varve("write", location, `${location}.csv`, "--format", format, "--merge-on-read");
    },
  };

  it.each(Object.keys(makers))("from %s with mergeOnRead rewrites no file", async (maker) => {
    const location = join(tempFolder(), "table");
    await makers[maker](location);
    const table = await openTable(location);
    const results = [
      await table.delete({ where: "id = 0" }),
      await table.update({ set: { customer: "x" }, where: "id = 1" }),
      await table.merge([{ id: 2, customer: "y" }], { on: ["id"] }),
    ];
    expect(results).toMatchObject(Array(3).fill({ filesMasked: 1, filesRemoved: 0 }));
    expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
  });

  it.each([
    [{ mergeOnRead: true, properties: { [key]: off } }, `contradicts the property "${key}"`],
    [{ mergeOnRead: true, properties: { [key.toUpperCase()]: off } }, "contradicts the property"],
    [{ mergeOnRead: false, properties: { [key]: on } }, `contradicts the property "${key}"`],
    [{ mergeOnRead: "yes" }, "mergeOnRead must be true or false"],
  ])("is refused with %j", async (options, message) => {
    const location = join(tempFolder(), "table");
    await expect(createTable(location, { format, schema: ORDERS, ...options })).rejects.toThrow(message);
    await expect(writeTable(location, orders(0, 1), { format, schema: ORDERS, ...options })).rejects.toThrow(message);
    expect(existsSync(location)).toBe(false);
  });

  it("takes mergeOnRead again on a later write, which cannot turn it on", async () => {
    const masked = await newTable(format, ORDERS, { mergeOnRead: true, properties: { [key]: on } });
    expect(await writeTable(masked.location, orders(0, 1), { mergeOnRead: true })).toMatchObject({ rowsInserted: 1 });
    const plain = await newTable(format, ORDERS, { mergeOnRead: false });
    await expect(writeTable(plain.location, orders(0, 1), { mergeOnRead: true })).rejects.toThrow("cannot change that");
  });

  it("has an id that outlasts writes and a move, and that a table in its place does not share", async () => {
    const table = await newTable(format, ORDERS);
    const { id } = await table.describe();
    expect(id).toMatch(/^[\da-f-]{36}$/);
    await table.append(orders(0, 1));
    renameSync(table.location, `${table.location}-moved`);
    expect((await (await openTable(`${table.location}-moved`)).describe()).id).toBe(id);
    expect((await (await createTable(table.location, { format, schema: ORDERS })).describe()).id).not.toBe(id);
  });
});
