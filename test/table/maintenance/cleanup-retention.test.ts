import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openTable } from "../../../src/index.js";
import { LocalStore } from "../../../src/storage/local-store.js";
import { jsonLines, varve } from "../../support/command.js";
import { loseReply, overtake } from "../../support/commit-point.js";
import { filesIn, FORMATS, idsOf, newTable, ORDERS, orders } from "../../support/tables.js";

const NOW = { olderThan: "0s", force: true };
const DAY = 86_400_000;

/** Version `n` holds the one row `n`, in a file of its own. */
async function withVersions(format, count, properties = {}) {
  const table = await newTable(format, ORDERS, { properties });
  for (let id = 1; id <= count; id++) await table.overwrite(orders(id, id + 1));
  return table;
}

function passDays(days) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * DAY });
  onTestFinished(() => void vi.useRealTimers());
}

const inLog = ({ location }, version, ending) =>
  join(location, "_delta_log", String(version).padStart(20, "0") + ending);
const commitText = (table, version) => readFileSync(inLog(table, version, ".json"), "utf8");
const idsAfresh = async ({ location }) => idsOf(await openTable(location));

describe("Delta", () => {
  it("keeps the log for as long as delta.logRetentionDuration says", async () => {
    const properties = { "delta.logRetentionDuration": "interval 10 days", "delta.checkpointInterval": 2 };
    const table = await withVersions("delta", 2, properties);
    passDays(9);
    expect((await table.expire()).versions).toEqual([]);
    passDays(2);
    expect((await table.expire()).versions).toEqual([0, 1]);
  });

  it.each([2, 20])("keeps removed files for a delta.deletedFileRetentionDuration of %d days", async (days) => {
    const table = await withVersions("delta", 2, { "delta.deletedFileRetentionDuration": `interval ${days} days` });
    await expect(table.vacuum({ olderThan: "1d" })).rejects.toThrow(`retention of ${days}d`);
    passDays(days - 1);
    expect((await table.vacuum()).files).toEqual([]);
    passDays(2);
    expect((await table.vacuum()).files).toHaveLength(1);
    expect(await idsAfresh(table)).toEqual([2]);
  });

  it("refuses to expire, but vacuums, when delta.enableExpiredLogCleanup is false", async () => {
    const table = await withVersions("delta", 2, {
      "delta.enableExpiredLogCleanup": false,
      "delta.checkpointInterval": 2,
    });
    passDays(40);
    await expect(table.expire(NOW)).rejects.toThrow("delta.enableExpiredLogCleanup");
    expect((await table.vacuum()).files).toHaveLength(1);
    expect(await table.history()).toHaveLength(3);
  });

  it("deletes the log compaction files that start at or before the cut", async () => {
    const table = await withVersions("delta", 4);
    const compacted = (from, to) => inLog(table, from, `.${String(to).padStart(20, "0")}.compacted.json`);
    const removals = (version) =>
      commitText(table, version)
        .split("\n")
        .filter((line) => line.startsWith('{"remove"'));
    for (const from of [2, 3])
      writeFileSync(compacted(from, from + 1), [...removals(from), commitText(table, from + 1)].join("\n"));
    expect((await table.expire({ ...NOW, keepLast: 3 })).versions).toEqual([0, 1]);
    await table.vacuum(NOW);
    expect(filesIn(table.location).filter((file) => file.includes("compacted"))).toEqual([compacted(3, 4)]);
    expect(await idsAfresh(table)).toEqual([4]);
  });

  it("deletes only the old sidecars that no remaining checkpoint names", async () => {
    const table = await withVersions("delta", 2, { "delta.checkpointInterval": 1 });
    const folder = join(table.location, "_delta_log", "_sidecars");
    mkdirSync(folder);
    const header = commitText(table, 0)
      .split("\n")
      .filter((line) => /^\{"(protocol|metaData)"/.test(line));
    for (const version of [1, 2]) {
      const path = `${version}.parquet`;
      renameSync(inLog(table, version, ".checkpoint.parquet"), join(folder, path));
      const sidecar = { path, sizeInBytes: statSync(join(folder, path)).size, modificationTime: 0 };
      const actions = [{ checkpointMetadata: { version } }, { sidecar }].map((action) => JSON.stringify(action));
      writeFileSync(inLog(table, version, `.checkpoint.${randomUUID()}.json`), [...header, ...actions].join("\n"));
      utimesSync(join(folder, path), 0, 0);
    }
    writeFileSync(join(folder, "unfinished.parquet"), "x");
    const fresh = await openTable(table.location);
    await fresh.vacuum(NOW);
    expect(readdirSync(folder)).toHaveLength(3);
    expect((await fresh.expire({ olderThan: "0s" })).versions).toEqual([0, 1]);
    expect(readdirSync(folder).sort()).toEqual(["2.parquet", "unfinished.parquet"]);
    expect(await idsAfresh(table)).toEqual([2]);
  });

  it.each(["expire", "vacuum"])("lets %s finish when another expiry cuts the log under it", async (task) => {
    const table = await withVersions("delta", 3);
    const rival = await openTable(table.location);
    const { stat } = LocalStore.prototype;
    const spy = vi.spyOn(LocalStore.prototype, "stat").mockImplementation(async function (this: LocalStore, location) {
      if (location === inLog(table, 1, ".json")) {
        spy.mockRestore();
        await rival.expire(NOW);
      }
      return stat.call(this, location);
    });
    onTestFinished(() => spy.mockRestore());
    expect((await table[task]()).files).toEqual([]);
    expect(await table.history()).toHaveLength(1);
  });
});

describe("Iceberg", () => {
  it("follows the history.expire properties, unless the options say otherwise", async () => {
    const table = await withVersions("iceberg", 4, {
      "history.expire.max-snapshot-age-ms": 10 * DAY,
      "history.expire.min-snapshots-to-keep": 2,
      "history.expire.max-ref-age-ms": 20 * DAY,
    });
    await table.createTag("first", { at: { version: 1 } });
    passDays(9);
    expect((await table.expire()).versions).toEqual([]);
    expect((await table.expire({ olderThan: "8d", keepLast: 1, dryRun: true })).versions).toEqual([2, 3]);
    passDays(2);
    expect(await table.expire()).toMatchObject({ versions: [2], refs: [] });
    passDays(10);
    expect(await table.expire()).toMatchObject({ versions: [1], refs: ["first"] });
  });

  it.each([
    [{}, [1, 2, 4]],
    [{ minSnapshotsToKeep: 2 }, [1, 4]],
    [{ maxSnapshotAgeMs: 3 * DAY }, [4]],
    [{ maxRefAgeMs: DAY }, [1, 2, 3, 4]],
  ])("puts a branch's own limits %o before the options", async (limits, expired) => {
    const table = await withVersions("iceberg", 5);
    await table.createBranch("audit", { at: { version: 3 }, ...limits });
    passDays(2);
    expect((await table.expire({ olderThan: "1d", keepLast: 1 })).versions).toEqual(expired);
    await table.vacuum(NOW);
    const fresh = await openTable(table.location);
    for (const version of [1, 2, 3, 4, 5].filter((it) => !expired.includes(it))) {
      expect(await idsOf(await fresh.snapshot({ version }))).toEqual([version]);
    }
  });

  it("plans again when expiry loses to a writer, and keeps what that one wrote or tagged", async () => {
    const table = await withVersions("iceberg", 2);
    const rival = await openTable(table.location);
    overtake(async () => {
      await rival.append(orders(3, 4));
      await rival.createTag("first", { at: { version: 1 } });
    });
    expect((await table.expire(NOW)).versions).toEqual([2]);
    await table.vacuum(NOW);
    expect([await idsOf(await rival.snapshot({ ref: "first" })), await idsAfresh(table)]).toEqual([[1], [2, 3]]);
  });

  it("says so when expiry gives up, or cannot tell whether it landed", async () => {
    const { location } = await withVersions("iceberg", 2);
    const [table, rival] = [await openTable(location, { retry: { maxAttempts: 1 } }), await openTable(location)];
    overtake(() => rival.append(orders(3, 4)));
    await expect(table.expire(NOW)).rejects.toMatchObject({ code: "CONFLICT" });
    expect(await table.history()).toHaveLength(3);
    loseReply();
    await expect(table.expire(NOW)).rejects.toThrow(/may or may not have landed.*Run it again/);
    expect(await table.history()).toHaveLength(1);
  });
});

describe.each(FORMATS)("%s", (format) => {
  it("leaves alone a table that a catalog owns", async () => {
    const table = await withVersions(format, 2);
    if (format === "delta") {
      const features = ["catalogManaged"];
      const protocol = { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features };
      writeFileSync(inLog(table, 3, ".json"), JSON.stringify({ protocol }));
    } else {
      const at = (name) => join(table.location, "metadata", `${name}.metadata.json`);
      for (const number of [1, 2, 3]) renameSync(at(`v${number}`), at(`0000${number}-${randomUUID()}`));
    }
    const untouched = filesIn(table.location);
    for (const task of ["expire", "vacuum"]) {
      const refusal = { code: "UNSUPPORTED", message: expect.stringContaining("catalog") };
      await expect(table[task](NOW)).rejects.toMatchObject(refusal);
    }
    expect(filesIn(table.location)).toEqual(untouched);
  });

  it("is cleaned up by the commands", async () => {
    const table = await withVersions(format, 3);
    const now = [table.location, "--older-than", "0s"];
    const expired = await varve("expire", ...now, "--keep-last", "2", "--force");
    expect(expired.stdout).toMatch(
      format === "delta" ? /^Expired 2 versions: 0 to 1\./ : /^Expired 1 version: 1\.\nThat leaves/,
    );
    const untouched = filesIn(table.location);
    const [refused, dry] = await Promise.all([
      varve("vacuum", ...now),
      varve("vacuum", ...now, "--force", "--dry-run"),
    ]);
    expect(refused.status).not.toBe(0);
    expect(refused.stderr).toContain("less than the table's retention");
    expect(filesIn(table.location)).toEqual(untouched);
    const [{ files }] = jsonLines(await varve("vacuum", ...now, "--force", "--json"));
    expect(dry.stdout).toContain(`Would delete ${files.length} files`);
    for (const { path } of files) expect(dry.stdout).toContain(path);
    expect(filesIn(table.location)).toHaveLength(untouched.length - files.length);
    expect(await idsAfresh(table)).toEqual([3]);
  });
});
