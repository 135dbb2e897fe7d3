import { execFileSync } from "node:child_process";
import { getEventListeners } from "node:events";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { tableFromArrays } from "apache-arrow";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { CommitUnknownError, connect, createTable, openTable } from "../../../src/index.js";
import { GRACE_MS } from "../../../src/storage/cancellation.js";
import { RequestError } from "../../../src/storage/remote/service.js";
import { atNextCommit, overtake } from "../../support/commit-point.js";
import { standInCatalog } from "../../support/stand-in-catalog.js";
import { filesIn, FORMATS, idsOf, newTable, ORDERS, orders, range, tempFolder } from "../../support/tables.js";
import { never, REASON, remoteStorage, watchWarnings } from "./remote.js";

/** A signal, and a function that aborts it soon and gives a promise that never settles. */
function stalling() {
  const controller = new AbortController();
  const abort = () => controller.abort(REASON);
  return { signal: controller.signal, abort, stall: () => (setImmediate(abort), never()) };
}

/** Shortens the grace period, so that the test need not wait for it. */
function skipGrace() {
  const real = setTimeout;
  const spy = vi.spyOn(globalThis, "setTimeout").mockImplementation((run, ms) => real(run, ms === GRACE_MS ? 20 : ms));
  onTestFinished(() => spy.mockRestore());
}

/** Holds the next commit at its last step. Gives, once it is there, the function that lets it go. */
const holdCommit = () =>
  new Promise((held) => atNextCommit((write) => new Promise((release) => held(release)).then(write)));

describe.each(FORMATS)("%s", (format) => {
  it.each([
    ["no row", [], (items) => items],
    ["objects", orders(0, 2), (items) => items],
    ["Arrow batches", tableFromArrays({ id: BigInt64Array.of(1n) }).batches, (items) => items],
    ["bytes", [Buffer.from("id\n1\n")], (file) => ({ file, fileFormat: "csv" })],
  ])("leaves a source that stalls after %s, and asks it to end", async (_, items, sourceOf) => {
    const table = await newTable(format, ORDERS);
    const [before, { signal, stall }, left] = [filesIn(table.location), stalling(), [...items]];
    const warnings = watchWarnings();
    const iterator = { next: async () => (left.length ? { value: left.shift() } : stall()), return: vi.fn(never) };
    await expect(table.append(sourceOf({ [Symbol.asyncIterator]: () => iterator }), { signal })).rejects.toBe(REASON);
    expect(iterator.return).toHaveBeenCalledOnce();
    expect(warnings).toEqual([]);
    expect(filesIn(table.location)).toEqual(before);
  });

  it("destroys a silent Node stream, and leaves a pipe that has no writer", async () => {
    const table = await newTable(format, ORDERS);
    const [rows, bytes, pipe] = [new PassThrough({ objectMode: true }), new PassThrough(), join(tempFolder(), "p.csv")];
    execFileSync("mkfifo", [pipe]);
    for (const source of [rows, { file: bytes, fileFormat: "csv" }, { file: pipe }]) {
      const signal = AbortSignal.timeout(60);
      await expect(table.append(source, { signal })).rejects.toMatchObject({ name: "TimeoutError" });
    }
    expect([rows.destroyed, bytes.destroyed]).toEqual([true, true]);
  });

  it("leaves a transaction's function that stalls, and refuses its later statements", async () => {
    const table = await newTable(format, ORDERS);
    const [before, { signal, stall }] = [filesIn(table.location), stalling()];
    let held;
    const work = async (tx) => (await (held = tx).append(orders(0, 2)), stall());
    await expect(table.transaction(work, { signal })).rejects.toBe(REASON);
    void held.append(orders(2, 3));
    await expect(held.append(orders(3, 4))).rejects.toBe(REASON);
    await expect(held.scan().count()).rejects.toBe(REASON);
    expect(filesIn(table.location)).toEqual(before);
  });

  it("stops a statement that has a signal of its own at the transaction's", async () => {
    const table = await newTable(format, ORDERS);
    const [{ signal, stall }, own] = [stalling(), stalling().signal];
    const source = { [Symbol.asyncIterator]: () => ({ next: stall }) };
    await expect(table.transaction((tx) => tx.append(source, { signal: own }), { signal })).rejects.toBe(REASON);
    expect(getEventListeners(own, "abort")).toEqual([]);
  });

  it("does not lend the signal to a handle, or to a call that a transaction's function makes", async () => {
    const { signal, abort } = stalling();
    const table = await openTable((await newTable(format, ORDERS)).location, { signal });
    let inner;
    const work = () => (abort(), (inner = table.append(orders(0, 1))));
    await expect(table.transaction(work, { signal })).rejects.toBe(REASON);
    await inner;
    expect(await idsOf(table)).toEqual([0]);
  });

  it("leaves the handle's queues, and lets the calls behind go on in order", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const [holding, { signal, abort }] = [holdCommit(), stalling()];
    const first = table.delete({ where: "id = 0" });
    const release = await holding;
    const before = filesIn(table.location);
    const onProgress = ({ phase }) => phase === "committing" && setTimeout(abort, 20);
    const waiting = [table.delete({ where: "id = 1", signal }), table.append(orders(5, 6), { signal, onProgress })];
    const last = table.delete({ where: "id = 2" });
    await Promise.all(waiting.map((call) => expect(call).rejects.toBe(REASON)));
    expect(filesIn(table.location)).toEqual(before);
    release();
    expect([(await first).version + 1, await idsOf((await last, table))]).toEqual([(await last).version, [1]]);
  });

  it("gives no further row to a loop over a scan", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 3));
    const { signal, abort } = stalling();
    const rows = table.scan({ signal })[Symbol.asyncIterator]();
    await rows.next();
    abort();
    await expect(rows.next()).rejects.toBe(REASON);
  });

  it("stops backing off after a conflict", async () => {
    const table = await newTable(format, ORDERS);
    const { signal, abort } = stalling();
    overtake(async () => (await (await openTable(table.location)).append(orders(0, 1)), setTimeout(abort, 30)));
    const retry = { minIntervalMs: 3_600_000, maxIntervalMs: 3_600_000 };
    await expect(table.append(orders(1, 2), { signal, retry })).rejects.toBe(REASON);
    expect(await idsOf(table)).toEqual([0]);
  });

  it("stops a request that is being retried", async () => {
    const remote = remoteStorage();
    const table = await createTable(remote.root, { format, schema: ORDERS });
    const { signal, stall } = stalling();
    remote.before = () => {
      void stall();
      throw Object.assign(RequestError.of(503, "slow down"), { retryAfter: "60" });
    };
    await expect(table.history({ signal })).rejects.toBe(REASON);
  });

  it("reports a commit that hangs as unknown, and keeps its files", async () => {
    const remote = remoteStorage();
    const table = await createTable(remote.root, { format, schema: ORDERS });
    const { signal, stall } = stalling();
    skipGrace();
    remote.before = ({ method }) => (method === "create" || signal.aborted) && stall();
    await expect(table.append(orders(0, 1), { signal })).rejects.toThrow(CommitUnknownError);
    expect([...remote.files.keys()].filter((name) => name.endsWith(".parquet"))).toHaveLength(1);
  });

  it("does not wait for ever to remove its files from a store that hangs", async () => {
    const remote = remoteStorage();
    const table = await createTable(remote.root, { format, schema: ORDERS });
    const { signal, stall } = stalling();
    skipGrace();
    remote.before = ({ method }) => ["put", "delete"].includes(method) && stall();
    await expect(table.append(orders(0, 1), { signal })).rejects.toBe(REASON);
  });

  it("adds one listener to a signal that many calls share, and leaves none", async () => {
    const table = await newTable(format, ORDERS);
    const [{ signal }, writer] = [stalling(), table.writer()];
    const added = vi.spyOn(signal, "addEventListener");
    const writes = range(0, 100).map((id) => writer.write({ id }, { signal }));
    expect(added).toHaveBeenCalledOnce();
    await Promise.all([...writes, ...range(0, 12).map(() => table.scan({ signal }).count())]);
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  it("withdraws a writer's row that waits, and tells a row in a shared commit the truth", async () => {
    const table = await newTable(format, ORDERS);
    const [writer, holding, { signal, abort }] = [table.writer({ maxRows: 2 }), holdCommit(), stalling()];
    const writes = range(0, 4).map((id) => writer.write({ id }, id % 2 ? {} : { signal }));
    const release = await holding;
    const waits = [writes[2], writer.flush({ signal })].map((call) => expect(call).rejects.toBe(REASON));
    abort();
    await Promise.all(waits);
    release();
    await writer.close();
    expect([(await writes[0]).committed, await idsOf(table)]).toEqual([true, [0, 1, 3]]);
  });

  it("fails a statement that waits behind another in a lake, and lets the transaction commit", async () => {
    const table = await newTable(format, ORDERS);
    const lake = await connect({ warehouse: join(table.location, "..") });
    const insert = (id, options?) => lake.sql(`INSERT INTO "table" (id) VALUES (${id})`, undefined, options);
    const [holding, { signal, abort }] = [holdCommit(), stalling()];
    void [insert(0), lake.sql("BEGIN"), insert(1)];
    const cancelled = insert(2, { signal });
    const release = await holding;
    abort();
    await expect(cancelled.toArray()).rejects.toBe(REASON);
    release();
    await lake.sql("COMMIT");
    expect(await idsOf(table)).toEqual([0, 1]);
  });
});

describe("a REST catalog", () => {
  it("does not fail a call whose load another call started and then gave up", async () => {
    const { catalog, quirks } = await standInCatalog();
    await createTable("a.t", { catalog, schema: ORDERS });
    const [fresh, { signal, stall }] = [{ ...catalog }, stalling()];
    let other;
    quirks.intercept = async () => {
      quirks.intercept = undefined;
      other = openTable("a.t", { catalog: fresh });
      await nextTurn();
      return stall();
    };
    await expect(openTable("a.t", { catalog: fresh, signal })).rejects.toBe(REASON);
    expect((await other).format).toBe("iceberg");
  });

  it("gives the outcome of a commit that was sent, or says that it is unknown", async () => {
    const { catalog, quirks } = await standInCatalog();
    const table = await createTable("a.t", { catalog, schema: ORDERS });
    const [first, second] = [stalling(), stalling()];
    quirks.intercept = ({ method }) => void (method === "POST" && first.abort());
    expect((await table.append(orders(0, 1), { signal: first.signal })).committed).toBe(true);
    skipGrace();
    quirks.intercept = (request, handle) => (request.method === "POST" ? (handle(request), second.stall()) : undefined);
    await expect(table.append(orders(1, 2), { signal: second.signal })).rejects.toThrow(CommitUnknownError);
    expect(await idsOf(table)).toEqual([0, 1]);
  });
});

it("refuses a signal that is not one", async () => {
  const table = await newTable("delta", ORDERS);
  await expect(table.history({ signal: new AbortController() })).rejects.toThrow(/must be an AbortSignal/);
});
