import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { parse, stringify } from "lossless-json";
import { describe, expect, it } from "vitest";
import { createTable, openTable } from "../../../src/index.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, ORDERS, orders, racing, tempFolder } from "../../support/tables.js";

const NOW = { olderThan: "0s", force: true };

function backdate(folder, ending = "") {
  const then = new Date(Date.now() - 60 * 86_400_000);
  for (const file of filesIn(folder)) if (file.endsWith(ending)) utimesSync(file, then, then);
}

function plant(folder, path) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), "x");
  return join(folder, path);
}

async function clean(table) {
  await table.expire(NOW);
  return table.vacuum(NOW);
}

const idsAt = async (table, at) => idsOf(await table.snapshot(at));
const dataFiles = ({ location }) =>
  filesIn(location).filter((file) => /(?<!checkpoint)\.(parquet|bin|puffin)$/.test(file));

it.each(MODES)("keeps masks while they are needed, then erases the rows: $name", async ({ format, properties }) => {
  const table = await newTable(format, ORDERS, { properties });
  await table.append(orders(0, 4));
  await table.delete({ where: "id = 1" });
  await clean(table);
  expect(await idsOf(await openTable(table.location))).toEqual([0, 2, 3]);
  await table.optimize();
  await clean(table);
  expect(dataFiles(table)).toHaveLength(1);
  expect(await idsOf(await openTable(table.location))).toEqual([0, 2, 3]);
  expect(await clean(table)).toEqual({ dryRun: false, files: [], bytes: 0 });
});

describe.each(FORMATS)("cleanup of %s", (format) => {
  it("judges by when a file was removed, and takes only old leftovers", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 1));
    const { version } = await table.append(orders(1, 2));
    const old = [".varve-1/a/0.parquet", "data/.a.1.tmp", "data/orphan.parquet"];
    for (const path of old) plant(table.location, path);
    backdate(table.location);
    await table.optimize();
    plant(table.location, "data/uncommitted.parquet");
    plant(table.location, ".varve-2/0.parquet");
    expect((await table.vacuum()).files.map(({ path }) => path)).toEqual(old);
    expect(existsSync(join(table.location, ".varve-1"))).toBe(false);
    expect(await idsAt(table, { version })).toEqual([0, 1]);
    await expect(table.vacuum({ olderThan: "1h" })).rejects.toThrow(/1h is less than .* force/);
    await expect(table.vacuum({ olderThan: "7" })).rejects.toThrow("is not an age");
  });

  it("reports exactly the deletions made, as the dry run did", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
    const rows = (id) => ["a b", "a~b", "a%20b:c"].map((customer) => ({ id, customer }));
    await table.append(rows(1));
    await table.overwrite(rows(2));
    const untouched = filesIn(table.location);
    const planned = await table.expire({ ...NOW, dryRun: true });
    expect(filesIn(table.location)).toEqual(untouched);
    expect(await table.expire(NOW)).toEqual({ ...planned, dryRun: false });
    const sizes = new Map(filesIn(table.location).map((file) => [file, statSync(file).size]));
    const dry = await table.vacuum({ ...NOW, dryRun: true });
    expect(await table.vacuum(NOW)).toEqual({ ...dry, dryRun: false });
    const gone = [...sizes].filter(([file]) => !existsSync(file));
    expect(dry.files.map(({ path, bytes }) => [join(table.location, path), bytes])).toEqual(gone);
    expect(dataFiles(table)).toHaveLength(3);
    expect(await idsOf(table)).toEqual([2, 2, 2]);
    await expect(table.snapshot({ version: 1 })).rejects.toThrow(/oldest (version )?is (version )?2/);
  });

  it("spares nested tables, mirrors and whatever links lead to", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 2));
    const outside = dirname(plant(tempFolder(), "theirs.parquet"));
    // Before the link is made, since a recursive listing on newer Nodes follows it.
    const [live] = dataFiles(table);
    symlinkSync(outside, join(table.location, "link"));
    renameSync(live, join(table.location, "renamed.parquet"));
    symlinkSync(join(table.location, "renamed.parquet"), live);
    plant(table.location, "_varve_mirror/a.avro");
    for (const inner of FORMATS) {
      const nested = await createTable(join(table.location, "in", inner), { format: inner, schema: ORDERS });
      await nested.append(orders(0, 1));
    }
    expect((await table.vacuum(NOW)).files).toEqual([]);
    expect(filesIn(outside)).toHaveLength(1);
    expect(await idsOf(table)).toEqual([0, 1]);
  });

  it("loses no commit of a slow writer or an old handle, and no application's version", async () => {
    const properties = {
      "write.metadata.delete-after-commit.enabled": true,
      "write.metadata.previous-versions-max": 1,
    };
    const table = await newTable(format, ORDERS, { properties });
    const txn = { appId: "loader", version: 1 };
    await table.append(orders(0, 1), { txn });
    const [slow, idle] = [await openTable(table.location), await openTable(table.location)];
    const rival = async () => {
      for (const id of [1, 2, 3]) await table.append(orders(id, id + 1));
      await table.expire(NOW);
    };
    await slow.transaction(racing((tx) => tx.append(orders(4, 5)), rival));
    expect(await idsOf(idle)).toEqual([0, 1, 2, 3, 4]);
    expect(await (await openTable(table.location)).append(orders(0, 1), { txn })).toMatchObject({ skipped: true });
    expect(filesIn(table.location).filter((file) => file.endsWith(".json"))).toHaveLength(2);
  });

  it("can be stopped part of the way, and run again", async () => {
    const table = await newTable(format, ORDERS);
    for (const id of [0, 1, 2]) await table.overwrite(orders(id, id + 1));
    for (let id = 0; id < 40; id++) plant(table.location, `orphan-${id}`);
    const stopped = (task) => {
      const controller = new AbortController();
      const onProgress = ({ phase }) => phase === "deleting" && controller.abort(new Error("stopped"));
      return expect(table[task]({ ...NOW, signal: controller.signal, onProgress })).rejects.toThrow("stopped");
    };
    // Iceberg's expiry is one commit, with no part of the way.
    if (format === "delta") await stopped("expire");
    await stopped("vacuum");
    expect(await idsOf(await openTable(table.location))).toEqual([2]);
    expect((await clean(table)).files.length).toBeGreaterThan(0);
    expect([dataFiles(table).length, (await table.history()).length]).toEqual([1, 1]);
  });

  it("refuses when gc.enabled is false", async () => {
    const table = await newTable(format, ORDERS, { properties: { "gc.enabled": false } });
    await expect(table.expire(NOW)).rejects.toThrow("gc.enabled");
    await expect(table.vacuum(NOW)).rejects.toThrow("gc.enabled");
  });
});

describe("Delta's log", () => {
  it("keeps what replay needs", async () => {
    const table = await newTable("delta", ORDERS, { properties: { "delta.checkpointInterval": 3 } });
    for (const id of [0, 1]) await table.append(orders(id, id + 1));
    backdate(table.location);
    expect((await table.expire()).files).toEqual([]);
    await table.append(orders(2, 3));
    expect((await table.expire()).files).toEqual([]);
    expect(await idsAt(table, { version: 2 })).toEqual([0, 1]);
    backdate(table.location);
    expect((await table.expire()).versions).toEqual([0, 1, 2]);
    expect(await idsOf(await openTable(table.location))).toEqual([0, 1, 2]);
  });

  it("keeps the change files of recent commits", async () => {
    const table = await newTable("delta", ORDERS, { properties: { "delta.enableChangeDataFeed": true } });
    await table.append(orders(0, 2));
    await table.delete({ where: "id = 0" });
    backdate(table.location, ".parquet");
    expect((await table.vacuum()).files).toEqual([]);
    expect((await table.vacuum(NOW)).files.filter(({ path }) => path.startsWith("_change_data/"))).toHaveLength(1);
  });

  it("obeys checkpoint protection, and refuses unknown writer features", async () => {
    const key = "delta.requireCheckpointProtectionBeforeVersion";
    const table = await newTable("delta", ORDERS, { properties: { [key]: 5 } });
    const demand = (version, feature) => {
      const protocol = { minReaderVersion: 1, minWriterVersion: 7, writerFeatures: [feature] };
      writeFileSync(
        join(table.location, "_delta_log", `${version}.json`.padStart(25, "0")),
        JSON.stringify({ protocol }),
      );
    };
    demand(1, "checkpointProtection");
    expect((await table.expire(NOW)).versions).toEqual([]);
    demand(2, "future");
    await expect(table.vacuum(NOW)).rejects.toThrow('"future"');
    await expect(table.expire(NOW)).rejects.toThrow('"future"');
  });
});

describe("Iceberg's snapshots", () => {
  function edit({ location }, number, change) {
    const file = join(location, "metadata", `v${number}.metadata.json`);
    const metadata = parse(readFileSync(file, "utf8"));
    change(metadata);
    writeFileSync(file, stringify(metadata));
    return openTable(location);
  }

  it("keep their files when a middle one expires, and when a ref ages out in the same run", async () => {
    const made = await newTable("iceberg", ORDERS);
    const first = await made.append(orders(0, 1));
    const middle = await made.overwrite(orders(1, 2));
    await made.append(orders(2, 3));
    const statistics = plant(made.location, "metadata/first.stats");
    const table = await edit(made, 4, (metadata) => {
      metadata.refs.kept = { type: "tag", "snapshot-id": first.snapshotId };
      metadata.refs.aged = { type: "tag", "snapshot-id": middle.snapshotId, "max-ref-age-ms": 1 };
      metadata.statistics = [{ "snapshot-id": first.snapshotId, "statistics-path": statistics }];
      // As another engine might spell it.
      metadata.snapshots[0]["manifest-list"] = metadata.snapshots[0]["manifest-list"].replace("file://", "file:");
    });
    expect(await table.expire(NOW)).toMatchObject({ versions: [2], refs: ["aged"] });
    await table.vacuum(NOW);
    const fresh = await openTable(table.location);
    expect([await idsAt(fresh, { ref: "kept" }), await idsOf(fresh)]).toEqual([[0], [1, 2]]);
    expect(existsSync(statistics)).toBe(true);
    await expect(fresh.snapshot({ timestamp: middle.timestamp })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  });

  it("keep a file that the metadata names under another scheme and host", async () => {
    const made = await newTable("iceberg", ORDERS);
    const { snapshotId } = await made.append(orders(0, 1));
    const path = `hdfs://node:8020${plant(made.location, "metadata/a.stats")}`;
    const table = await edit(
      made,
      2,
      (it) => (it.statistics = [{ "snapshot-id": snapshotId, "statistics-path": path }]),
    );
    expect((await table.vacuum(NOW)).files).toEqual([]);
  });

  it("are left alone in a moved or pinned table", async () => {
    const table = await newTable("iceberg", ORDERS);
    const copy = tempFolder();
    cpSync(table.location, copy, { recursive: true });
    for (const location of [copy, join(table.location, "metadata/v1.metadata.json")]) {
      const opened = await openTable(location);
      await expect(opened.expire(NOW)).rejects.toMatchObject({ code: "UNSUPPORTED" });
      await expect(opened.vacuum(NOW)).rejects.toMatchObject({ code: "UNSUPPORTED" });
    }
  });
});
