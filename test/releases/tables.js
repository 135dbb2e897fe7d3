// How each kept table is written. The rows to expect are stated here, and never read back from a table.
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import pg from "pg";
import { adoptTable, connect, createTable, openTable } from "varve";
import { replicate } from "varve/postgres";
import { leaveTickets } from "./leftovers.js";
import { FILE_TIME } from "./place.js";

const ALL_TYPES = `id long not null, text string, amount decimal(20,2), ratio double, day date, at timestamptz, bytes binary,
  nested struct<flags: list<boolean>, counts: map<string, int>>`;

const row = (id) => ({
  id: BigInt(id),
  text: [`é ${id} 🦆`, "", null][id % 3],
  amount: `12345678901234567${id}.05`,
  ratio: [NaN, -0.5, null][id % 3],
  day: id % 2 ? "1969-12-31" : "2024-02-29",
  at: `2024-01-31T13:45:00.00000${id}Z`,
  bytes: Uint8Array.of(0, 255, id),
  nested: id % 4 ? { flags: [true, null], counts: new Map([["a", id]]) } : null,
});

const SIMPLE = { id: "long not null", text: "string" };
const simple = (...ids) => ids.map((id) => ({ id: BigInt(id), text: `row ${id}` }));

/** Each operation, on columns of many types. */
async function operations({ location, step }, { renames, ...definition }) {
  const table = await createTable(location, { schema: ALL_TYPES, ...definition });
  let rows = [1, 2, 3, 4, 5, 6].map(row);
  await step(table.append(rows, { txn: { appId: "release", version: 7 } }), rows);
  rows = rows.filter(({ id }) => id !== 2n);
  await step(table.delete({ where: "id = 2" }), rows);
  rows = rows.map((it) => (it.id === 3n ? { ...it, text: "updated" } : it));
  await step(table.update({ set: { text: "updated" }, where: "id = 3" }), rows);
  const source = [{ ...row(4), text: "merged" }, row(7)];
  rows = [...rows.filter(({ id }) => id !== 4n), ...source];
  await step(table.merge(source, { on: ["id"] }), rows);
  if (renames) {
    await table.alter({ renameColumns: { text: "note" } });
    rows = rows.map(({ id, text, ...rest }) => ({ id, note: text, ...rest }));
  }
  await step(table.optimize(), rows);
  rows = rows.filter(({ id }) => id !== 5n);
  await step(table.delete({ where: "id = 5" }), rows);
}

/** A keyed writer's offsets and sequence, users' metadata, and a consumer's cursor. */
async function stream({ location, step }, format) {
  const properties = format === "delta" ? { "delta.enableRowTracking": true } : { "format-version": 3 };
  const schema = { ...SIMPLE, sequence: "int" };
  const table = await createTable(location, { format, schema, properties, mergeOnRead: true });
  const writer = table.writer({ key: ["id"], sequenceBy: "sequence", userMetadata: { by: "ana" }, maintain: false });
  const rows = simple(1, 2, 3).map((it) => ({ ...it, sequence: 10 }));
  const upserts = rows.map((upsert) => ({ upsert }));
  await step(writer.apply(upserts, { offsets: { "topic/0": 3 } }), rows);
  const { value } = await table.commits({ columns: ["id", "text"] }).next();
  const changed = { id: 2n, text: "changed", sequence: 20 };
  const changes = [{ upsert: changed }, { delete: { id: 3 } }];
  await step(writer.apply(changes, { offsets: { "topic/0": 5, "topic/1": 2 ** 53 - 1 } }), [rows[0], changed]);
  await writer.close();
  await table.alter({ comment: "A stream" }, { userMetadata: "described" });
  return { cursor: value.cursor };
}

/** Two records of loaded files, an expired history, and tickets that nobody holds. */
async function loads({ location, step }, format) {
  const table = await createTable(location, { format, schema: SIMPLE });
  const land = (folder, id) => {
    const path = join(dirname(location), folder, `${id}.csv`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `id,text\n${id},row ${id}\n`);
    utimesSync(path, FILE_TIME, FILE_TIME);
    return dirname(path);
  };
  for (const id of [1, 2]) await table.append({ file: land("landing", id), onlyNew: true });
  await table.append({ file: land("other", 3), onlyNew: true, record: "other" });
  await leaveTickets(table, await openTable(location));
  await step(table.snapshot(), simple(1, 2, 3));
}

/** A shallow clone of a table with a masked row. */
async function clone({ location, step }, format) {
  const source = await createTable(join(dirname(location), "source"), { format, schema: SIMPLE, mergeOnRead: true });
  await source.append(simple(1, 2, 3));
  await source.delete({ where: "id = 2" });
  await step(source.clone(location), simple(1, 3));
}

/** Files without field ids, whose partition column is only in their folders' names. */
async function adopted({ location, step }, format) {
  const query = "SELECT range + 1 AS id, 'row ' || id AS \"Some Text\", 'p' || id % 2 AS part FROM range(3)";
  await (await connect()).sql(query).toFolder(location, { fileFormat: "parquet", partitionBy: ["part"] });
  const rows = simple(1, 2, 3).map(({ id, text }) => ({ id, "Some Text": text, part: `p${id % 2n}` }));
  await step(adoptTable(location, { format }), rows);
}

/** Columns that the table fills in, variants, and a declared order. */
async function columns({ location, step }, format) {
  const schema = { id: "long not null comment 'The key'", status: "string default 'open'", payload: "variant" };
  const filled = { serial: "long generated always as identity", twice: "long generated always as (id * 2)" };
  const table = await createTable(location, {
    format,
    ...(format === "delta"
      ? { schema: { ...schema, ...filled, code: "varchar(2)" }, clusterBy: ["id"] }
      : { schema, sortBy: ["id desc"], identifierFields: ["id"], properties: { "format-version": 3 } }),
  });
  const rows = [];
  for (const [index, payload] of [{ at: [120, 1.5, null] }, "ping"].entries()) {
    const id = BigInt(index + 1);
    rows.push({ id, status: "open", payload, ...(format === "delta" && { serial: id, twice: id * 2n, code: null }) });
    await step(table.append([{ id, payload }]), rows);
  }
  await step(table.optimize(), rows);
}

/** A file whose column `text` was copied as bytes from another. Only a file of over 2 MiB is rewritten in that way. */
async function spliced({ location, step }, format) {
  const properties = { "delta.parquet.compression.codec": "uncompressed" };
  const table = await createTable(location, { format, schema: { ...SIMPLE, n: "int" }, properties });
  const rows = Array.from({ length: 9000 }, (_, id) => ({ id: BigInt(id), text: `${id}`.padEnd(250), n: 0 }));
  await step(table.append(rows), rows);
  await step(table.update({ set: { n: 1 }, where: "id = 7" }), rows.with(7, { ...rows[7], n: 1 }));
}

/** A table in a SQLite catalog. */
async function catalog({ location, step }) {
  const options = { catalog: { type: "sql", uri: `sqlite:${join(location, "../../catalog.db")}` } };
  const table = await createTable("sales.orders", { ...options, schema: SIMPLE });
  await step(table.append(simple(1, 2)), simple(1, 2));
  return { name: "sales.orders", options };
}

/** The copy of a Postgres table, with its position. */
async function replica({ location, step }, format) {
  const client = new pg.Client(process.argv[3]);
  await client.connect();
  const options = {
    tables: [`public.${format}`],
    warehouse: join(location, "../.."),
    format,
    slot: format,
    once: true,
  };
  const copy = async (statements) => {
    await client.query(statements);
    await replicate(process.argv[3], options);
    return (await openTable(location)).snapshot();
  };
  const insert = (id) => `INSERT INTO ${format} VALUES (${id}, 'row ${id}');`;
  await step(copy(`CREATE TABLE ${format} (id bigint PRIMARY KEY, text text); ${insert(1)}${insert(2)}`), simple(1, 2));
  await step(copy(`${insert(3)} DELETE FROM ${format} WHERE id = 1`), simple(2, 3));
  const { rows } = await client.query(
    `SELECT r.oid AS membership, (SELECT system_identifier FROM pg_control_system()) || '/' || current_database() AS database
     FROM pg_publication_rel r WHERE prrelid = '${format}'::regclass`,
  );
  await client.end();
  return rows[0];
}

const MASKS = Object.fromEntries(["delete", "update", "merge"].map((it) => [`write.${it}.mode`, "merge-on-read"]));
const DEFINITIONS = {
  "delta-plain": { partitionBy: ["day"], properties: { "delta.checkpointInterval": 3 } },
  "delta-features": {
    renames: true,
    properties: {
      "delta.checkpointInterval": 3,
      "delta.checkpointPolicy": "v2",
      "delta.columnMapping.mode": "name",
      "delta.enableChangeDataFeed": true,
      "delta.enableDeletionVectors": true,
      "delta.enableInCommitTimestamps": true,
      "delta.enableRowTracking": true,
    },
  },
  "iceberg-2": { format: "iceberg", renames: true, partitionBy: ["month(day)"], properties: MASKS },
  "iceberg-3": { format: "iceberg", renames: true, properties: { ...MASKS, "format-version": 3 } },
};

/** By its path in the lake, the function that writes each table, and its argument. */
export const TABLES = [
  ...Object.entries(DEFINITIONS).map(([path, definition]) => [path, operations, definition]),
  ...["delta", "iceberg"].flatMap((format) => [
    [`${format}-stream`, stream, format],
    [`${format}-loads/table`, loads, format],
    [`${format}-clone/table`, clone, format],
    [`${format}-adopted`, adopted, format],
    [`${format}-columns`, columns, format],
    [`${format}-replica/public/${format}`, replica, format],
  ]),
  ["delta-spliced", spliced, "delta"],
  ["iceberg-catalog/sales/orders", catalog],
];
