import { groupBy } from "../../../util/collections.js";
import { quoted } from "../../../util/errors.js";
import type { Session } from "../../duckdb/engine.js";
import { matches } from "../../sql/exact-cast.js";
import { findRow } from "../file/file-groups.js";
import { FINGERPRINT, type FileReader } from "../file/file-reader.js";
import { DATE_TESTS, familyOf, NUMBER_TESTS, pattern, type Kind, type Tests } from "../infer/kinds.js";
import { typeOf, type ColumnOrigin, type InferredType } from "../infer/inferred-type.js";
import { numberPattern, readInOrder, standardDate } from "./text-format.js";
import { sampleOf, profileColumns, tested } from "../infer/profile-columns.js";

/** Finding a line takes a pass over the file, so only this many columns are explained. */
const MAX_CAUSES = 10;

/** A sentence for each column that became text although at least half of its first values are of one other type. */
export async function textCauses(session: Session, inferred: InferredType): Promise<string[]> {
  const columns = [...textColumns(inferred, "")].filter(({ origins }) =>
    origins.some(({ isPlainText }) => !isPlainText),
  );
  const counts = new Map(columns.map((column) => [column, new Map<string, number>()]));
  const asked = columns.flatMap((column) => column.origins.map((origin) => ({ ...origin, column })));
  for (const [values, list] of groupBy(asked, (it) => it.values)) {
    const probes = list.map(({ probe }) => probe);
    (await profileColumns(session, sampleOf(values), probes)).forEach(({ kinds, counts: found }, index) => {
      const sums = counts.get(list[index]!.column)!;
      kinds.forEach((kind, at) => sums.set(nounFor(kind), (sums.get(nounFor(kind)) ?? 0) + found[at]!));
    });
  }
  const mixed = columns.flatMap((column) => {
    const sums = [...counts.get(column)!];
    const total = sums.reduce((sum, [, count]) => sum + count, 0);
    const [noun] = sums.find(([noun, count]) => noun !== "text" && count >= total / 2) ?? [];
    return noun === undefined ? [] : { column, noun };
  });
  const causes = [];
  for (const { column, noun } of mixed.slice(0, MAX_CAUSES)) causes.push(await causeOf(session, column, noun));
  const others = mixed.slice(MAX_CAUSES).map(({ column }) => quoted(column.path));
  return others.length === 0 ? causes : [...causes, `A few values also made these columns text: ${others.join(", ")}.`];
}

interface Column {
  readonly path: string;
  readonly origins: readonly ColumnOrigin[];
}

function* textColumns(inferred: InferredType, path: string): Generator<Column> {
  const { kinds, declared, members = [], element, origins = [] } = inferred;
  const inside = (name: string): string => (path ? `${path}.${name}` : name);
  if (declared || kinds.every((kind) => kind === "no")) return;
  if (kinds.join() === "object") for (const [name, member] of members) yield* textColumns(member, inside(name));
  else if (kinds.join() === "array") yield* textColumns(element ?? { kinds: [] }, inside("element"));
  else if (typeOf(inferred).kind === "string") yield { path, origins };
}

/** What a message calls the values of a kind. Kinds with the same noun can usually share a type. */
function nounFor(kind: Kind): string {
  if (kind === "timestamptz") return "times with a zone";
  return kind === "text" ? kind : `${familyOf(kind)}s`;
}

async function causeOf(session: Session, { path, origins }: Column, noun: string): Promise<string> {
  for (const { reader, values, probe } of origins) {
    const usual = probe.tests.flatMap(([kind], index) => (nounFor(kind) === noun ? index : []));
    const [odd] = await session.json(
      `SELECT left(v, 81) AS v, ${FINGERPRINT} FROM (${tested(values, [probe])}) WHERE test NOT IN (${usual.join(", ")}) LIMIT 1`,
    );
    if (!odd) continue;
    const { where, name } = await findRow(session, reader as FileReader, odd[FINGERPRINT] as string);
    // The text of a JSON value shows for itself whether it is a string.
    const value = reader.file.format.startsWith("json") ? (odd.v as string) : quoted(odd.v as string);
    return `Column ${quoted(path)} has mostly ${noun}, but is text because ${where.toLowerCase()} of ${name} has ${value}.`;
  }
  return `Column ${quoted(path)} has only ${noun}, but is text because no one type holds them all exactly.`;
}

/** Tests for the kind of a cell in any of the text formats that a column may have. */
export function cellTests(dateFormat: string | undefined): Tests<Kind> {
  const isFormattedNumber = (sql: string): string =>
    `${matches(sql, `${numberPattern(".")}|${numberPattern(",")}`)} AND NOT ${matches(sql, String.raw`[+-]?(0\d.*|\d+(e.*)?)|\d+(\.\d+){3}`)}`;
  const isFormattedDate = (sql: string): string =>
    `CASE WHEN NOT ${matches(sql, ISO_START)} THEN ${readInOrder(sql, "month")} IS NOT NULL OR ${matches(standardDate(sql, { order: "day", dateFormat }), ISO_START)} END`;
  return [
    ...DATE_TESTS,
    ["date", isFormattedDate],
    ...NUMBER_TESTS,
    ["double", isFormattedNumber],
    ["boolean", pattern("true|false|yes|no")],
  ];
}

const ISO_START = String.raw`\d{4}-\d\d-\d\d.*`;
