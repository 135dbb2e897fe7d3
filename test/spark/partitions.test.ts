import { describe, expect, it } from "vitest";
import { allTypeRows, allTypes } from "../support/all-types.js";
import { canonical } from "../support/python.js";
import { FORMATS, newTable, WRITERS } from "../support/tables.js";
import { expectBothRead, matching, spark } from "./spark.js";

const pick = (schema, names) => Object.fromEntries(["id", ...names].map((name) => [name, schema[name]]));

describe.each(Object.keys(WRITERS))("Spark reads the partitions of the %s writer", (writer) => {
  async function expectEachRowFound(format, schema, partitionBy, rows, properties = {}) {
    const options = { partitionBy, timestamps: "string", properties: { ...WRITERS[writer](format), ...properties } };
    const table = await newTable(format, schema, options);
    await table.append(rows);
    await expectBothRead(table, rows);
    for (const row of rows) expect(await spark.ids(table, matching(schema, row))).toEqual([Number(row.id)]);
    return table;
  }

  describe.each(FORMATS)("in %s", (format) => {
    it("by a column of each type", async () => {
      const names = "flag count big ratio score tiny_price price nines wide day local instant".split(" ");
      const schema = pick(allTypes(format), [...names, ...(format === "delta" ? ["small", "tiny"] : ["bytes"])]);
      await expectEachRowFound(format, schema, Object.keys(schema).slice(1), allTypeRows(schema));
    });

    it("by text that a path must escape", async () => {
      const texts = [
        "A/A",
        "B B",
        "ID$",
        "a+b",
        "%2F",
        "x=y",
        "null",
        "..",
        " pad ",
        "a:b#c?d*",
        "é名🧊",
        "\ufeffmark",
        "a\nb",
        "'\"\\",
      ];
      // In Delta an empty partition value is null.
      const rows = [...texts, null, ...(format === "iceberg" ? [""] : [])].map((text, id) => ({ id, "x%20x": text }));
      const table = await newTable(
        format,
        { id: "int", "x%20x": "string" },
        { partitionBy: ["x%20x"], properties: WRITERS[writer](format) },
      );
      await table.append(rows);
      await expectBothRead(table, rows);
      const filter = rows.map((row) => matching({ "x%20x": "string" }, row)).join(" OR ");
      expect(await spark.rows(table, { where: filter })).toEqual(rows);
      await spark.run(table, "DELETE FROM $table WHERE id % 2 = 0");
      await table.delete({ where: "id = 1" });
      await expectBothRead(
        table,
        rows.filter(({ id }) => id % 2 === 1 && id !== 1),
      );
    });

    it("with column names that Parquet, Avro and SQL give a meaning", async () => {
      const names = ["a b", "a.b", "1st", "名前", "a,;{}()=", "a`'\"b", "select", "a_x20b"];
      const schema = Object.fromEntries(["id", ...names].map((name) => [name, "int"]));
      const rows = [0, 1].map((id) => Object.fromEntries(Object.keys(schema).map((name, at) => [name, id + at * 10])));
      const mapping = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
      await expectEachRowFound(format, schema, ["a b", "1st", "名前"], rows, mapping);
    });
  });

  describe("by Iceberg's transforms", () => {
    const rowsOfEach = (names, values) =>
      [...values, null].map((value, id) => ({ id, ...Object.fromEntries(names.map((name) => [name, value])) }));

    /** Spark works out each row's partition anew, to compare with the one that Varve recorded. */
    async function expectSparkAgrees(transforms, schema, rows) {
      const table = await expectEachRowFound("iceberg", { id: "int", ...schema }, transforms, rows);
      const computed = transforms.map((text) => `iceberg.system.${text.replace(/^(year|month|day|hour)/, "$1s")}`);
      const judged = await spark.rows(table, { select: `id, _partition, struct(${computed.join(", ")}) AS computed` });
      for (const row of judged) expect(Object.values(row._partition)).toEqual(Object.values(row.computed));
    }

    const MOMENTS = ["1969-12-31T23:59:59.999999", "1970-01-01T00:00:00", "1900-03-01T01:00:00", "2024-02-29T23:30:00"];

    it.each([
      ["date", ["year", "month", "day"], MOMENTS.map((moment) => moment.slice(0, 10))],
      ["timestamp", ["year", "month", "day", "hour"], MOMENTS],
      ["timestamptz", ["year", "month", "day", "hour"], MOMENTS.map((moment) => `${moment}Z`)],
    ])("of a %s, on both sides of 1970", (type, units, values) => {
      const names = units.map((unit) => `by_${unit}`);
      const transforms = units.map((unit) => `${unit}(by_${unit})`);
      const schema = Object.fromEntries(names.map((name) => [name, type]));
      return expectSparkAgrees(transforms, schema, rowsOfEach(names, values));
    });

    it("into buckets", () => {
      const names = "count big tiny_price price nines wide day local instant text bytes".split(" ");
      const schema = { ...pick(allTypes("iceberg"), names), id: "long" };
      const transforms = names.map((name) => `bucket(1000, ${name})`);
      return expectSparkAgrees(transforms, schema, allTypeRows(schema));
    });

    it("by truncation", () => {
      const schema = { count: "int", big: "long", price: "decimal(6,2)", text: "string", bytes: "binary" };
      const rows = [
        { id: 0, count: -1, big: -(2n ** 62n), price: "-1.28", text: "🧊é名前", bytes: Uint8Array.of(255, 0, 1, 2) },
        { id: 1, count: 0, big: 2n ** 63n - 1n, price: "0.00", text: "", bytes: Uint8Array.of() },
        { id: 2, count: 7, big: 3n, price: "9999.99", text: "a/b c", bytes: Uint8Array.of(128) },
        { id: 3, count: null, big: null, price: null, text: null, bytes: null },
      ];
      const transforms = Object.keys(schema).map((name) => `truncate(3, ${name})`);
      return expectSparkAgrees(transforms, schema, rows);
    });
  });
});

describe.each(FORMATS)("Spark trusts the bounds in %s", (format) => {
  it.each(Object.keys(WRITERS))("of long strings, NaN and microseconds from the %s writer", async (writer) => {
    const schema = { id: "int", text: "string", score: "double", at: "timestamptz" };
    const table = await newTable(format, schema, { properties: WRITERS[writer](format) });
    const rows = [
      { id: 0, text: "\uffff".repeat(40), score: 1, at: "2024-01-01T00:00:00.000001Z" },
      { id: 1, text: "\u{10ffff}".repeat(40), score: NaN, at: "2024-01-01T00:00:00.080758Z" },
      { id: 2, text: `${"a".repeat(15)}\ud7ff${"🧊".repeat(300)}`, score: Infinity, at: "1969-12-31T23:59:59.999999Z" },
    ];
    await table.append(rows.slice(0, 2));
    await table.append(rows.slice(2));
    for (const row of rows) expect(await spark.rows(table, { where: matching(schema, row) })).toEqual(canonical([row]));
    expect(await spark.ids(table, "score > 2")).toEqual([1, 2]);
  });
});
