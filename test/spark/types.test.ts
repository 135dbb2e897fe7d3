import { describe, expect, it } from "vitest";
import { allTypeRows } from "../support/all-types.js";
import { canonical } from "../support/python.js";
import { FORMATS, newTable, range, WRITERS } from "../support/tables.js";
import { matching, spark, sparkTypes } from "./spark.js";

const without = (schema, unwanted) => Object.fromEntries(Object.entries(schema).filter(([, type]) => !unwanted(type)));

describe.each(FORMATS)("Spark reads the types that Varve writes to %s", (format) => {
  describe.each(Object.keys(WRITERS))("through the %s writer", (writer) => {
    // A `fixed` column sends a table to the in-memory writer.
    const schema = without(sparkTypes(format), (type) => writer === "duckdb" && type === "fixed(4)");
    const filled = async (schema, rows) => {
      const table = await newTable(format, schema, { properties: WRITERS[writer](format) });
      await table.append(rows);
      return table;
    };

    it("with their extremes, and finds each row by its values", async () => {
      const rows = allTypeRows(schema);
      const table = await filled(schema, rows);
      expect(await spark.rows(table)).toEqual(canonical(rows));
      for (const row of rows) expect(await spark.ids(table, matching(schema, row))).toEqual([Number(row.id)]);
    });

    // Only a flat schema goes to Iceberg's vectorised reader.
    const flat = without(schema, (type) => type.includes("<"));

    it.each([
      ["flat", flat],
      ["nested", schema],
    ])("in thousands of %s rows that repeat, as dictionary pages", async (_, schema) => {
      const samples = allTypeRows(schema);
      const rows = range(0, 5000).map((id) => ({ ...samples[id < 1000 ? 2 : (id % 7) % 3], id: BigInt(id) }));
      const table = await filled(schema, rows);
      expect(await spark.rows(table)).toEqual(canonical(rows));
      expect(await spark.ids(table, matching(schema, rows[4998]))).toEqual([4998]);
    });

    it("in thousands of rows that all differ, as plain pages", async () => {
      const rows = range(0, 6000).map((id) => distinctRow(flat, id));
      const table = await filled(flat, rows);
      expect(await spark.rows(table)).toEqual(canonical(rows));
      expect(await spark.ids(table, matching(flat, rows[5000]))).toEqual([5000]);
    });
  });

  it.each(["uncompressed", "gzip", "lz4"])("compressed as %s", async (codec) => {
    const [property] = Object.keys(WRITERS.duckdb(format));
    const table = await newTable(format, { id: "int", text: "string" }, { properties: { [property]: codec } });
    const rows = range(0, 500).map((id) => ({ id, text: `row ${id}` }));
    await table.append(rows);
    expect(await spark.rows(table)).toEqual(rows);
  });
});

function distinctRow(schema, id) {
  const signed = id - 3000;
  const moment = new Date(signed * 86_461_000).toISOString().replace(".000Z", ".000001");
  const values = {
    flag: id % 3 === 0,
    count: signed * 700_001,
    big: BigInt(signed) * 3_000_000_000_000_001n,
    ratio: signed / 4,
    score: signed / 7,
    tiny_price: (signed / 10).toFixed(1),
    price: (signed * 1.01).toFixed(2),
    nines: String(BigInt(signed) * 300_000_000_000_001n),
    wide: `${BigInt(signed) * 10n ** 24n}.0000000001`,
    day: moment.slice(0, 10),
    local: moment,
    instant: `${moment}Z`,
    text: `é${id}`.repeat(1 + (id % 60)),
    bytes: Uint8Array.of(id, id >> 8),
    small: signed,
    tiny: (id % 256) - 128,
    key: `${(id * 700_001).toString(16).padStart(8, "0")}-0000-4000-8000-000000000000`,
    digest: Uint8Array.of(id, id >> 8, 0, 255),
  };
  const columns = Object.keys(schema).map((name, index) => [name, (id + index) % 11 === 0 ? null : values[name]]);
  return { ...Object.fromEntries(columns), id: BigInt(id) };
}
