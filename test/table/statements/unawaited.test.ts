import { describe, expect, it } from "vitest";
import { FORMATS, idsOf, newTable } from "../../support/tables.js";

const BAD = [{ id: "x" }];
/** Statements run in order, so this ends after all that were called before it. */
const later = (tx) => tx.append([{ id: 2 }]);

describe.each(FORMATS)("a %s transaction with a call that is not awaited", (format) => {
  it.each([
    ["a write", (tx) => tx.append(BAD), /does not fit/],
    ["a write with an unknown option", (tx) => tx.delete({ filter: "true" }), /Unknown option/],
    ["a write with only then and finally", (tx) => tx.append(BAD).then(String).finally(String), /does not fit/],
    ["a read", (tx) => tx.scan({ columns: ["nothing"] }).toArray(), /nothing/],
  ])("commits nothing when %s fails, before or after its function returns", async (_, call, message) => {
    const table = await newTable(format, { id: "int" });
    for (const waits of [true, false]) {
      const work = async (tx) => {
        await tx.append([{ id: 1 }]);
        void call(tx);
        if (waits) await later(tx);
      };
      await expect(table.transaction(work)).rejects.toThrow(message);
    }
    expect(await idsOf(table)).toEqual([]);
  });

  it("waits for a call that follows one which was still running when the function returned", async () => {
    const table = await newTable(format, { id: "int" });
    const errors = [];
    const both = async (tx) => {
      await tx.append([{ id: 1 }]);
      for (let step = 0; step < 20; step++) await Promise.resolve();
      await tx.append(BAD);
    };
    const work = (tx) => void both(tx).catch((error) => errors.push(error.message));
    await expect(table.transaction(work)).rejects.toThrow(/does not fit/);
    expect([errors, await idsOf(table)]).toEqual([[expect.stringContaining("does not fit")], []]);
  });

  it("commits when the function has handled each failure, however late, or never ran the scan", async () => {
    const table = await newTable(format, { id: "int" });
    await table.transaction(async (tx) => {
      const awaitedLate = tx.append(BAD);
      tx.append(BAD).then(String).catch(String);
      tx.scan({ columns: ["nothing"] });
      await later(tx);
      await expect(awaitedLate).rejects.toThrow(/does not fit/);
    });
    expect(await idsOf(table)).toEqual([2]);
  });
});
