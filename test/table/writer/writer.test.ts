import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { openTable } from "../../../src/index.js";
import { FORMATS, idsOf, newTable, ORDERS, orders, range, rowsOf } from "../../support/tables.js";

describe.each(FORMATS)("a %s writer", (format) => {
  it("shares one file and one commit among concurrent writes, each durable when it resolves", async () => {
    const table = await newTable(format, ORDERS);
    const writer = table.writer();
    const results = await Promise.all(orders(0, 500).map((row) => writer.write(row)));
    expect(new Set(results).size).toBe(1);
    expect(results[0]).toMatchObject({ version: 1, filesAdded: 1, rowsInserted: 500 });
    expect(await idsOf(await openTable(table.location))).toEqual(range(0, 500));
    expect(writer.pending).toBe(0);
  });

  it("bounds a commit by rows and by bytes, and keeps the order of the calls", async () => {
    const table = await newTable(format, ORDERS);
    const versions = async (options, rows) => {
      const writer = table.writer(options);
      return (await Promise.all(rows.map((row) => writer.write(row)))).map((result) => result.version);
    };
    expect(await versions({ maxRows: 2 }, orders(0, 5))).toEqual([1, 1, 2, 2, 3]);
    expect(
      await versions(
        { maxBytes: 1000 },
        range(5, 8).map((id) => ({ id, customer: "x".repeat(600) })),
      ),
    ).toEqual([4, 4, 5]);
  });

  it("fails a bad row alone", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
    const writer = table.writer();
    const rows = [...orders(0, 3), { id: "x" }, { id: 4, customer: "" }, ...orders(5, 8)];
    const outcomes = await Promise.allSettled(rows.map((row) => writer.write(row)));
    const failed = format === "delta" ? [3, 4] : [3];
    expect(range(0, 8).filter((index) => outcomes[index].reason?.code === "INVALID_INPUT")).toEqual(failed);
    expect(await idsOf(table)).toEqual(range(0, 8).filter((id) => !failed.includes(id)));
  });

  it("reads a row when it is written, so that its object can be reused", async () => {
    const table = await newTable(format, { id: "int", bytes: "binary" });
    const writer = table.writer();
    const row = { id: 0, bytes: new Uint8Array(1) };
    for (row.id of [1, 2]) void writer.write(Object.assign(row, { bytes: row.bytes.fill(row.id) }));
    await writer.close();
    expect(await rowsOf(table)).toEqual([1, 2].map((id) => ({ id, bytes: Uint8Array.of(id) })));
  });

  it("holds a producer back while the table is behind", async () => {
    const table = await newTable(format, ORDERS);
    const writer = table.writer({ maxRows: 10 });
    let most = 0;
    for (const row of orders(0, 200)) {
      await writer.ready();
      void writer.write(row);
      most = Math.max(most, writer.pending);
    }
    await writer.close();
    expect(most).toBeLessThanOrEqual(40);
    expect(await table.scan().count()).toBe(200);
  });

  it("drains on close without waiting out its delay, and then refuses rows", async () => {
    const table = await newTable(format, ORDERS);
    const writer = table.writer({ maxDelayMs: 3_600_000 });
    void writer.write({ id: 1 });
    await writer.close();
    expect(await idsOf(table)).toEqual([1]);
    await expect(writer.write({ id: 2 })).rejects.toThrow(/closed/);
  });

  it("fails every row of a commit that fails", async () => {
    const table = await newTable(format, ORDERS);
    const writer = table.writer();
    rmSync(table.location, { recursive: true });
    const outcomes = await Promise.allSettled(orders(0, 3).map((row) => writer.write(row)));
    expect(outcomes.map((outcome) => outcome.reason?.code)).toEqual(Array(3).fill("TABLE_NOT_FOUND"));
  });
});
