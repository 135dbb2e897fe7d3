import { tmpdir } from "node:os";
import { join, relative, sep } from "node:path";
import { expect, inject } from "vitest";
import { openTable } from "../../src/index.js";
import { allTypes } from "../support/all-types.js";
import { canonical, PythonPeer } from "../support/python.js";
import { byId, rowsOf, tempFolder } from "../support/tables.js";

const { python, script, classpath } = inject("spark");

/** Shared by every test file of a worker. It ends with the worker, whose end closes its input. */
export const judge = new PythonPeer(python, script, { args: [classpath, tmpdir()] });

/** Real Spark. A table is anything with a `format` and a `location` in a `tempFolder`, and a column named `id`. */
export const spark = {
  /** Runs statements in turn, and gives the last one's rows as `canonical` spells them. */
  async sql(...statements) {
    let rows;
    for (const statement of statements) rows = await judge.call("sql", { statement });
    return rows;
  },

  /** The table's name in Spark's SQL. */
  name({ format, location }) {
    if (format === "delta") return `delta.${quoteName(location)}`;
    return ["iceberg", ...relative(tmpdir(), location).split(sep).map(quoteName)].join(".");
  },

  /** The rows ordered by `id`, now or at a `version` (Delta), `snapshotId` or `ref` (Iceberg), or `timestamp`. */
  async rows(table, { select = "*", where = "true", ...at } = {}) {
    return byId(await spark.sql(`SELECT ${select} FROM ${spark.name(table)} ${asOf(at)} WHERE ${where}`));
  },

  async ids(table, where) {
    return (await spark.rows(table, { select: "id", where })).map((row) => row.id);
  },

  /** Has Spark create a table and run statements on it, in which `$table` is its name. Gives Varve's handle. */
  async create(format, { columns, partitionBy = "", properties = {} }, ...statements) {
    const table = { format, location: join(tempFolder(), "table") };
    const settings = Object.entries(properties).map(([key, value]) => `${quoteText(key)} = ${quoteText(value)}`);
    const clauses = [
      partitionBy && `PARTITIONED BY (${partitionBy})`,
      settings.length > 0 ? `TBLPROPERTIES (${settings.join(", ")})` : "",
    ];
    await spark.run(table, `CREATE TABLE $table (${columns}) USING ${format} ${clauses.join(" ")}`, ...statements);
    return openTable(table.location, { timestamps: "string" });
  },

  /** As `sql`, with `$table` for the table's name. */
  run(table, ...statements) {
    return spark.sql(...statements.map((statement) => statement.replaceAll("$table", () => spark.name(table))));
  },
};

function asOf({ version, snapshotId, ref, timestamp }) {
  if (timestamp !== undefined) return `TIMESTAMP AS OF ${quoteText(timestamp.toISOString())}`;
  if (ref !== undefined) return `VERSION AS OF ${quoteText(ref)}`;
  return (snapshotId ?? version) === undefined ? "" : `VERSION AS OF ${snapshotId ?? version}`;
}

/** A column of every type that Spark has. It opens no Iceberg table with a `time`. */
export const sparkTypes = (format) =>
  Object.fromEntries(Object.entries(allTypes(format)).filter(([, type]) => type !== "time"));

export const quoteName = (name) => `\`${name.replaceAll("`", "``")}\``;

export const quoteText = (text) => `'${String(text).replace(/['\\]/g, "\\$&")}'`;

/** Spark's SQL for a primitive value of a type, both spelled as Varve spells them. */
export function literal(type, value) {
  if (value instanceof Uint8Array) return `X'${Buffer.from(value).toString("hex")}'`;
  const bare = type.replace(" not null", "");
  const name = { timestamp: "timestamp_ntz", timestamptz: "timestamp" }[bare] ?? bare;
  return `CAST(${quoteText(value)} AS ${name})`;
}

/**
 * A filter on all of a row's primitive values, so that one wrong bound or partition value makes Spark skip the row.
 * It leaves out uuids, which Spark's filters miss in its own files too.
 */
export function matching(schema, row) {
  return Object.entries(schema)
    .filter(([, type]) => !type.includes("<") && type !== "uuid")
    .map(([name, type]) => `${quoteName(name)} ${row[name] === null ? "IS NULL" : `= ${literal(type, row[name])}`}`)
    .join(" AND ");
}

/** Both engines read exactly these rows, given in the order of `id`. */
export async function expectBothRead(table, rows) {
  expect(await spark.rows(table), "Spark").toEqual(canonical(rows));
  expect(canonical(await rowsOf(table)), "Varve").toEqual(canonical(rows));
}

/**
 * Varve reads the `count` rows that Spark reads, and the same ones under each filter. Spark evaluates the filters as
 * columns, so that its answer owes nothing to pruning.
 */
export async function expectSameAsSpark(table, { count, filters = [], ...at }) {
  const select = `*, array(${filters.map((filter) => `(${filter}) IS TRUE`).join(", ")}) AS passes`;
  const judged = (await spark.rows(table, { ...at, select })).map(({ passes, ...row }) => ({ passes, row }));
  const snapshot = await table.snapshot(at);
  expect(judged).toHaveLength(count);
  expect(canonical(await rowsOf(snapshot))).toEqual(judged.map(({ row }) => row));
  expect(await snapshot.scan().count()).toBe(count);
  for (const [index, where] of filters.entries()) {
    const expected = judged.filter(({ passes }) => passes[index]).map(({ row }) => row);
    expect(expected.length, `${where} matches some row`).toBeGreaterThan(0);
    expect(canonical(await rowsOf(snapshot, { where })), where).toEqual(expected);
  }
}
