// No test here measures time. The slow queries cannot finish, so whatever resolves while they run has not waited for them.
import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, createRuntime, openTable } from "../../src/index.js";
import { FORMATS, idsOf, newTable, ORDERS, orders, tempFolder } from "../support/tables.js";

const ENDLESS = "SELECT sum(hash(range) % 2)::DOUBLE AS total FROM range(1000000000000000)";
const CLOSED = "The runtime is closed.";

/** Properties under which even a few rows are written by DuckDB. */
const NEEDS_ENGINE = {
  delta: { "delta.constraints.known": "id >= 0" },
  iceberg: { "write.parquet.compression-codec": "zstd" },
};

function newRuntime(options = {}) {
  const waits = [];
  const runtime = createRuntime({ ...options, onEvent: (event) => event.type === "wait" && waits.push(event) });
  onTestFinished(() => runtime.close());
  return { runtime, waits };
}

const failureOf = (result) => Promise.resolve(result).then(undefined, (error) => error);

/** Gives queries a moment to reach the engine, so that they are ahead of what follows. */
const settled = () => new Promise((resolve) => setTimeout(resolve, 150));

it("slow queries, exports and writes of several runtimes stall no file read, small append or small scan", async () => {
  const warehouse = tempFolder();
  const [first, second] = [newRuntime({ threads: 1 }), newRuntime({ threads: 1 })];
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const slow = [];
  for (const [index, { runtime }] of [first, second].entries()) {
    const lake = () => connect({ warehouse, runtime });
    slow.push(
      failureOf((await lake()).sql(ENDLESS, [], options)),
      failureOf((await lake()).sql(ENDLESS, [], options).toFile(join(warehouse, `${index}.parquet`))),
      failureOf((await lake()).sql(`CREATE TABLE t${index} AS ${ENDLESS}`, [], options)),
    );
  }
  await vi.waitFor(() => expect(first.waits.length + second.waits.length).toBeGreaterThan(0), 10_000);
  await settled();
  for (const format of FORMATS) {
    expect(await readFile(new URL(import.meta.url), "utf8")).toContain("ENDLESS");
    const table = await newTable(format, ORDERS, { properties: NEEDS_ENGINE[format], runtime: first.runtime });
    await table.append(orders(0, 2));
    await table.append(orders(2, 3));
    expect(await idsOf(table)).toEqual([0, 1, 2]);
  }
  controller.abort();
  for (const failure of await Promise.all(slow)) expect(failure).toBe(controller.signal.reason);
  expect([...first.waits, ...second.waits][0]).toEqual({
    type: "wait",
    reason: "query",
    durationMs: expect.any(Number),
  });
}, 60_000);

it("a write that is interrupted on trial and run again stores each row once", async () => {
  const { runtime } = newRuntime({ maxConcurrentQueries: 1, threads: 1 });
  const warehouse = tempFolder();
  const controller = new AbortController();
  const slow = failureOf((await connect({ runtime })).sql(ENDLESS, [], { signal: controller.signal }));
  await settled();
  const lake = await connect({ warehouse, runtime });
  const write = lake.sql("CREATE TABLE t AS SELECT range AS id, md5(range::VARCHAR) AS note FROM range(600000)");
  await settled();
  controller.abort();
  await Promise.all([slow, write]);
  expect(await lake.sql("SELECT count(*) n, count(DISTINCT id) ids FROM t")).toEqual([{ n: 600000n, ids: 600000n }]);
}, 60_000);

it("paused streams hold no place, so they can feed a write", async () => {
  const { runtime } = newRuntime({ maxConcurrentQueries: 1 });
  const lake = await connect({ runtime });
  const streams = [0, 1, 2, 3].map(() => lake.sql("FROM range(1000000000000000)")[Symbol.asyncIterator]());
  for (const stream of streams) expect((await stream.next()).value).toEqual({ range: 0n });
  const table = await newTable("delta", "id long", { runtime });
  await table.append(lake.sql("SELECT range AS id FROM range(300000)").batches());
  expect(await table.scan().count()).toBe(300_000);
  for (const stream of streams) await stream.return();
}, 60_000);

describe.each(FORMATS)("closing the runtime of a %s table", (format) => {
  it("commits what writers hold, stops the rest, refuses later calls and removes the temporary files", async () => {
    const folder = tempFolder();
    const { runtime } = newRuntime({ tempFolder: folder });
    const table = await newTable(format, ORDERS, { properties: NEEDS_ENGINE[format], runtime });
    const lake = await connect({ warehouse: dirname(table.location), runtime });
    const slow = failureOf(lake.sql(ENDLESS));
    const gate = {};
    const stalled = failureOf(
      table.transaction(async (tx) => {
        await tx.append(orders(5, 6));
        await new Promise((resolve) => (gate.open = resolve));
      }),
    );
    await vi.waitFor(() => expect(gate.open).toBeDefined(), 10_000);
    const writer = table.writer({ maxDelayMs: 3_600_000 });
    const written = orders(0, 2).map((row) => writer.write(row));
    expect(readdirSync(folder)).toHaveLength(1);

    await runtime[Symbol.asyncDispose]();
    expect([writer.pending, readdirSync(folder), existsSync(folder)]).toEqual([0, [], true]);
    await Promise.all(written);
    gate.open();
    const later = [
      table.append(orders(2, 3)),
      table.scan().count(),
      table.history(),
      writer.write(orders(3, 4)[0]),
      lake.sql("SELECT 1"),
      openTable(table.location, { runtime }),
      connect({ runtime }),
    ].map(failureOf);
    for (const error of await Promise.all([slow, stalled, ...later])) expect(error.message).toContain(CLOSED);
    await Promise.all([writer[Symbol.asyncDispose](), lake[Symbol.asyncDispose]()]);
    expect(await idsOf(await openTable(table.location))).toEqual([0, 1]);
  });
});
