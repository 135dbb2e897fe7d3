import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, writeTable } from "../../../src/index.js";
import { FORMATS, idsOf, newTable, ORDERS, orders } from "../../support/tables.js";

describe.each(FORMATS)("%s versions as bigints", (format) => {
  /** Versions 1 and 2 each add the row of that id. */
  async function filled() {
    const table = await newTable(format, ORDERS);
    for (const id of [1, 2]) await table.append(orders(id, id + 1));
    return { table, lake: await connect({ warehouse: dirname(table.location) }) };
  }

  it("selects, compares, names and restores a version", async () => {
    const { table, lake } = await filled();
    expect(await idsOf(await table.snapshot({ version: 1n }))).toEqual([1]);
    expect((await table.describe({ version: 1n })).version).toBe(1);
    expect(await table.changes({ from: 1n, to: { version: 2n } }).toArray()).toMatchObject([{ id: 2n }]);
    expect(await lake.sql('SELECT id FROM "table" VERSION AS OF ?', [1n])).toEqual([{ id: 1n }]);
    expect(await lake.sql("SELECT id FROM table_changes('table', ?, ?)", [2n, 2n])).toEqual([{ id: 2n }]);
    if (format === "iceberg") {
      await table.createTag("tag", { at: { version: 1n } });
      await table.createBranch("branch", { at: { version: 1n } });
      for (const ref of ["tag", "branch"]) expect(await idsOf(await table.snapshot({ ref }))).toEqual([1]);
    }
    await table.restore({ version: 1n });
    expect(await idsOf(table)).toEqual([1]);
  });

  it("records an application's version", async () => {
    const { table } = await filled();
    const txn = { appId: "job", version: 2n ** 53n - 1n };
    expect(await table.append(orders(3, 4), { txn })).toMatchObject({ skipped: false });
    expect(await table.appVersion("job")).toBe(Number.MAX_SAFE_INTEGER);
    expect(await writeTable(table.location, orders(3, 4), { txn })).toMatchObject({ skipped: true });
    expect(await table.transaction((tx) => tx.append(orders(3, 4)), { txn })).toMatchObject({ skipped: true });
  });

  it("refuses one that a number would round, and quotes it exactly", async () => {
    const { table, lake } = await filled();
    const version = 2n ** 53n + 1n;
    const calls = [
      () => table.snapshot({ version }),
      () => table.restore({ version }),
      () => table.changes({ from: version }).toArray(),
      () => table.append(orders(3, 4), { txn: { appId: "job", version } }),
      () => lake.sql("FROM table_changes('table', ?)", [version]).toArray(),
    ];
    for (const call of calls) await expect(call()).rejects.toThrow("The version 9007199254740993 is out of range");
    expect(await idsOf(table)).toEqual([1, 2]);
  });
});
