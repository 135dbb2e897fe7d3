// Varve's jobs for the workloads in ../living.js.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { sql } from "varve";

export const CONTESTED = {
  update: (table) => table.update({ set: { amount: sql`amount + 1` }, where: "id >= 0" }),
  async sort(table) {
    const { filesRemoved } = await table.optimize({ sortBy: ["note"] });
    if (filesRemoved === 0) throw new Error("The sort rewrote no file.");
  },
  transaction: (table) =>
    table.transaction(async (tx) => {
      await tx.scan({ where: "customer_id >= 0" }).count();
      await sleep(1000);
      await tx.update({ set: { amount: sql`amount + 1` }, where: "id = 0" });
    }),
};

/** Resolves once the rival has made its first commits, with the function that stops it and gives its figures. */
export async function startRival(location, rows) {
  const program = fileURLToPath(new URL("rival.js", import.meta.url));
  const child = spawn(process.execPath, [program, location, String(rows)], { stdio: ["pipe", "pipe", "inherit"] });
  const [lines, closed] = [createInterface({ input: child.stdout })[Symbol.asyncIterator](), once(child, "close")];
  await lines.next();
  return async () => {
    child.stdin.end();
    const [{ value }, [status]] = await Promise.all([lines.next(), closed]);
    if (status !== 0) throw new Error("The rival failed.");
    return JSON.parse(value);
  };
}

/** Vacuum spares files as young as these, so the folder still holds every copy that was made of a row. */
export async function storageOf(location, rows) {
  const files = readdirSync(location, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  let copies = 0;
  for (const file of files.filter((it) => it.endsWith(".parquet") && !it.includes("/_delta_log/")))
    copies += Number((await parquetMetadataAsync(await asyncBufferFromFile(file))).num_rows);
  return { storedBytes: files.reduce((sum, file) => sum + statSync(file).size, 0), rewrites: copies / rows - 1 };
}
