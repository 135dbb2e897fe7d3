// The jobs of ../shapes.js. Each prepares its input untimed, and gives the work to time, which gives the size that it finds.
import { randomBytes } from "node:crypto";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { adoptTable, connect, createTable, openTable, sql, writeTable } from "varve";

const range = (count) => Array.from({ length: count }, (_, index) => index);
const nest = (depth, innermost, wrap) => range(depth).reduce(wrap, innermost);
const depthOf = (value) => (typeof value === "object" ? 1 + depthOf(Object.values(value)[0]) : 0);

async function tableOf({ location, format }, schema, rows) {
  const table = await createTable(location, { format, schema });
  await table.append(rows);
  return table;
}

/** Rewrites a row that holds a nested value, and reads it. With `from`, the value is first converted from that type. */
async function nested(place, count, wrapType, wrapValue, from) {
  const value = nest(count, 1, wrapValue);
  const schema = { id: "int", v: nest(count, "long", wrapType), ...(from && { w: nest(count, from, wrapType) }) };
  const table = await tableOf(place, schema, [from ? { id: 1, w: value } : { id: 1, v: value }]);
  return async () => {
    await table.update({ set: from ? { v: sql`w` } : { id: 2 } });
    return depthOf((await table.scan({ columns: ["v"] }).toArray())[0].v);
  };
}

const nestedLists = (from) => (place, count) =>
  nested(
    place,
    count,
    (type) => `list<${type}>`,
    (value) => [value],
    from,
  );

const columnsOf = (count, valueOf) => Object.fromEntries(range(count).map((i) => [`c${i}`, valueOf(`c${i}`)]));

/** `change` sets each of the columns to 1. */
const wide = (change) => async (place, count) => {
  const table = await tableOf(place, { id: "int", ...columnsOf(count, () => "int") }, [{ id: 0 }]);
  return async () => {
    await change(table, [{ id: 0, ...columnsOf(count, () => 1) }], count);
    return Object.values((await table.scan().toArray())[0]).reduce((a, b) => a + b);
  };
};

/** A table of three rows, of which one has an id that only the last term of a long expression matches. */
const long = (run) => async (place, count) => {
  const rows = [-2, -1, count - 1].map((id) => ({ id, s: String(id) }));
  const table = await tableOf(place, { id: "long", s: "string" }, rows);
  return async () => Number((await run(table, range(count), place))[0].id) + 1;
};

/** Fills a folder with Parquet files of ten rows, in a hundred partitions. */
async function manyFiles({ location, format }, folder, count) {
  const [rows, sample] = [range(10).map((id) => ({ id, note: `note ${id}` })), `${location}.parquet`];
  const table = await tableOf({ location: `${location}-sample`, format }, { id: "long", note: "string" }, rows);
  await table.scan().toFile(sample);
  for (const day of range(100)) mkdirSync(`${folder}/day=${day}`, { recursive: true });
  for (const file of range(count)) copyFileSync(sample, `${folder}/day=${file % 100}/${file}.parquet`);
  return sample;
}

export function writeLargeValues({ location, format }, count) {
  function* rows() {
    for (let id = 0; id < count; id++) yield { id, text: randomBytes(50_000).toString("hex") };
  }
  return writeTable(location, rows(), { format, schema: "id int, text string" });
}

export const SHAPES = {
  "nested-lists": nestedLists(),
  "nested-lists-converted": nestedLists("int"),
  "nested-structs": (place, count) =>
    nested(
      place,
      count,
      (type) => `struct<a: ${type}>`,
      (a) => ({ a }),
      "int",
    ),

  "wide-merge": wide((table, rows) => table.merge(rows, { on: ["id"] })),
  "wide-merge-named": wide((table, rows, count) =>
    table.merge(rows, { on: ["id"], whenMatched: [{ update: columnsOf(count, (name) => sql.raw(`source.${name}`)) }] }),
  ),
  "wide-update": wide((table, _, count) => table.update({ set: columnsOf(count, () => sql`id + 1`) })),
  "wide-csv"({ location, format }, count) {
    const [file, row] = [`${location}.csv`, columnsOf(count, () => 1)];
    writeFileSync(file, `${Object.keys(row)}\n${Object.values(row)}\n`);
    return async () => {
      await writeTable(location, { file }, { format });
      return Object.keys((await (await openTable(location)).scan().toArray())[0]).length;
    };
  },

  async "adopted-files"(place, count) {
    await manyFiles(place, place.location, count);
    return async () => (await adoptTable(place.location, { format: place.format })).filesAdded;
  },
  /** Loads the one new file of a folder whose others are loaded. */
  async "landed-files"(place, count) {
    const folder = `${place.location}-landing`;
    const load = () => writeTable(place.location, { file: folder, onlyNew: true }, { format: place.format });
    const sample = await manyFiles(place, folder, count);
    await load();
    copyFileSync(sample, `${folder}/day=0/late.parquet`);
    return async () => (await load()).filesSkipped;
  },

  "long-in-list": long((table, ids) => table.scan({ where: `id IN (${ids})` }).toArray()),
  "long-or-chain": long((table, ids) =>
    table.scan({ where: ids.map((id) => `(id = ${id} AND s = '${id}')`).join(" OR ") }).toArray(),
  ),
  "long-case": long((table, ids) =>
    table.scan({ where: `CASE id ${ids.map((id) => `WHEN ${id} THEN true`).join(" ")} END` }).toArray(),
  ),
  "long-values": long(async (_, ids, { lake }) =>
    (await connect({ warehouse: lake })).sql(
      `FROM orders JOIN (VALUES ${ids.map((id) => `(${id})`)}) v(id) USING (id)`,
    ),
  ),

  "large-values-in": (place, count) => async () => (await writeLargeValues(place, count)).rowsInserted,
  "large-values-out":
    ({ location }) =>
    async () => {
      let characters = 0;
      for await (const { text } of (await openTable(location)).scan()) characters += text.length;
      return characters / 100_000;
    },
};
