import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { openTable, sql } from "../../src/index.js";
import { allTypeRows, allTypes } from "../support/all-types.js";
import { canonical } from "../support/python.js";
import { PARTITIONINGS, randomBatches, randomSchema } from "../support/random-rows.js";
import { FORMATS, idsOf, newTable, orders, ORDERS, range, rowsOf, tempFolder, WRITERS } from "../support/tables.js";
import { deleteCommitsBefore, parquetOf, usePeers } from "./peers.js";

const peers = usePeers();
const EXACT = { timestamps: "string" };
const AWKWARD = ["A/A", "B B", "ID$", "a+b", "100%", "%2F", "a=b", "a:b~c#?", "it's", "é🧊", "null", null];

/** PyIceberg turns a null list of structs into an empty one, whenever it reads or writes. */
const rowsFor = (format, schema) =>
  allTypeRows(schema).map((row) => (format === "iceberg" ? { ...row, people: row.people ?? [] } : row));

/** The values that PyIceberg's own filters fail on, whatever the table records. */
function pyicebergMisses(type, value, isPartition, partitionBy) {
  if (type === "float") return !Number.isFinite(value);
  // It rounds a partition's double to a float, and compares a partition's UUID with bytes.
  if (type === "double") return isPartition && Math.fround(value) !== value;
  if (type === "uuid") return isPartition;
  // Its truncation of the least integers does not wrap round as Java's does.
  const isLeast = value === -(2n ** 63n) || (type === "int" && value < 10 - 2 ** 31);
  return isLeast && partitionBy.some((term) => term.startsWith("truncate"));
}

const setups = FORMATS.flatMap((format) => Object.keys(WRITERS).map((writer) => [format, writer]));

describe.each(setups)("the %s peer reads what Varve's %s writer wrote", (format, writer) => {
  const create = (schema, partitionBy = [], properties = {}) =>
    newTable(format, schema, { ...EXACT, partitionBy, properties: { ...WRITERS[writer](format), ...properties } });
  const peerIds = ({ location }, column, op, value, kind) =>
    peers.call(`${format}_ids`, { location, column, op, value: String(canonical(value)), kind });

  it.each([[[]], [["customer"]]])("every version, by number and by time, partitioned by %j", async (partitionBy) => {
    const table = await create(ORDERS, partitionBy);
    const all = orders(0, 150).map((row) => ({ ...row, id: BigInt(row.id) }));
    const updated = all.map((row) => (row.id < 10 ? { ...row, amount: "0.00" } : row));
    const steps = [
      [() => table.append(orders(0, 100)), all.slice(0, 100)],
      [() => table.append(orders(100, 150)), all],
      [() => table.update({ set: { amount: "0.00" }, where: "id < 10" }), updated],
      [() => table.delete({ where: "id >= 145" }), updated.slice(0, 145)],
    ];
    const versions = [];
    for (const [write, rows] of steps) {
      const { version } = await write();
      // A file system's clock is coarser than Date's.
      await setTimeout(20);
      versions.push({ version, rows, time: Date.now() });
      await setTimeout(20);
    }
    expect(versions.map(({ rows }) => rows.length)).toEqual([100, 150, 150, 145]);
    for (const { version, time, rows } of versions) {
      expect(await rowsOf(await table.snapshot({ version }))).toEqual(rows);
      expect(await rowsOf(await table.snapshot({ timestamp: time }))).toEqual(rows);
      await peers.expectRows(table, rows, { version });
      await peers.expectRows(table, rows, { time });
    }
  });

  it("every type, also after a rewrite", async () => {
    // A table with a `fixed` column never uses DuckDB's writer.
    const schema = Object.fromEntries(
      Object.entries(allTypes(format)).filter(([name]) => writer === "memory" || name !== "digest"),
    );
    const [table, rows] = [await create(schema), rowsFor(format, schema)];
    await table.append(rows);
    await peers.expectRows(table, rows);
    await table.delete({ where: "id = 3" });
    await peers.expectRows(table, rows.slice(0, 2));
  });

  it.each(["key", "x%20x"])("awkward partition values in the column %s", async (name) => {
    const table = await create({ id: "int", [name]: "string", at: "timestamptz" }, [name, "at"]);
    const rows = AWKWARD.map((value, id) => ({ id, [name]: value, at: "2024-02-29T23:59:59.080758Z" }));
    await table.append(rows);
    await peers.expectRows(table, rows);
  });

  it.each(PARTITIONINGS[format].map((terms) => [terms]))(
    "edge values, found by filters, partitioned by %j",
    async (partitionBy) => {
      const schema = randomSchema(format);
      const table = await create(schema, partitionBy);
      const batches = randomBatches(format, partitionBy, {
        seed: 1,
        count: partitionBy.length ? 2 : 10,
        size: partitionBy.length ? 7 : 4,
      });
      for (const batch of batches) await table.append(batch);
      const rows = batches.flat();
      await peers.expectRows(table, rows);

      const partitioned = (column) => partitionBy.some((term) => term.includes(column));
      const columns = Object.keys(schema).filter(
        (name) => name !== "point" && name !== "id" && (!partitionBy.length || partitioned(name)),
      );
      const missed = [];
      for (const column of columns) {
        for (const value of new Set(rows.map((row) => row[column]))) {
          if (value === null || Number.isNaN(value)) continue;
          if (format === "iceberg" && pyicebergMisses(schema[column], value, partitionBy.includes(column), partitionBy))
            continue;
          const found = await peerIds(table, column, "=", Object.is(value, -0) ? "-0.0" : value, schema[column]);
          const expected = rows.filter((row) => row[column] === value).map((row) => row.id);
          if (String(found) !== String(expected)) missed.push({ column, value: canonical(value), found, expected });
        }
      }
      expect(missed, JSON.stringify(missed)).toEqual([]);
    },
  );

  it.each([
    ["timestamptz", ["2024-01-01T00:00:00Z", "2024-01-01T00:00:00.080758Z"]],
    ["timestamp", ["1969-12-31T23:59:59.000001", "1969-12-31T23:59:59.999999"]],
    ["decimal(18,0)", ["-999999999999999999", "999999999999999999"]],
    ["decimal(6,2)", ["-1.28", "123.45"]],
    ["double", [-Infinity, 1, Infinity]],
    ["string", ["", "\uffff", "🧊"]],
    ["string", ["é", "\ud7ff", "\u{10ffff}"].map((cut) => `${"p".repeat(15)}${cut.repeat(40)}`)],
  ])("bounds that enclose the %s values %j", async (kind, values) => {
    const table = await create({ id: "int", x: kind });
    await table.append(values.map((x, id) => ({ id, x })));
    for (const [id, value] of values.entries()) {
      expect(await peerIds(table, "x", "<=", value, kind)).toEqual(range(0, id + 1));
      expect(await peerIds(table, "x", ">=", value, kind)).toEqual(range(id, values.length));
    }
  });

  it.runIf(format === "delta")("a NaN above the greatest number", async () => {
    const table = await create({ id: "int", x: "double" });
    await table.append([1, NaN].map((x, id) => ({ id, x })));
    expect(await peerIds(table, "x", ">=", 2, "double")).toEqual([1]);
  });

  it.runIf(format === "delta").each([{}, { "delta.checkpoint.writeStatsAsStruct": true }])(
    "a checkpoint alone, with NOT NULL columns and the properties %j",
    async (properties) => {
      const schema = { ...allTypes(format), region: "string not null" };
      const table = await create(schema, ["region"], { "delta.checkpointInterval": 4, ...properties });
      const rows = allTypeRows(schema).map((row) => ({ ...row, region: "A/A" }));
      for (const row of rows) await table.append([row]);
      await table.delete({ where: "id = 3" });
      deleteCommitsBefore(table.location, 4);
      await peers.expectRows(table, rows.slice(0, 2));
      expect(await peerIds(table, "nines", "=", rows[0].nines, schema.nines)).toEqual([1]);
      // The protocol, the metadata, two files and one tombstone.
      const pointer = JSON.parse(readFileSync(join(table.location, "_delta_log/_last_checkpoint"), "utf8"));
      expect(pointer).toMatchObject({ version: 4, size: 5 });
    },
  );
});

describe("Varve and delta-rs share a table", () => {
  it("Varve reads and extends every type that delta-rs wrote", async () => {
    const schema = allTypes("delta");
    const [location, rows] = [join(tempFolder(), "table"), allTypeRows(schema)];
    await peers.call("delta_write", { location, file: await parquetOf("delta", schema, rows) });
    const table = await openTable(location, EXACT);
    expect(await rowsOf(table)).toEqual(rows);
    for (const column of ["instant", "nines", "wide", "text", "big"]) {
      expect(await idsOf(table, sql`${sql.column(column)} = ${rows[0][column]}`), column).toEqual([1]);
    }
    expect(await idsOf(table, "score > 1")).toEqual([2]);
    await table.append([{ ...rows[0], id: 4 }]);
    await table.delete({ where: "id = 1" });
    await peers.expectRows(table, [rows[1], rows[2], { ...rows[0], id: 4n }]);
  });

  it("they take turns on awkward partitions, through a checkpoint of delta-rs", async () => {
    const schema = { id: "int", key: "string", at: "timestamptz", note: "string" };
    const batch = (from, note) =>
      AWKWARD.map((key, id) => ({ id: from + id, key, at: "1969-12-31T23:59:59.999999Z", note }));
    const location = join(tempFolder(), "table");
    const file = await parquetOf("delta", schema, batch(0, "new"));
    await peers.call("delta_write", { location, file, partition_by: ["key", "at"] });
    const table = await openTable(location, EXACT);
    await table.append(batch(100, "new"));
    await table.update({ set: { note: "varve" }, where: "id < 100" });
    await peers.call("delta_update", { location, where: "id >= 100", assignments: { note: "'rust'" } });
    await peers.call("delta_checkpoint", { location });
    deleteCommitsBefore(location, 3);
    await peers.call("delta_delete", { location, where: "id = 0" });
    const reopened = await openTable(location, EXACT);
    await reopened.delete({ where: "id = 100" });
    const rows = [...batch(0, "varve").slice(1), ...batch(100, "rust").slice(1)];
    expect(await rowsOf(table)).toEqual(rows);
    await peers.expectRows(table, rows);
  });

  it("they append at the same time, from separate processes, and lose nothing", async () => {
    const table = await newTable("delta", ORDERS, { properties: { "delta.checkpointInterval": 7 } });
    const files = await Promise.all(range(0, 30).map((id) => parquetOf("delta", ORDERS, orders(id, id + 1))));
    let [next, busy] = [30, true];
    const writes = files.map((file) => peers.call("delta_write", { location: table.location, file }));
    const theirs = Promise.all(writes).finally(() => (busy = false));
    while (busy) await table.append(orders(next, ++next));
    await theirs;

    expect(await idsOf(table)).toEqual(range(0, next));
    expect((await peers.read(table)).map((row) => row.id)).toEqual(range(0, next));
    const engines = (await table.history()).map(({ engine }) => engine);
    expect(engines).toHaveLength(next + 1);
    expect(engines.filter((engine, index) => engine !== engines[index - 1]).length).toBeGreaterThan(4);
  });
});

describe("Varve reads what PyIceberg wrote", () => {
  it("every type, in every snapshot", async () => {
    const schema = allTypes("iceberg");
    const [location, rows] = [join(tempFolder(), "table"), rowsFor("iceberg", schema)];
    await peers.call("iceberg_write", { location, file: await parquetOf("iceberg", schema, rows) });
    const table = await openTable(await peers.call("iceberg_delete", { location, where: "id = 3" }), EXACT);
    expect(await rowsOf(table)).toEqual(rows.slice(0, 2));
    expect(await rowsOf(await table.snapshot({ version: 1 }))).toEqual(rows);
    expect(await idsOf(table, "score > 1")).toEqual([2]);
  });

  it("partitions that changed, skipping files by them", async () => {
    const schema = { id: "int", key: "string", at: "timestamptz", price: "decimal(6,2)" };
    const times = ["1969-12-31T23:59:59.999999Z", "2024-02-29T23:59:59.080758Z"];
    const batch = (from) =>
      AWKWARD.map((key, id) => ({ id: from + id, key, at: times[id % 2], price: `-${id + 1}.28` }));
    const location = join(tempFolder(), "table");
    const write = async (from, partition_by) =>
      peers.call("iceberg_write", { location, file: await parquetOf("iceberg", schema, batch(from)), partition_by });
    await write(0, [["key", "identity"]]);
    const metadata = await write(100, [
      ["at", "hour"],
      ["price", "bucket[16]"],
      ["id", "truncate[10]"],
    ]);
    const table = await openTable(metadata, EXACT);
    const rows = [...batch(0), ...batch(100)];
    expect(await rowsOf(table)).toEqual(rows);
    for (const column of Object.keys(schema)) {
      const where = sql`${sql.column(column)} = ${rows[0][column]}`;
      expect(await rowsOf(table, { where })).toEqual(rows.filter((row) => row[column] === rows[0][column]));
      expect((await table.scan({ where }).plan()).filesSkipped).toBeGreaterThan(0);
    }
  });
});
