import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateRawSync } from "node:zlib";
import { tempFolder } from "./tables.js";

// Workbooks made by hand, for what the peers in test/interop cannot be made to write.

const words = (size, ...values) =>
  Buffer.concat(values.map((value) => Buffer.from(Uint32Array.of(value).buffer, 0, size)));

/** A ZIP archive of parts by name. `claims` overrides the `size` or the `checksum` that the directory gives a part. */
export function zipOf(parts, claims = {}) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(parts)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(bytes);
    const { size = bytes.length, checksum = crc32(bytes) } = claims[path] ?? {};
    const header = [words(2, 20, 0, 8, 0, 0), words(4, checksum, packed.length, size), words(2, name.length, 0)];
    directory.push(words(4, 0x02014b50), words(2, 20), ...header, words(2, 0, 0, 0), words(4, 0, offset), name);
    files.push(Buffer.concat([words(4, 0x04034b50), ...header, name, packed]));
    offset += files.at(-1).length;
  }
  const [listing, count] = [Buffer.concat(directory), files.length];
  const end = [words(4, 0x06054b50), words(2, 0, 0, count, count), words(4, listing.length, offset), words(2, 0)];
  return Buffer.concat([...files, listing, ...end]);
}

/** A cell's XML, where a string, a number or a boolean will not do. */
export const raw = (attributes, content) => ({ xml: `${attributes}>${content}` });

const STYLES = { date: 14, timestamp: 22, time: 21, duration: 46, percent: 10, zip: 164, days: 165, german: 166 };
const CODES = ["00000", "0.0 &quot;days&quot;;[Red]0\\d", "[$-407]d\\. mmmm yyyy;@"];

export const styled = (style, number) => raw(`s="${Object.keys(STYLES).indexOf(style) + 1}"`, `<v>${number}</v>`);

function cellXml(value, column, row) {
  if (value === null) return "";
  const { xml } =
    typeof value === "object"
      ? value
      : typeof value === "string"
        ? raw('t="inlineStr"', `<is><t>${value}</t></is>`)
        : raw(typeof value === "boolean" ? 't="b"' : "", `<v>${Number(value)}</v>`);
  return `<c r="${String.fromCharCode(65 + column)}${row}" ${xml}</c>`;
}

/** The path of a workbook whose sheets are these rows by name. A name that starts with a dot is hidden. */
export function workbookOf(sheets, { settings = "", strings = "", merged = [], claims = {}, parts = {} } = {}) {
  const names = Object.keys(sheets);
  const link = (id, type, target) => `<Relationship Id="${id}" Type="http://x/${type}" Target="${target}"/>`;
  const sheetXml = (rows) =>
    `<worksheet><sheetData>${rows
      .map((cells, at) => `<row r="${at + 1}">${cells.map((it, column) => cellXml(it, column, at + 1)).join("")}</row>`)
      .join("")}</sheetData>${merged.map((range) => `<mergeCell ref="${range}"/>`).join("")}</worksheet>`;
  const listed = names.map(
    (name, at) => `<sheet name="${name}" r:id="s${at}"${name[0] === "." ? ' state="hidden"' : ""}/>`,
  );
  const formats = CODES.map((code, at) => `<numFmt numFmtId="${164 + at}" formatCode="${code}"/>`);
  const styles = [0, ...Object.values(STYLES)].map((id) => `<xf numFmtId="${id}"/>`);
  const all = {
    "_rels/.rels": `<Relationships>${link("w", "officeDocument", "xl/workbook.xml")}</Relationships>`,
    "xl/workbook.xml": `<workbook>${settings}<sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${[
      ...names.map((_, at) => link(`s${at}`, "worksheet", `/xl/sheet${at}.xml`)),
      link("t", "sharedStrings", "strings.xml"),
      link("y", "styles", "styles.xml"),
    ].join("")}</Relationships>`,
    "xl/strings.xml": `<x:sst xmlns:x="x">${strings}</x:sst>`,
    "xl/styles.xml": `<styleSheet><numFmts>${formats.join("")}</numFmts><cellXfs>${styles.join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(names.map((name, at) => [`xl/sheet${at}.xml`, sheetXml(sheets[name])])),
    ...parts,
  };
  const path = join(tempFolder(), "book.xlsx");
  writeFileSync(path, zipOf(all, claims));
  return path;
}
