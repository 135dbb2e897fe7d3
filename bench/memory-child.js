import { join } from "node:path";
import { openTable } from "varve";
import { JOBS } from "./memory-jobs.js";

const [folder, job, format, step] = process.argv.slice(2);
const location = join(folder, "table");
const start = performance.now();
await JOBS[job][step]({ folder, location, format });
const [seconds, mebibytes] = [(performance.now() - start) / 1000, process.resourceUsage().maxRSS / 1024];

if (step === "run") {
  const table = await openTable(location);
  const rows = await table.scan().count();
  if (rows !== JOBS[job].rows) throw new Error(`${job} left ${rows} rows.`);
  console.log(
    `${mebibytes.toFixed(0).padStart(5)} MiB${seconds.toFixed(1).padStart(7)} s${String((await table.describe()).files).padStart(6)} files`,
  );
}
