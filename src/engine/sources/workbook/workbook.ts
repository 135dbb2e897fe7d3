// The parts of a workbook that its sheets refer to (ECMA-376, part 1, section 18).
import { posix } from "node:path";
import { InputError } from "../../../util/errors.js";
import { damaged, type Archive } from "./archive.js";
import { styleOf, type NumberStyle } from "./number-formats.js";
import { unescapeText } from "./xml-reader.js";

export interface Sheet {
  readonly name: string;
  readonly part: string;
  readonly isHidden: boolean;
}

export interface Workbook {
  readonly archive: Archive;
  /** Only sheets of cells, and not those that are charts. */
  readonly sheets: readonly Sheet[];
  readonly strings: readonly string[];
  /** By a cell's style index. */
  readonly styles: readonly NumberStyle[];
  readonly is1904: boolean;
  /** The program that wrote it asks that every formula be computed when it is opened. */
  readonly isUncomputed: boolean;
}

const isTrue = (value: string | undefined): boolean => value === "1" || value === "true";

export async function readWorkbook(archive: Archive): Promise<Workbook> {
  const { name } = archive;
  if (archive.has("content.xml")) throw new InputError(`${name} is an OpenDocument file (.ods). Save it as .xlsx.`);
  const main = (await relationships(archive, "")).find(({ type }) => type === "officeDocument")?.part;
  if (main === undefined) throw damaged(name, "it names no main part");
  if (main.endsWith(".bin")) throw new InputError(`${name} is a binary workbook (.xlsb). Save it as .xlsx.`);
  const related = await relationships(archive, main);
  const worksheets = new Map(related.filter(({ type }) => type === "worksheet").map(({ id, part }) => [id, part]));
  const sheets: Sheet[] = [];
  let [is1904, isUncomputed] = [false, false];
  await archive.parse(main, {
    open: (element, attribute, parent) => {
      if (element === "workbookPr" && parent === "workbook") is1904 = isTrue(attribute("date1904"));
      if (element === "calcPr") isUncomputed = isTrue(attribute("fullCalcOnLoad"));
      const id = element === "sheet" ? attribute(":id") : undefined;
      const part = worksheets.get(id);
      if (id === undefined || part === undefined) return;
      worksheets.delete(id);
      const isHidden = (attribute("state") ?? "visible") !== "visible";
      sheets.push({ name: unescapeText(attribute("name") ?? ""), part, isHidden });
    },
  });
  if (sheets.length === 0) throw damaged(name, "it has no sheets");
  if (new Set(sheets.map(({ part }) => part.toLowerCase())).size < sheets.length)
    throw damaged(name, "two of its sheets are one part");
  const [strings, styles] = ["sharedStrings", "styles"].map((kind) => related.find(({ type }) => type === kind)?.part);
  return {
    archive,
    sheets,
    is1904,
    isUncomputed,
    strings: strings === undefined ? [] : await readStrings(archive, strings),
    styles: styles === undefined ? [] : await readStyles(archive, styles),
  };
}

interface Relationship {
  readonly id: string | undefined;
  /** The last word of its type, in which the strict and the transitional format agree. */
  readonly type: string;
  readonly part: string;
}

async function relationships(archive: Archive, owner: string): Promise<Relationship[]> {
  const folder = posix.dirname(owner);
  const found: Relationship[] = [];
  await archive.parse(posix.join(folder, "_rels", `${posix.basename(owner)}.rels`), {
    open: (element, attribute) => {
      if (element !== "Relationship") return;
      const part = posix.resolve("/", folder, attribute("Target") ?? "").slice(1);
      found.push({ id: attribute("Id"), type: posix.basename(attribute("Type") ?? ""), part });
    },
  });
  return found;
}

/** Whether this is the text of a string or of one of its runs, and not a guide to its pronunciation. */
export const isStringText = (element: string | undefined, parent: string | undefined): boolean =>
  element === "t" && parent !== "rPh";

async function readStrings(archive: Archive, part: string): Promise<string[]> {
  const strings: string[] = [];
  let current = "";
  await archive.parse(part, {
    text: (text, element, parent) => void (isStringText(element, parent) && (current += unescapeText(text))),
    close: (element) => {
      if (element !== "si") return;
      strings.push(current);
      current = "";
    },
  });
  return strings;
}

async function readStyles(archive: Archive, part: string): Promise<NumberStyle[]> {
  const custom = new Map<number, NumberStyle>();
  const ids: number[] = [];
  await archive.parse(part, {
    open: (element, attribute, parent) => {
      if (parent === "numFmts") custom.set(Number(attribute("numFmtId")), styleOf(attribute("formatCode") ?? ""));
      if (element === "xf" && parent === "cellXfs") ids.push(Number(attribute("numFmtId") ?? 0));
    },
  });
  return ids.map((id) => custom.get(id) ?? styleOf(id));
}
