import { join } from "node:path";
import { newTable, tempFolder } from "./tables.js";

const TEXTS = ["a/b=c d+e", "50%2F", "é😀", "NULL", "007", " ", "x\n\\'\"*?#:[{", null];

/** Rows whose keys are hard to keep in the names of folders, as `canonical` spells them. */
export const KEYED_ROWS = TEXTS.map((text, id) => ({
  id,
  _text: text,
  day: text === null ? null : "2024-02-29",
  at: text === null ? null : "2024-02-29T10:11:12.000013Z",
  amount: text === null ? null : "-1.50",
  ok: text === null ? null : id % 2 === 0,
}));

/** A folder of those rows, partitioned by every column but `id`. */
export async function keyedExport(options = {}) {
  const table = await newTable(
    "iceberg",
    "id int, _text string, day date, at timestamptz, amount decimal(9,2), ok boolean",
  );
  await table.append(KEYED_ROWS);
  const folder = join(tempFolder(), "out");
  await table.scan().toFolder(folder, { partitionBy: Object.keys(KEYED_ROWS[0]).slice(1), ...options });
  return folder;
}
