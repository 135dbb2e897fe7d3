import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { schemaCode } from "../../src/cli/schema-code.js";
import { connect, createRuntime, createTable, openTable } from "../../src/index.js";
import { allTypes } from "../support/all-types.js";
import { varve } from "../support/command.js";
import { ODD_ROWS, oddlyNamedTable } from "../support/odd-names.js";
import { filesIn, FORMATS, newTable, ORDERS, orders, rowsOf, tempFolder } from "../support/tables.js";

/** The value of the constant that `describe --typescript` prints. */
const evaluate = (code) =>
  new Function(
    code.replace("export const schema =", "return").replace(/ as (const;|string,)\n/g, (end) => end.slice(-2)),
  )();

function watchedRuntime() {
  const warnings = [];
  const runtime = createRuntime({ onEvent: (event) => event.type === "warning" && warnings.push(event) });
  onTestFinished(() => runtime.close());
  return { runtime, warnings };
}

describe.each(FORMATS)("%s with an expected schema", (format) => {
  it("opens a table that has gained a nullable column or member, was widened, or is stricter", async () => {
    const table = await newTable(format, {
      added: "int",
      amount: "decimal(14,2)",
      id: "long not null",
      ratio: "double",
      home: { zip: "int", city: "string not null" },
    });
    const schema = { id: "long not null", amount: "decimal(12,2)", ratio: "float", home: { city: "string" } };
    const opened = await openTable(table.location, { schema });
    await opened.append([{ id: 1, amount: "2.50", home: { city: "Oslo" } }]);
    expect(await rowsOf(opened)).toEqual([
      { added: null, amount: "2.50", id: 1n, ratio: null, home: { zip: null, city: "Oslo" } },
    ]);
  });

  it("names every column that differs, and how", async () => {
    const { location } = await newTable(format, {
      id: "long",
      Name: "string",
      amount: "decimal(12,3)",
      count: "long",
      tags: ["string"],
      scores: "map<string, struct<n: long, by: string not null>>",
      home: "string",
      tenant: "string not null",
    });
    const schema = {
      id: "long not null",
      name: "string",
      gone: "int",
      amount: "decimal(12,2)",
      count: "int not null",
      tags: ["string not null"],
      scores: "map<int, struct<n: string>>",
      home: { city: "string" },
    };
    const error = await openTable(location, { schema }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "INVALID_INPUT", table: location });
    expect(error.detail.split("\n  ")).toEqual([
      "The table does not match the schema.",
      'Column "id" can be null in the table, and is NOT NULL in the schema.',
      'Column "name" is not in the table, which has "Name".',
      'Column "gone" is not in the table.',
      'Column "amount" is decimal(12,3) in the table, and decimal(12,2) in the schema.',
      'Column "count" is long in the table, and int in the schema.',
      'Column "count" can be null in the table, and is NOT NULL in the schema.',
      'Column "tags.element" can be null in the table, and is NOT NULL in the schema.',
      'Column "scores.key" is string in the table, and int in the schema.',
      'Column "scores.value.n" is long in the table, and string in the schema.',
      'Column "scores.value.by" is NOT NULL in the table, and is not in the schema.',
      'Column "home" is string in the table, and struct<city: string> in the schema.',
      'Column "tenant" is NOT NULL in the table, and is not in the schema.',
    ]);
  });

  it.each([
    [null, "A schema is an object"],
    ["id long", "A schema is an object"],
    [{ id: "lng" }, 'Unknown type "lng" in column "id"'],
  ])("refuses the schema %j", async (schema, message) => {
    await expect(openTable((await newTable(format, ORDERS)).location, { schema })).rejects.toThrow(message);
  });

  it("checks a lake's table as it is now, and not as the lake first saw it", async () => {
    const table = await newTable(format, ORDERS);
    const lake = await connect({ warehouse: dirname(table.location), longs: "string" });
    await table.append(orders(1, 2));
    expect((await rowsOf(await lake.table("table", { schema: ORDERS })))[0].id).toBe("1");
    await table.alter({ makeOptional: ["id"] });
    await expect(lake.table("table", { schema: ORDERS })).rejects.toMatchObject({
      table: table.location,
      message: expect.stringContaining('Column "id" can be null'),
    });
  });

  it("opens a table that contradicts ifNotExists, with a warning", async () => {
    const { runtime, warnings } = watchedRuntime();
    const location = join(tempFolder(), "table");
    const create = (schema) => createTable(location, { format, schema, runtime, ifNotExists: true });
    await (await create(ORDERS)).append(orders(0, 2));
    await create({ id: "long not null" });
    expect(warnings).toEqual([]);
    expect(await (await create({ id: "string" })).scan().count()).toBe(2);
    expect(warnings).toMatchObject([
      {
        code: "SCHEMA_MISMATCH",
        table: location,
        message: expect.stringContaining('Column "id" is long in the table'),
      },
    ]);
  });

  it("warns in CREATE TABLE IF NOT EXISTS too", async () => {
    const { runtime, warnings } = watchedRuntime();
    const warehouse = tempFolder();
    const lake = await connect({ warehouse, runtime });
    const create = (columns) => lake.sql(`CREATE TABLE IF NOT EXISTS t (${columns}) USING ${format}`);
    await create("id BIGINT NOT NULL");
    await create("id BIGINT NOT NULL");
    expect(warnings).toEqual([]);
    expect(await create("id BIGINT, name STRING")).toEqual([{ message: "The table exists already." }]);
    expect(warnings).toMatchObject([
      {
        code: "SCHEMA_MISMATCH",
        table: join(warehouse, "t"),
        message: expect.stringContaining('Column "name" is not'),
      },
    ]);
  });

  it("takes what describe --typescript prints for a table with odd names", async () => {
    const table = await oddlyNamedTable(format);
    await table.append(ODD_ROWS);
    const schema = evaluate((await varve("describe", table.location, "--typescript")).stdout);
    expect(Object.keys(schema)).toEqual(Object.keys(ODD_ROWS[0]));
    expect(await rowsOf(await openTable(table.location, { schema }))).toEqual(ODD_ROWS);
  });

  it("prints a schema from which the same table can be created", async () => {
    const table = await newTable(format, { ...allTypes(format), ["__proto__"]: "map<int, struct<a: int>> not null" });
    const snapshot = await table.snapshot();
    const schema = evaluate(schemaCode(snapshot.fields));
    await openTable(table.location, { schema });
    expect(Object.entries((await (await newTable(format, schema)).describe()).schema)).toEqual(
      Object.entries(snapshot.schema),
    );
  });

  it("takes what it prints for the types that only other engines create", async () => {
    const properties = format === "delta" ? {} : { "format-version": 3 };
    const { location } = await newTable(format, { v: "boolean", list: ["boolean"], n: "binary" }, { properties });
    for (const file of filesIn(location).filter((path) => path.endsWith(".json"))) {
      const text = readFileSync(file, "utf8").replaceAll("boolean", "variant");
      writeFileSync(file, text.replaceAll("binary", format === "delta" ? "void" : "unknown"));
    }
    const schema = evaluate(schemaCode((await (await openTable(location)).snapshot()).fields));
    expect(schema).toEqual({ v: "variant", list: ["variant"], n: "void" });
    await openTable(location, { schema });
  });
});
