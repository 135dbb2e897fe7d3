import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { connect, createTable, openTable, writeTable } from "../../src/index.js";
import { oneRowFiles } from "../engine/sources/support.js";
import { openStore, withSession } from "../support/runtime.js";
import { FORMATS, range, tempFolder } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();
const newRoot = () => join(tempFolder(), "t");
const query = async (sql, storage?) => (await connect({ storage })).sql(sql).toArray();

async function bucketWith(files, options?) {
  const place = await s3(options);
  const store = openStore(place.location, place.direct);
  const put = (name, content) => store.put(`${place.location}/${name}`, Buffer.from(content));
  await Promise.all(Object.entries(files).map(([name, content]) => put(name, content)));
  return { ...place, put };
}

test.each(FORMATS)("loads a folder of a bucket into %s, with one download for each file", async (format) => {
  const files = { ...oneRowFiles("csv", 20), "part=a%2Fb/x y.jsonl.gz": gzipSync('{"id":20}\n'), _SUCCESS: "" };
  const { location, storage, proxy } = await bucketWith(files);
  const downloads = [];
  proxy.fault = ({ method, url }) => void (method === "GET" && !url.includes("list-type") && downloads.push(url));
  const root = newRoot();
  await writeTable(root, { file: location }, { format, storage });
  expect(downloads).toHaveLength(21);
  expect(await query(`FROM '${root}' ORDER BY id`)).toEqual([
    ...range(0, 20).map((id) => ({ id: BigInt(id), name: `n${id}`, part: String(id) })),
    { id: 20n, name: null, part: "a/b" },
  ]);
  expect(readdirSync(join(storage.cache.folder, "work"))).toEqual([]);
});

test("reads a bucket's files with their own storage options, by a glob, and in SQL", async () => {
  const { location, storage } = await bucketWith({ "a.csv": "id\n1\n", "b/c.csv": "id\n2\n", "d.csv": "id\nx\n" });
  const table = await createTable(newRoot(), { schema: "id int" });
  expect(await table.append({ file: location, glob: "[ac].csv", storage })).toMatchObject({ rowsInserted: 2 });
  await expect(table.append({ file: location, storage })).rejects.toMatchObject({ file: `${location}/d.csv`, line: 2 });
  await expect(table.append({ file: `${location}/e`, storage })).rejects.toThrow(`There is no file ${location}/e.`);
  await query(`INSERT INTO '${table.location}' SELECT id * 10 FROM '${location}/b/'`, storage);
  await query(`INSERT INTO '${table.location}' SELECT id * 10 FROM '${location}/a.csv'`, storage);
  expect((await query(`FROM '${table.location}' ORDER BY id`)).map(({ id }) => id)).toEqual([1, 2, 10, 20]);
});

describe("a source that is larger than the cache", () => {
  const SMALL = { cache: { maxBytes: 2 ** 21 } };
  const ROWS = 12_000;
  const textOf = (id) => `${createHash("sha512").update(String(id)).digest("hex")}\r\n"${id}"`;
  const lines = (line, bad) => range(0, ROWS).map((id) => line(id === bad ? 0.5 : id, textOf(id)));
  const csv = (bad?) =>
    `Orders\r\n\r\nid;text\r\n${lines((id, text) => `${id};"${text.replaceAll('"', '""')}"\r\n`, bad).join("")}`;
  const jsonl = (bad?) => lines((id, text) => JSON.stringify({ id, text }), bad).join("\n");
  async function parquet() {
    const file = join(tempFolder(), "a.parquet");
    const rows = `SELECT i AS id, sha256(i::VARCHAR) || sha256((-i)::VARCHAR) AS text FROM range(${ROWS}) t(i)`;
    await withSession(undefined, (session) => session.run(`COPY (${rows}) TO '${file}' (ROW_GROUP_SIZE 2048)`));
    return { content: readFileSync(file), rows: await query(`FROM '${file}' ORDER BY id`) };
  }
  const ALL = range(0, ROWS).map((id) => ({ id: BigInt(id), text: textOf(id) }));

  test.each([
    ["a.csv", () => ({ content: csv(), rows: ALL }), {}],
    ["a.csv.gz", () => ({ content: gzipSync(csv()), rows: ALL }), {}],
    ["a.jsonl", () => ({ content: Buffer.from(jsonl(), "utf16le"), rows: ALL }), { encoding: "utf-16" }],
    ["a.parquet", parquet, {}],
  ])("is read in pieces of %s", async (name, make, options) => {
    const { content, rows } = await make();
    expect(content.length).toBeGreaterThan((3 / 8) * SMALL.cache.maxBytes);
    const { location, storage } = await bucketWith({ [name]: content }, SMALL);
    const root = newRoot();
    await writeTable(root, { file: location, ...options }, { storage });
    expect(await query(`FROM '${root}' ORDER BY id`)).toEqual(rows);
    await vi.waitFor(() => expect(readdirSync(join(storage.cache.folder, "work"))).toEqual([]), 10_000);
  });

  test.each([
    ["a.csv", csv, 2 * 11_000 + 4],
    ["a.jsonl", jsonl, 11_001],
  ])("has a bad value named by its line in %s", async (name, make, line) => {
    const { location, storage } = await bucketWith({ [name]: make(11_000) }, SMALL);
    const table = await createTable(newRoot(), { schema: "id int, text string", storage });
    await expect(table.append({ file: location })).rejects.toMatchObject({ file: `${location}/${name}`, line });
    const result = await table.append({ file: location }, { onBadRow: () => undefined });
    expect(result).toMatchObject({ rowsInserted: ROWS - 1, rowsRejected: 1 });
  });

  test("is queried, also twice in one statement", async () => {
    const { location, storage } = await bucketWith({ "k=1/a.csv": csv(), "k=2/b.csv": "id\n-1\n" }, SMALL);
    const sql = `SELECT count(*) AS n, sum(a.k) AS k FROM '${location}' a JOIN '${location}' b ON a.id + 1 = b.id`;
    expect((await query(sql, storage)).map(({ n, k }) => [Number(n), Number(k)])).toEqual([[ROWS, ROWS + 1]]);
  });

  test("is refused if it is replaced while it is read", async () => {
    const { location, storage, proxy, put } = await bucketWith({ "a.jsonl": jsonl() }, SMALL);
    const table = await createTable(newRoot(), { schema: "id int, text string", storage });
    let replacing;
    proxy.fault = ({ method, url }) => {
      if (method === "GET" && url.includes("a.jsonl")) replacing ??= put("a.jsonl", jsonl().replaceAll("a", "b"));
      return undefined;
    };
    await expect(table.append({ file: location })).rejects.toThrow(/a\.jsonl changed while it was being read/);
    expect(await (await openTable(table.location)).scan().toArray()).toEqual([]);
  });
});
