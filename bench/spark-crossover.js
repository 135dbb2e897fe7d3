// The size at which Spark becomes the better choice: `node bench/spark-crossover.js [--rows 1e5,1e6] [--spark URL]`.
// Without --spark it starts a server here, from what `npm run test:spark` has installed. Run `npm run build` first.
import { DuckDBInstance } from "@duckdb/node-api";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { connect } from "varve";
import { orders } from "./orders.js";

const { values: flags } = parseArgs({
  options: {
    rows: { type: "string", default: "1e5,1e6,4e6,16e6" },
    format: { type: "string", default: "delta" },
    spark: { type: "string" },
    // A size is skipped if, going by the last one, it would end later than this.
    seconds: { type: "string", default: "360" },
  },
});
const COLUMNS =
  "id bigint, customer_id bigint, status string, amount decimal(12,2), note string, day date, placed_at timestamp";
const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "varve-bench-"));
const [source, changes] = ["orders", "changes"].map((name) => join(folder, `${name}.parquet`));

/** Each gives a result that both sides must agree on. */
const JOBS = {
  load: async (_, table) => (await table.append({ file: source })).rowsInserted,
  query: (lake) =>
    lake.sql("SELECT status, count(DISTINCT customer_id)::int, sum(amount) FROM t GROUP BY ALL ORDER BY 1"),
  merge: async (_, table) => (await table.merge({ file: changes }, { on: ["id"] })).rowsUpdated,
};

async function startServer() {
  const child = spawn(path(".cache/spark/bin/python"), [path("bench/spark-server.py")], {
    env: { ...process.env, PYTHONPATH: `${path("test/support")}:${path("test/spark")}` },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  const [line] = await Promise.race([
    once(createInterface({ input: child.stdout }), "line"),
    ended.then(() => Promise.reject(new Error("Spark did not start."))),
  ]);
  return { address: `sc://127.0.0.1:${line}`, stop: () => (child.stdin.end(), ended) };
}

/** The seconds that each job takes, locally and on Spark. */
async function measure(rows, address) {
  const database = await DuckDBInstance.create();
  const connection = await database.connect();
  await connection.run(`COPY (${orders(`FROM range(${rows})`)}) TO $1 (FORMAT parquet)`, [source]);
  await connection.run(`COPY (${orders(`FROM range(0, ${rows}, 100)`)}) TO $1 (FORMAT parquet)`, [changes]);
  connection.closeSync();
  database.closeSync();

  const [seconds, results] = [{}, {}];
  for (const spark of [undefined, address]) {
    const lake = await connect({ warehouse: folder, spark });
    await lake.sql(`CREATE TABLE t (${COLUMNS}) USING ${flags.format}`);
    for (const [name, job] of Object.entries(JOBS)) {
      const start = performance.now();
      const result = JSON.stringify(await job(lake, await lake.table("t")));
      (seconds[name] ??= []).push((performance.now() - start) / 1000);
      if ((results[name] ??= result) !== result) throw new Error(`The two sides disagree on ${name}.`);
    }
    await lake.sql("DROP TABLE t");
    await lake.close();
  }
  return seconds;
}

/** What a straight line through the two largest sizes says. */
function verdict(name, [small, large]) {
  const cost = (side) => (large.seconds[name][side] - small.seconds[name][side]) / (large.rows - small.rows);
  const lead = large.seconds[name][1] - large.seconds[name][0];
  if (cost(0) <= 0 || cost(1) <= 0) return "these sizes are too small to tell";
  const rates = `a million more rows cost ${(cost(0) * 1e6).toFixed(2)} s locally and ${(cost(1) * 1e6).toFixed(2)} s on Spark`;
  if (lead <= 0) return `${rates}; Spark is ahead at ${large.rows} rows`;
  if (cost(1) < cost(0))
    return `${rates}; extrapolated, they meet at ${Math.round(large.rows + lead / (cost(0) - cost(1)))} rows`;
  return `${rates}; Spark never catches up, unless it has over ${(cost(1) / cost(0)).toFixed(1)} times these cores`;
}

const server = flags.spark === undefined ? await startServer() : { address: flags.spark };
try {
  const sizes = flags.rows.split(",").map(Number);
  // The first run compiles Spark's code, which a server that is in use has behind it.
  await measure(sizes[0], server.address);
  const measured = [];
  for (const rows of sizes) {
    const last = measured.at(-1);
    const expected = measured.length > 1 ? (last.took * rows) / last.rows : 0;
    if (process.uptime() + expected * 0.75 > Number(flags.seconds)) break;
    const start = process.uptime();
    const seconds = await measure(rows, server.address);
    measured.push({ rows, seconds, took: process.uptime() - start });
    for (const [name, [local, spark]] of Object.entries(seconds))
      console.log(
        `${String(rows).padStart(10)} rows  ${name.padEnd(6)} local ${local.toFixed(2)} s  Spark ${spark.toFixed(2)} s`,
      );
  }
  if (measured.length > 1)
    for (const name of Object.keys(JOBS)) console.log(`${name}: ${verdict(name, measured.slice(-2))}.`);
} finally {
  await server.stop?.();
  rmSync(folder, { recursive: true });
}
