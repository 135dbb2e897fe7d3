import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { range } from "../../../support/tables.js";
import { load, loadText } from "../support.js";

const schema = "id string, note string";
const MIXED = '\ufeff"id",note\r\n1,"a\r\nb\rc\n"\n2,5" wide\r3,"""\r"\r\n';
const NOTES = ["a\r\nb\rc\n", '5" wide', '"\r'];

it.each([
  ["a file", () => loadText("a.csv", MIXED, { schema })],
  ["gzip", () => loadText("a.csv.gz", gzipSync(MIXED), { schema })],
  ["UTF-16", () => loadText("a.csv", Buffer.from(MIXED, "utf16le"), { schema, encoding: "utf-16" })],
  ["a stream", () => load(Readable.from([Buffer.from(MIXED)]), { schema, fileFormat: "csv" })],
  ["a delimiter of two bytes", () => loadText("a.csv", MIXED.replaceAll(",", "§"), { schema, delimiter: "§" })],
])("reads mixed line ends in %s, and keeps those inside quotes", async (_, read) => {
  expect((await read()).map(({ note }) => note)).toEqual(NOTES);
});

it("follows quotes and line ends from one block of a large file to the next", async () => {
  const notes = range(0, 600).map((id) => '"\r\n,'.repeat(id));
  const rows = notes.map((note, id) => `${id},"${note.replaceAll('"', '""')}"${["\r\n", "\n", "\r"][id % 3]}`);
  expect((await loadText("a.csv", `id,note\n${rows.join("")}`, { schema })).map(({ note }) => note)).toEqual(notes);
});

it.each(["\r\n", "\n", "\r"])("keeps the rows under a name with another kind of line break than %j", async (end) => {
  const name = end === "\n" ? "a\r\nb" : "a\nb";
  expect(await loadText("a.csv", `"${name}",c${end}x,y${end}`)).toEqual([{ [name]: "x", c: "y" }]);
});

it("reads large cells whose lines look like rows", async () => {
  const note = "7,x\n".repeat(25_000);
  const rows = await loadText("a.csv", `id,note\n${`1,"${note}"\n`.repeat(200)}`, { schema });
  expect(rows.map((row) => row.note === note)).toEqual(Array(200).fill(true));
});

it("keeps a space inside quotes where each comma has a space after it", async () => {
  expect((await loadText("a.csv", 'id, note\n1, " a"\n2, b\n', { schema })).map(({ note }) => note)).toEqual([
    " a",
    "b",
  ]);
});

it("reads JSON Lines with mixed line ends", async () => {
  expect(await loadText("a.jsonl", '{"id":"1"}\r{"id":"2"}\r\n{"id":"3"}\n', { schema })).toHaveLength(3);
});

it.each([
  ["two quoted parts", () => 'id,note\r\n1,a\r2,"a" "b"\n', /Line 3 of .*a\.csv has a quote/],
  ["a short row", () => "id,note\r\n1,a\r2\n", /Line 3 of .*a\.csv ends before column "note"/],
  ["a row of 33 MiB", () => `id,note\n1,${"x".repeat(33 * 2 ** 20)}\n`, /Line 2 of .*a\.csv is longer than 16 MiB/],
  [
    "a row that quotes the engine's complaints",
    () => 'id,note\n1,"state machine reached an invalid state\nExpected Number of Columns: 2 Found: 1\n",x\n',
    /Line 2 of .*a\.csv has more cells/,
  ],
])("names the line of %s", async (_, text, message) => {
  await expect(loadText("a.csv", text(), { schema })).rejects.toThrow(message);
});

it("refuses gzipped JSON whose checksum is wrong", async () => {
  const bytes = gzipSync('{"id":"1"}\n'.repeat(60_000), { level: 0 });
  bytes.write("2", bytes.lastIndexOf('"1"') + 1);
  await expect(loadText("a.json.gz", bytes, { schema })).rejects.toThrow(/Cannot read .*a\.json\.gz/);
});
