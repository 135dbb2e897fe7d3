import { readFileSync } from "node:fs";
import { join } from "node:path";
import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { describe, expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { editFooter } from "../../../src/engine/parquet/footer/footer-edits.js";
import { textLiteral } from "../../../src/engine/sql/sql-text.js";
import { checkTable } from "../../../src/index.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { findTable } from "../../../src/table/locate/locate.js";
import { ODD_PATHS, ODD_ROWS, oddlyNamedTable } from "../../support/odd-names.js";
import { filesIn, FORMATS, newTable, rowsOf, tempFolder, WRITERS } from "../../support/tables.js";

const footerOf = async (path) => parquetMetadataAsync(await asyncBufferFromFile(path));
const leavesOf = async (path) =>
  (await footerOf(path)).row_groups[0].columns.map((chunk) => chunk.meta_data.path_in_schema);
const dataFiles = ({ location }) => filesIn(location).filter((file) => file.endsWith(".parquet"));

describe.each(FORMATS)("names that DuckDB cannot write, in a %s table", (format) => {
  it.each(Object.keys(WRITERS))("are in the files of the %s writer, each with its own statistics", async (writer) => {
    const table = await oddlyNamedTable(format, { properties: WRITERS[writer](format) });
    await table.append(ODD_ROWS);
    expect(await leavesOf(dataFiles(table)[0])).toEqual(ODD_PATHS);
    expect(await rowsOf(table)).toEqual(ODD_ROWS);

    const state = await (await findTable(table.location, {})).format.load();
    const [file] = (await state.files(ALL_ROWS)).files;
    const { schema } = state.configuration;
    const fields = [...schema.slice(1, 7), ...schema[7].type.fields];
    expect(fields.map((field) => file.statistics(field).lower)).toEqual([
      100, 101, 102, 103, 104, 105, 110, 111, 112, 113, 114, 115,
    ]);
    expect((await checkTable(table.location)).problems).toEqual([]);
  });

  it("survive a rewrite, and reach exports and Arrow", async () => {
    const table = await oddlyNamedTable(format);
    await table.append(ODD_ROWS);
    await table.delete({ where: "id = 1" });
    for (const file of dataFiles(table)) expect(await leavesOf(file)).toEqual(ODD_PATHS);
    expect(await rowsOf(table)).toEqual(ODD_ROWS.slice(1));

    const [parquet, json] = ["out.parquet", "out.jsonl"].map((name) => join(tempFolder(), name));
    await table.scan().toFile(parquet);
    expect(await leavesOf(parquet)).toEqual(ODD_PATHS);
    await table.scan().toFile(json);
    expect(JSON.parse(readFileSync(json, "utf8"))).toEqual({
      ...ODD_ROWS[1],
      map: Object.fromEntries(ODD_ROWS[1].map),
    });
    const { schema } = (await table.scan().batches().next()).value;
    expect(schema.names).toEqual(Object.keys(ODD_ROWS[1]));
    expect(schema.fields[7].type.children.map((field) => field.name)).toEqual(Object.keys(ODD_ROWS[1].struct));
  });
});

it.each([
  ["delta", { "delta.columnMapping.mode": "id" }],
  ["iceberg", {}],
])("both writers give the columns of a %s file the same physical names and field ids", async (format, properties) => {
  const schema = { id: "int", nested: "list<struct<a: map<string, struct<b: int>>>>" };
  const table = await newTable(format, schema, { properties });
  const rows = [{ id: 1, nested: [{ a: { k: { b: 2 } } }] }];
  await table.append(rows);
  await table.update({ set: { id: 2 }, where: "id = 1" });
  const footers = await Promise.all(dataFiles(table).map(footerOf));
  expect(footers.map((footer) => footer.created_by.split(" ")[0]).sort()).toEqual(["DuckDB", "varve"]);
  const [one, other] = footers.map(({ schema }) => schema.slice(1).map(({ name, field_id }) => [name, field_id]));
  expect(one).toEqual(other);
  expect(one.at(-1)[1]).toBeGreaterThan(2);
});

it("rewrites a footer that it does not edit with the same content", async () => {
  const path = join(tempFolder(), "any.parquet");
  const columns = "range::TINYINT AS a, 1.5 AS b, now() AS c, uuid() AS d, [{e: 'f'}] AS g, 'nan'::DOUBLE AS h";
  await withSession(undefined, (session) =>
    session.run(`COPY (SELECT ${columns} FROM range(99)) TO ${textLiteral(path)}`),
  );
  const before = readFileSync(path);
  expect(editFooter(path, () => undefined)).toBe(before.length);
  expect(readFileSync(path).equals(before)).toBe(true);
});

it.each(FORMATS)(
  "lists and maps have their logical types in every file of a %s table, and in exports",
  async (format) => {
    const files = [];
    for (const writer of Object.values(WRITERS)) {
      const table = await newTable(format, { a: "struct<b: map<string, list<int>>>" }, { properties: writer(format) });
      await table.append([{ a: { b: new Map([["k", [1]]]) } }]);
      const exported = join(tempFolder(), "out.parquet");
      await table.scan().toFile(exported);
      files.push(dataFiles(table)[0], exported);
    }
    for (const file of files) {
      const groups = (await footerOf(file)).schema.filter((element) => element.num_children && element.logical_type);
      expect(groups.map(({ name, logical_type }) => `${name} ${logical_type.type}`)).toEqual(["b MAP", "value LIST"]);
    }
  },
);
