import { describe, expect, it } from "vitest";
import { range } from "../../../support/tables.js";
import { column, fileOf, loadText, typesOf } from "../support.js";

const CLEAN = "id,name,amount\n1,Zoë €,1234.5\n2,,-2\n";
const ROWS = [
  { id: 1n, name: "Zoë €", amount: 1234.5 },
  { id: 2n, name: null, amount: -2 },
];

describe.each([undefined, "id long, name string, amount double"])("with the schema %s", (schema) => {
  it.each([
    ["semicolons and decimal commas", "id;name;amount\n1;Zoë €;1.234,5\n2;;-2\n"],
    ["a byte-order mark and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["empty rows", "\n;;\nid;name;amount\n\n1;Zoë €;1234.5\n;;\n;;;\n ; ; \n2;;-2\n\n"],
    ["a line of spaces", CLEAN.replace("\n2", "\n  \n,\n2")],
    ["a space after each comma", CLEAN.replaceAll(",", ", ")],
    ["a space after each comma that has a value", CLEAN.replace(/,(?!,)/g, ", ")],
    ["a header that comes again", CLEAN.replace("\n2", "\nid,name,amount\n2")],
    ["joined files with byte-order marks", CLEAN.replace("\n2", '\n\ufeff"id","name","amount"\n2')],
    ["a title", `Orders\n\n${CLEAN}`],
    ["a title with a comma", `Orders, March\n\n${CLEAN}`],
    ["a padded title of two lines", `"Orders\n\nof March",,\n,,\n${CLEAN}`],
    ["stray spaces", " id , name,amount \n 1 ,Zoë €, 1234.5\n2,,-2 \n"],
    ["a delimiter at the end of each line", CLEAN.replaceAll("\n", ",\n")],
    ["windows-1252", Buffer.from(CLEAN.replace("€", "\x80"), "latin1"), { encoding: "windows-1252" }],
    ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), { encoding: "utf-16" }],
    ["options", "id:name:amount\n1:Zoë €:1234.5\n2:NA:-2", { delimiter: ":", nullValue: "NA" }],
  ])("reads %s", async (_, content, options = {}) => {
    expect(await loadText("a.csv", content, { schema, ...options })).toEqual(ROWS);
  });
});

it("keeps a row that equals the header if it could be data", async () => {
  expect(await loadText("a.csv", "a,b\na,b\n")).toEqual([{ a: "a", b: "b" }]);
  expect(await loadText("a.csv", "a,y\na,y\n", { schema: "a string, y boolean" })).toEqual([{ a: "a", y: true }]);
});

it("matches headers in another case and order", async () => {
  expect(await loadText("a.csv", "NAME,Id\nx,1\n", { schema: "id long, name string" })).toEqual([
    { id: 1n, name: "x" },
  ]);
});

it("keeps the nulls of a file with one column", async () => {
  expect((await loadText("a.csv", 'v\na\n\n""\n')).map((row) => row.v).sort()).toEqual(["", "a", null]);
});

it("infers types that keep every digit", async () => {
  const file = fileOf(
    "a.csv",
    [
      "n,zip,id,d,exact,mixed,ok,country,day,local,instant,ip,none",
      "1,007,12345678901234567890,0.30000000000000004,0.12345678901234567891,9007199254740993,yes,NO,2024-01-31,2024-01-31 10:00,2024-01-31T10:00Z,192.168.100.200,",
      "-2,1,1,1e-7,1,0.5,FALSE,NO,2024-02-29,2024-01-31,2024-01-31 10:00:00 +02:00,192.168.100.201,",
    ].join("\n"),
  );
  expect(await typesOf(file)).toEqual({
    n: "long",
    zip: "string",
    id: "decimal(38,0)",
    d: "double",
    exact: "decimal(38,20)",
    mixed: "decimal(38,1)",
    ok: "boolean",
    country: "string",
    day: "date",
    local: "timestamp",
    instant: "timestamptz",
    ip: "string",
    none: "string",
  });
});

it("infers from the last row too", async () => {
  const text = `a,b,c\n${range(0, 30_000)
    .map((n) => `${n},${n},\n`)
    .join("")}x,0.5,2024-01-31\n`;
  expect(await typesOf(fileOf("a.csv", text))).toEqual({ a: "string", b: "double", c: "date" });
});

it.each([
  [["1,234", "1,234.5", "(5)", "−1"], {}, [1234, 1234.5, -5, -1]],
  [["1.234", "2,5", "1 000"], {}, [1234, 2.5, 1000]],
  [["1,234"], { decimal: "," }, [1.234]],
  [["1.234"], { decimal: "," }, [1234n]],
  [["1,234"], { decimal: "." }, [1234n]],
  [["Y", "0", " True"], { type: "boolean" }, [true, false, true]],
  [["03/04/2025", "13/4/2025"], {}, ["2025-04-03", "2025-04-13"]],
  [["03/04/2025 1:05 PM", "4/13/2025 12:00:01 am"], {}, ["2025-03-04T13:05:00", "2025-04-13T00:00:01"]],
  [["03.04.2025", "2025/4/3", "3-Apr-2025", "April 3, 2025"], {}, Array(4).fill("2025-04-03")],
  [["03/04/25"], { dateFormat: "DD/MM/YY" }, ["2025-04-03"]],
  [["20250403"], { dateFormat: "%Y%m%d" }, ["2025-04-03"]],
  [["2025-04-03 00:00:00", '""'], { type: "date" }, ["2025-04-03", null]],
])("reads %j with %j", async (cells, options, values) => {
  expect(await column(cells, options)).toEqual(values);
});

it.each([
  [["03/04/2025"], undefined, /"03\/04\/2025" can be read as two dates.*--date-format/],
  [["13/04/2025", "04/13/2025", "03/04/2025"], "date", /Line 4 .* two dates/],
  [["03/04/25"], "date", /--date-format/],
  [["1,234"], undefined, /"1,234" can be read as two numbers.*--decimal/],
  [[...Array(20_000).fill("1.234"), "2,5"], "double", /Line 20002 .*"2,5" has another decimal mark/],
  [["1.7"], "long", /"1.7" does not fit long/],
  [["1e-400"], "long", /does not fit long/],
  [["2024-01-31 10:00"], "date", /does not fit date/],
  [["2024-01-31T10:00:00.1234567"], "timestamp", /does not fit timestamp/],
  [["NA"], "long", /--null-value/],
  [["Total"], "long", /row of totals, remove it/],
  [[""], "long not null", /NOT NULL/],
])("refuses what it would have to guess or round (%#)", async (cells, type, message) => {
  await expect(column(cells, { type })).rejects.toThrow(message);
});

it.each([
  ['Title\n\nid,name\n1,"a\n\nb"\n\n,\nx,c\n', /Line 9 of .*a\.csv, column "id": "x" does not fit long/],
  ["id,name\n1,a\n\n2\n", /Line 4 of .*a\.csv ends before column "name"/],
  ['id,name\n1,"a\nb"\n2\n', /Line 4 of .*a\.csv ends before column "name"/],
  ["id,name\n1,a,b\n2,a,b\n", /Line 2 of .*a\.csv has more cells/],
  ['id,name\n1,"a\n2,b\n', /Line 2 of .*a\.csv has a quote/],
  ["id,name,\n1,a,\n2,b,c\n", /Line 3 of .*"c" is in column 3, which has no name/],
  ["id,name\n1,a\n \n2\n", /Line 4 of .*a\.csv ends before column "name"/],
  ["id,name\n1,a\n \nx,b\n", /Line 4 of .*a\.csv, column "id"/],
  ["id,nmae\n1,a\n", /Unknown column "nmae"/],
  ["id,ID\n1,2\n", /"id" twice/],
  ["1,a\nx,b\n", /Unknown column "1"/],
  [Buffer.from("id,name\n1,é\n", "latin1"), /not UTF-8 text.*--encoding/],
])("says where a file is wrong (%#)", async (content, message) => {
  await expect(loadText("a.csv", content, { schema: "id long, name string" })).rejects.toThrow(message);
});

it("does not take a first row of values for the header under a title", async () => {
  await expect(loadText("a.csv", "a,b\nx,y,z\nu,v,w\n")).rejects.toThrow(/Line 2 .* more cells/);
  expect(await loadText("a.csv", "name\nx|y\nu|v\nw\nz\nq\n")).toHaveLength(5);
});

it.each([
  "1,Oslo,19.90\n2,Lima,5.25\n",
  "Oslo,2024-01-31\nLima,2024-02-29\n",
  "1,2,3\n",
  "1,2,3\n4,5,6\n",
  "Oslo,1,2,4\nLima,5,8,2\n",
])("refuses to take the values in %j for names", async (content) => {
  await expect(typesOf(fileOf("a.csv", content))).rejects.toThrow(/Line 1 .* looks like values.*--no-header/);
});

it.each([
  "country,2023,2024\nPeru,1,2\n",
  "id,1\n1,2\n",
  "item,2024-01-31\nx,5\n",
  "region,1,2,3\nNorth,5,8,2\n",
  "name,No\nAda,\n",
])("takes the numbers and dates in %j for names", async (content) => {
  expect(Object.keys(await typesOf(fileOf("a.csv", content))).sort()).toEqual(content.split("\n")[0].split(",").sort());
});

it("lets an option say whether there is a header", async () => {
  const read = (options) => loadText("a.csv", "1,a\n2,b\n", options);
  expect(await read({ header: true })).toEqual([{ 1: 2n, a: "b" }]);
  expect((await read({ header: false }))[0]).toEqual({ column1: 1n, column2: "a" });
  expect((await read({ header: false, schema: "id int, name string" }))[0]).toEqual({ id: 1, name: "a" });
  await expect(read({ header: false, schema: "id int" })).rejects.toThrow(/needs a cell for each/);
});

it("does not take a header whose first name is empty for a title", async () => {
  await expect(loadText("a.csv", ",colour\nsky,blue\nsea,green\n")).rejects.toThrow(/"sky" is in column 1/);
});

it("refuses a year of two digits where the format has four", async () => {
  await expect(column(["31/01/24"], { type: "date", dateFormat: "DD/MM/YYYY" })).rejects.toThrow(/expected format/);
});

it.each([
  ["1,1,Oslo\n2,5,Lima\n", undefined, /Line 1 .* looks like values.*--no-header/],
  ["1,,Oslo\n2,5,Lima\n", undefined, /no name in the header.*--no-header/],
  [",id\n0,7\n", undefined, /no name in the header. Name each column/],
  ["day\n45322\n", "day date", /Line 2 .*"45322" looks like a spreadsheet's number for a date/],
  ['id,s\n1,"a \\"b\\" c"\n', undefined, /Line 2 .* not escaped with a backslash/],
  ["<!DOCTYPE html>\n<html>\n</html>\n", undefined, /a\.csv is a web page/],
  ["PK\x03\x04\x14\0", undefined, /a\.csv is a zip archive/],
])("names the cause of refusing %j", async (content, schema, message) => {
  await expect(loadText("a.csv", content, { schema })).rejects.toThrow(message);
});
