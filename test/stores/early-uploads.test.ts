import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { copyAndUpload } from "../../src/engine/write/early-uploads.js";
import { connect, createTable } from "../../src/index.js";
import { requireTable } from "../../src/table/open.js";
import { leaf, parquetFile } from "../support/parquet-files.js";
import { openStore } from "../support/runtime.js";
import { filesIn, FORMATS } from "../support/tables.js";
import { s3Error, useS3 } from "./support/s3.js";

const s3 = useS3();
const ROWS = 600_000;
const isUpload = ({ method, url }) => method === "PUT" && url.includes(".parquet");

/** A table of small files, and a write of several whose last row takes so long to make. */
async function slowWrite(format, lastRowMs) {
  const place = await s3({ cache: { maxBytes: 2 ** 29 } });
  const { location, storage } = place;
  const properties = { [format === "delta" ? "delta.targetFileSize" : "write.target-file-size-bytes"]: 2 ** 20 };
  const table = await createTable(location, { format, schema: "id long, tags list<string>", properties, storage });
  const lake = await connect({ storage });
  const rows = `SELECT i, [md5(i::VARCHAR)] FROM range(${ROWS}) t(i) WHERE sleep_ms(CASE WHEN i = ${ROWS - 1} THEN ${lastRowMs} END) IS NULL`;
  return {
    ...place,
    table,
    lake,
    rows,
    write: (options?) => lake.sql(`INSERT INTO '${location}' ${rows}`, [], options),
  };
}

describe.each(FORMATS)("a write to a %s table on S3", (format) => {
  test("uploads files while it still runs, and removes them if it is cancelled", async () => {
    const { location, proxy, storage, direct, table, write } = await slowWrite(format, 200_000);
    const stop = new AbortController();
    proxy.fault = (request) =>
      void (isUpload(request) && proxy.requests.some(isUpload) && stop.abort(new Error("Enough.")));
    await expect(write({ signal: stop.signal })).rejects.toThrow("Enough.");
    expect(await table.scan().count()).toBe(0);
    // The upload that was cut off may still arrive.
    const left = await openStore(location, direct).list(format === "delta" ? location : `${location}/data`);
    expect(left.length).toBeLessThanOrEqual(1);
    expect(filesIn(storage.cache.folder).filter((file) => file.endsWith(".parquet"))).toEqual([]);
  });

  test("commits each of those files once, and none if an upload is refused", async () => {
    const { location, proxy, table, lake, write } = await slowWrite(format, 300);
    proxy.fault = (request) => (isUpload(request) ? s3Error(403, "AccessDenied") : undefined);
    await expect(write()).rejects.toThrow(/Cannot write .*parquet: the server answered 403/);
    proxy.fault = () => undefined;
    const [{ filesAdded }] = await write();
    expect(filesAdded).toBeGreaterThan(2);
    const [found] = await lake.sql(
      `SELECT count(DISTINCT id) FILTER (tags = [md5(id::VARCHAR)]) AS sound, count(*) AS n FROM '${location}'`,
    );
    expect(found).toEqual({ sound: BigInt(ROWS), n: BigInt(ROWS) });
    expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  });
});

test("a write whose first file fills its share of the cache ends, and keeps no file of a run that failed", async () => {
  const { location, storage, proxy, rows } = await slowWrite("delta", 300);
  const { store, environment, format, runtime } = await requireTable(location, { storage });
  vi.spyOn(store, "maxLeaseBytes", "get").mockReturnValue(2 ** 19);
  const state = await format.load();
  const destination = { store, environment, root: location, configuration: state.configuration, willWrite() {} };
  const failing = "error('Bad text.')";
  const files = await runtime.engine.withSession(undefined, (session) => {
    session.rewrite = async (sql) => sql.replace(failing, "id");
    const query = `SELECT CASE WHEN id = ${ROWS - 1} THEN ${failing} ELSE id END AS id, tags FROM (${rows}) t(id, tags)`;
    return copyAndUpload(session, query, { ...destination, settings: state.writeSettings("append") });
  });
  expect(files.reduce((sum, file) => sum + file.rows, 0)).toBe(ROWS);
  expect(proxy.requests.filter(({ method }) => method === "DELETE")).not.toEqual([]);
  expect(await store.list(location)).toEqual(files.map((file) => file.relativePath).sort());
});

test("an unfinished file that ends in a value which is itself a Parquet file is not uploaded", async () => {
  const { location, storage } = await s3({ cache: { maxBytes: 2 ** 29 } });
  const properties = { "delta.parquet.compression.codec": "uncompressed" };
  const table = await createTable(location, { format: "delta", schema: "content binary", properties, storage });
  const hex = readFileSync(parquetFile([leaf("id", "int32")], [[1]])).toString("hex");
  const lake = await connect({ storage });
  await lake.sql(`INSERT INTO '${location}' SELECT encode(i::VARCHAR) || unhex('${hex}') FROM range(200000) t(i)
    WHERE sleep_ms(CASE WHEN i = 199999 THEN 300 END) IS NULL`);
  expect(await table.scan().count()).toBe(200_000);
});
