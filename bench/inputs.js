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
    await runJob({ program: "generate", ...parameters, folder });
    writeFileSync(done, "");
  }
  return folder;
}

/** The paths of the inputs that a job's parameters call for. */
export async function inputsFor({ rows, files, format, fileFormat, count, scale, scattered }) {
  if (scale)
    return { tpch: await generated(`tpch-${scale}`, { program: "extensions", job: "generate_tpch", format, scale }) };
  if (fileFormat) {
    const folder = await generated(`landing-${count}-${fileFormat}`, { job: "landing", count, fileFormat });
    return { landing: join(folder, "files") };
  }
  if (files) {
    return { wide: join(await generated(`files-${files}-${format}`, { job: "files", files, format }), "table") };
  }
  if (!rows) return {};
  const folder = await generated(`orders-${rows}`, { job: "orders", rows });
  const orders = join(folder, "orders.parquet");
  if (scattered)
    return { orders: join(await generated(`scattered-${rows}`, { job: "scattered", orders }), "orders.parquet") };
  return { orders, changes: join(folder, "changes.parquet") };
}
