// Parquet files with any schema, stored values and footer keys, which no single writer can be asked for.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { encodeFooter } from "../../src/parquet/editable-footer.js";
import { openTable } from "../../src/index.js";
import { childrenOf } from "../../src/model/types/types.js";
import { requireTable } from "../../src/table/open.js";
import { StatementRun } from "../../src/table/run/statement-run.js";
import { commitWork } from "../../src/table/run/commit-work.js";
import { newTable, tempFolder } from "./tables.js";

const PHYSICAL = ["boolean", "int32", "int64", "int96", "float", "double", "bytes", "fixed"];
const REPETITION = ["required", "optional", "repeated"];

/** `more` has the annotations, as the fields of Thrift's `SchemaElement`. A type such as `fixed(2)` has a length. */
export function leaf(name, type, more = {}, repetition = "optional") {
  const [, physical, length] = /^(\w+)(?:\((\d+)\))?$/.exec(type);
  return { name, repetition, physical, length: length && Number(length), more, children: [] };
}

export const group = (name, children, more = {}, repetition = "optional") => ({ name, repetition, children, more });

export const repeated = (node) => ({ ...node, repetition: "repeated" });
export const required = (node) => ({ ...node, repetition: "required" });

export const [UTF8, MAP, MAP_KEY_VALUE, LIST] = [0, 1, 2, 3].map((number) => ({ field_6: number }));

export const listOf = (name, element) =>
  group(name, [repeated(group("list", [{ ...element, name: "element" }]))], LIST);

export const mapOf = (name, key, value) =>
  group(
    name,
    [
      repeated(
        group("key_value", [
          { ...key, name: "key" },
          { ...value, name: "value" },
        ]),
      ),
    ],
    MAP,
  );

/** A row, like any group, is an array of its members' values. A repeated member's value is an array of its items. */
export function parquetFile(
  columns,
  rows,
  { keys = {}, statistics = true, groupRows = Infinity, edit = (footer) => footer } = {},
) {
  const file = new ByteWriter();
  file.appendBytes(Buffer.from("PAR1"));
  const groups = [];
  for (let start = 0; start < rows.length; start += groupRows) {
    const some = rows.slice(start, start + groupRows);
    const chunks = columns.flatMap((column, index) =>
      shred(
        column,
        some.map((row) => ({ value: row[index], repetition: 0, definition: 0 })),
      ),
    );
    const written = chunks.map((chunk) => writeChunk(file, chunk, statistics));
    groups.push({ field_1: written, field_2: BigInt(file.offset), field_3: BigInt(some.length) });
  }
  const pairs = Object.entries(keys).map(([key, value]) => ({ field_1: key, field_2: value }));
  const footer = {
    field_1: 1,
    field_2: [{ field_4: "root", field_5: columns.length }, ...columns.flatMap(elementsOf)],
    field_3: BigInt(rows.length),
    field_4: groups,
    field_5: pairs.length > 0 ? pairs : undefined,
    field_6: "parquet-mr version 1.13.1 (build tests)",
  };
  const path = join(tempFolder(), "other.parquet");
  writeFileSync(path, Buffer.concat([file.getBytes(), encodeFooter(edit(footer) as never)]));
  return path;
}

function elementsOf({ name, repetition, physical, length, more, children }) {
  const type = { field_1: physical && PHYSICAL.indexOf(physical), field_2: length };
  const head = {
    ...type,
    field_3: REPETITION.indexOf(repetition),
    field_4: name,
    field_5: children.length || undefined,
  };
  return [{ ...head, ...more }, ...children.flatMap(elementsOf)];
}

/** Each leaf below the node, with its values and their repetition and definition levels. */
function shred(node, entries, parent = { path: [], repetition: 0, definition: 0 }) {
  const most = {
    path: [...parent.path, node.name],
    repetition: parent.repetition + Number(node.repetition === "repeated"),
    definition: parent.definition + Number(node.repetition !== "required"),
  };
  const own = entries.flatMap((entry) => {
    const items = entry.value === null ? [] : node.repetition === "repeated" ? entry.value : [entry.value];
    if (items.length === 0) return [{ ...entry, value: null }];
    return items.map((value, index) => ({
      value,
      repetition: index === 0 ? entry.repetition : most.repetition,
      definition: most.definition,
    }));
  });
  if (node.physical) return [{ node, most, entries: own }];
  return node.children.flatMap((child, index) =>
    shred(
      child,
      own.map((entry) => ({ ...entry, value: entry.value && entry.value[index] })),
      most,
    ),
  );
}

function writeChunk(file, { node, most, entries }, withStatistics) {
  const values = entries.map(({ value }) => value).filter((value) => value !== null);
  // Each level is a run of length one.
  const levels = ["repetition", "definition"]
    .filter((kind) => most[kind] > 0)
    .map((kind) => plain("bytes", Buffer.from(entries.flatMap((entry) => [2, entry[kind]]))));
  const bits = () => Buffer.of(values.reduce((byte, value, index) => byte | (value << index), 0));
  const data = node.physical === "boolean" ? [bits()] : values.map((value) => plain(node.physical, value));
  const page = Buffer.concat([...levels, ...data]);
  const start = BigInt(file.offset);
  const header = { field_1: entries.length, field_2: 0, field_3: 3, field_4: 3 };
  serializeTCompactProtocol(file, { field_1: 0, field_2: page.length, field_3: page.length, field_5: header });
  file.appendBytes(page);
  const size = BigInt(file.offset) - start;
  const sorted = values.toSorted((a, b) => (a < b ? -1 : 1));
  const isSigned = /^int(32|64)$/.test(node.physical) && !(node.more.field_6 >= 11 && node.more.field_6 <= 14);
  const [lower, upper] = [0, -1].map((end) =>
    isSigned && values.length ? plain(node.physical, sorted.at(end)) : undefined,
  );
  const statistics = { field_3: BigInt(entries.length - values.length), field_5: upper, field_6: lower };
  return {
    field_2: start,
    field_3: {
      ...{ field_1: PHYSICAL.indexOf(node.physical), field_2: [0, 3], field_3: most.path, field_4: 0 },
      ...{ field_5: BigInt(entries.length), field_6: size, field_7: size, field_9: start },
      field_12: withStatistics ? statistics : undefined,
    },
  };
}

function plain(physical, value) {
  if (physical === "bytes") return Buffer.concat([plain("int32", Buffer.byteLength(value)), Buffer.from(value)]);
  const array = { int32: Int32Array, int64: BigInt64Array, float: Float32Array, double: Float64Array }[physical];
  return Buffer.from(array ? array.of(value).buffer : value);
}

/** A new table whose only data file is this one, as if another writer had committed it. */
export async function tableOf(format, schema, file, { rows, properties = {}, bounds = {} }) {
  const version = format === "iceberg" && /_ns|void/.test(JSON.stringify(schema)) && { "format-version": 3 };
  const { location } = await newTable(format, schema, { properties: { ...version, ...properties } });
  return addFile(location, file, { rows, bounds });
}

/** `bounds` has the recorded lower and upper bound of some top-level columns. */
export async function addFile(location, file, { rows, bounds = {}, options = {} }) {
  const context = await requireTable(location, options);
  const { schema, spec } = (await context.format.load()).configuration;
  const bytes = readFileSync(file);
  const added = { relativePath: "other.parquet", location: `${location}/other.parquet`, size: bytes.length, rows };
  await context.store.put(added.location, bytes);
  const metrics = new Map(
    schema.flatMap(({ id, name }) =>
      bounds[name] ? [[id, { lower: bounds[name][0], upper: bounds[name][1], values: rows, nulls: 0 }]] : [],
    ),
  );
  await commitWork(context, {}, async (transaction) => {
    const run = new StatementRun(context, transaction, "append", {});
    run.added.push({ ...added, spec, partition: [], deletes: [], metrics, statistics: () => ({}) } as never);
    return run.finish({ inserted: rows });
  });
  const table = await openTable(location, { ...options, timestamps: "string" });
  const mapping = (fields) =>
    fields.map(({ id, name, type }) => ({ "field-id": id, names: [name], fields: mapping(childrenOf(type)) }));
  if (table.format === "iceberg")
    await table.alter({ setProperties: { "schema.name-mapping.default": JSON.stringify(mapping(schema)) } });
  return table;
}

/** A Delta table whose log is written by hand, for schemas that Varve would not create. */
export function deltaTableOf(fields, file, statistics?) {
  const [location, bytes] = [join(tempFolder(), "table"), readFileSync(file)];
  const schemaString = JSON.stringify({ type: "struct", fields });
  const actions = [
    { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
    {
      metaData: {
        id: "t",
        format: { provider: "parquet", options: {} },
        schemaString,
        partitionColumns: [],
        configuration: {},
      },
    },
    {
      add: {
        path: "other.parquet",
        partitionValues: {},
        size: bytes.length,
        modificationTime: 1,
        dataChange: true,
        stats: JSON.stringify(statistics),
      },
    },
  ];
  const commit = join(location, "_delta_log", `${"0".repeat(20)}.json`);
  mkdirSync(dirname(commit), { recursive: true });
  writeFileSync(commit, actions.map((action) => `${JSON.stringify(action)}\n`).join(""));
  writeFileSync(join(location, "other.parquet"), bytes);
  return openTable(location, { timestamps: "string" });
}
