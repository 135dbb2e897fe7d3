import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, openTable, sql, StorageError, writeTable } from "../../../src/index.js";
import { LocalStore } from "../../../src/storage/local-store.js";
import { expectClean, listen } from "../../support/events.js";
import { liveFiles } from "../../support/small-files.js";
import { filesIn, FORMATS, idsOf, newTable, range, rowsOf, tempFolder } from "../../support/tables.js";

const SCHEMA = { id: "int", n: "int" };
const tasksOf = (events) => new Set(events.map(({ task }) => task));

async function appendEach(table, from, to, options?) {
  const results = [];
  for (const id of range(from, to)) results.push(await table.append([{ id, n: 0 }], options));
  return results;
}

/** Runs `around` in place of each move of new data files into a table. */
function aroundMoveIn(around) {
  const real = LocalStore.prototype.moveIn;
  const spy = vi.spyOn(LocalStore.prototype, "moveIn").mockImplementation(function (this: LocalStore, moves) {
    return around(() => real.call(this, moves));
  });
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe.each(FORMATS)("the maintain option on %s", (format) => {
  it("keeps up with a loop that never idles, and costs no write an attempt", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA, { runtime, maintain: { maxVersions: 5 }, retry: { maxAttempts: 1 } });
    const other = await openTable(table.location, { runtime, retry: { maxAttempts: 1 } });
    const done = [];
    let id = 0;
    for (; !(tasksOf(done).has("optimize") && tasksOf(done).has("expire")); id++) {
      expect(await (id % 3 ? table : other).append([{ id, n: 0 }])).toMatchObject({ attempts: 1 });
      done.push(...take("maintenance").filter(({ outcome }) => outcome === "ok"));
      expect(id).toBeLessThan(1000);
    }
    await table.whenMaintained();
    expect(await idsOf(table)).toEqual(range(0, id));
    expect(await liveFiles(table)).toBeLessThan(25);
    expect([take("conflict"), take("warning")]).toEqual([[], []]);
  });

  it("never makes a transaction's function run again, and waits for one that is open", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA, { runtime });
    await appendEach(table, 0, 14);
    const lake = await connect({ runtime, warehouse: join(table.location, "..") });
    await (await openTable(table.location, { runtime, maintain: "compact" })).append([{ id: 14, n: 0 }]);
    const written = new Promise((resolve) => aroundMoveIn((move) => move().then(resolve)));
    await lake.sql(`BEGIN; FROM "table"; DELETE FROM "table" WHERE id = 99`);
    await written;
    await lake.sql(`UPDATE "table" SET n = 1 WHERE id = 3; COMMIT`);
    await table.whenMaintained();
    expect(await table.update({ set: { n: sql`n + 1` }, where: "id = 3" })).toMatchObject({ rowsUpdated: 1 });
    expect(await rowsOf(table)).toEqual(range(0, 15).map((id) => ({ id, n: id === 3 ? 2 : 0 })));
    expect(take("conflict").filter(({ operation }) => operation !== "optimize")).toEqual([]);
    expect(await liveFiles(table)).toBeLessThan(12);
  });

  it("serves writeTable, a lake and a writer, and nothing else", async () => {
    const { runtime, take } = listen();
    const warehouse = tempFolder();
    const lake = await connect({ runtime, warehouse, maintain: "compact" });
    const ways = {
      load: (location) => writeTable(location, [{ id: 0 }], { runtime, maintain: true }),
      lake: () => lake.sql("INSERT INTO lake VALUES (0, 0)"),
      writer: (_, table) => table.writer({ maintain: "compact" }).write({ id: 0 }),
      plain: (_, table) => table.append([{ id: 0 }]),
      optedOut: async (location) =>
        (await openTable(location, { runtime, maintain: true })).writer({ maintain: false }).write({ id: 0 }),
    };
    const compacted = [];
    for (const [name, write] of Object.entries(ways)) {
      const location = join(warehouse, name);
      await writeTable(location, [{ id: 1 }], { format, schema: SCHEMA });
      const table = await openTable(location, { runtime });
      await appendEach(table, 2, 14);
      await write(location, table);
      await table.whenMaintained();
      if (tasksOf(take("maintenance")).has("optimize")) compacted.push(name);
    }
    expect(compacted).toEqual(["load", "lake", "writer"]);
  });

  it("compacts once for many handles, forgets nothing, and outlives the signal of a write", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA);
    await appendEach(table, 0, 14);
    const controller = new AbortController();
    const options = { runtime, maintain: "compact", signal: controller.signal };
    const handles = await Promise.all(range(0, 3).map(() => openTable(table.location, options)));
    await table.transaction(
      async () => {
        await Promise.all(handles.map((it, id) => it.append([{ id: 14 + id }], { signal: controller.signal })));
        controller.abort();
        await handles[0].whenMaintained();
      },
      { signal: new AbortController().signal },
    );
    expect(take("maintenance").filter(({ task }) => task !== "checkpoint")).toMatchObject([
      { task: "optimize", outcome: "ok" },
    ]);
    expect(await idsOf(await table.snapshot({ version: 1 }))).toEqual([0]);
  });

  it("reports a failure, leaves writes alone, pauses, and recovers", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA, { runtime, maintain: "compact" });
    await appendEach(await openTable(table.location), 0, 14);
    const spy = aroundMoveIn(() => Promise.reject(new StorageError("canary")));
    await table.append([{ id: 14 }]);
    await table.whenMaintained();
    const warnings = take("warning");
    expect(warnings).toMatchObject([{ code: "MAINTENANCE_FAILED", table: table.location }]);
    expectClean(warnings);
    spy.mockRestore();
    await table.whenMaintained();
    expect(await liveFiles(table)).toBeLessThan(12);
    expect(await idsOf(table)).toEqual(range(0, 15));
  });

  it("is stopped by the runtime's close, which leaves no file behind", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA);
    await appendEach(table, 0, 14);
    await (await openTable(table.location, { runtime, maintain: "compact" })).append([{ id: 14 }]);
    const before = filesIn(table.location);
    await new Promise((resolve) => aroundMoveIn((move) => move().then(() => resolve(runtime.close()))));
    expect(filesIn(table.location)).toEqual(before);
    expect(take("warning")).toEqual([]);
  });

  it("close stops a vacuum, and waits for it", async () => {
    const { runtime, take } = listen();
    const table = await newTable(format, SCHEMA, { runtime });
    let closed;
    const vacuum = table.vacuum({
      onProgress: () => void (closed ??= runtime.close().then(() => take("maintenance"))),
    });
    await expect(vacuum).rejects.toThrow("The runtime is closed.");
    expect(await closed).toMatchObject([{ task: "vacuum", outcome: "cancelled" }]);
  });
});

it.each([
  ["yes", /maintain must be false, "compact", true or/],
  [null, /maintain must be/],
  [{}, /maxVersions must be a whole number/],
  [{ maxVersions: 0 }, /maxVersions must be a whole number/],
  [{ keep: 3 }, /Unknown option "keep"/],
])("refuses maintain: %j", async (maintain, message) => {
  const table = await newTable("delta", SCHEMA);
  await expect(openTable(table.location, { maintain })).rejects.toThrow(message);
  await expect(connect({ maintain })).rejects.toThrow(message);
  expect(() => table.writer({ maintain })).toThrow(message);
});
