import { rmSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { openTable } from "../../../src/index.js";
import { FORMATS, idsOf, newTable, range } from "../../support/tables.js";

const SCHEMA = { id: "int", note: "string" };
const LATER = { maxDelayMs: 3_600_000 };
const transactionsOf = (table) => vi.spyOn(table.context.committer, "run").mock.calls;
const messagesOf = (writes) =>
  Promise.all(
    writes.map((write) =>
      write.then(
        () => "",
        (error) => error.message,
      ),
    ),
  );

describe.each(FORMATS)("a %s writer", (format) => {
  it.each(["flush", "close"])(
    "rejects %s when its commit fails, whether or not the writes are awaited",
    async (end) => {
      const table = await newTable(format, SCHEMA);
      const [watched, unwatched] = [table.writer(LATER), table.writer(LATER)];
      rmSync(table.location, { recursive: true });
      const messages = messagesOf([watched.write({ id: 1 })]);
      void unwatched.write({ id: 2 });
      for (const writer of [watched, unwatched]) {
        await expect(writer[end]()).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
        await writer.close();
      }
      expect([await messages, watched.pending]).toEqual([[expect.stringMatching(/There is no/)], 0]);
    },
  );

  it("rejects a flush for a bad row only if nobody handles that row's promise", async () => {
    const table = await newTable(format, SCHEMA);
    const writer = table.writer(LATER);
    writer.write({ id: "x" }).catch(() => undefined);
    await writer.flush();
    void writer.write({ id: "y" });
    void writer.write({ id: 1 });
    await expect(writer.close()).rejects.toThrow(/"y"/);
    expect(await idsOf(table)).toEqual([1]);
  });

  it("fails all its pending rows in one transaction when a column is dropped", async () => {
    const properties = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
    const table = await newTable(format, SCHEMA, { properties });
    const writer = table.writer(LATER);
    const messages = messagesOf(range(0, 100).map((id) => writer.write({ id, note: "n" })));
    await (await openTable(table.location)).alter({ dropColumns: ["note"] });
    const transactions = transactionsOf(table);
    await expect(writer.flush()).rejects.toThrow(/"note"/);
    expect([await messages, transactions.length]).toEqual([Array(100).fill(expect.stringContaining('"note"')), 1]);
    void writer.write({ id: 1 });
    await writer.close();
    expect(await idsOf(table)).toEqual([1]);
  });

  it("flushes rows with a column that the table has gained, as they were when written", async () => {
    const table = await newTable(format, SCHEMA);
    const writer = table.writer(LATER);
    await table.alter({ addColumns: { more: "int" } });
    const row = { id: 0, more: 1 };
    for (row.id of [1, 2]) void writer.write(row);
    await writer.flush();
    expect(await idsOf(table, "more = 1")).toEqual([1, 2]);
  });

  it("holds a producer of large rows back by their bytes", async () => {
    const table = await newTable(format, SCHEMA);
    const writer = table.writer({ maxBytes: 100_000 });
    let most = 0;
    for (const id of range(0, 50)) {
      await writer.ready();
      void writer.write({ id, note: "x".repeat(10_000) });
      most = Math.max(most, writer.pending);
    }
    await writer.close();
    expect([most, await table.scan().count()]).toEqual([21, 50]);
  });
});

it("commits the good rows in one transaction and one file, however many break a rule", async () => {
  const table = await newTable("delta", SCHEMA, { partitionBy: ["note"] });
  await table.alter({ addConstraints: { even: "id % 2 = 0" } });
  const writer = table.writer(LATER);
  const transactions = transactionsOf(table);
  const writes = range(0, 12).map((id) => writer.write({ id, note: id === 4 ? "" : "n" }));
  const messages = messagesOf(writes);
  await writer.close();
  const expected = (id) => (id % 2 ? new RegExp(`\\b${id}\\b.*breaks .*even`) : id === 4 ? /empty value/ : /^$/);
  expect(await messages).toEqual(range(0, 12).map((id) => expect.stringMatching(expected(id))));
  expect([transactions.length, (await writes[0]).filesAdded, await idsOf(table)]).toEqual([1, 1, [0, 2, 6, 8, 10]]);
});
