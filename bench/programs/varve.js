import { rmSync } from "node:fs";
import { join } from "node:path";
import { connect, createRuntime, createTable, openTable, sql, writeTable } from "varve";
import { answerOf, events, given, runQueries, serve, tally, timed } from "./program.js";

// A cold start must not pay for the other jobs' imports.
const { startScanner, update, verify } = given.cold ? {} : await import("./keyed.js");
const { CONTESTED, startRival, storageOf } = given.cold ? {} : await import("./living.js");
const { SHAPES, writeLargeValues } = given.cold ? {} : await import("./shapes.js");

const { format, lake, folder, s3, compression, mergeOnRead, formatVersion, expiring, memoryLimit, maintain } = given;
const location = `${lake}/orders`;
/** The cache of remote files starts empty in every run. */
const storage = s3 && { s3, cache: { folder: join(folder, `cache-${process.pid}`) } };
const runtime = memoryLimit && createRuntime({ memoryLimit });
const options = { storage, runtime, maintain };

const SMALL = "id long, note string, amount decimal(12,2)";
const EVENTS = `${SMALL}, placed_at timestamptz`;
const IN_FLIGHT = 2000;

const properties =
  format === "delta"
    ? { "delta.parquet.compression.codec": compression, ...(mergeOnRead && { "delta.enableDeletionVectors": true }) }
    : {
        "write.parquet.compression-codec": compression,
        ...(mergeOnRead &&
          Object.fromEntries(["delete", "update", "merge"].map((it) => [`write.${it}.mode`, "merge-on-read"]))),
        ...(formatVersion && { "format-version": formatVersion }),
        ...(expiring && { "write.metadata.delete-after-commit.enabled": true }),
      };
const definition = { format, properties, ...options };

const open = () => openTable(location, options);
const query = async (text) => (await connect({ warehouse: lake, ...options })).sql(text);
const smallRow = (id) => ({ id, note: `note ${id}`, amount: "19.90" });
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

/** The mean time of the first and the last tenth of the commits. */
function endsOf(times) {
  const tenth = Math.ceil(times.length / 10);
  return { firstMs: mean(times.slice(0, tenth)), lastMs: mean(times.slice(-tenth)) };
}

/** Every program first goes through the motions on a table of one row, so that only `cold-start` times loading. */
async function warmed(work, { engine = true } = {}) {
  if (given.cold) return timed(work);
  const { lake: warehouse = folder, s3: direct } = given.rehearsal ?? {};
  const [name, own] = [`rehearsal_${process.pid}`, { storage: storage && { ...storage, s3: direct } }];
  const table = await createTable(`${warehouse}/${name}`, { format, schema: SMALL, runtime, ...own });
  await table.append([smallRow(0)]);
  if (engine) {
    const file = join(folder, `${name}.parquet`);
    await (await connect({ warehouse, runtime, ...own })).sql(`FROM ${name} WHERE id = 0`).toFile(file);
    await table.merge({ file }, { on: ["id"] });
    rmSync(file);
  }
  return timed(work);
}

/** Small commits never load the engine. */
const warmedForCommits = (work) => warmed(work, { engine: false });

await serve({
  async create() {
    await createTable(location, { ...definition, schema: SMALL });
  },

  async load({ orders, partitionBy }) {
    await warmed(() =>
      writeTable(location, { file: orders }, { ...definition, partitionBy: partitionBy && [partitionBy] }),
    );
  },

  async loadFolder({ landing }) {
    await warmed(() => writeTable(location, { file: landing }, { ...definition, schema: SMALL }));
  },

  async loadAndDelete({ orders, where }) {
    await writeTable(location, { file: orders }, definition);
    await (await open()).delete({ where });
  },

  async stream({ count }) {
    await warmed(() => writeTable(location, events(count), { ...definition, schema: EVENTS }));
  },

  async streamFromFile({ count }) {
    const rows = `SELECT id, 'note ' || id AS note, 19.90::DECIMAL(12,2) AS amount, to_timestamp(id / 1000) AS placed_at
      FROM range(${count}) t(id)`;
    const file = join(folder, "events.parquet");
    await (await connect()).sql(rows).toFile(file);
    await warmed(() => writeTable(location, { file }, { ...definition, schema: EVENTS }));
  },

  async loadTables({ tpch, tables, deleted = {} }) {
    for (const name of tables) {
      await writeTable(`${lake}/${name}`, { file: join(tpch, `${name}.parquet`) }, definition);
      if (deleted[name]) await (await openTable(`${lake}/${name}`)).delete({ where: deleted[name] });
    }
  },

  async queries() {
    const connection = await connect({ warehouse: lake, ...options });
    return runQueries((text) => connection.sql(text), warmed);
  },

  aggregate: async () => answerOf(await warmed(() => query("SELECT status, sum(amount) FROM orders GROUP BY ALL"))),

  async loadWithDays({ orders }) {
    await writeTable(location, { file: orders }, { ...definition, partitionBy: ["day"] });
    await query(`CREATE TABLE days USING ${format} AS SELECT DISTINCT day, strftime(day, '%d %B') AS name FROM orders`);
  },

  ask: async ({ text }) => answerOf(await warmed(() => query(text))),

  async delete({ where }) {
    await warmed(async () => (await open()).delete({ where }));
  },

  async reprice({ where }) {
    await warmed(async () => (await open()).update({ where, set: { amount: sql`amount + 1` } }));
  },

  async upsert({ changes }) {
    await warmed(async () => (await open()).merge({ file: changes }, { on: ["id"] }));
  },

  async sortedCopy() {
    await warmed(() => query(`CREATE TABLE sorted USING ${format} AS FROM orders ORDER BY note`));
    return answerOf(await query("SELECT count(*), sum(id) FROM sorted"));
  },

  async sortedInPlace() {
    await warmed(async () => (await open()).optimize({ sortBy: ["note"] }));
    return answerOf(await query("SELECT count(*), sum(id) FROM orders"));
  },

  async sortedExport() {
    const [lakeOfOrders, file] = [await connect({ warehouse: lake, ...options }), join(folder, "sorted.parquet")];
    await warmed(() => lakeOfOrders.sql("FROM orders ORDER BY note").toFile(file));
    return answerOf(await query(`SELECT count(*), sum(id) FROM '${file.replaceAll("'", "''")}'`));
  },

  async appends({ commits, writer, writers }) {
    const times = [];
    await warmedForCommits(async () => {
      const table = await open();
      for (let commit = 0; commit < commits; commit++) {
        const rows = Array.from({ length: 10 }, (_, row) => smallRow((writer * commits + commit) * 10 + row));
        const start = performance.now();
        try {
          await table.append(rows);
        } catch (error) {
          if (writers > 1 && error.code === "CONFLICT") continue;
          throw error;
        }
        times.push(performance.now() - start);
        if (expiring && commit % 50 === 49) await table.expire({ olderThan: 0, keepLast: 50 });
      }
    });
    return { unit: "commits", units: times.length, failed: commits - times.length, ...(!writers && endsOf(times)) };
  },

  async unattended({ count }) {
    const [table, times] = [await open(), []];
    await warmed(async () => {
      for (let id = 0; id < count; id++) {
        const start = performance.now();
        await table.append([smallRow(id)]);
        times.push(performance.now() - start);
      }
      await table.whenMaintained();
    });
    const liveFiles = (await table.scan().plan()).filesRead;
    return { unit: "commits", liveFiles, ...endsOf(times), ...(await storageOf(location, count)) };
  },

  async keyed({ rows, scanEvery, compares }) {
    const table = await open();
    const scanner = scanEvery && startScanner(given, compares && (await table.describe()).version);
    const compacted = await scanner?.thrice();
    const updating = warmed(() => update(table, given));
    const [during, figures] = [await scanner?.during(updating), await updating];
    await table.whenMaintained();
    const after = await scanner?.thrice();
    scanner?.stop();
    await verify(table, rows, figures.units);
    const answer = answerOf(await query("SELECT count(*), sum(id) FROM orders"));
    return { unit: "updates", ...figures, ...answer, scans: scanner && { compacted, during, after } };
  },

  async progress({ work, rival, rows }) {
    const customers = async () => BigInt((await query("SELECT sum(customer_id) AS n FROM orders"))[0].n);
    const [table, before] = [await open(), await customers()];
    const stopRival = rival && (await startRival(location, rows));
    const [outcome] = await Promise.allSettled([warmed(() => CONTESTED[work](table))]);
    const { rivalCommits = 0, rivalWaitMs } = stopRival ? await stopRival() : {};
    if (outcome.status === "rejected") throw outcome.reason;
    const kept = (await customers()) - before;
    if (kept !== BigInt(rivalCommits)) throw new Error(`The table has ${kept} of the rival's ${rivalCommits} updates.`);
    return { rivalWaitMs };
  },

  async plan({ wide, where }) {
    const { filesRead } = await warmed(async () => (await openTable(wide)).scan({ where }).plan());
    return answerOf([[filesRead]]);
  },

  objectsOut: async () => tally(await warmed(async () => (await open()).scan().toArray())),

  async objectsIn({ orders }) {
    const rows = await (await connect()).sql(`FROM '${orders.replaceAll("'", "''")}'`);
    const schema = `${SMALL}, customer_id long, status string, day date, placed_at timestamptz`;
    await warmed(() => writeTable(location, rows, { ...definition, schema }));
  },

  async writer({ count }) {
    await warmedForCommits(async () => {
      const writer = (await open()).writer();
      let next = 0;
      const produce = async () => {
        while (next < count) await writer.write(smallRow(next++));
      };
      await Promise.all(Array.from({ length: IN_FLIGHT }, produce));
      await writer.close();
    });
    return { unit: "rows" };
  },

  async singles({ count }) {
    await warmedForCommits(async () => {
      const table = await open();
      for (let id = 0; id < count; id++) await table.append([smallRow(id)]);
    });
    return { unit: "rows" };
  },

  async largeValues({ count }) {
    await writeLargeValues({ location, format }, count);
  },

  async shape({ shape, count }) {
    const work = await SHAPES[shape]({ lake, location, format }, count);
    return answerOf([[await warmed(work)]]);
  },

  digest: async () => answerOf(await query("SELECT count(*), sum(id), sum(amount) FROM orders")),
});
