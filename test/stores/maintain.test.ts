import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { connect, createTable } from "../../src/index.js";
import { jsonLines, MAIN, run } from "../support/command.js";
import { compactions, liveFiles, tableOfSmallFiles } from "../support/small-files.js";
import { idsOf, range, tempFolder } from "../support/tables.js";
import { watch } from "../support/watch.js";
import { startProxy } from "./support/proxy.js";
import { startCatalogOnMinio } from "./support/rest-catalog.js";

let server;
beforeAll(async () => {
  server = await startCatalogOnMinio();
});
afterAll(() => server?.stop());

function environment() {
  const { endpoint, region, credentials } = server.minio.storage.s3;
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
    TMPDIR: tempFolder(),
  };
}

it("maintains a warehouse on S3, by the command and by the option", async () => {
  const [warehouse, { storage }] = [`${server.minio.root}/by-path`, server.minio];
  const table = await tableOfSmallFiles(`${warehouse}/sales/a`, { format: "delta", storage });
  const result = await run(process.execPath, [MAIN, "maintain", "--warehouse", warehouse, "--json"], {
    env: environment(),
  });
  expect(jsonLines(result)).toMatchObject([{ table: table.location, ok: true, finished: true }]);
  expect(await compactions(table)).toBe(1);

  const options = { format: "iceberg", schema: "id int", storage, maintain: true, retry: { maxAttempts: 1 } };
  const own = await createTable(`${warehouse}/b`, options);
  for (const id of range(0, 14)) await own.append([{ id }]);
  await own.whenMaintained();
  expect(await liveFiles(own)).toBeLessThan(10);
  expect(await idsOf(own)).toEqual(range(0, 14));
});

it("--watch finds a catalog's tables in nested namespaces, and outlasts an outage", async () => {
  const catalog = { uri: server.uri };
  await (await connect({ catalog })).sql("CREATE NAMESPACE outer_one; CREATE NAMESPACE outer_one.inner_one");
  await tableOfSmallFiles("outer_one.inner_one.a", { catalog });
  const proxy = await startProxy(server.uri);
  onTestFinished(proxy.close);
  const { lines, prints, stop } = watch(["--catalog", proxy.url], environment());
  await prints({ table: "outer_one.inner_one.a", ok: true });

  proxy.fault = () => ({ status: 503 });
  const table = await tableOfSmallFiles("outer_one.b", { catalog });
  await prints({ ok: false });
  proxy.fault = () => undefined;
  await prints({ table: "outer_one.b", ok: true });
  expect(await compactions(table)).toBe(1);
  expect(await stop("SIGTERM")).toBe(0);
  expect(lines.filter(({ ok }) => ok)).toHaveLength(2);
  expect(await idsOf(table)).toEqual(range(0, 14));
});
