import { describe, expect, test } from "vitest";
import { connect, createTable } from "../../src/index.js";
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
