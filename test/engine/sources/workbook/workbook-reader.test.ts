import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable, writeTable } from "../../../../src/index.js";
import { FORMATS, newTable, rowsOf, tempFolder } from "../../../support/tables.js";
import { raw, styled, workbookOf, zipOf } from "../../../support/workbooks.js";

const AS_TEXT = { timestamps: "string" } as const;

/** The rows of a new table, or of one with this schema. */
async function load(file, { schema = undefined, ...options } = {}) {
  const location = join(tempFolder(), "table");
  await writeTable(location, { file, ...options }, { format: "iceberg", schema });
  return rowsOf(await openTable(location, AS_TEXT));
}

/** A sheet with these cells in a column `v`. */
const column = (cells, options = {}) =>
  workbookOf({ Data: [["id", "v"], ...cells.map((cell, index) => [index, cell])] }, options);
const values = async (file, type = undefined, options = {}) =>
  (await load(file, { schema: type && { id: "long", v: type }, ...options })).map(({ v }) => v);

const NOT_FOUND = raw('t="e"', "<f>NA()</f><v>#N/A</v>");

it("finds the table under a title, and infers its types", async () => {
  const rows = [
    [],
    [null, "Sales,\nby day"],
    [null, "id", "day", "at", "share", "paid", "code", "zip", "noted"],
    [
      null,
      1,
      styled("german", 45_000),
      styled("timestamp", 45_000.75),
      styled("percent", 0.155),
      true,
      "12",
      styled("zip", 501),
      "2024-01-31",
    ],
    [],
    [null, 2, null, styled("date", 45_001.5), styled("days", 2), false, "1.10", styled("zip", 10_001)],
  ];
  expect(await load(workbookOf({ Empty: [], Data: rows, ".lookup": [["x"]] }, { merged: ["B2:I2"] }))).toEqual([
    {
      id: 1n,
      day: "2023-03-15",
      at: "2023-03-15T18:00:00",
      share: 0.155,
      paid: true,
      code: 12,
      zip: "00501",
      noted: "2024-01-31",
    },
    { id: 2n, day: null, at: "2023-03-16T12:00:00", share: 2, paid: false, code: 1.1, zip: "10001", noted: null },
  ]);
});

it("keeps long ids that are stored as text", async () => {
  expect(await values(column(["12", "1234567890123456"]))).toEqual(["12", "1234567890123456"]);
});

it("reads both epochs, around the leap day that 1900 did not have", async () => {
  const days = [1, 59, 61].map((serial) => styled("date", serial));
  expect(await values(column(days), "date")).toEqual(["1900-01-01", "1900-02-28", "1900-03-01"]);
  const settings = '<workbookPr date1904="true"/>';
  expect(await values(column(days, { settings }), "date")).toEqual(["1904-01-02", "1904-02-29", "1904-03-02"]);
});

it("reads times, durations, and text in every form", async () => {
  const cells = [
    styled("time", 0.5000058),
    styled("duration", 1.5),
    raw('t="s"', "<v>1</v>"),
    raw('t="str"', "<f>A1</f><v>a&amp;b</v>"),
    raw('t="str"', '<f>""</f><v></v>'),
    "",
    " &#128512;_x000D_\r\n_x005F_x000D_\u2028",
  ];
  const strings = "<x:si/><x:si><x:r><x:t>東</x:t></x:r><x:r><x:t>京</x:t></x:r><x:rPh><x:t>トウ</x:t></x:rPh></x:si>";
  const texts = ["12:00:00.501", "36:00:00", "東京", "a&b", null, "", " 😀\r\n_x000D_\u2028"];
  expect(await values(column(cells, { strings }), "string")).toEqual(texts);
});

it("gives a decimal the digits that a spreadsheet shows, and a double all of them", async () => {
  const file = column([raw("", "<f>3*1.1</f><v>3.3000000000000003</v>"), raw("", "<v>1.1000000000000001</v>"), 1e-7]);
  expect(await values(file, "decimal(12,7)")).toEqual(["3.3000000", "1.1000000", "0.0000001"]);
  expect(await values(file)).toEqual([3 * 1.1, 1.1, 1e-7]);
});

it("never reads a number by the decimal mark of the text beside it", async () => {
  const file = column([1.234, "2,5"]);
  await expect(values(file, "double")).rejects.toThrow(/Row 3 of .*"2,5".*--decimal/);
  expect(await values(file, "double", { decimal: "," })).toEqual([1.234, 2.5]);
});

it("repeats a cell that is merged down a column", async () => {
  expect(await values(column(["north", null, null], { merged: ["B2:B3"] }))).toEqual(["north", "north", null]);
});

it("takes the sheet by name, and needs one if several have data", async () => {
  const file = workbookOf({ Notes: [["Read me"]], "Q1 &amp; Q2": [[7, "x"]] });
  await expect(load(file)).rejects.toThrow(/several sheets: "Notes", "Q1 & Q2".*--sheet/);
  await expect(load(file, { sheet: "Q3" })).rejects.toThrow(/no sheet "Q3". Its sheets are: "Notes"/);
  await expect(load(file, { sheet: "q1 & q2" })).rejects.toThrow(/--no-header/);
  expect(await load(file, { sheet: "q1 & q2", header: false })).toEqual([{ column1: 7n, column2: "x" }]);
});

describe("a cell with no value to give", () => {
  it.each([
    [NOT_FOUND, /has the error "#N\/A".*--null-value/],
    [raw("", "<f>1+1</f><v/>"), /formula with no saved value/],
    [styled("date", 60), /29 February 1900/],
    [styled("date", -1), /no day in the workbook's calendar/],
    [raw('t="s"', "<v>9</v>"), /is damaged/],
  ])("is refused by name: %j", async (cell, message) => {
    const error = await values(column([1, cell])).catch((failure) => failure);
    expect(error).toMatchObject({ row: 3, message: expect.stringMatching(message) });
    expect(error.message).toContain("cell B3");
  });

  it("can stand for null", async () => {
    expect(await values(column([1, NOT_FOUND]), "int", { nullValue: "#N/A" })).toEqual([1, null]);
  });
});

it.each(FORMATS)("names a bad row as the sheet numbers it, or sets it aside (%s)", async (format) => {
  const rows = [["id", "note"], [1, "a\n\nb"], [], ["two", "c"], [3, NOT_FOUND], [4, "d"]];
  const [table, file] = [await newTable(format, { id: "int", note: "string" }), workbookOf({ Data: rows })];
  await expect(table.append({ file, nullValue: "#N/A" })).rejects.toMatchObject({ row: 4, column: "id" });
  const bad = [];
  await table.append({ file }, { onBadRow: (row, error) => void bad.push([error.row, row]) });
  expect(bad).toEqual([
    [4, { id: "two", note: "c" }],
    [5, { id: "3", note: "#N/A" }],
  ]);
  expect(await rowsOf(table)).toEqual([
    { id: 1, note: "a\n\nb" },
    { id: 4, note: "d" },
  ]);
});

describe("a file that is no workbook, or too large a one", () => {
  const SHEET = "xl/sheet0.xml";
  const fileOf = (name, bytes) => {
    const path = join(tempFolder(), name);
    writeFileSync(path, bytes);
    return path;
  };
  const sheet = (xml) => column([], { parts: { [SHEET]: `<worksheet><sheetData>${xml}</sheetData></worksheet>` } });
  const cell = (reference) => `<c r="${reference}" t="s"><v>0</v></c>`;

  it.each([
    ["xls", () => fileOf("a.xls", "x"), /\.xls format.*Save it as \.xlsx/],
    ["encrypted", () => fileOf("a.xlsx", Buffer.from("d0cf11e0a1b11ae1", "hex")), /is encrypted, or/],
    ["ods", () => fileOf("a.xlsx", zipOf({ "content.xml": "" })), /OpenDocument/],
    ["text", () => fileOf("a.xlsx", "a,b\n"), /not an \.xlsx workbook/],
    ["cut short", () => fileOf("a.xlsx", readFileSync(column([1])).subarray(0, 500)), /cut short/],
    ["checksum", () => column([1], { claims: { [SHEET]: { checksum: 1 } } }), /checksum/],
    ["large", () => column([1], { claims: { [SHEET]: { size: 2 ** 31 } } }), /more than 1 GiB/],
    ["larger than it claims", () => column([1], { claims: { [SHEET]: { size: 9 } } }), /too many bytes/],
    ["one long text", () => sheet("x".repeat(5e6)), /more than 4 MiB/],
    ["deep", () => sheet("<a>".repeat(200)), /nested more than/],
    ["unclosed", () => sheet("<row>"), /not valid XML/],
    ["rows twice", () => sheet('<row r="2"/><row r="2"/>'), /out of order/],
    ["sparse", () => sheet(`<row>${cell("XFD1")}</row>${`<row>${cell("A")}</row>`.repeat(70_000)}`), /more than 1 GiB/],
  ])("is refused with its cause: %s", async (_, make, message) => {
    await expect(load(make())).rejects.toThrow(message);
  });
});
