import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { ConflictError, openTable, sql } from "../../../src/index.js";
import {
  filesIn,
  FORMATS,
  idsOf,
  MANY,
  newTable,
  ORDERS,
  orders,
  racing,
  range,
  rowsOf,
} from "../../support/tables.js";

describe.each(FORMATS)("a %s transaction", (format) => {
  async function twoHandles() {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    return [table, await openTable(table.location)];
  }

  it("reads its own writes, hides them from others, and commits once", async () => {
    const [table, other] = await twoHandles();
    const result = await table.transaction(async (tx) => {
      await tx.append(orders(3, 6));
      expect(await tx.update({ set: { customer: "z" }, where: "id IN (1, 4)" })).toMatchObject({ rowsUpdated: 2 });
      await tx.delete({ where: "id IN (0, 5)" });
      expect(await idsOf(other)).toEqual([0, 1, 2]);
      expect(await idsOf(table)).toEqual([0, 1, 2]);
      return idsOf(tx, "customer = 'z'");
    });
    expect(result).toMatchObject({
      value: [1, 4],
      version: 2,
      rowsInserted: 3,
      rowsUpdated: 2,
      rowsDeleted: 2,
      attempts: 1,
    });
    expect(await idsOf(other)).toEqual([1, 2, 3, 4]);
    expect((await table.history())[0]).toMatchObject({ version: 2, operation: "transaction" });
    expect(filesIn(table.location).filter((file) => file.endsWith(".parquet"))).toHaveLength(1 + result.filesAdded);
  });

  it("leaves no trace when its function throws", async () => {
    const [table] = await twoHandles();
    const before = filesIn(table.location);
    const failure = new Error("changed my mind");
    const work = async (tx) => {
      await tx.append(orders(3, MANY));
      await tx.delete({ where: "id = 1" });
      throw failure;
    };
    await expect(table.transaction(work)).rejects.toBe(failure);
    expect(filesIn(table.location)).toEqual(before);
  });

  it("goes on after a failed statement that its function catches, with none of that statement", async () => {
    const [table] = await twoHandles();
    await table.transaction(async (tx) => {
      await expect(tx.overwrite([...orders(7, 9), { id: null }])).rejects.toThrow(/Row 3/);
      await tx.append(orders(3, 4));
    });
    expect(await idsOf(table)).toEqual([0, 1, 2, 3]);
  });

  it("runs statements in the order of their calls, awaited or not, and refuses late ones", async () => {
    const [table] = await twoHandles();
    const { value: tx } = await table.transaction((tx) => {
      void tx.append(orders(3, 5));
      void tx.delete({ where: "id IN (0, 4)" });
      return tx;
    });
    expect(await idsOf(table)).toEqual([1, 2, 3]);
    await expect(tx.append(orders(9, 10))).rejects.toThrow(/has ended/);
    await expect(tx.scan().count()).rejects.toThrow(/has ended/);
    const unwatched = table.transaction((tx) => {
      void tx.append(orders(5, 6));
      tx.append([{ id: "x" }]).catch(() => undefined);
    });
    await expect(unwatched).rejects.toThrow(/does not fit/);
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  it("takes its own scan as a source", async () => {
    const [table] = await twoHandles();
    await table.transaction((tx) => tx.append(tx.scan({ where: "id > 0" })));
    expect(await idsOf(table)).toEqual([0, 1, 1, 2, 2]);
  });

  it("commits nothing when it only reads", async () => {
    const [table] = await twoHandles();
    expect(await table.transaction((tx) => tx.scan().count())).toMatchObject({
      value: 3,
      committed: false,
      version: 1,
    });
  });

  it.each([
    [undefined, 2, 1],
    ["serializable", 2, 1],
    ["write-serializable", 2, 1],
    ["snapshot", 1, 0],
  ])("at level %s, takes %i runs over write skew and leaves %i on call", async (isolation, runs, onCall) => {
    const table = await newTable(format, { id: "int", off: "int" });
    await table.append([{ id: 1 }]);
    await table.append([{ id: 2 }]);
    // Each doctor may sign off, by adding a row, so long as the other has not.
    const signOff = (id) => async (tx) => {
      if ((await tx.scan({ where: "off IS NOT NULL" }).count()) === 0) await tx.append([{ id: 10 + id, off: id }]);
    };
    const work = racing(signOff(1), () => table.transaction(signOff(2), { isolation }));
    await table.transaction(work, { isolation });
    expect([work.runs, 2 - (await table.scan({ where: "off IS NOT NULL" }).count())]).toEqual([runs, onCall]);
  });

  it("does not run again for a rival whose rows it could not have read", async () => {
    const [table, other] = await twoHandles();
    const work = racing(
      (tx) => tx.update({ set: { customer: "z" }, where: "id = 1" }),
      () => other.append(orders(50, 51)),
    );
    expect(await table.transaction(work)).toMatchObject({ version: 3 });
    expect(work.runs).toBe(1);
  });

  it("replaces only rows that it has read, when two overwrite from one version", async () => {
    const [table, other] = await twoHandles();
    const replace = (id) => (target) => target.overwrite([{ id }], { where: "id >= 0" });
    const work = racing(replace(10), () => replace(20)(other));
    const error = await table.transaction(work, { retry: { maxAttempts: 1 } }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConflictError);
    expect(error.message).toMatch(/version 2 .*\.parquet.*same-file/);
    expect(await idsOf(table)).toEqual([20]);
  });

  it.each([
    ["generator", (rows) => rows.values()],
    ["stream", (rows) => Readable.from(rows)],
  ])("replays a %s that was made outside it", async (_, open) => {
    const [table, other] = await twoHandles();
    const rows = open(orders(10, MANY));
    const work = racing(
      (tx) => tx.overwrite(rows),
      () => other.append(orders(3, 4)),
    );
    await table.transaction(work);
    expect([work.runs, await idsOf(table)]).toEqual([2, range(10, MANY)]);
  });

  it("replays a stream given to a single statement", async () => {
    const [table, other] = await twoHandles();
    async function* rows() {
      yield* orders(10, 12);
      await other.append(orders(3, 4));
    }
    expect(await table.overwrite(rows())).toMatchObject({ rowsInserted: 2, rowsDeleted: 4, attempts: 2 });
    expect(await idsOf(table)).toEqual([10, 11]);
  });

  it("loses no increment among concurrent statements and transactions", async () => {
    const [table, other] = await twoHandles();
    const increment = (target) => target.update({ set: { amount: sql`amount + 1` }, where: "id = 0" });
    await Promise.all(range(0, 4).flatMap(() => [increment(table), increment(other), table.transaction(increment)]));
    expect(await rowsOf(table, { where: "id = 0" })).toMatchObject([{ amount: "12.50" }]);
  });

  it("skips a replay of an application's version, also in a race and after checkpoints", async () => {
    const [table, other] = await twoHandles();
    const load = (target, version) =>
      target.append(orders(version, version + 1), { txn: { appId: "loader", version } });
    expect(await table.appVersion("loader")).toBeUndefined();
    const raced = await Promise.all([load(table, 5), load(other, 5), load(table, 5)]);
    expect(raced.map((result) => result.skipped).sort()).toEqual([false, true, true]);
    for (const id of range(100, 112)) await table.append(orders(id, id + 1));

    const fresh = await openTable(table.location);
    expect(await load(fresh, 5)).toMatchObject({ skipped: true, committed: false });
    expect(await load(fresh, 4)).toMatchObject({ skipped: true });
    expect(await fresh.transaction(() => "ran", { txn: { appId: "loader", version: 5 } })).toMatchObject({
      value: undefined,
    });
    expect(await fresh.append([], { txn: { appId: "loader", version: 6 } })).toMatchObject({ committed: true });
    expect([await other.appVersion("loader"), await idsOf(fresh, "id < 100")]).toEqual([6, [0, 1, 2, 5]]);
  });
});
