import { join } from "node:path";
import { openTable, writeTable } from "varve";

export const ROWS = 10_000_000;

const MASKS = {
  delta: { "delta.enableDeletionVectors": true },
  iceberg: { "write.merge.mode": "merge-on-read" },
};

const load =
  (options = () => ({})) =>
  ({ folder, location, format }) =>
    writeTable(location, { file: join(folder, "orders.parquet") }, { format, ...options(format) });

const upsert = async ({ folder, location }) =>
  (await openTable(location)).merge({ file: join(folder, "changes.parquet") }, { on: ["id"] });

function* objects() {
  for (let id = 0; id < ROWS; id++)
    yield { id, note: `note ${id}`.padEnd(22, "."), amount: "19.90", placed_at: new Date(id) };
}

export const JOBS = {
  load: { run: load(), rows: ROWS },
  "load-by-day": { run: load(() => ({ partitionBy: ["day"] })), rows: ROWS },
  "load-by-status": { run: load(() => ({ partitionBy: ["status"] })), rows: ROWS },
  "load-objects": {
    run: ({ location, format }) =>
      writeTable(location, objects(), {
        format,
        schema: "id long, note string, amount decimal(12,2), placed_at timestamptz",
      }),
    rows: ROWS,
  },
  "upsert-copy-on-write": { before: load(), run: upsert, rows: ROWS + 50_000 },
  "upsert-merge-on-read": {
    before: load((format) => ({ properties: MASKS[format] })),
    run: upsert,
    rows: ROWS + 50_000,
  },
};
