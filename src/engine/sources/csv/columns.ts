import { isDated, isNumeric, type Type } from "../../../model/types/types.js";
import type { Session } from "../../duckdb/engine.js";
import { matches } from "../../sql/exact-cast.js";
import type { ReadOptions } from "../file/file-options.js";
import { memberIndex } from "../file/file-groups.js";
import { FINGERPRINT } from "../file/file-reader.js";
import { DATE_TESTS, NUMBER_TESTS, pattern, type Kind, type Tests } from "../infer/kinds.js";
import type { ColumnOrigin, InferredType } from "../infer/inferred-type.js";
import {
  numberPattern,
  readInOrder,
  standardDate,
  standardNumber,
  trimmed,
  ambiguousNumberPattern,
  bindOnce,
  type TextFormat,
} from "../text/text-format.js";
import {
  sampleOf,
  profileColumns,
  profileKinds,
  profileUnlessText,
  tested,
  type ColumnProbe,
  type Values,
} from "../infer/profile-columns.js";
import { cellTests } from "../text/text-causes.js";

// Infers the type and the text format of each column of a CSV file from its values.

/** The cells of a CSV file. The `id` of a column is its position among the columns that have a name. */
export interface Cells extends Values {
  readonly options: ReadOptions;
  readonly delimiter: string;
  /** The number of files that the cells come from. */
  readonly files: number;
  /** The numbers of a sheet are always written with a point, whatever the text cells beside them suggest. */
  readonly isSheet?: boolean;
}

/** What a value shows about its column's text format. */
type Clue =
  "plain" | "grouped" | "point" | "comma" | "1.234" | "1,234" | "pointGrouped" | "day" | "month" | "dotted" | "dated";

const NUMBER_CLUES: Tests<Clue> = [
  ["plain", pattern(String.raw`[+-]?\d+(e[+-]?\d+)?|nan|-?inf(inity)?`)],
  ["1.234", pattern(ambiguousNumberPattern("."))],
  ["point", pattern(String.raw`[+-]?\d*\.\d*(e[+-]?\d+)?`)],
  ["1,234", pattern(ambiguousNumberPattern(","))],
  ["grouped", (sql) => `${matches(sql, numberPattern("."))} AND ${matches(sql, numberPattern(","))}`],
  ["pointGrouped", pattern(numberPattern("."))],
  // Four groups are more often an IP address than a number.
  ["comma", (sql) => `${matches(sql, numberPattern(","))} AND NOT ${matches(sql, String.raw`\d+(\.\d+){3}`)}`],
];

const DATE_CLUES: Tests<Clue> = [
  ["plain", pattern(String.raw`\d{4}-\d\d-\d\d([T ]\d\d:[\d:.Z+-]*)?`)],
  ["day", (sql) => `${readInOrder(sql, "day")} IS NOT NULL AND ${readInOrder(sql, "month")} IS NULL`],
  ["month", (sql) => `${readInOrder(sql, "month")} IS NOT NULL AND ${readInOrder(sql, "day")} IS NULL`],
  ["dotted", pattern(String.raw`\d\d?\.\d\d?\.\d{4}\b.*`)],
  ["dated", (sql) => matches(standardDate(sql, { order: "day" }), String.raw`\d{4}-\d\d-\d\d.*`)],
];

const CONFLICTING_CLUES: readonly (readonly Clue[])[] = [
  ["day", "month"],
  ["dotted", "month"],
  ["comma", "point"],
  ["comma", "pointGrouped"],
];

const cell = (column: string): string => `nullif(${trimmed(column)}, '')`;

/**
 * Infers the text formats of columns whose types are known. The whole file is read only if its first rows are not in
 * the standard formats.
 */
export async function textFormatsOf(
  session: Session,
  cells: Cells,
  types: readonly (Type | undefined)[],
): Promise<TextFormat[]> {
  const asked = probesFor(cells, types);
  let profiles = await profileColumns(session, sampleOf(cells), asked);
  const standard = ["plain", "point", "text", ...(cells.delimiter === ";" ? [] : ["1.234"])];
  if (!cells.few && profiles.some(({ kinds }) => kinds.some((clue) => !standard.includes(clue))))
    profiles = await profileColumns(session, cells, asked);
  const clues = new Map(asked.map(({ id }, index) => [id, profiles[index]!.kinds]));
  return chooseFormats(
    cells,
    types.map((_, id) => clues.get(id) ?? []),
  );
}

/** As `textFormatsOf`, for each file of a group. Only a file's own values say how it is to be read. */
export async function textFormatsOfEach(
  session: Session,
  cells: Cells,
  types: readonly (Type | undefined)[],
): Promise<TextFormat[][]> {
  const asked = probesFor(cells, types);
  const tests = new Map(asked.map((probe) => [probe.id, probe.tests]));
  const clues = Array.from({ length: cells.files }, () => types.map((): (Clue | "text")[] => []));
  // Test 0 matches a value in the standard format, which says nothing about the file's own format.
  const select = `SELECT DISTINCT ${memberIndex(FINGERPRINT)} AS file, id, test`;
  const rows = asked.length > 0 ? await session.json(`${select} FROM (${tested(cells, asked)}) WHERE test > 0`) : [];
  for (const { file, id, test } of rows)
    clues[Number(file)]![Number(id)]!.push(tests.get(Number(id))![Number(test)]![0]);
  return clues.map((columns) => chooseFormats(cells, columns));
}

function probesFor({ options }: Cells, types: readonly (Type | undefined)[]): ColumnProbe<Clue>[] {
  const { decimal, dateFormat } = options;
  const probes = types.map((type, id) => ({
    id,
    prepare: cell,
    tests: type && isNumeric(type) && !decimal ? NUMBER_CLUES : type && isDated(type) && !dateFormat ? DATE_CLUES : [],
  }));
  return probes.filter(({ tests }) => tests.length > 0);
}

/** Chooses each column's text format from its own values or, failing that, from those of the file's other columns. */
function chooseFormats(
  { options, delimiter, isSheet }: Cells,
  columns: readonly (readonly (Clue | "text")[])[],
): TextFormat[] {
  const all = [...new Set(columns.flat())];
  const choose = <Choice>(clues: readonly string[], meanings: Record<string, Choice>): Choice | undefined => {
    const among = (found: readonly string[]): Choice[] => [...new Set(found.flatMap((clue) => meanings[clue] ?? []))];
    const choices = among(clues).length > 0 ? among(clues) : among(all);
    return choices.length === 1 ? choices[0] : undefined;
  };
  return columns.map((clues) => {
    const mark = choose<"." | ",">(clues, { point: ".", pointGrouped: ".", comma: "," });
    // Spreadsheets separate cells with semicolons in locales whose decimal mark is the comma.
    const doubtful = clues.includes("1.234") && (delimiter === ";" || all.includes("comma"));
    return {
      decimal: options.decimal ?? (isSheet ? undefined : (mark ?? (doubtful ? "unsure" : undefined))),
      order:
        choose<"day" | "month">(clues, { day: "day", month: "month" }) ??
        (clues.includes("dotted") && !clues.includes("month") ? "day" : undefined),
      dateFormat: options.dateFormat,
    };
  });
}

const STANDARD_TESTS: Tests<Kind> = [
  ...NUMBER_TESTS,
  ...DATE_TESTS,
  ["boolean", pattern("true|false|yes")],
  ["no", pattern("no")],
];

const QUICK_TESTS: Tests<"padded" | "dateLike" | "other"> = [
  ["padded", (sql) => `${sql} = '' OR ${sql} <> ${trimmed(sql)}`],
  ["dateLike", pattern(String.raw`.*\w[ ,./-]+\w+[ ,./-]+\d.*`)],
  ["other", pattern(String.raw`.*\d.*|nan|-?inf(inity)?|true|false|yes|no`)],
];

/**
 * Infers each column's type from all the rows. A file in the standard formats is read once. Gives undefined for a group
 * whose files may disagree about how dates or numbers are written.
 */
export async function inferTypes(
  session: Session,
  cells: Cells,
  width: number,
  reader: ColumnOrigin["reader"],
): Promise<InferredType[] | undefined> {
  const { decimal, dateFormat } = cells.options;
  const all = Array.from({ length: width }, (_, id) => id);
  const inferredTypes: InferredType[] = await profileKinds(
    session,
    cells,
    all.map((id) => ({ id, tests: STANDARD_TESTS })),
  );
  const inferAgain = async (
    ids: readonly number[],
    tests: Tests<Kind>,
    normalize: (text: string, id: number) => string,
  ): Promise<void> => {
    const probes = ids.map((id) => ({
      id,
      tests,
      prepare: (value: string) => bindOnce(cell(value), (text) => `coalesce(${normalize(text, id)}, '?' || ${text})`),
    }));
    (await profileKinds(session, cells, probes)).forEach((inferred, at) => {
      if (!inferred.kinds.includes("text")) inferredTypes[ids[at]!] = inferred;
    });
  };
  const having = (kind: Kind): number[] => all.filter((id) => inferredTypes[id]!.kinds.includes(kind));
  // A quick look at a sample rules out the columns that are clearly text, because the queries below are slow to plan.
  const quickProfiles = await profileColumns(
    session,
    sampleOf(cells),
    all.map((id) => ({ id, tests: QUICK_TESTS })),
  );
  const looks = (id: number, ...kinds: string[]): boolean =>
    quickProfiles[id]!.kinds.some((kind) => kinds.includes(kind));
  const mayBeTyped = (): number[] => having("text").filter((id) => !looks(id, "text"));
  await inferAgain(
    mayBeTyped().filter((id) => looks(id, "padded")),
    STANDARD_TESTS,
    (text) => text,
  );
  if (dateFormat) await inferAgain(all, DATE_TESTS, (text) => standardDate(text, { dateFormat }));

  const texts = mayBeTyped();
  const cluesFor = (id: number): Tests<Clue> => [
    ...NUMBER_CLUES,
    ...(looks(id, "dateLike", "padded") && !dateFormat ? DATE_CLUES : []),
  ];
  const profiles = await profileUnlessText(
    session,
    cells,
    texts.map((id) => ({ id, prepare: cell, tests: cluesFor(id) })),
  );
  const clues = all.map((): (Clue | "text")[] => []);
  profiles.forEach(({ kinds }, at) => (clues[texts[at]!] = kinds.includes("text") ? [] : kinds));
  const found = new Set(clues.flat());
  const disagree = CONFLICTING_CLUES.some((pair) => pair.every((clue) => found.has(clue)));
  if (disagree && cells.files > 1) return undefined;
  const textFormats = chooseFormats(cells, clues);
  const isDate = (id: number): boolean => clues[id]!.some((clue) => ["day", "month", "dotted", "dated"].includes(clue));
  // An ambiguous date or number counts as a date or number here. Converting it later fails with a clear error.
  await inferAgain(all.filter(isDate), DATE_TESTS, (text, id) =>
    standardDate(text, { order: textFormats[id]!.order ?? "day" }),
  );
  const numbers = all.filter((id) => !isDate(id) && clues[id]!.length > 0);
  const commas = decimal === "," || clues.flat().includes("comma");
  await inferAgain([...numbers, ...(commas ? having("double") : [])], NUMBER_TESTS, (text, id) =>
    standardNumber(text, textFormats[id]!),
  );
  return inferredTypes.map((inferred, id) => {
    const probe = { id, prepare: cell, tests: cellTests(dateFormat) };
    const isPlainText = !looks(id, "padded", "dateLike", "other");
    return { ...inferred, origins: [{ reader, values: cells, probe, isPlainText }] };
  });
}
