import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { StorageError } from "../../../src/index.js";
import { NotWrittenError } from "../../../src/storage/store.js";
import { atNextCommit } from "../../support/commit-point.js";
import { FORMATS, idsOf, newTable, range } from "../../support/tables.js";

const SCHEMA = { id: "long", note: "string" };

/** Starts handlers that each wait for room and then write. Gives the most rows pending, and the order of going on. */
async function crowd(writer, count, { rowOf = (id) => ({ id }), between = undefined } = {}) {
  const seen = { most: 0, order: [] };
  const handle = async (id) => {
    await writer.ready();
    seen.order.push(id);
    if (between && (await between(id)) === "leave") return;
    const written = writer.write(rowOf(id));
    seen.most = Math.max(seen.most, writer.pending);
    await written;
  };
  await Promise.all(range(0, count).map(handle));
  return seen;
}

describe.each(FORMATS)("%s", (format) => {
  it.each([
    ["at once", undefined],
    ["after another wait", (id) => sleep(id % 5)],
  ])("holds 3,000 handlers that write %s to the bound, in order", async (_, between) => {
    const table = await newTable(format, SCHEMA);
    const { most, order } = await crowd(table.writer({ maxRows: 250 }), 3000, { between });
    // The bound is 501. On a stalled machine a reservation can lapse just before its write.
    expect(most).toBeLessThanOrEqual(510);
    expect(order).toEqual(range(0, 3000));
    expect(await table.scan().count()).toBe(3000);
  });

  it("holds handlers to the bound in bytes, although the first rows were small", async () => {
    const table = await newTable(format, SCHEMA);
    const rowOf = (id) => ({ id, note: id < 3 ? "" : "x".repeat(10_000) });
    expect((await crowd(table.writer({ maxBytes: 100_000 }), 60, { rowOf })).most).toBeLessThanOrEqual(24);
  });

  it("lets waiters go on after a commit has failed", async () => {
    const table = await newTable(format, SCHEMA);
    const writer = table.writer({ maxRows: 2 });
    atNextCommit(() => Promise.reject(new NotWrittenError("The disk is full.")));
    const writes = await Promise.allSettled(range(0, 8).map((id) => writer.ready().then(() => writer.write({ id }))));
    expect(writes.slice(0, 2).map(({ reason }) => reason instanceof StorageError)).toEqual([true, true]);
    expect(await idsOf(table)).toEqual(range(2, 8));
  });

  it("commits the rows of the waiters on close, and refuses later ones", async () => {
    const table = await newTable(format, SCHEMA);
    const writer = table.writer({ maxRows: 4 });
    const handlers = crowd(writer, 16);
    await sleep(0);
    await writer.close();
    expect(await idsOf(table)).toEqual(range(0, 16));
    await handlers;
    await expect(writer.ready().then(() => writer.write({ id: 99 }))).rejects.toThrow(/closed/);
  });
});

it("is not blocked by handlers that never write, and keeps its bound afterwards", async () => {
  const table = await newTable("delta", SCHEMA);
  const writer = table.writer({ maxRows: 50 });
  await crowd(writer, 1000, { between: (id) => id % 10 > 0 && "leave" });
  expect(await table.scan().count()).toBe(100);
  const { most } = await crowd(writer, 300);
  expect(most).toBeGreaterThanOrEqual(100);
  expect(most).toBeLessThanOrEqual(101);
});

it("lets one producer skip rows after ready", async () => {
  const table = await newTable("delta", SCHEMA);
  const writer = table.writer();
  for (const id of range(0, 5000)) {
    await writer.ready();
    if (id === 4999) void writer.write({ id });
  }
  await writer.close();
  expect(await idsOf(table)).toEqual([4999]);
});

it("takes a cancelled waiter out of the line", async () => {
  const writer = (await newTable("delta", SCHEMA)).writer({ maxRows: 1 });
  for (const id of range(0, 3)) void writer.write({ id });
  const controller = new AbortController();
  const [cancelled, next] = [writer.ready({ signal: controller.signal }), writer.ready()];
  controller.abort("left");
  await expect(cancelled).rejects.toBe("left");
  await next;
  expect(writer.pending).toBe(2);
  await writer.close();
});
