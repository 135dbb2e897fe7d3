import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE, runJob } from "./jobs.js";

/** A folder that a job fills once, and that later runs of the benchmark use again. */
async function generated(name, parameters) {
  const folder = join(CACHE, "inputs", name);
  const done = join(folder, "done");
  if (!existsSync(done)) {
    console.error(`Generating ${name}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    await runJob({ ...parameters, program: "generate", folder });
    writeFileSync(done, "");
  }
  return folder;
}

/** The paths of the inputs that a job's `rows`, `files` and `fileFormat` call for. */
export async function inputsFor({ rows, files, format, fileFormat, count }) {
  if (fileFormat) {
    const folder = await generated(`landing-${count}-${fileFormat}`, { job: "landing", count, fileFormat });
    return { landing: join(folder, "files") };
  }
  if (files) {
    return { wide: join(await generated(`files-${files}-${format}`, { job: "files", files, format }), "table") };
  }
  if (!rows) return {};
  const folder = await generated(`orders-${rows}`, { job: "orders", rows });
  return { orders: join(folder, "orders.parquet"), changes: join(folder, "changes.parquet") };
}
