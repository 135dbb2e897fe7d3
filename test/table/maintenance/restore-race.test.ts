import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openTable, StorageError } from "../../../src/index.js";
import { LocalStore } from "../../../src/storage/local-store.js";
import { atNextCommit, overtake } from "../../support/commit-point.js";
import { filesIn, idsOf, newTable, ORDERS, orders } from "../../support/tables.js";

const NOW = { olderThan: 0, force: true };

/** Version 1 has the row 1, in a file that version 2 has removed. `other` is another process. */
async function overwritten(format) {
  const table = await newTable(format, ORDERS);
  for (const id of [1, 2]) await table.overwrite(orders(id, id + 1));
  return { table, other: await openTable(table.location) };
}

/** Runs `around` in place of the next such call to the store. Its argument makes the call. */
function atNext(method, pattern, around) {
  const original = LocalStore.prototype[method];
  const spy = vi.spyOn(LocalStore.prototype, method).mockImplementation(function (this: LocalStore, ...parameters) {
    if (!pattern.test(parameters[0])) return original.apply(this, parameters);
    spy.mockRestore();
    return around(() => original.apply(this, parameters));
  });
  onTestFinished(() => spy.mockRestore());
}

const idsAfresh = async ({ location }) => idsOf(await openTable(location));
const announcements = ({ location }) => filesIn(location).filter((file) => file.includes("_varve_"));

describe("Delta", () => {
  it("a vacuum spares the files of a restore that is about to commit", async () => {
    const { table, other } = await overwritten("delta");
    overtake(async () => expect((await other.vacuum(NOW)).files).toEqual([]));
    expect(await table.restore({ version: 1 })).toMatchObject({ version: 3 });
    expect([await idsAfresh(table), announcements(table)]).toEqual([[1], []]);
  });

  it("a vacuum spares the files of a restore that committed after it had read the log", async () => {
    const { table, other } = await overwritten("delta");
    atNext("put", /_varve_vacuum/, async (put) => (await table.restore({ version: 1 }), put()));
    expect((await other.vacuum(NOW)).files).toEqual([]);
    expect([await idsAfresh(table), announcements(table)]).toEqual([[1], []]);
  });

  it("a restore is refused while a vacuum is about to delete its files, and the vacuum makes no version", async () => {
    const { table, other } = await overwritten("delta");
    let restored;
    atNext("delete", /\.parquet$/, async (remove) => {
      restored = await table.restore({ version: 1 }).catch((error) => error);
      return remove();
    });
    expect((await other.vacuum(NOW)).files).toHaveLength(1);
    expect(restored).toMatchObject({
      code: "VERSION_NOT_FOUND",
      message: expect.stringContaining("a vacuum is deleting"),
    });
    expect([await idsAfresh(table), announcements(table)]).toEqual([[2], []]);
    expect(await table.history()).toHaveLength(3);
  });

  it("a restore is refused after a whole vacuum has run since its first check", async () => {
    const { table, other } = await overwritten("delta");
    atNext("put", /_varve_restore/, async (put) => (await other.vacuum(NOW), put()));
    await expect(table.restore({ version: 1 })).rejects.toThrow("is gone, perhaps vacuumed");
    expect([await idsAfresh(table), announcements(table)]).toEqual([[2], []]);
  });

  it("a deletion that may yet happen keeps a restore out, until the next vacuum clears up", async () => {
    const { table, other } = await overwritten("delta");
    atNext("delete", /\.parquet$/, () => Promise.reject(new StorageError("the connection was reset")));
    await expect(other.vacuum(NOW)).rejects.toThrow("reset");
    await expect(table.restore({ version: 1 })).rejects.toThrow(`delete ${announcements(table)[0]} to go on`);
    expect((await other.vacuum(NOW)).files).toHaveLength(1);
    expect(announcements(table)).toEqual([]);
  });

  it("a restore that hangs keeps its files until its version is taken", async () => {
    const { table, other } = await overwritten("delta");
    atNextCommit(async (write) => {
      expect((await other.vacuum(NOW)).files).toEqual([]);
      await other.append(orders(3, 4));
      expect((await other.vacuum(NOW)).files).toHaveLength(1);
      expect(announcements(table)).toEqual([]);
      return write();
    });
    await expect(table.restore({ version: 1 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
    expect(await idsAfresh(table)).toEqual([2, 3]);
  });

  it("a forced vacuum frees a disk that is too full for its announcement", async () => {
    const { table } = await overwritten("delta");
    atNext("put", /_varve_vacuum/, () => Promise.reject(new StorageError("no space is left")));
    expect((await table.vacuum(NOW)).files).toHaveLength(1);
  });
});

it.each([
  ["a restore", (table) => table.restore({ version: 1 })],
  ["a tag", (table) => table.createTag("late", { at: { version: 1 } })],
  ["a branch", (table) => table.createBranch("late", { at: { version: 1 } })],
])("on Iceberg, %s is refused if its snapshot is expired and vacuumed before it commits", async (_, goBack) => {
  const { table, other } = await overwritten("iceberg");
  overtake(async () => (await other.expire(NOW), other.vacuum(NOW)));
  await expect(goBack(table)).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  expect([await idsAfresh(table), (await table.refs()).map(({ name }) => name)]).toEqual([[2], ["main"]]);
});
