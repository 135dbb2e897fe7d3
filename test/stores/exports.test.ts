import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { connect } from "../../src/index.js";
import { openStore } from "../support/runtime.js";
import { s3Error, useS3 } from "./support/s3.js";

const s3 = useS3();
const namesIn = async (store, folder) => (await store.entries(folder)).map(({ name }) => name).sort();

test("a file goes to a bucket whole, or not at all", async () => {
  const { location, storage, direct } = await s3({ cache: { maxBytes: 2 ** 20 } });
  const [lake, store] = [await connect(), openStore(location, direct)];
  await lake.sql("SELECT 1 AS a").toFile(`${location}/a b%20.csv.gz`, { storage });
  const large = lake.sql("SELECT sha256(range::VARCHAR) AS a FROM range(30000)");
  for (const name of ["a b%20.csv.gz", "large.parquet"])
    await expect(large.toFile(`${location}/${name}`, { storage })).rejects.toThrow(/over 393216 bytes.*to a folder/);
  expect(await namesIn(store, location)).toEqual(["a b%20.csv.gz"]);
  expect(gunzipSync(await store.read(`${location}/a b%20.csv.gz`)).toString()).toBe("a\n1\n");
});

test.each(["parquet", "csv"])("a folder of %s in a bucket is replaced only by a whole export", async (format) => {
  const { location, storage, direct, proxy } = await s3();
  const [lake, store] = [await connect({ storage }), openStore(location, direct)];
  const copy = (keys, options = "") =>
    lake.sql(
      `COPY (SELECT 1 AS id, unnest(${keys}) AS k) TO '${location}' (FORMAT ${format}, PARTITION_BY k ${options})`,
    );
  await copy("['a/é+', NULL]");
  const first = ["_SUCCESS", "k=__HIVE_DEFAULT_PARTITION__", "k=a%2Fé%2B"];
  expect(await namesIn(store, location)).toEqual(first);
  await expect(copy("['x']")).rejects.toThrow("is not empty");
  proxy.fault = ({ method, url }) => (method === "PUT" && /bad/.test(url) ? s3Error(403, "AccessDenied") : undefined);
  await expect(copy("['a', 'bad']", ", OVERWRITE")).rejects.toThrow("Cannot write");
  expect(await namesIn(store, location)).toEqual(first);
  await copy("['x']", ", OVERWRITE");
  expect(await namesIn(store, location)).toEqual(["_SUCCESS", "k=x"]);
});
