import { tableFromArrays } from "apache-arrow";
import { existsSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, createTable, openTable } from "../../../src/index.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { Runtime } from "../../../src/runtime/runtime.js";
import { systemEnvironment } from "../../../src/storage/system-environment.js";
import { varve } from "../../support/command.js";
import { standInCatalog } from "../../support/stand-in-catalog.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, ORDERS, orders, range } from "../../support/tables.js";
import { inBatches } from "../batches.js";

const DAY = 86_400_000;
const inSingleRows = (count) => inBatches(range(0, count), 1);
const outcomes = ({ steps }) => Object.fromEntries(steps.map(({ task, outcome }) => [task, outcome]));
const NOTHING = { dryRun: false, ok: true, finished: true, steps: [] };
const scanOrder = async (table) => (await table.scan().toArray()).map(({ id }) => Number(id));

/** A handle whose clock is this many days ahead. */
function later(table, days) {
  const environment = { ...systemEnvironment, now: () => Date.now() + days * DAY };
  return openTable(table.location, { runtime: new Runtime({ environment }) });
}

describe.each(FORMATS)("maintain on %s", (format) => {
  it("does what describe and a dry run say is due, and then nothing", async () => {
    const table = await inSingleRows(9)(format);
    expect(await table.maintain()).toEqual(NOTHING);
    await table.append(orders(9, 10));
    const due = { task: "optimize", reason: "10 small files to merge" };
    const before = await table.describe();
    expect(before).toMatchObject({ due: [due], upkeep: [due], metadataFiles: format === "delta" ? 22 : 32 });
    expect(before.metadataBytes).toBeGreaterThan(5000);
    expect(await table.maintain({ dryRun: true })).toMatchObject({
      finished: false,
      steps: [{ ...due, outcome: "due" }],
    });
    expect(await table.describe()).toEqual(before);

    const step = { ...due, outcome: "done", filesRemoved: 10, filesAdded: 1, version: 11 };
    expect(await table.maintain()).toMatchObject({ ok: true, finished: true, steps: [step] });
    expect(await table.maintain()).toEqual(NOTHING);
    expect(await table.describe()).toMatchObject({ version: 11, files: 1, due: [] });
    expect(await idsOf(table)).toEqual(range(0, 10));
  });

  it("keeps maxVersions, counting its own commit", async () => {
    const table = await inSingleRows(12)(format);
    expect(outcomes(await table.maintain({ maxVersions: 3 }))).toEqual({
      optimize: "done",
      expire: "done",
      vacuum: "done",
    });
    const fresh = await openTable(table.location);
    expect(await fresh.maintain({ maxVersions: 3 })).toEqual(NOTHING);
    expect((await fresh.history()).map(({ version }) => version)).toEqual([13, 12, 11]);
    expect(await idsOf(await fresh.snapshot({ version: 11 }))).toEqual(range(0, 11));
  });

  it("with compactOnly, forgets nothing that is past the table's retention", async () => {
    const table = await inSingleRows(12)(format);
    vi.setSystemTime(Date.now() + 60 * 86_400_000);
    onTestFinished(() => void vi.useRealTimers());
    expect(outcomes(await table.maintain({ compactOnly: true }))).toEqual({ optimize: "done" });
    expect(await idsOf(await table.snapshot({ version: 2 }))).toEqual(range(0, 2));
    await expect(table.maintain({ compactOnly: true, maxVersions: 3 })).rejects.toThrow(/does not go with maxVersions/);
    expect(outcomes(await table.maintain())).toMatchObject({ expire: "done" });
  });

  it("takes one step a run with no time at all, until nothing is left", async () => {
    const table = await inSingleRows(25)(format);
    const runs = [];
    do runs.push(await table.maintain({ budget: 0, maxVersions: 2 }));
    while (!runs.at(-1).finished && runs.length < 12);
    const taken = runs.map(({ steps }) => steps.filter(({ outcome }) => outcome !== "due"));
    expect(taken.map((steps) => steps.length)).toEqual(runs.map(() => 1));
    expect(taken[0]).toMatchObject([{ task: "optimize", outcome: "partial", filesRemoved: 6 }]);
    expect(await table.maintain({ maxVersions: 2 })).toEqual(NOTHING);
    expect([(await table.history()).length, await idsOf(table)]).toEqual([2, range(0, 25)]);
  });

  it("begins only the groups that fit its budget, and goes by the time that they took", async () => {
    const created = await inBatches(
      range(0, 10).map((n) => n * 3),
      3,
    )(format, { partitionBy: ["customer"] });
    let time = 0;
    const runtime = new Runtime({ environment: { ...systemEnvironment, elapsed: () => time } });
    const table = await openTable(created.location, { runtime });
    // There is room for one group by the first estimate. It takes 40 of the 50 ms, so a second would overrun.
    const onProgress = ({ phase }) => phase === "committing" && (time = 40);
    const result = await table.maintain({ budget: 50, onProgress });
    expect(result).toMatchObject({ finished: false, steps: [{ outcome: "partial", filesRemoved: 10 }] });
    // These take no time at all, so all are done.
    expect((await table.maintain({ budget: 50 })).steps).toMatchObject([{ outcome: "done", filesRemoved: 20 }]);
  });

  it("loses no write beside it, nor beside another run", async () => {
    const table = await inSingleRows(10)(format, { mergeOnRead: true });
    const [rival, writer] = [await openTable(table.location), await openTable(table.location)];
    const results = await Promise.all([
      table.maintain({ maxVersions: 5 }),
      rival.maintain({ maxVersions: 5 }),
      writer.delete({ where: "id = 3" }).then(() => writer.append(orders(10, 11))),
    ]);
    expect(results.slice(0, 2)).toMatchObject([{ ok: true }, { ok: true }]);
    expect(await idsOf(table)).toEqual(range(0, 11).filter((id) => id !== 3));
  });

  it("says what is due in the command and in SQL", async () => {
    const { location } = await inSingleRows(10)(format);
    const { stdout } = await varve("describe", location);
    expect(stdout).toMatch(/^Metadata +\d+ files \(.+\)$/m);
    expect(stdout.match(/^Due .*/gm)).toEqual([`Due           10 small files to merge: varve optimize ${location}`]);
    const [detail] = await (await connect({ warehouse: dirname(location) })).sql(`DESCRIBE DETAIL "table"`);
    expect(detail.due).toEqual([{ task: "optimize", reason: "10 small files to merge" }]);
  });

  it.runIf(process.env.VARVE_SLOW)(
    "keeps 2,000 one-row commits in few files and little space",
    async () => {
      const table = await newTable(format, ORDERS);
      for (const id of range(0, 2000)) {
        await table.append(orders(id, id + 1));
        if (id % 10 === 9)
          expect(await table.maintain({ maxVersions: 100 })).toMatchObject({ ok: true, finished: true });
      }
      expect((await table.describe()).files).toBeLessThanOrEqual(40);
      expect(filesIn(table.location).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(100 * 2 ** 20);
      expect(await idsOf(table)).toEqual(range(0, 2000));
    },
    600_000,
  );

  it.runIf(process.env.VARVE_SLOW)("optimize splits a large table, and merges no group's last file again", async () => {
    const table = await newTable(format, { id: "int", x: "double" });
    for (const batch of range(0, 20)) {
      const id = Int32Array.from({ length: 200_000 }, (_, row) => batch * 200_000 + row);
      await table.append(tableFromArrays({ id, x: Float64Array.from(id, (it) => Math.sin(it)) }));
    }
    const { filesRemoved, filesAdded } = await table.optimize({ targetFileSize: 4e6 });
    expect([filesRemoved, filesAdded < 20, await table.scan().count()]).toEqual([20, true, 4e6]);
    expect(await table.optimize({ targetFileSize: 4e6 })).toMatchObject({ committed: false });
  });

  it("vacuums once the table is old enough, and then once a day, whatever its note holds", async () => {
    const table = await inSingleRows(1)(format);
    const [orphan, note] = ["orphan.parquet", "_varve/last-vacuum.json"].map((name) => join(table.location, name));
    writeFileSync(orphan, "left by a crash");
    expect(await (await later(table, 2)).maintain()).toEqual(NOTHING);
    expect((await (await later(table, 8)).maintain()).steps).toMatchObject([{ task: "vacuum", filesDeleted: 1 }]);
    expect(existsSync(orphan)).toBe(false);
    expect(await (await later(table, 8.5)).maintain()).toEqual(NOTHING);
    // The table has been idle, so the next vacuum waits a week.
    expect(await (await later(table, 10)).maintain()).toEqual(NOTHING);
    const old = await later(table, 15.1);
    expect(outcomes(await old.maintain())).toEqual({ vacuum: "done" });
    for (const text of ["", "null", '{"startedAt":"x"}', '{"startedAt":9e15,"durationMs":1}']) {
      writeFileSync(note, text);
      expect(outcomes(await old.maintain()), text).toEqual({ vacuum: "done" });
    }
    await old.append(orders(1, 2));
    if (format === "delta")
      utimesSync(
        join(table.location, `_delta_log/${"2".padStart(20, "0")}.json`),
        new Date(),
        new Date(Date.now() + 15.1 * DAY),
      );
    expect(outcomes(await (await later(table, 16.2)).maintain()).vacuum).toBe("done");
  });

  it("skips the cleanup that the table forbids, and still compacts", async () => {
    const table = await inSingleRows(10)(format, { properties: { "gc.enabled": false } });
    const result = await table.maintain({ maxVersions: 1 });
    expect([result.ok, result.finished, outcomes(result)]).toEqual([
      true,
      true,
      { optimize: "done", expire: "skipped", vacuum: "skipped" },
    ]);
    expect(result.steps[1].error.message).toMatch(/gc.enabled/);
    expect((await table.history()).length).toBeGreaterThan(10);
  });

  it("skips everything on a mirror", async () => {
    const table = await inSingleRows(10)(format);
    const { location } = await table.convert({ to: format === "delta" ? "iceberg" : "delta" });
    const result = await (await openTable(location)).maintain({ maxVersions: 1 });
    expect(outcomes(result)).toEqual({ optimize: "skipped", expire: "skipped", vacuum: "skipped" });
  });

  it("reports a step that fails beside those that did not, even with no time", async () => {
    const table = await inSingleRows(10)(format);
    const [{ location }] = (await table.context.format.load().then((state) => state.files(ALL_ROWS))).files;
    // The size stays, so that only a read of the file finds the damage.
    writeFileSync(location, Buffer.alloc(readFileSync(location).length));
    const result = await table.maintain({ maxVersions: 9, budget: 0 });
    expect(result).toMatchObject({ ok: false });
    expect(outcomes(result)).toMatchObject({ optimize: "failed", expire: "done" });
    expect(result.steps[0].error.code).toBe("CORRUPT_TABLE");
  });

  it("stops at its signal, and refuses bad options", async () => {
    const table = await inSingleRows(10)(format);
    const stop = new AbortController();
    const onProgress = () => stop.abort(new Error("Stop"));
    await expect(table.maintain({ signal: stop.signal, onProgress, maxVersions: 1 })).rejects.toThrow("Stop");
    for (const budget of ["soon", -1, NaN, null])
      await expect(table.maintain({ budget })).rejects.toThrow(/not a time/);
    for (const maxVersions of [0, 1.5, "3"])
      await expect(table.maintain({ maxVersions })).rejects.toThrow(/at least 1/);
    await expect(table.maintain({ dryRun: "yes" })).rejects.toThrow(/true or false/);
    await expect(table.maintain({ force: true })).rejects.toThrow(/Unknown option "force"/);
    expect(await table.describe()).toMatchObject({ version: 10, files: 10 });
  });
});

it.each(MODES.filter(({ masks }) => masks))(
  "rewrites a sorted file at a tenth deleted, in its order, on $name",
  async ({ format, properties }) => {
    const table = await inBatches([0, 50], 50)(format, { properties });
    await table.optimize({ sortBy: ["id desc"] });
    await table.delete({ where: "id < 9" });
    expect(await table.maintain()).toEqual(NOTHING);
    await table.delete({ where: "id = 9" });
    expect((await table.maintain()).steps).toMatchObject([{ reason: "1 file with deletes", filesRemoved: 1 }]);
    expect(await scanOrder(table)).toEqual(range(10, 100).reverse());
    // It still counts as sorted, so it stays out of a merge that would otherwise take it.
    for (const from of range(1, 11)) await table.append(orders(from * 100, from * 100 + 90));
    expect((await table.maintain()).steps).toMatchObject([{ filesRemoved: 10, filesAdded: 1 }]);
  },
);

describe("on Delta", () => {
  const commit = (table, version) => join(table.location, `_delta_log/${String(version).padStart(20, "0")}.json`);

  it("writes the checkpoint that a writer left out, and keeps a log that is to be kept", async () => {
    const properties = { "delta.checkpointInterval": 3, "delta.enableExpiredLogCleanup": false };
    const table = await inSingleRows(4)("delta", { properties });
    const checkpoint = (version) => commit(table, version).replace(".json", ".checkpoint.parquet");
    for (const file of [checkpoint(3), join(table.location, "_delta_log/_last_checkpoint")]) rmSync(file);
    const fresh = await openTable(table.location);
    expect(outcomes(await fresh.maintain({ maxVersions: 1 }))).toEqual({ checkpoint: "done", expire: "skipped" });
    expect([existsSync(checkpoint(4)), outcomes(await fresh.maintain())]).toEqual([true, { expire: "skipped" }]);
  });

  it("orders by the clustering columns, and leaves the files that another engine clustered", async () => {
    const created = await newTable("delta", ORDERS);
    const lines = [
      {
        protocol: {
          minReaderVersion: 1,
          minWriterVersion: 7,
          writerFeatures: ["clustering", "domainMetadata", "invariants", "appendOnly"],
        },
      },
      {
        domainMetadata: { domain: "delta.clustering", configuration: '{"clusteringColumns":[["id"]]}', removed: false },
      },
    ];
    writeFileSync(commit(created, 1), lines.map((line) => JSON.stringify(line)).join("\n"));
    for (const id of range(0, 11).reverse()) await created.append(orders(id, id + 1));
    const first = readFileSync(commit(created, 2), "utf8");
    writeFileSync(commit(created, 2), first.replace('{"add":{', '{"add":{"clusteringProvider":"other",'));
    const table = await openTable(created.location);
    expect((await table.maintain()).steps).toMatchObject([{ filesRemoved: 10 }]);
    expect((await scanOrder(table)).filter((id) => id !== 10)).toEqual(range(0, 10));
  });
});

describe("on Iceberg", () => {
  const metadataFile = (table, number) => join(table.location, `metadata/v${number}.metadata.json`);

  it("writes in the table's sort order, and says so", async () => {
    const created = await newTable("iceberg", ORDERS);
    const metadata = JSON.parse(readFileSync(metadataFile(created, 1), "utf8"));
    const fields = [{ "source-id": 1, transform: "identity", direction: "desc", "null-order": "nulls-last" }];
    metadata["sort-orders"].push({ "order-id": 1, fields });
    writeFileSync(metadataFile(created, 1), JSON.stringify({ ...metadata, "default-sort-order-id": 1 }));
    const table = await openTable(created.location);
    for (const id of range(0, 10)) await table.append(orders(id, id + 1));
    await table.maintain();
    const { files } = await table.context.format.load().then((state) => state.files(ALL_ROWS));
    expect(files.map(({ entry }) => entry.data_file.sort_order_id)).toEqual([1]);
    expect(await scanOrder(table)).toEqual(range(0, 10).reverse());
  });

  it("deletes old metadata files, and merges many manifests", async () => {
    const properties = { "write.metadata.previous-versions-max": 5 };
    const table = await inSingleRows(32)("iceberg", { partitionBy: ["id"], properties });
    expect((await table.describe()).due).toEqual([
      { task: "optimize", reason: "many small manifests to merge" },
      { task: "metadata", reason: "27 old metadata files to delete" },
    ]);
    expect((await table.maintain()).steps).toMatchObject([{ outcome: "done", filesRemoved: 0 }, { filesDeleted: 28 }]);
    expect(await table.maintain()).toEqual(NOTHING);
    expect(await idsOf(await table.snapshot({ version: 1 }))).toEqual([0]);
  });

  it("compacts a branch through its handle, and leaves cleanup to the table's", async () => {
    const table = await inSingleRows(10)("iceberg");
    await table.createBranch("audit");
    const result = await table.branch("audit").maintain({ maxVersions: 1 });
    expect(outcomes(result)).toEqual({ optimize: "done", expire: "skipped", vacuum: "skipped" });
    expect([(await table.branch("audit").describe()).files, (await table.describe()).files]).toEqual([1, 10]);
  });

  it("compacts and expires in a catalog, and leaves the metadata files to it", async () => {
    const log = [{ "timestamp-ms": 1, "metadata-file": "older.metadata.json" }];
    const { catalog } = await standInCatalog({ decorate: (metadata) => ({ ...metadata, "metadata-log": log }) });
    const properties = { "write.metadata.previous-versions-max": 1 };
    const table = await createTable("n.t", { catalog, schema: ORDERS, properties });
    for (const id of range(0, 10)) await table.append(orders(id, id + 1));
    const result = await table.maintain({ maxVersions: 2 });
    expect(outcomes(result)).toMatchObject({ optimize: "done", expire: "done", metadata: "skipped" });
    expect([(await table.history()).length, await idsOf(table)]).toEqual([2, range(0, 10)]);
  });
});
