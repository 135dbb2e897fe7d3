import { InputError, quoted } from "../../../util/errors.js";
import { unknownColumn } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { matchField } from "../../sql/conform.js";
import type { Header } from "./header.js";
import type { InputFile } from "../file/file-bytes.js";
import type { InferredType } from "../infer/inferred-type.js";
import { familyOf, type Family } from "../infer/kinds.js";

// Whether the first row of a CSV file is its header. If a row of values were taken for names, that row would be lost.

const NO_HEADER = "If the file has no header, set the option header to false (--no-header).";

/** The name of each cell of a row. The schema is empty while the types of a new table are being inferred. */
export function columnNames(file: InputFile, { names, hasNames }: Header, schema: Schema): readonly string[] {
  if (hasNames) {
    const looksLikeValues =
      schema.length > 0 && names.some(looksLike) && !names.some((name) => matchField(schema, name));
    if (!looksLikeValues) return names;
    throw new InputError(`${file.name} does not fit the table. ${unknownColumn(schema, names[0]!)} ${NO_HEADER}`, {
      column: names[0]!,
    });
  }
  const numbered = names.map((_, index) => `column${index + 1}`);
  if (schema.length === 0 || numbered.every((name) => matchField(schema, name))) return numbered;
  if (schema.length === names.length) return schema.map(({ name }) => name);
  throw new InputError(
    `${file.name} has no header, so each row needs a cell for each of the table's ${schema.length} columns. The first has ${names.length}.`,
  );
}

/** The advice to give when a column has values but no name in the header. */
export function adviceOnUnnamed(names: readonly string[]): string {
  return names.some(looksLike) ? NO_HEADER : "Name each column, all in one row, or remove the column.";
}

/** Throws if the names could as well be a row: wherever a column is not text, its name looks like one of its values. */
export function checkIsHeader(file: InputFile, { lines }: Header, columns: NonNullable<InferredType["members"]>): void {
  // With no values to compare them to, the names are judged by their looks alone.
  const isOnlyRow = columns.every(([, { kinds }]) => kinds.length === 0);
  const typed = columns.flatMap(([name, { kinds, digits }]) => {
    const families = new Set(kinds.map(familyOf));
    const [family = isOnlyRow ? looksLike(name) : undefined] = families;
    return family === undefined || family === "text" || families.size > 1 ? [] : { name, family, digits };
  });
  if (typed.length === 0 || typed.some(({ name, family }) => looksLike(name) !== family)) return;
  // Reports often have a column for each year, and pandas numbers the columns that have no name.
  const areYears = typed.every(({ name }) => /^(19|20)\d\d$/.test(name));
  if (areYears && (typed.length > 1 || typed[0]!.digits?.join() !== "4,0")) return;
  // A label and then numbers in equal steps, such as months or percentiles, are far more often names than values.
  const steps = typed.slice(1).map(({ name }, index) => Number(name) - Number(typed[index]!.name));
  const isSeries = steps.length > 1 && steps.every((step) => step > 0 && step === steps[0]);
  if (isSeries && typed.length < columns.length) return;
  if (columns.length > 2 && columns.every(([name], index) => name === String(index))) return;
  throw new InputError(
    `Line ${lines} of ${file.name} looks like values, such as ${quoted(typed[0]!.name)}, and not like the names of columns. ` +
      `${NO_HEADER} If these are the names, set it to true (--header).`,
  );
}

/**
 * A note for the user if nothing shows that the names are a header, because no column has a number, date or boolean
 * that its name differs from. Such a file cannot be refused, since most files of text do have a header.
 */
export function noteOnHeader(
  file: InputFile,
  { lines }: Header,
  columns: NonNullable<InferredType["members"]>,
): string[] {
  const hasRows = columns.some(([, { kinds }]) => kinds.length > 0);
  const isLikeValues = columns.every(([name, { kinds }]) => {
    const families = kinds.map(familyOf).filter((family) => family !== "text");
    return families.length === 0 || families.some((family) => family === looksLike(name));
  });
  if (!hasRows || !isLikeValues) return [];
  return [
    `Line ${lines} of ${file.name} was taken for the header, but it cannot be told from the rows below. ${NO_HEADER}`,
  ];
}

const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const DAY = String.raw`\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{2,4}|\d\d?[ ./-]+${MONTH}[ ,./-]+\d{2,4}|${MONTH} \d\d?,? \d{4}`;

const LOOKS: readonly (readonly [Family, RegExp])[] = [
  ["date", new RegExp(String.raw`^(${DAY})((T|,? +)\d\d?:\d\d.*)?$`, "i")],
  ["number", /^[(+−-]?[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?[)-]?$/i],
  ["boolean", /^(true|false|yes|no)$/i],
];

export function looksLike(cell: string): Family | undefined {
  return LOOKS.find(([, pattern]) => pattern.test(cell.trim()))?.[0];
}
