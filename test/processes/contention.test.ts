import { describe, expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { FORMATS, idsOf, newTable, range, rowsOf } from "../support/tables.js";
import { work } from "./work.js";

const ACCOUNTS = { id: "int not null", balance: "int" };

describe.each(FORMATS)("eight processes on one %s table, with default settings", (format) => {
  it("each append 50 times, and all succeed", async () => {
    const table = await newTable(format, ACCOUNTS);
    const runs = await Promise.all(range(0, 8).map((id) => work("append", table, id, 50)));
    expect(runs.map((run) => run.ending)).toEqual(Array(8).fill(0));
    expect(await idsOf(table)).toEqual(range(0, 8).flatMap((id) => range(id * 1000, id * 1000 + 50)));
    expect((await table.snapshot()).version).toBe(400);
  });

  it("increment one counter, and none fails or is lost", async () => {
    const table = await newTable(format, ACCOUNTS);
    await table.append([{ id: 0, balance: 0 }]);
    const runs = await Promise.all(range(0, 8).map((id) => work("increment", table, id, 5)));
    expect(runs.map((run) => run.ending)).toEqual(Array(8).fill(0));
    expect(await rowsOf(table)).toEqual([{ id: 0, balance: 40 }]);
  });

  it("keep the total of their transfers while half of them are killed", async () => {
    const table = await newTable(format, ACCOUNTS);
    for (const id of range(0, 4)) await table.append([{ id, balance: 100 }]);
    // Each victim dies at another point of the transfer after its first.
    const kill = (id) => (child, commits) => commits === 1 && setTimeout(() => child.kill("SIGKILL"), id * 25);
    const runs = await Promise.all(
      range(1, 9).map((id) =>
        id <= 4 ? work("transfer", table, id, 999, { onCommit: kill(id) }) : work("transfer", table, id, 3),
      ),
    );
    expect(runs.map((run) => run.ending)).toEqual([...Array(4).fill("SIGKILL"), ...Array(4).fill(0)]);

    const fresh = await openTable(table.location);
    const receipts = await idsOf(fresh, "id >= 1000");
    expect(receipts).toEqual([...new Set(receipts)]);
    expect(receipts).toEqual(expect.arrayContaining(runs.flatMap((run) => run.acknowledged)));
    for (const version of range(4, 5 + receipts.length)) {
      const rows = await rowsOf(await fresh.snapshot({ version }));
      const balances = rows.filter((row) => row.id < 4).map((row) => row.balance);
      expect([balances.length, balances.reduce((sum, balance) => sum + balance), rows.length]).toEqual([
        4,
        400,
        version,
      ]);
      expect(Math.min(...balances)).toBeGreaterThanOrEqual(0);
    }
    expect(await fresh.append([{ id: -1 }])).toMatchObject({ version: 5 + receipts.length });
  });
});
