import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createTable } from "../../src/index.js";

export const FORMATS = ["delta", "iceberg"] as const;

/** A new folder that is removed when the running test ends. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "varve-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function newTable(format, schema, options = {}) {
  return createTable(join(tempFolder(), "table"), { format, schema, ...options });
}

export const ORDERS = { id: "long not null", customer: "string", amount: "decimal(12,2)" };

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

export const orders = (from, to) => range(from, to).map((id) => ({ id, customer: `c${id % 3}`, amount: `${id}.50` }));

export const byId = (rows) => rows.toSorted((a, b) => Number(a.id) - Number(b.id));

/** The rows of a table, snapshot or transaction, ordered by `id`. */
export async function rowsOf(source, options = {}) {
  return byId(await source.scan(options).toArray());
}

export async function idsOf(source, where?) {
  return (await rowsOf(source, { where, columns: ["id"] })).map((row) => Number(row.id));
}

/** Every file under a folder, to show that a failure left it as it was. */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** More rows than the in-memory writer takes, so that DuckDB writes them. */
export const MANY = 9000;

/** The two writers of data files: a table that names a codec only DuckDB has always uses DuckDB. */
export const WRITERS = {
  memory: () => ({}),
  duckdb: (format) => ({
    [format === "delta" ? "delta.parquet.compression.codec" : "write.parquet.compression-codec"]: "zstd",
  }),
};

const MERGE_ON_READ = Object.fromEntries(
  ["delete", "update", "merge"].map((statement) => [`write.${statement}.mode`, "merge-on-read"]),
);

/** Each way in which a table can take rows out of a file. */
export const MODES = [
  { name: "delta, copy-on-write", format: "delta", masks: false, properties: {} },
  {
    name: "delta, deletion vectors",
    format: "delta",
    masks: true,
    properties: { "delta.enableDeletionVectors": true },
  },
  { name: "iceberg, copy-on-write", format: "iceberg", masks: false, properties: {} },
  { name: "iceberg, position deletes", format: "iceberg", masks: true, properties: MERGE_ON_READ },
  {
    name: "iceberg, deletion vectors",
    format: "iceberg",
    masks: true,
    properties: { ...MERGE_ON_READ, "format-version": 3 },
  },
];

/** A transaction's function that lets a rival commit just before the end of its first run, and counts its runs. */
export function racing(work, rival) {
  const wrapped = async (tx) => {
    const value = await work(tx);
    if (++wrapped.runs === 1) await rival();
    return value;
  };
  wrapped.runs = 0;
  return wrapped;
}
