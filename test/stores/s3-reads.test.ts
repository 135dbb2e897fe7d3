import { randomUUID } from "node:crypto";
import { execFile } from "node:child_process";
import { chmodSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { parquetMetadata } from "hyparquet";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { withSession } from "../support/runtime.js";
import { writeCheckpoint } from "../../src/formats/delta/commit/checkpoint-writer.js";
import { FileStatistics } from "../../src/formats/delta/files/statistics.js";
import { connect, createTable, openTable, sql, writeTable } from "../../src/index.js";
import { openStore } from "../support/runtime.js";
import { add, lake, metaData, protocol } from "../formats/delta/support.js";
import { copiedShare } from "../support/spliced.js";
import { filesIn, FORMATS, idsOf, range, rowsOf, tempFolder } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();
const ROWS = 500_000;

/** Five row groups, in which `id`, `day`, `placed_at`, `code`, `price`, `ratio` and `place.zone` ascend. */
async function ordersFile(more = "") {
  const file = join(tempFolder(), "orders.parquet");
  await withSession(undefined, (session) =>
    session.run(`COPY (SELECT i AS id, (hash(i) % 100000)::BIGINT AS customer_id, 's' || hash(i) % 4 AS status,
      (hash(i + 1) % 100000 / 100)::DECIMAL(12,2) AS amount, md5(i::VARCHAR)[:22] AS note,
      DATE '2024-01-01' + (i // 5000)::INT AS day, TIMESTAMPTZ '2024-01-01 00:00:00Z' + to_seconds(i) AS placed_at ${more}
      FROM range(${ROWS}) t(i)) TO '${file}'`),
  );
  return file;
}

/** A write through a small cache keeps the row groups as small as they are on a local disk. */
const withSmallGroups = (storage) => ({ ...storage, cache: { ...storage.cache, maxBytes: 2 ** 29 } });

async function footerOf(location, storage) {
  const store = openStore(location, storage);
  const folders = [location, `${location}/data`];
  const files = await Promise.all(folders.map(async (it) => (await store.list(it)).map((name) => `${it}/${name}`)));
  const [file, ...others] = files.flat().filter((name) => name.endsWith(".parquet"));
  expect(others).toEqual([]);
  return parquetMetadata(Uint8Array.from(await store.read(file)).buffer);
}

const bytesOf = (groups, names) =>
  groups
    .flatMap(({ columns }) => columns.map((column) => column.meta_data))
    .filter((chunk) => names.includes(chunk.path_in_schema[0]))
    .reduce((sum, chunk) => sum + Number(chunk.total_compressed_size), 0);

const dataBytes = (proxy) =>
  proxy.requests.splice(0).reduce((sum, { url, received }) => sum + (url.includes(".parquet") ? received : 0), 0);

const cachedBytes = (folder) => filesIn(folder).reduce((sum, file) => sum + statSync(file).blocks * 512, 0);

describe.each(FORMATS)("reading a %s table on S3", (format) => {
  test("moves at most 1.3 times the columns that a query needs, and nothing the second time", async () => {
    const { location, proxy, storage, direct } = await s3();
    const file = await ordersFile();
    await writeTable(location, { file }, { format, storage: withSmallGroups(direct) });
    const needed = bytesOf((await footerOf(location, direct)).row_groups, ["status", "amount"]);
    const query = (from) => `SELECT status, sum(amount) AS sum, count(*) AS n FROM '${from}' GROUP BY 1 ORDER BY 1`;
    const lake = await connect({ storage });
    const expected = await lake.sql(query(file)).toArray();

    expect(await lake.sql(query(location)).toArray()).toEqual(expected);
    const moved = dataBytes(proxy);
    expect(moved).toBeGreaterThanOrEqual(needed);
    expect(moved).toBeLessThanOrEqual(1.3 * needed);

    const table = await openTable(location, { storage });
    expect(await table.scan({ columns: ["status", "amount"], where: "amount >= 0" }).count()).toBe(ROWS);
    expect(await lake.sql(`SELECT count(*) AS n FROM '${location}'`).toArray()).toEqual([{ n: BigInt(ROWS) }]);
    expect(dataBytes(proxy)).toBe(0);
  });

  test("fetches a file in two round trips, and then only asks whether it has changed", async () => {
    const { location, proxy, storage, direct } = await s3();
    await writeTable(location, { file: await ordersFile() }, { format, storage: withSmallGroups(direct) });
    const groups = (await footerOf(location, direct)).row_groups.length;
    const lake = await connect({ storage });
    const methods = async () => {
      await lake.sql(`SELECT status, sum(amount) FROM '${location}' GROUP BY 1`).toArray();
      return proxy.requests.splice(0).flatMap(({ url, method }) => (url.includes(".parquet") ? method : []));
    };
    // After the footer, no request is answered until there is one for each row group.
    const waiting = [];
    proxy.fault = ({ url }) => {
      if (!url.includes(".parquet")) return;
      return new Promise((resolve) => {
        if (waiting.push(resolve) === 1 || waiting.length > groups) for (const answer of waiting) answer();
      });
    };
    expect(await methods()).toEqual(range(0, 1 + groups).map(() => "GET"));
    expect(await methods()).toEqual(["HEAD"]);
  });

  test("takes one request for each row group, of which a write to a bucket makes few", async () => {
    const { location, proxy, storage, direct } = await s3();
    await writeTable(location, { file: await ordersFile() }, { format, storage: direct });
    await (await connect({ storage })).sql(`SELECT status, sum(amount) FROM '${location}' GROUP BY 1`);
    // The footer, and 500,000 rows in two groups.
    expect(proxy.requests.filter(({ url }) => url.includes(".parquet"))).toHaveLength(3);
  });

  test("splices files of which it has fetched only some columns", async () => {
    const { location, storage, direct } = await s3();
    const file = await ordersFile();
    await writeTable(location, { file }, { format, storage: withSmallGroups(direct) });
    const table = await openTable(location, { storage });
    const set = { amount: sql`amount + 1` };
    expect(await copiedShare(table, () => table.update({ where: "id % 1000 = 0", set }))).toBeGreaterThan(0.5);
    expect(await copiedShare(table, () => table.delete({ where: "id < 10" }))).toBeGreaterThan(0.5);
    const digest = (rows) => `SELECT count(*), sum(hash(t)) FROM (${rows}) t`;
    const lake = await connect({ storage: direct });
    expect(await lake.sql(digest(`FROM '${location}'`))).toEqual(
      await lake.sql(
        digest(
          `SELECT * REPLACE ((amount + (id % 1000 = 0)::INT)::DECIMAL(12,2) AS amount) FROM '${file}' WHERE id >= 10`,
        ),
      ),
    );
  });

  test("skips the row groups that a filter rules out, by a column of each type", async () => {
    const { location, proxy, storage, direct } = await s3();
    const file = await ordersFile(`, printf('%07d', i) AS code, (i - 9)::DECIMAL(30,3) AS price, i / 4 AS ratio,
      {zone: i::INT} AS place`);
    await writeTable(location, { file }, { format, storage: withSmallGroups(direct) });
    const groups = (await footerOf(location, direct)).row_groups;
    expect(groups.length).toBeGreaterThan(3);
    const cases = [
      ["id", "id = 200000", [200_000], 1],
      ["id", "id IN (5, 499999)", [5, 499_999], 2],
      ["day", "day = '2024-01-01'", range(0, 5000), 1],
      ["placed_at", "placed_at < '2024-01-01T00:00:02Z'", [0, 1], 1],
      ["code", "code >= '0499998'", [499_998, 499_999], 1],
      ["price", "price < -7", [0, 1], 1],
      ["ratio", "ratio = 50000.25", [200_001], 1],
      ["place", "place.zone = 300000", [300_000], 1],
      ["id", "id = 7 AND status = 'none'", [], 1],
    ];
    for (const [column, where, ids, count] of cases) {
      const table = await openTable(location, { storage: { ...storage, cache: { folder: tempFolder() } } });
      const rows = await rowsOf(table, { where, columns: ["id", "note"] });
      expect(rows.map(({ id }) => Number(id))).toEqual(ids);
      const most = Math.max(...groups.map((group) => bytesOf([group], ["id", "note", column])));
      expect(dataBytes(proxy), where).toBeLessThanOrEqual(1.3 * count * most);
    }

    // Positions must stay those of the whole file.
    const table = await openTable(location, { storage });
    expect(await table.delete({ where: "id IN (200000, 499999)" })).toMatchObject({ rowsDeleted: 2 });
    expect(await idsOf(table, "id BETWEEN 199999 AND 200001 OR id > 499997")).toEqual([199_999, 200_001, 499_998]);
  });
});

test("SQL looks for a table, in both formats, while it lists the warehouse", async () => {
  const { location, proxy, storage, direct } = await s3();
  await writeTable(`${location}/orders`, [{ id: 1 }], { format: "iceberg", schema: { id: "int" }, storage: direct });
  const lake = await connect({ warehouse: location, storage });
  // No listing is answered until those of the warehouse, of Delta's log and of Iceberg's metadata have all been sent.
  const waiting = [];
  proxy.fault = ({ url }) => {
    if (!url.includes("list-type")) return;
    return new Promise((resolve) => {
      if (waiting.push(resolve) >= 3) for (const answer of waiting) answer();
    });
  };
  expect(await lake.sql("FROM orders")).toEqual([{ id: 1 }]);
  expect(await lake.sql("FROM ORDERS")).toEqual([{ id: 1 }]);
});

test("SQL fetches every column that it reads, also without naming it", async () => {
  const { location, storage } = await s3();
  const rows = range(0, 3000).map((id) => ({ id, a: randomUUID(), b: randomUUID(), s: { x: id } }));
  const local = join(tempFolder(), "local");
  for (const at of [location, local])
    await writeTable(at, rows, {
      format: "delta",
      schema: { id: "int", a: "string", b: "string", s: "struct<x: int>" },
      storage,
    });
  const queries = [
    "SELECT count(*) FROM (SELECT DISTINCT * FROM $)",
    "SELECT t FROM $ t WHERE id = 5",
    "SELECT t.to_json() FROM $ t WHERE t.id = 5",
    "SELECT #2 FROM $ WHERE id = 5",
    "SELECT y FROM $ t(x, y) WHERE x = 5",
    "SELECT count(*) FROM $ t NATURAL JOIN (SELECT 5 AS id, 'other' AS a)",
    "SELECT count(*) FROM $ t NATURAL JOIN $ u",
    "SELECT count(*) FROM $ t JOIN $ u USING (b)",
    "SELECT A.upper(), S.x FROM $ WHERE ID = 5",
    "SELECT max(COLUMNS('^[ab]$')) FROM $",
    "WITH w AS (FROM $) SELECT count(*) FROM (FROM w UNION FROM w)",
    "SELECT (SELECT max(b) FROM $ u WHERE u.id < t.id) AS m FROM $ t WHERE id = 5",
  ];
  for (const query of queries) {
    const lake = await connect({ storage: { ...storage, cache: { folder: tempFolder() } } });
    const run = (from, sql) => lake.sql(sql.replaceAll(/\$(?!')/g, `'${from}'`)).toArray();
    // A plain file is always read with all its columns.
    const [file] = filesIn(local).filter((name) => name.endsWith(".parquet"));
    expect(await run(location, query), query).toEqual(await run(file, query));
  }
});

describe("the cache", () => {
  const LIMIT = 2 ** 21;

  async function manyFiles(options) {
    const place = await s3(options);
    const properties = { "delta.targetFileSize": 2 ** 18 };
    const rows = range(0, 150_000).map((id) => ({ id, part: id % 20, text: randomUUID() }));
    await writeTable(place.location, rows, {
      format: "delta",
      schema: { id: "int", part: "int", text: "string" },
      partitionBy: ["part"],
      properties,
      storage: place.storage,
    });
    const digest = async (table) => (await rowsOf(table)).map(({ text }) => text).join();
    return { ...place, digest, expected: rows.map(({ text }) => text).join() };
  }

  test("stays within its limit through a load, a scan and a delete that are larger", async () => {
    const { location, proxy, storage, digest, expected } = await manyFiles({ cache: { maxBytes: LIMIT } });
    const table = await openTable(location, { storage });
    let peak = 0;
    const measure = () => void (peak = Math.max(peak, cachedBytes(join(storage.cache.folder, "files"))));
    dataBytes(proxy);
    proxy.fault = () => {
      try {
        measure();
      } catch (error) {
        if (error.code !== "ENOENT") throw error;
      }
    };
    expect(await digest(table)).toBe(expected);
    expect(dataBytes(proxy)).toBeGreaterThan(2 * LIMIT);
    expect(await table.delete({ where: "text LIKE '%x%' OR id < 0" })).toMatchObject({ rowsDeleted: 0 });
    // A group of files in use, and one that is being given back, come on top.
    expect(peak).toBeLessThanOrEqual(1.5 * LIMIT);
    await vi.waitFor(() => expect(cachedBytes(storage.cache.folder)).toBeLessThanOrEqual(LIMIT), 10_000);
    expect(readdirSync(join(storage.cache.folder, "work"))).toEqual([]);
  });

  test("serves processes that evict each other's files", async () => {
    const { location, direct, expected } = await manyFiles();
    const storage = { ...direct, cache: { ...direct.cache, maxBytes: LIMIT } };
    const script = `
      import { openTable } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
      const table = await openTable(${JSON.stringify(location)}, ${JSON.stringify({ storage })});
      await table.scan({ columns: ["id"] }).toArray();
      console.log((await table.scan().toArray()).sort((a, b) => Number(a.id) - Number(b.id)).map((row) => row.text).join());`;
    const run = () =>
      promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { maxBuffer: 2 ** 26 });
    for (const { stdout } of await Promise.all(range(0, 3).map(run))) expect(stdout.trim() === expected).toBe(true);
  });

  test("is private, forgets what is vacuumed, and never stands in for a file that has changed or gone", async () => {
    const { location, storage, direct } = await s3();
    const folder = join(storage.cache.folder, "new");
    const options = { storage: { ...storage, cache: { folder } } };
    const table = await createTable(location, { format: "delta", schema: { id: "int" }, ...options });
    await table.append([{ id: 1 }]);
    await table.append([{ id: 2 }]);
    expect(await idsOf(table)).toEqual([1, 2]);
    expect(statSync(folder).mode & 0o777).toBe(0o700);

    const store = openStore(location, direct);
    const [one, other] = (await store.list(location)).map((name) => `${location}/${name}`);
    await store.put(one, await store.read(other));
    expect(new Set(await idsOf(table)).size).toBe(1);
    await store.delete(one);
    await expect(idsOf(table)).rejects.toThrow(`${one} is missing`);

    expect(readdirSync(join(folder, "files"))).toHaveLength(2);
    await table.overwrite([]);
    await table.vacuum({ olderThan: 0, force: true });
    expect(readdirSync(join(folder, "files"))).toHaveLength(1);

    await table.append([{ id: 3 }]);
    chmodSync(folder, 0o777);
    await expect(idsOf(table)).rejects.toThrow(/Cannot use the cache .* no other may write to it/);
  });

  test("refuses a file that is replaced between two of its requests", async () => {
    const { location, proxy, storage, direct } = await s3();
    const rows = range(0, 8000).map(() => ({ text: randomUUID() }));
    await writeTable(location, rows, { format: "delta", schema: { text: "string" }, storage: direct });
    const store = openStore(location, direct);
    const file = `${location}/${(await store.list(location))[0]}`;
    const other = Buffer.from(await store.read(file)).fill("a", 1000, 1004);
    let requests = 0;
    proxy.fault = async ({ url }) =>
      void (url.includes(".parquet") && ++requests === 2 && (await store.put(file, other)));
    await expect(rowsOf(await openTable(location, { storage }))).rejects.toThrow(
      `${file} changed while it was being read`,
    );
  });

  test.each(["", "PAR1", "PAR1\0\0\0\0\xff\xff\xff\x7fPAR1", "PAR1\x19\x19\x19\x19\x04\0\0\0PAR1"])(
    "reports a data file that holds %j as damaged",
    async (content) => {
      const { location, storage } = await s3();
      await writeTable(location, [{ id: 1 }], { format: "delta", schema: { id: "int" }, storage });
      const store = openStore(location, storage);
      const file = `${location}/${(await store.list(location))[0]}`;
      await store.put(file, Buffer.from(content, "latin1"));
      const failure = { code: "CORRUPT_TABLE", message: expect.stringContaining(file) };
      await expect(idsOf(await openTable(location, { storage }))).rejects.toMatchObject(failure);
    },
  );

  test("names a file with a damaged page by its location, not by its copy", async () => {
    const { location, storage } = await s3();
    await writeTable(location, [{ id: 1 }], { format: "delta", schema: { id: "int" }, storage });
    const store = openStore(location, storage);
    const file = `${location}/${(await store.list(location))[0]}`;
    await store.put(file, Buffer.from(await store.read(file)).fill(0xff, 4, 12));
    const { code, message } = await idsOf(await openTable(location, { storage })).catch((error) => error);
    expect(code).toBe("CORRUPT_TABLE");
    expect(message).toContain(`Column "id" of the data file ${file} cannot be read`);
    expect(message).not.toContain("/work/");
  });
});

test("a large Delta checkpoint on S3 has files skipped before they are decoded", async () => {
  const { location, storage, direct } = await s3();
  const t = lake({ store: openStore(location, direct), root: location });
  const stats = (id) => JSON.stringify({ numRecords: 1, minValues: { id }, maxValues: { id } });
  await t.write(0, protocol(), metaData(), ...range(0, 20_010).map((id) => add(`f${id}`, { stats: stats(id) })));
  await writeCheckpoint(await t.format.load(), t.clock.now);

  const looks = vi.spyOn(FileStatistics.prototype, "column");
  onTestFinished(() => looks.mockRestore());
  const plan = await (await openTable(location, { storage })).scan({ where: "id BETWEEN 3 AND 7" }).plan();
  expect(plan).toMatchObject({ filesRead: 5, filesSkipped: 20_005 });
  expect(looks.mock.calls.length).toBeLessThan(20);
});

test.each(FORMATS)("a remote %s table cannot name a local file", async (format) => {
  const { location, storage } = await s3();
  const local = join(tempFolder(), "secret.parquet");
  await writeTable(location, [{ id: 1 }], { format, schema: { id: "int" }, storage });
  await (await openTable(location, { storage })).scan().toFile(local);
  const store = openStore(location, storage);
  const folder = `${location}/${format === "delta" ? "_delta_log" : "metadata"}`;
  const file = `${folder}/${(await store.list(folder)).findLast((name) => name.endsWith(".json"))}`;
  const original = Buffer.from(await store.read(file)).toString();
  if (format === "iceberg") writeFileSync(local, await store.read(/"manifest-list":"(.*?)"/.exec(original)[1]));
  for (const spelling of [local, `file://${local}`]) {
    await store.put(file, Buffer.from(original.replace(/"(path|manifest-list)":".*?"/, `"$1":"${spelling}"`)));
    const outcome = openTable(location, { storage }).then(idsOf);
    await expect(outcome).rejects.toThrow(/only files in the same kind of storage|is missing/);
  }
});
