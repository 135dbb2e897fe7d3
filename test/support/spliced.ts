import { basename } from "node:path";
import { expect, vi } from "vitest";
import { connect, openTable, sql } from "../../src/index.js";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { sizeOf } from "../../src/model/table/data-file.js";
import { JoinedFile } from "../../src/parquet/joined-chunks.js";
import { allTypeRows, allTypes } from "./all-types.js";
import { newTable, range, rowsOf } from "./tables.js";

/** Two full row groups and part of a third. */
export const ROWS = 270_000;

export const codecKey = (format) =>
  format === "delta" ? "delta.parquet.compression.codec" : "write.parquet.compression-codec";

/** Every type that a splice takes. `pad` makes the files large, and `n` is a plain column to update. */
function splicedSchema(types) {
  const schema = { ...types, pad: "string", n: "long", part: "int" };
  delete schema.digest;
  return schema;
}

/** A table of large files, in which a few rows of every thousand hold the edge values of each type. */
export async function largeTable(format, { types = allTypes(format), ...options } = {}) {
  const schema = splicedSchema(types);
  const edges = await newTable(format, schema);
  await edges.append(allTypeRows(schema).map((row) => ({ ...row, pad: null, n: null, part: null })));
  const properties = { [codecKey(format)]: "snappy", ...options.properties };
  const table = await newTable(format, schema, { ...options, properties });
  const lake = await connect();
  const more = (from, to) =>
    lake.sql(`INSERT INTO '${table.location}' SELECT e.* REPLACE (i AS id, md5(i::VARCHAR)[:16] AS pad, i % 7 AS n, 0 AS part)
      FROM range(${from}, ${to}) t(i) LEFT JOIN '${edges.location}' e ON e.id = i % 1000`);
  await more(0, ROWS);
  return { table: await openTable(table.location, { timestamps: "string" }), more };
}

export async function liveFiles(table) {
  return (await (await table.context.format.load()).files(ALL_ROWS)).files;
}

/** Does the work, and gives the share of the new files' bytes that were copied from the table's old ones. */
export async function copiedShare(table, work) {
  const old = new Set((await liveFiles(table)).map(({ location }) => basename(location)));
  const spy = vi.spyOn(JoinedFile.prototype, "add");
  try {
    await work();
    const extents = spy.mock.results.flatMap(({ value }) => value);
    // The copy of a remote file has a number before its name.
    const copied = extents.filter(({ path }) => old.has(basename(path).replace(/^\d+-/, "")));
    const added = (await liveFiles(table)).filter(({ location }) => !old.has(basename(location)));
    return copied.reduce((sum, { length }) => sum + length, 0) / Math.max(sizeOf(added), 1);
  } finally {
    spy.mockRestore();
  }
}

/** Some in each row group. They include rows that `splicedTable` deletes, updates and leaves alone. */
export const SAMPLED_IDS = range(0, ROWS / 30_000).flatMap((step) => range(0, 4).map((more) => step * 30_000 + more));

/** A table whose one file has copied, partly encoded and encoded row groups, and its rows of `SAMPLED_IDS`. */
export async function splicedTable(format, options = {}) {
  const { table } = await largeTable(format, options);
  const before = await rowsOf(table, { where: sql`id IN ${SAMPLED_IDS}` });
  const set = { n: sql`-id`, tags: sql`[pad]` };
  expect(await copiedShare(table, () => table.update({ where: "id % 60000 = 1", set }))).toBeGreaterThan(0.5);
  expect(await copiedShare(table, () => table.delete({ where: "id = 120002" }))).toBeGreaterThan(0.5);
  const sample = before
    .filter(({ id }) => id !== 120_002n)
    .map((row) => (row.id % 60_000n === 1n ? { ...row, n: -row.id, tags: [row.pad] } : row));
  return { table, sample };
}
