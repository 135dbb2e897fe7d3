import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connect, createRuntime, createTable, openTable, writeTable } from "../../src/index.js";
import { openStore, withSession } from "../support/runtime.js";
import { FORMATS, tempFolder } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();
const LIMIT = 2 ** 21;
const ROWS = 300_000;

/** The bytes on disk under these folders. A file with two names counts once. */
function diskUse(folders, seen = new Map()) {
  for (const folder of folders) {
    let entries = [];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
    }
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const found = entry.isFile() && statSync(path, { throwIfNoEntry: false });
      if (found) seen.set(found.ino, found.blocks * 512);
      else if (entry.isDirectory()) diskUse([path], seen);
    }
  }
  return seen;
}

/** A place on S3 with a small cache. `within` does work, and checks the most that was on disk during it. */
async function smallDisk(limits = {}) {
  const place = await s3({ cache: { maxBytes: LIMIT } });
  const temp = tempFolder();
  const runtime = createRuntime({ tempFolder: temp, ...limits });
  onTestFinished(() => runtime.close());
  let peak = 0;
  const measure = () => {
    const sizes = [...diskUse([place.storage.cache.folder, temp]).values()];
    peak = Math.max(
      peak,
      sizes.reduce((sum, size) => sum + size, 0),
    );
  };
  // Staged files are largest when their upload starts, and each download follows the growth that the last one caused.
  place.proxy.fault = ({ method }) => void (method !== "HEAD" && measure());
  const within = async (what, work) => {
    peak = 0;
    const timer = setInterval(measure, 250);
    const result = await work().finally(() => clearInterval(timer));
    expect(peak, what).toBeGreaterThan(LIMIT / 10);
    expect(peak, what).toBeLessThanOrEqual(1.15 * LIMIT);
    return result;
  };
  return { ...place, within, options: { storage: place.storage, runtime } };
}

async function sourceFile() {
  const file = join(tempFolder(), "rows.parquet");
  await withSession(undefined, (session) =>
    session.run(`COPY (SELECT i AS id, (i % 4)::INT AS part, unhex(sha256(i::VARCHAR) || sha256((-i)::VARCHAR)) AS bytes,
      'row ' || hash(i) AS text FROM range(${ROWS}) t(i)) TO '${file}' (ROW_GROUP_SIZE 2048)`),
  );
  return file;
}

const DIGEST = "SELECT count(*) AS n, bit_xor(hash(id, part, bytes, text))::VARCHAR AS digest FROM $";
const run = async (options, sql, from) => (await connect(options)).sql(sql.replaceAll("$", `'${from}'`)).toArray();

describe.each(FORMATS)("a %s table ten times the size of the cache", (format) => {
  test("is written and queried within the limit", async () => {
    const { location, options, within, storage } = await smallDisk();
    const file = await sourceFile();
    await within("write", () => writeTable(location, { file }, { format, ...options }));
    const table = await openTable(location, options);
    expect((await table.describe()).bytes).toBeGreaterThan(10 * LIMIT);

    for (const sql of [
      DIGEST,
      "SELECT count(*) AS n, max(a.text || b.text) AS m FROM $ a JOIN $ b ON a.id = b.id + 1 AND a.bytes < b.bytes",
      "SELECT count(*) AS n FROM $ a WHERE text > (SELECT max(text) FROM $ b WHERE b.id = a.id + 1)",
      "SELECT * FROM $ ORDER BY bytes LIMIT 3 OFFSET 200000",
    ])
      expect(await within(sql, () => run(options, sql, location))).toEqual(await run({}, sql, file));

    await vi.waitFor(() => expect(readdirSync(join(storage.cache.folder, "work"))).toEqual([]), 10_000);
  });

  /** The table, in files of less than one lease each. */
  async function written() {
    const [place, file] = [await smallDisk(), await sourceFile()];
    const storage = { ...place.direct, cache: { ...place.direct.cache, maxBytes: 0.375 * LIMIT } };
    await writeTable(place.location, { file }, { format, storage });
    return { ...place, file, table: await openTable(place.location, place.options) };
  }

  test("is exported within the limit", async () => {
    const { table, file, within } = await written();
    const exported = join(tempFolder(), "out.parquet");
    expect(await within("export", () => table.scan().toFile(exported))).toBe(ROWS);
    expect(await run({}, DIGEST, exported)).toEqual(await run({}, DIGEST, file));
  });

  test.each([
    ["parquet", ["part"]],
    ["csv", []],
    ["csv", ["part"]],
  ])("is exported to a bucket as a folder of %s by %j, within the limit", async (fileFormat, partitionBy) => {
    const { table, file, within, location, direct } = await written();
    const folder = `${location}-export`;
    expect(await within("export", () => table.scan().toFolder(folder, { fileFormat, partitionBy }))).toBe(ROWS);
    const [store, copies] = [openStore(folder, direct), tempFolder()];
    for (const below of partitionBy.length > 0 ? [0, 1, 2, 3].map((part) => `/part=${part}`) : [""]) {
      mkdirSync(copies + below, { recursive: true });
      for (const name of await store.list(folder + below))
        writeFileSync(`${copies}${below}/${name}`, await store.read(`${folder}${below}/${name}`));
    }
    const bytes = fileFormat === "csv" ? "unhex(bytes)" : "bytes";
    const rows = `(SELECT id, part::INT AS part, ${bytes} AS bytes, text FROM read_${fileFormat}('${copies}/**/part-*'))`;
    expect(await run({}, DIGEST.replace("$", rows), "")).toEqual(await run({}, DIGEST, file));
  });

  test("is sorted, and compared with an earlier version, within the limit", async () => {
    const { table, within } = await written();
    const { version } = await table.snapshot();
    await table.delete({ where: "id = 7" });
    const sorted = await within("sort", () => table.optimize({ sortBy: ["text"] }));
    expect(sorted.bytesRemoved).toBeGreaterThan(10 * LIMIT);
    expect((await table.scan({ where: "text < 'row 11'" }).plan()).filesRead).toBeLessThan(sorted.filesAdded / 5);
    // Every file differs, so this also shows that the sort kept every other row.
    const changes = await within("compare", () => table.changes({ from: version, net: true }).toArray());
    expect(changes).toMatchObject([{ id: 7n, _change_type: "delete" }]);
  });

  test("is written by partition, and compacted, with one thread and one query at a time", async () => {
    const { location, options, direct, within } = await smallDisk({ threads: 1, maxConcurrentQueries: 1 });
    const file = await sourceFile();
    await within("write", () => writeTable(location, { file }, { format, partitionBy: ["part"], ...options }));
    const table = await openTable(location, options);
    const { bytesRemoved } = await within("compact", () => table.optimize());
    expect(bytesRemoved).toBeGreaterThan(10 * LIMIT);
    expect(await run({ storage: direct }, DIGEST, location)).toEqual(await run({}, DIGEST, file));
  });
});

test("maintenance leaves the files that are as large as the cache allows", async () => {
  const { location, storage } = await s3({ cache: { maxBytes: 2 ** 18 } });
  const table = await createTable(location, { schema: { bytes: "binary" }, storage });
  // The first ten are more than a quarter of the largest file, and the last ten are small.
  for (const length of [...Array(10).fill(30_000), ...Array(10).fill(10)])
    await table.append([{ bytes: randomBytes(length) }]);
  const { steps } = await table.maintain();
  expect(steps[0]).toMatchObject({ reason: "10 small files to merge", filesRemoved: 10, filesAdded: 1 });
});

test("a write that fails after some of its files are uploaded commits nothing, and leaves no file", async () => {
  const { location, options, direct, proxy } = await smallDisk();
  const table = await createTable(location, { schema: { id: "int", text: "string" }, ...options });
  const rows = "SELECT if(i < 780000, i, i + 2 ** 40)::BIGINT, hash(i)::VARCHAR FROM range(800000) t(i)";
  const insert = async () => (await connect(options)).sql(`INSERT INTO '${location}' ${rows}`);
  await expect(insert()).rejects.toMatchObject({ column: "id" });
  expect(proxy.requests.filter(({ method, url }) => method === "PUT" && url.includes(".parquet"))).not.toEqual([]);
  expect(await table.scan().count()).toBe(0);
  expect(await openStore(location, direct).list(location)).toEqual([]);
});

test("one file that is larger than the cache is read in slices, with its deleted rows left out", async () => {
  const { location, options, direct, within, storage } = await smallDisk();
  const file = await sourceFile();
  const properties = { "delta.enableDeletionVectors": true };
  const schema = { id: "long", part: "int", bytes: "binary", text: "string" };
  await createTable(location, { format: "delta", schema, properties, storage: direct });
  // The source file has smaller row groups than Varve writes, as befits so small a cache.
  const store = openStore(location, direct);
  await store.put(`${location}/rows.parquet`, readFileSync(file));
  const stats = JSON.stringify({ numRecords: ROWS });
  const add = { path: "rows.parquet", size: statSync(file).size, partitionValues: {}, modificationTime: 0, stats };
  const commit = Buffer.from(JSON.stringify({ add: { ...add, dataChange: true } }));
  await store.put(`${location}/_delta_log/${"1".padStart(20, "0")}.json`, commit);
  const table = await openTable(location, { storage: direct });
  await table.delete({ where: "id % 1000 = 7" });
  const expected = await run({}, `${DIGEST} WHERE id % 1000 != 7`, file);
  expect(await within("query", () => run(options, DIGEST, location))).toEqual(expected);
  await within("compact", async () => (await openTable(location, options)).optimize());
  expect(await run({ storage: direct }, DIGEST, location)).toEqual(expected);

  expect(readdirSync(join(storage.cache.folder, "slices"))).not.toEqual([]);
  await (await openTable(location, options)).vacuum({ olderThan: 0, force: true });
  expect(readdirSync(join(storage.cache.folder, "slices"))).toEqual([]);
});

test.each([
  ["one Parquet file", "a.parquet", "ROW_GROUP_SIZE 2048"],
  ["one gzipped CSV file", "a.csv.gz", "HEADER"],
  ["a folder of JSON Lines", "many", "FORMAT json, FILE_EXTENSION jsonl, PARTITION_BY (k)"],
])("%s, several times the size of the cache, is loaded from a bucket within the limit", async (_, name, how) => {
  const { location, direct, options, within } = await smallDisk();
  const folder = tempFolder();
  const rows =
    "SELECT i AS id, i % 50 AS k, sha256(i::VARCHAR) || sha256((-i)::VARCHAR) AS text FROM range(70000) t(i)";
  await withSession(undefined, (session) => session.run(`COPY (${rows}) TO '${folder}/${name}' (${how})`));
  const store = openStore(location, direct);
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  for (const path of paths) await store.put(`${location}/in/${path}`, readFileSync(join(folder, path)));
  const schema = "id long, k long, text string";
  await within("load", () => writeTable(`${location}/t`, { file: `${location}/in` }, { schema, ...options }));
  const digest = "SELECT count(*) AS n, bit_xor(hash(id, k, text))::VARCHAR AS digest FROM";
  expect(await run({ storage: direct }, `${digest} $`, `${location}/t`)).toEqual(
    await run({}, `${digest} (${rows})`, ""),
  );
});

test("a write of one file at a time pauses while its uploads are behind", async () => {
  const maxBytes = 2 ** 29;
  const { location, proxy, storage } = await s3({ cache: { maxBytes } });
  const properties = { "delta.targetFileSize": 2 ** 25, "delta.parquet.compression.codec": "uncompressed" };
  await createTable(location, { schema: "text string", properties, storage });
  let peak = 0;
  const timer = setInterval(() => {
    const sizes = [...diskUse([storage.cache.folder]).values()];
    peak = Math.max(
      peak,
      sizes.reduce((sum, size) => sum + size, 0),
    );
  }, 50);
  onTestFinished(() => clearInterval(timer));
  // Without a pause, all 600 MB would be on the disk by the time the first upload goes through.
  const held = new Promise((resolve) => setTimeout(resolve, 8000));
  proxy.fault = ({ url }) => (url.includes(".parquet") ? held : undefined);
  const lake = await connect({ storage });
  const [{ rowsInserted }] = await lake.sql(
    `INSERT INTO '${location}' SELECT i || repeat('x', 500) FROM range(1200000) t(i)`,
  );
  expect(Number(rowsInserted)).toBe(1_200_000);
  expect(peak).toBeGreaterThan(maxBytes / 8);
  expect(peak).toBeLessThan((3 * maxBytes) / 8);
});
