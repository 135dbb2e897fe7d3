// The tables of a run, each known by its path in the bucket.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { connect, createRuntime, createTable, openTable } from "../../dist/index.js";
import { replicate } from "../../dist/postgres.js";
import { ACCOUNTS, COUNTER, FORMATS, ROLES, SOURCE_KEYS } from "./workload.js";

/** Only Iceberg has a SQL catalog, so Delta's transfers are transactions on one table. */
export const BANK = { delta: ["delta/bank/accounts"], iceberg: ["catalog/bank/checking", "catalog/bank/savings"] };
export const copyOf = (format, role) => `${format}/public/${role}`;
export const tablesOf = (format) => [
  `${format}/keyed`,
  `${format}/events`,
  ...ROLES.map((role) => copyOf(format, role)),
  ...BANK[format],
];
export const TABLES = FORMATS.flatMap(tablesOf);

export const locationOf = (path) => `s3://lake/${path}`;
export const isInCatalog = (path) => path.startsWith("catalog/");
/** In SQL, and in the catalog. */
export const nameOf = (path) => path.split("/").slice(1).join(".");

export async function openLake(run, s3, { onEvent, maintain = false } = {}) {
  const tempFolder = join(run.folder, "scratch");
  mkdirSync(tempFolder, { recursive: true });
  const runtime = createRuntime({ memoryLimit: "256MiB", threads: 1, tempFolder, onEvent });
  // All processes share the cache, which is small enough to fill.
  const storage = { s3, cache: { folder: join(tempFolder, "cache"), maxBytes: 16 * 2 ** 20 } };
  const options = { runtime, storage, maintain };
  const catalog = { type: "sql", uri: run.catalogUri, warehouse: locationOf("catalog") };
  const connections = {
    delta: await connect({ ...options, warehouse: locationOf("delta") }),
    iceberg: await connect({ ...options, catalog }),
  };
  const open = (path) =>
    isInCatalog(path) ? connections.iceberg.table(nameOf(path)) : openTable(locationOf(path), options);
  return { options, connections, open };
}

function retentionOf({ retentionSeconds }, format) {
  const interval = `interval ${retentionSeconds} seconds`;
  if (format === "delta")
    return { "delta.logRetentionDuration": interval, "delta.deletedFileRetentionDuration": interval };
  return { "history.expire.max-snapshot-age-ms": 1000 * retentionSeconds, "write.metadata.previous-versions-max": 20 };
}

/** The options of `replicate` for the source table that is named after a role. */
export function replicationOf(run, lake, format, role) {
  return {
    ...lake.options,
    format,
    warehouse: locationOf(format),
    tables: [`public.${role}`],
    slot: `${format}_${role}`,
    properties: retentionOf(run, format),
    intervalMs: 10_000,
    // Copies expire by their count of versions, a little before they would by age as the other tables do.
    maintain: { maxVersions: Math.round(run.retentionSeconds / 12) },
  };
}

/** Gives the version of each keyed table, after which its consumers start. */
export async function createTables(run, lake) {
  const keyedVersions = {};
  await createSource(run);
  for (const format of FORMATS) {
    const create = (path, schema, { properties, ...more } = {}) =>
      createTable(locationOf(path), {
        ...{ ...lake.options, format, schema, ...more },
        properties: { ...retentionOf(run, format), ...properties },
      });
    const keyed = await create(
      `${format}/keyed`,
      { id: "int not null", steady: "int", killed: "int" },
      { mergeOnRead: true, properties: format === "iceberg" ? { "format-version": 3 } : {} },
    );
    keyedVersions[format] = (await keyed.append([COUNTER])).version;
    await create(`${format}/events`, { source: "string", round: "int" });
    await createBank(run, lake, format, create);
    for (const role of ROLES)
      await replicate(run.sourceUri, { ...replicationOf(run, lake, format, role), maintain: false, once: true });
  }
  return keyedVersions;
}

async function createBank(run, lake, format, create) {
  for (const [index, path] of BANK[format].entries()) {
    if (isInCatalog(path)) {
      // One table of each mode, with Iceberg 2's position deletes.
      const mode = { "write.update.mode": ["copy-on-write", "merge-on-read"][index] };
      const properties = Object.entries({ ...retentionOf(run, format), ...mode }).map(([k, v]) => `'${k}' = '${v}'`);
      await lake.connections.iceberg.sql(
        `CREATE TABLE ${nameOf(path)} (id int, balance int) TBLPROPERTIES (${properties})`,
      );
    } else await create(path, { id: "int", balance: "int" });
    await (await lake.open(path)).append(ACCOUNTS.filter(({ id }) => id % BANK[format].length === index));
  }
}

async function createSource(run) {
  const client = new pg.Client(run.sourceUri);
  await client.connect();
  for (const role of ROLES)
    await client.query(`CREATE TABLE ${role} (id int PRIMARY KEY, changes int, note text);
      INSERT INTO ${role} SELECT i, 0, 'first' FROM generate_series(0, ${SOURCE_KEYS - 1}, 2) i`);
  await client.end();
}
