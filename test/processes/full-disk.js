// Fills the small disk at FOLDER and tries each kind of write: `full-disk.js FOLDER FORMAT`.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, createTable, openTable } from "../../dist/index.js";

const [folder, format] = process.argv.slice(2);
const table = await createTable(join(folder, "table"), { format, schema: { id: "int" } });
await table.append([{ id: 1 }, { id: 2 }]);
const listing = () => readdirSync(table.location, { recursive: true }).sort().join();
const before = listing();

const filler = join(folder, "filler");
const outcomes = [];
// With no room the data file fails, and with one page the commit after it.
for (const pages of [0, 1]) {
  writeFileSync(join(folder, "spare"), new Uint8Array(pages * 4096));
  try {
    writeFileSync(filler, new Uint8Array(2 ** 21));
  } catch {
    rmSync(join(folder, "spare"));
  }
  for (const write of [
    () => table.append([{ id: 3 }]),
    () => table.append(Array.from({ length: 50_000 }, (_, id) => ({ id }))),
    () => table.update({ set: { id: 9 }, where: "id = 1" }),
  ]) {
    const error = await write().catch((thrown) => thrown);
    outcomes.push({ code: error.code, message: error.message, unchanged: listing() === before });
  }
  rmSync(filler);
}
// These are too large for the disk even when it is empty. The last fills the temporary folder, which is on it too.
const lake = await connect({ warehouse: folder });
const many = "SELECT CAST(hash(i) % 2147483647 AS int) AS id FROM range(1000000) t(i)";
const large = [];
for (const write of [
  () => lake.sql(`INSERT INTO "table" ${many}`),
  () => lake.sql(many).toFile(join(folder, "out.parquet")),
  () => lake.sql(`MERGE INTO "table" t USING (${many}) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *`),
]) {
  const error = await write().catch((thrown) => thrown);
  large.push({ code: error.code, detail: error.detail.split("\n")[0], unchanged: listing() === before });
}
await table.append([{ id: 4 }]);
const rows = await (await openTable(table.location)).scan().toArray();
console.log(JSON.stringify({ outcomes, large, ids: rows.map((row) => row.id).sort() }));
