import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createTable } from "varve";
import { orders } from "../orders.js";
import { database, literal } from "./database.js";
import { serve } from "./program.js";

const COMMITS = 100;
const ROWS_A_FILE = 1000;

await serve({
  async orders({ folder, rows }) {
    const copy = (sql, name) => database.run(`COPY (${sql}) TO ${literal(join(folder, name))} (FORMAT parquet)`);
    await copy(orders(`FROM range(${rows})`, rows), "orders.parquet");
    const changed = `FROM range(0, ${rows}, 200) UNION ALL FROM range(${rows}, ${rows + rows / 200})`;
    await copy(orders(changed, rows, 3), "changes.parquet");
  },

  /** The same orders, each on a day at random. */
  async scattered({ folder, orders }) {
    const rows = `SELECT * REPLACE (DATE '2024-01-01' + CAST(hash(id) % 100 AS INT) AS day) FROM ${literal(orders)}`;
    await database.run(`COPY (${rows}) TO ${literal(join(folder, "orders.parquet"))} (FORMAT parquet)`);
  },

  async landing({ folder, count, fileFormat }) {
    mkdirSync(join(folder, "files"));
    for (let index = 0; index < count; index++) {
      const path = literal(join(folder, "files", `${index}.${fileFormat}`));
      const rows = `SELECT id, 19.90 AS amount FROM range(${10 * index}, ${10 * index + 10}) t(id)`;
      await database.run(`COPY (${rows}) TO ${path} (FORMAT ${fileFormat === "jsonl" ? "json" : fileFormat})`);
    }
  },

  /** Only the metadata of a table of many files, which is all that planning reads. It takes Varve's internals. */
  async files({ folder, files, format }) {
    const properties =
      format === "delta" ? { "delta.checkpointInterval": COMMITS } : { "commit.manifest-merge.enabled": false };
    const schema = "id long, customer_id long, status string, note string";
    const table = await createTable(join(folder, "table"), { format, schema, properties });
    for (let commit = 0; commit < COMMITS; commit++) {
      await table.context.committer.run(async (transaction) => {
        transaction.begin("append");
        const count = files / COMMITS;
        const { configuration } = transaction.base;
        const added = Array.from({ length: count }, (_, i) =>
          imagined(table.location, configuration, commit * count + i),
        );
        transaction.record({ operation: "append", added, rows: { inserted: count * ROWS_A_FILE } });
      });
    }
  },
});

function imagined(root, { schema, spec }, index) {
  const first = BigInt(index * ROWS_A_FILE);
  const text = () => crypto.randomUUID().slice(0, 11);
  const bounds = [
    [first, first + BigInt(ROWS_A_FILE - 1)],
    [BigInt(index % 97), BigInt(99_999 - (index % 89))],
    ["closed", "shipped"],
    [`0${text()}`, `f${text()}`],
  ];
  const metrics = new Map(
    bounds.map(([lower, upper], i) => [schema[i].id, { lower, upper, values: ROWS_A_FILE, nulls: 0, bytes: 8000 }]),
  );
  const relativePath = `data/part-${crypto.randomUUID()}.parquet`;
  const file = { relativePath, location: join(root, relativePath), size: 35_000, rows: ROWS_A_FILE };
  return { ...file, spec, partition: [], deletes: [], metrics, statistics: () => ({}) };
}
