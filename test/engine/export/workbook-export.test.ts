import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connect, openTable, writeTable } from "../../../src/index.js";
import { newTable, rowsOf, tempFolder } from "../../support/tables.js";

const lake = await connect();
const newFile = () => join(tempFolder(), "out.xlsx");

it("loads back with every value equal", async () => {
  const schema =
    "id long, text string, amount decimal(30,2), x double, f float, day date, at timestamptz, clock time, ok boolean, tags list<string>, bytes binary";
  const texts = ["=1+1", "007", "", " a\r\n\t", "_x000D_", "_x0041\x01", "_x005F_x0041_", "\0\ufffe<&>😀", "#N/A"];
  const rows = [
    ...texts.map((text, id) => ({ id, text })),
    {
      id: 20,
      amount: "1234567890123.45",
      x: 0.1 + 0.2,
      f: 0.1,
      day: "1900-03-01",
      at: "9999-12-31T23:59:59.999Z",
      clock: "23:59:59.999",
      ok: false,
    },
    {
      id: 2n ** 62n,
      amount: "12345678901234567.89",
      x: NaN,
      day: "1899-12-31",
      at: "2024-01-01T00:00:00.000001Z",
      clock: "00:00:00",
      tags: ["a"],
      bytes: Uint8Array.of(0, 7),
    },
  ];
  const [table, copy] = await Promise.all([newTable("iceberg", schema), newTable("iceberg", schema)]);
  await table.append(rows);
  const file = newFile();
  expect(await table.scan().toFile(file, { sheet: "P&L", inexactAsText: true })).toBe(rows.length);
  await copy.append({ file, sheet: "P&L" });
  const exactly = async ({ location }) => rowsOf(await openTable(location, { timestamps: "string" }));
  expect(await exactly(copy)).toEqual(await exactly(table));
});

it("gives a new table its text back as text", async () => {
  const [file, location] = [newFile(), join(tempFolder(), "table")];
  const row = { id: 1n, code: "1.10", day: "01/02/2024", answer: "yes" };
  const table = await newTable("delta", "id long, code string, day string, answer string");
  await table.append([row]);
  await table.scan().toFile(file);
  await writeTable(location, { file });
  expect(await rowsOf(await openTable(location))).toEqual([row]);
});

it.each([
  ["1234567890123456", /15 digits.*--inexact-as-text/],
  ["TIMESTAMP '2024-01-01 00:00:00.000001'", /milliseconds/],
  ["DATE '1900-02-28'", /March 1900/],
  ["'nan'::DOUBLE", /no NaN/],
  ["repeat('x', 32768)", /32768 characters/],
])("refuses %s by row and column, and leaves no file", async (value, message) => {
  const folder = tempFolder();
  const exporting = lake.sql(`COPY (SELECT ${value} AS v) TO '${folder}/out.xlsx'`);
  await expect(exporting).rejects.toMatchObject({ row: 1, column: "v", message: expect.stringMatching(message) });
  expect(readdirSync(folder)).toEqual([]);
});

it("refuses a name that no sheet can have", async () => {
  await expect(lake.sql("SELECT 1").toFile(newFile(), { sheet: "a/b" })).rejects.toThrow("cannot name a sheet");
});
