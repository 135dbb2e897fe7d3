// Answers counts, minimums and maximums from a table's metadata, so that some of its files need not be read.
import type { Extreme, TableScan } from "../../engine/plan/sources.js";
import { predicateOfAll } from "../../engine/plan/term-predicates.js";
import { liveRowCount, type DataFile } from "../../model/table/data-file.js";
import { isExact, type Predicate } from "../../model/table/predicate.js";
import { fileMayMatch, fileMustMatch, identityIndex } from "../../model/table/pruning.js";
import { formatType, isFloating, isPrimitiveField, type Field } from "../../model/types/types.js";
import { compareValues, tupleKey, type Datum, type Value } from "../../model/types/values.js";
import type { CountedRows, PlannedRead } from "./read.js";

/** Each group of counted rows becomes one branch of a union. Files that would start further groups are read instead. */
const MAX_GROUPS = 1000;

/**
 * Splits the files of a scan whose rows are only counted into those to read and those to count from metadata. A file
 * need not be read if its number of live rows is recorded, all of those rows pass the conditions, and the query groups
 * only by its partition columns.
 */
export function countFromMetadata(
  { files, columns, input }: PlannedRead,
  scan: TableScan,
): Pick<PlannedRead, "files" | "counted"> {
  const predicate = predicateOfAll(scan.conditions);
  if (!isExact(predicate) || columns.some((field) => input.hidden?.includes(field))) return { files };
  const groups = new Map<string, CountedRows>();
  const isCounted = (file: DataFile): boolean => {
    const rows = liveRowCount(file);
    if (!(rows >= 0) || !fileMustMatch(predicate, file)) return false;
    // Any row within the file's bounds passes the conditions, and so can stand for all its rows.
    const values = columns.map((field) =>
      scan.used.has(field) ? partitionValue(file, field) : someValue(file, field),
    );
    if (!values.every((value) => value !== undefined)) return false;
    const key = tupleKey(values.filter((_, index) => scan.used.has(columns[index]!)));
    const group = groups.get(key) ?? (groups.size < MAX_GROUPS ? { values, rows: 0, files: 0 } : undefined);
    if (group) groups.set(key, { ...group, rows: group.rows + rows, files: group.files + 1 });
    return group !== undefined;
  };
  return { files: files!.filter((file) => !isCounted(file)), counted: [...groups.values()] };
}

function partitionValue({ spec, partition }: DataFile, field: Field): Value | null | undefined {
  const index = identityIndex(spec, field.id);
  const isSameType = index >= 0 && formatType(spec.fields[index]!.type) === formatType(field.type);
  return isSameType ? (partition[index] ?? null) : undefined;
}

function someValue(file: DataFile, field: Field): Datum | undefined {
  if (identityIndex(file.spec, field.id) >= 0) return partitionValue(file, field);
  if (!isPrimitiveField(field)) return undefined;
  const { lower, mayHaveValue } = file.statistics(field);
  return mayHaveValue === false ? null : lower;
}

/** The files that may hold one of the least or greatest values. */
export function filesWithExtremes(
  files: readonly DataFile[],
  scan: TableScan,
  extremes: readonly Extreme[],
): readonly DataFile[] {
  const predicate = predicateOfAll(scan.conditions);
  const sure = files.filter((file) => liveRowCount(file) > 0 && fileMustMatch(predicate, file));
  const terms: Predicate[] = [];
  for (const { op, term } of extremes) {
    const { field } = term;
    // Bounds leave out NaN, and engines disagree on the order of UUIDs.
    if (!field || !isPrimitiveField(field) || isFloating(field.type) || field.type.kind === "uuid") return files;
    // A file's lower bound is a value that its maximum surely reaches, and its upper bound one that its minimum does.
    const reached = sure.flatMap((file): Value[] => {
      const constant = partitionValue(file, field);
      if (identityIndex(file.spec, field.id) >= 0) return constant === undefined || constant === null ? [] : [constant];
      const { lower, upper, mayHaveNull } = file.statistics(field);
      const bound = op === "max" ? lower : upper;
      return mayHaveNull === false && bound !== undefined ? [bound] : [];
    });
    if (reached.length === 0) return files;
    const value = reached.sort(compareValues).at(op === "max" ? -1 : 0)!;
    terms.push({ op: op === "max" ? ">=" : "<=", field, value });
  }
  return files.filter((file) => fileMayMatch({ op: "or", terms }, file));
}
