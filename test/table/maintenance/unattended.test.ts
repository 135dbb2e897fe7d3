import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openTable, StorageError } from "../../../src/index.js";
import { LocalStore } from "../../../src/storage/local-store.js";
import { PathTableOperations } from "../../../src/formats/iceberg/operations/path-table-operations.js";
import { IcebergFormat } from "../../../src/formats/iceberg/table-format.js";
import { systemEnvironment } from "../../../src/storage/system-environment.js";
import { expireUnattended } from "../../../src/table/maintenance/expire.js";
import { atNextCommit, loseReply, overtake } from "../../support/commit-point.js";
import { cleanerOf, passTime } from "../../support/cleaner.js";
import { filesIn, FORMATS, idsOf, newTable, ORDERS, orders, range } from "../../support/tables.js";

const DAY = 86_400_000;

async function appended(format, count, properties = {}) {
  const table = await newTable(format, ORDERS, { properties });
  await append(table, 1, count + 1);
  return table;
}

async function append(table, from, to) {
  for (const id of range(from, to)) await table.append(orders(id, id + 1));
}

const versionsOf = async (table) => (await table.history()).map(({ version }) => version);
const idsAfresh = async ({ location }) => idsOf(await openTable(location));
const named = ({ location }, pattern) => filesIn(location).filter((file) => pattern.test(file));
const dataFiles = (table) => named(table, /(?<!checkpoint)\.parquet$/);

/** Another process appends these rows, and expires all but the newest version. */
async function busyRival(table, from, to) {
  await append(await openTable(table.location), from, to);
  await (await cleanerOf(table)).expire(1);
}

describe.each(FORMATS)("%s", (format) => {
  it("keeps just maxVersions young versions, with application versions and the changes between them", async () => {
    const properties = format === "delta" ? { "delta.enableInCommitTimestamps": true } : {};
    const table = await newTable(format, ORDERS, { properties });
    await table.append(orders(1, 2), { txn: { appId: "job", version: 7 } });
    await append(table, 2, 6);
    const cleaner = await cleanerOf(table);
    expect(await cleaner.backlog()).toMatchObject({ expirable: 0 });
    const { expirable, retained } = await cleaner.backlog(3);
    expect(retained).toBe(3);
    expect((await cleaner.expire(3)).versions).toHaveLength(expirable);
    expect(await cleaner.backlog(3)).toEqual({ expirable: 0, retained: 3, oldMetadataFiles: 0 });

    const reopened = await openTable(table.location);
    const history = await reopened.history();
    expect(history.map(({ version }) => version)).toEqual([5, 4, 3]);
    expect(await idsOf(await reopened.snapshot({ timestamp: history[2].timestamp }))).toEqual([1, 2, 3]);
    expect((await reopened.append(orders(1, 2), { txn: { appId: "job", version: 7 } })).skipped).toBe(true);
    expect((await reopened.changes({ from: 3 }).toArray()).map(({ id }) => id)).toEqual([4n, 5n]);
    await expect(reopened.changes({ from: 1 }).toArray()).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  });

  it("keeps the history that could repair a lost file, and looks only for the files that it added", async () => {
    const table = await appended(format, 3);
    const cleaner = await cleanerOf(table);
    await cleaner.expire(1);
    const old = dataFiles(table);
    await append(table, 4, 6);
    const [added] = dataFiles(table).filter((file) => !old.includes(file));
    const bytes = readFileSync(added);
    rmSync(added);
    await expect(cleaner.expire(1)).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
    expect(await versionsOf(table)).toEqual([5, 4, 3]);

    writeFileSync(added, bytes);
    const stat = vi.spyOn(LocalStore.prototype, "stat");
    onTestFinished(() => stat.mockRestore());
    expect((await cleaner.expire(1)).versions).toEqual([3, 4]);
    expect(stat.mock.calls.filter(([location]) => old.includes(location))).toEqual([]);
  });

  it("spares a stale mirror's files, which a vacuum by hand deletes", async () => {
    const table = await appended(format, 1);
    const { location } = await table.convert({ to: format === "delta" ? "iceberg" : "delta" });
    await table.overwrite(orders(2, 3));
    await table.overwrite(orders(3, 4));
    const cleaner = await cleanerOf(table);
    passTime(40 * DAY);
    await cleaner.expire();
    expect((await cleaner.vacuum()).staleMirror).toMatchObject({ filesMissing: 0 });
    expect(dataFiles(table)).toHaveLength(2);
    const { version } = (await (await openTable(location)).history())[0];
    expect(await idsOf(await (await openTable(location)).snapshot({ version }))).toEqual([1]);
    expect((await table.vacuum()).staleMirror).toMatchObject({ filesMissing: 1 });
  });

  it("leaves an old file for the whole retention after it was last live", async () => {
    const table = await appended(format, 1);
    const cleaner = await cleanerOf(table);
    passTime(20 * DAY);
    const reader = (await table.snapshot()).scan({ columns: ["id"] });
    await table.overwrite(orders(2, 3));
    await cleaner.expire(1);
    await cleaner.vacuum();
    expect(dataFiles(table)).toHaveLength(2);
    if (format === "iceberg") expect(await reader.toArray()).toEqual([{ id: 1n }]);
    passTime(8 * DAY);
    // The history stays young, so on Iceberg only the first vacuum's note shows how long the file has been unneeded.
    await append(table, 3, 4);
    await cleaner.expire(1);
    await cleaner.vacuum();
    expect(dataFiles(table)).toHaveLength(2);
    expect(await idsAfresh(table)).toEqual([2, 3]);
  });

  it("does not make a writer run again by expiring beside it", async () => {
    const table = await appended(format, 3);
    let runs = 0;
    await table.transaction(async (tx) => {
      runs++;
      await tx.delete({ where: "id = 1" });
      expect((await (await cleanerOf(table)).expire(1)).versions).toContain(2);
    });
    expect([runs, await idsAfresh(table)]).toEqual([1, [2, 3]]);
  });

  it("runs a write again whose version expires before it has listed its files", async () => {
    const table = await openTable((await appended(format, 2)).location);
    let runs = 0;
    await table.transaction(async (tx) => {
      if (++runs === 1) {
        await busyRival(table, 3, 5);
        await (await openTable(table.location)).vacuum({ olderThan: 0, force: true });
      }
      await tx.delete({ where: "id IN (1, 3)" });
    });
    expect([runs, await idsAfresh(table)]).toEqual([2, [2, 4]]);
  });

  it("lands a write once that stalls until cleanup has freed its version's name", async () => {
    const table = await appended(format, 1, format === "delta" ? {} : { "write.metadata.previous-versions-max": 2 });
    overtake(() => busyRival(table, 2, 5));
    expect(await table.append(orders(9, 10))).toMatchObject({ version: 5, attempts: 2 });
    expect(await idsAfresh(table)).toEqual([1, 2, 3, 4, 9]);
    expect(await versionsOf(table)).toEqual([5, 4]);
  });

  it("acknowledges a commit that expires before its writer has confirmed it", async () => {
    const table = await appended(format, 1);
    atNextCommit(async (write) => [await write(), await busyRival(table, 2, 4)][0]);
    expect(await table.append(orders(9, 10))).toMatchObject({ version: 2, attempts: 1 });
    expect(await idsAfresh(table)).toEqual([1, 2, 3, 9]);
  });

  it("finds a commit whose reply was lost, after it has expired and been compacted", async () => {
    const table = await appended(format, 1);
    loseReply(async () => {
      await (await openTable(table.location)).optimize();
      await busyRival(table, 2, 4);
    });
    expect(await table.append(orders(9, 10))).toMatchObject({ version: 2 });
    expect(await idsAfresh(table)).toEqual([1, 2, 3, 9]);
  });

  it("sends a commit again whose request was lost, after the history has expired", async () => {
    const table = await appended(format, 1);
    atNextCommit(async () => {
      await busyRival(table, 2, 5);
      throw new StorageError("the connection was reset");
    });
    expect(await table.append(orders(9, 10))).toMatchObject({ version: 5 });
    expect(await idsAfresh(table)).toEqual([1, 2, 3, 4, 9]);
  });
});

describe("Delta", () => {
  it("spares every version in the log, where a vacuum by hand follows the file retention", async () => {
    const table = await appended("delta", 1);
    await table.overwrite(orders(2, 3));
    passTime(8 * DAY);
    expect((await (await cleanerOf(table)).vacuum()).files).toEqual([]);
    expect(await idsOf(await table.snapshot({ version: 1 }))).toEqual([1]);
    expect((await table.vacuum()).files).toHaveLength(1);
  });

  it("spares a running writer's files, however short the retention", async () => {
    const table = await appended("delta", 1, { "delta.deletedFileRetentionDuration": "interval 0 seconds" });
    overtake(async () => (await cleanerOf(table)).vacuum());
    await append(table, 2, 3);
    expect(await idsAfresh(table)).toEqual([1, 2]);
  });

  it("leaves an outcome unknown where the table keeps no tombstones to tell it by", async () => {
    const table = await appended("delta", 1, { "delta.deletedFileRetentionDuration": "interval 0 seconds" });
    overtake(() => busyRival(table, 2, 5));
    await expect(table.append(orders(9, 10))).rejects.toMatchObject({ code: "COMMIT_UNKNOWN" });
  });

  it.each([
    ["before", 1, 3],
    ["after", 3, 1],
  ])("leaves no checkpoint of an expired version, written %s another expiry's deletions", async (_, outer, inner) => {
    const table = await appended("delta", 4);
    const cleaner = await cleanerOf(table);
    const { put } = LocalStore.prototype;
    const spy = vi.spyOn(LocalStore.prototype, "put").mockImplementationOnce(async function (
      this: LocalStore,
      ...parameters
    ) {
      await cleaner.expire(inner);
      return put.apply(this, parameters);
    });
    onTestFinished(() => spy.mockRestore());
    await cleaner.expire(outer);
    expect(named(table, /checkpoint\.parquet$/)).toEqual([expect.stringContaining("04.checkpoint")]);
    expect(await idsAfresh(table)).toEqual([1, 2, 3, 4]);
  });

  it("leaves the hint on the newest checkpoint", async () => {
    const table = await appended("delta", 4, { "delta.checkpointInterval": 4 });
    await (await cleanerOf(table)).expire(3);
    expect(JSON.parse(readFileSync(join(table.location, "_delta_log/_last_checkpoint"), "utf8")).version).toBe(4);
    expect(await idsOf(await (await openTable(table.location)).snapshot({ version: 2 }))).toEqual([1, 2]);
  });
});

describe("Iceberg", () => {
  it.each([
    [{}, 3],
    [{ "write.metadata.delete-after-commit.enabled": false }, 6],
  ])("with %j, leaves %d metadata files", async (properties, count) => {
    const table = await appended("iceberg", 5, { ...properties, "write.metadata.previous-versions-max": 2 });
    const cleaner = await cleanerOf(table);
    expect(await cleaner.backlog()).toMatchObject({ oldMetadataFiles: 6 - count });
    expect((await cleaner.expire()).versions).toEqual([]);
    expect(named(table, /metadata\.json$/)).toHaveLength(count);
    expect(await versionsOf(table)).toEqual([5, 4, 3, 2, 1]);
  });

  it("deletes in a catalog's folder only the old metadata files that the table's own logs name", async () => {
    const table = await appended("iceberg", 8, { "write.metadata.previous-versions-max": 2 });
    const foreign = join(table.location, "metadata/v0.metadata.json");
    writeFileSync(foreign, "{}");
    const context = { store: new LocalStore(), environment: systemEnvironment };
    const operations = Object.assign(new PathTableOperations(context.store, table.location), {
      hasExternalPointer: true,
    });
    const format = new IcebergFormat(table.location, operations, context);
    const { files } = await expireUnattended({ ...context, format }, {});
    expect(files.map(({ path }) => path)).toEqual(range(1, 7).map((number) => `metadata/v${number}.metadata.json`));
    expect(named(table, /metadata\.json$/)).toContain(foreign);
    expect(await format.cleanup.backlog()).toMatchObject({ oldMetadataFiles: 0 });
  });

  it("deletes a minute later the manifests that no tag, branch or retained version has", async () => {
    const table = await appended("iceberg", 2);
    await table.createTag("second");
    await append(table, 3, 4);
    await table.createBranch("audit");
    await append(table.branch("audit"), 20, 23);
    for (const id of range(4, 8)) await table.overwrite(orders(id, id + 1));
    const cleaner = await cleanerOf(table);
    const before = named(table, /\.avro$/);
    expect((await cleaner.expire(2)).versions).toEqual([1, 7, 8]);
    expect(named(table, /\.avro$/)).toEqual(before);

    passTime(61_000);
    expect((await cleaner.expire(2)).files.length).toBeGreaterThan(3);
    const { files } = await table.vacuum({ olderThan: 0, force: true, dryRun: true });
    expect(files.filter(({ path }) => path.endsWith(".avro"))).toEqual([]);
    const reopened = await openTable(table.location);
    expect(await idsOf(await reopened.snapshot({ ref: "second" }))).toEqual([1, 2]);
    expect(await idsOf(await reopened.snapshot({ version: 4 }))).toEqual([1, 2, 3, 20]);
    expect(await idsOf(reopened.branch("audit"))).toEqual([1, 2, 3, 20, 21, 22]);
    expect(await idsOf(await reopened.snapshot({ version: 9 }))).toEqual([6]);
  });

  it("leaves a long branch fit to publish, and obeys the main branch's own limit", async () => {
    const table = await appended("iceberg", 3);
    await table.createBranch("audit");
    await append(table.branch("audit"), 4, 7);
    await table.setRetention("main", { minSnapshotsToKeep: 2 });
    expect((await (await cleanerOf(table)).expire(1)).versions).toEqual([1]);
    await table.fastForward("main", "audit");
    expect(await idsAfresh(table)).toEqual(range(1, 7));
  });
});
