import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { describe, expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { editFooter } from "../../../src/engine/parquet/footer/footer-edits.js";
import { exportParquet } from "../../../src/engine/export/parquet-export.js";
import { connect } from "../../../src/index.js";
import { decodeVariant } from "../../conformance/variant.js";
import { FORMATS, newTable, tempFolder } from "../../support/tables.js";

async function exported(query, name) {
  const folder = tempFolder();
  await (await connect({ warehouse: folder })).sql(query).toFile(join(folder, name));
  return join(folder, name);
}

const textOf = async (query, name) => readFileSync(await exported(query, name), "utf8");

const WIDE = "12345678901234567890123456789.123456789";

describe("variants in exports", () => {
  it("are written to Parquet at any depth, as groups of two required byte strings", async () => {
    const path = await exported(
      `SELECT ${WIDE}::VARIANT AS top, {items: [1::VARIANT, NULL, 'a'::VARIANT]} AS struct,
        MAP {'k': '{"a": 1, "A": [2]}'::JSON::VARIANT} AS map`,
      "out.parquet",
    );
    const { schema } = await parquetMetadataAsync(await asyncBufferFromFile(path));
    const groups = schema.flatMap((element, index) =>
      element.logical_type?.type === "VARIANT" ? [schema.slice(index, index + 3)] : [],
    );
    expect(groups.map((group) => group.map(({ name, repetition_type }) => `${repetition_type} ${name}`))).toEqual(
      ["top", "element", "value"].map((name) => [`OPTIONAL ${name}`, "REQUIRED metadata", "REQUIRED value"]),
    );

    // Without its annotation (the logical type 16), a variant is read as its two byte strings.
    editFooter(path, ({ field_2: elements }) => {
      for (const element of elements) if (element.field_10?.field_16) element.field_10 = undefined;
    });
    const [row] = await parquetReadObjects({ file: await asyncBufferFromFile(path), utf8: false });
    const decode = (parts) => (parts ? decodeVariant(parts.metadata, parts.value) : null);
    expect([decode(row.top), row.struct.items.map(decode), decode(row.map.k)]).toEqual([
      WIDE,
      [1, null, "a"],
      { a: 1, A: [2] },
    ]);
  });

  it("are refused by column where Parquet's encoding has no such type", async () => {
    await expect(exported("SELECT [(INTERVAL 1 DAY)::VARIANT] AS spans", "out.parquet")).rejects.toThrow(/"spans"/);
  });

  it("keep every digit of a number in text, and tell it from a string", async () => {
    const query = `SELECT ${WIDE}::VARIANT AS a, '12'::VARIANT AS b, 'NaN?'::VARIANT AS c, ['nan'::DOUBLE::VARIANT] AS d`;
    expect(await textOf(query, "out.jsonl")).toBe(`{"a":${WIDE},"b":"12","c":"NaN?","d":["NaN"]}\n`);
    expect(await textOf(query, "out.csv")).toBe(`a,b,c,d\n${WIDE},"""12""",NaN?,"[""NaN""]"\n`);
  });
});

it("keeps the sign of a zero that is the key of a map", async () => {
  expect(await textOf("SELECT MAP {'-0.0'::DOUBLE: 1} AS m", "out.jsonl")).toBe('{"m":{"-0.0":1}}\n');
});

it("refuses a struct with no members for Parquet by its column, and leaves no file", async () => {
  const folder = tempFolder();
  const rows = (await connect({ warehouse: folder })).sql("SELECT {items: {}} AS outer_one");
  await expect(rows.toFile(join(folder, "out.parquet"))).rejects.toMatchObject({
    code: "UNSUPPORTED",
    message: expect.stringContaining('"outer_one.items"'),
  });
  expect(readdirSync(folder)).toEqual([]);
});

it.each(FORMATS)("exports a %s table's logical names to Parquet, at every depth", async (format) => {
  const properties = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
  const table = await newTable(format, { __varve_row: ["struct<__varve_a: int>"], plain: "int" }, { properties });
  const rows = [{ __varve_row: [{ __varve_a: 1 }], plain: 2 }];
  await table.append(rows);
  const path = join(tempFolder(), "out.parquet");
  await table.scan().toFile(path);
  expect(await parquetReadObjects({ file: await asyncBufferFromFile(path) })).toEqual(rows);
});

it("refuses rows of no columns for Parquet, where DuckDB would write a column of its own", async () => {
  const path = join(tempFolder(), "out.parquet");
  const exporting = withSession(undefined, (session) => exportParquet(session, "SELECT 1", [], path));
  await expect(exporting).rejects.toThrow(/no columns/);
});
