// Peak memory of the large jobs, each in a process of its own: `npm run bench:memory [-- JOB...]`.
import { DuckDBInstance } from "@duckdb/node-api";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { JOBS, ROWS } from "./memory-jobs.js";

const CHILD = fileURLToPath(new URL("memory-child.js", import.meta.url));

const orders = (ids) => `
  SELECT id, CAST(hash(id) % 100000 AS BIGINT) AS customer_id,
    ['new', 'paid', 'shipped', 'closed'][CAST(hash(id + 1) % 4 + 1 AS INT)] AS status,
    CAST((hash(id + 2) % 1000000) / 100 AS DECIMAL(12,2)) AS amount, left(md5(CAST(id AS VARCHAR)), 22) AS note,
    DATE '2024-01-01' + CAST(id // 100000 AS INT) AS day,
    TIMESTAMPTZ '2024-01-01 00:00:00Z' + to_microseconds(id * 864000) AS placed_at
  FROM (${ids}) t(id)`;

const folder = mkdtempSync(join(tmpdir(), "varve-bench-"));
try {
  const database = await DuckDBInstance.create();
  const connection = await database.connect();
  const changes = `FROM range(0, ${ROWS}, 200) UNION ALL FROM range(${ROWS}, ${ROWS + 50_000})`;
  await connection.run(`COPY (${orders(`FROM range(${ROWS})`)}) TO $1 (FORMAT parquet)`, [
    join(folder, "orders.parquet"),
  ]);
  await connection.run(`COPY (${orders(changes)}) TO $1 (FORMAT parquet)`, [join(folder, "changes.parquet")]);
  connection.closeSync();
  database.closeSync();

  const step = (...args) => execFileSync(process.execPath, [CHILD, folder, ...args], { encoding: "utf8" }).trim();
  for (const job of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(JOBS)) {
    for (const format of ["delta", "iceberg"]) {
      if (JOBS[job].before) step(job, format, "before");
      console.log(`${job.padEnd(26)}${format.padEnd(9)}${step(job, format, "run")}`);
      rmSync(join(folder, "table"), { recursive: true });
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
