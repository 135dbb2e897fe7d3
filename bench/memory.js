// Peak memory of the large jobs, each in a process of its own: `npm run bench:memory [-- JOB...]`.
import { DuckDBInstance } from "@duckdb/node-api";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { JOBS, ROWS } from "./memory-jobs.js";
import { orders } from "./orders.js";

const CHILD = fileURLToPath(new URL("memory-child.js", import.meta.url));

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
