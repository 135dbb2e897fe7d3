import type { DataFile } from "../../model/table/data-file.js";
import type { FileLayout } from "../../model/table/configuration.js";
import { ALL_ROWS, type Predicate } from "../../model/table/predicate.js";
import { settleAll } from "../../util/promises.js";
import type { RowSelection } from "../../model/table/row-mask.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { DataStore } from "../../storage/store.js";
import type { Session } from "../duckdb/engine.js";
import { fetchNeeded, joinRanges, type RowRange } from "../parquet/fetch-plan.js";
import {
  FILE,
  groupQueries,
  noRows,
  POSITION,
  type FilePart,
  type ReadRequest,
  type StoredFile,
} from "./group-query.js";
import { openFiles, type OpenFile } from "../parquet/local-files.js";
import type { Slice } from "../parquet/sparse-parquet.js";
import { inMasks } from "./masks.js";
import { withTextRetry } from "../parquet/text-retry.js";
import { undecodedFile } from "../duckdb/undecoded-file.js";

/** The session, store and layout with which a table's files are read. */
export interface Reader {
  readonly session: Session;
  readonly store: DataStore;
  readonly layout: FileLayout;
  /** If set, only this slice of the remote file at `slice.location` is read. */
  readonly slice?: Slice | undefined;
  /** Whether the files' rows must come in the order of the files, which may take more queries. */
  readonly inOrder?: boolean | undefined;
}

export { FILE, POSITION };

/** How many files one query reads, which bounds its text and its masks. */
export const FILES_PER_QUERY = 512;

export interface ReadHints extends Pick<ReadRequest, "inspect" | "keeps"> {
  /** The caller drops the rows that fail this predicate, so they need not be fetched. */
  readonly predicate?: Predicate;
  /** For each file, the only rows to read, in ascending order. It cannot be used with a predicate or a slice. */
  readonly ranges?: readonly (readonly RowRange[])[];
  /** The files as another session has opened them. That session must outlive the query. */
  readonly opened?: readonly OpenFile[];
}

/**
 * A query for every stored row of the files, deleted ones too: the wanted columns, named and typed as in the schema,
 * then `FILE` and `POSITION`.
 */
export async function storedRows(
  reader: Reader,
  files: readonly StoredFile[],
  schema: Schema,
  wanted: readonly Field[] = schema,
  hints: ReadHints = {},
): Promise<string> {
  const { session, store, layout } = reader;
  const { predicate = ALL_ROWS } = hints;
  const reading = { ...hints, session, layout, schema, wanted };
  if (files.length === 0) return noRows(reading);

  session.addDiagnosis(
    undecodedFile(session, files, wanted, (other, some, columns) =>
      storedRows({ ...reader, session: other }, some, schema, columns, { predicate }),
    ),
  );
  for (const { path, location } of hints.opened ?? []) session.alias(path, location);
  const opened = hints.opened ?? (await openFiles(session, store, files, reader.slice));
  const parts = await settleAll(
    opened.map(async (open, index): Promise<FilePart> => {
      const slice = reader.slice?.location === open.location ? reader.slice : undefined;
      const need = { file: files[index]!, stored: open.columns, layout, schema, wanted, predicate, slice };
      // A file that is read whole has all its rows in its first slice.
      const ifWhole = slice?.offset ? [] : undefined;
      const fetched = open.sparse ? await fetchNeeded(open.sparse, need, session.signal) : ifWhole;
      const asked = hints.ranges && joinRanges(hints.ranges[index]!);
      const isPart = asked && asked[0]!.end - asked[0]!.start < open.rows;
      return { index, file: files[index]!, open, ranges: isPart ? asked : fetched };
    }),
  );
  const groups = groupAlike(
    parts.filter(({ ranges }) => ranges?.length !== 0),
    reader.inOrder,
  );
  if (groups.length === 0) return noRows(reading);
  return withTextRetry(session, async (checksText) => {
    const queries: string[][] = [];
    for (const group of groups) queries.push(await groupQueries(reading, group, checksText));
    return unionAll(queries.flat());
  });
}

/** As `storedRows`, for the selected rows only. */
export async function selectedRows(
  reader: Reader,
  selections: readonly RowSelection[],
  schema: Schema,
  wanted: readonly Field[] = schema,
): Promise<string> {
  const inMask = await inMasks(
    reader.session,
    selections.map(({ mask }) => mask),
    FILE,
    POSITION,
  );
  const excepts = selections.map(({ except }) => except);
  const except = new Set(excepts).size > 1 ? `[${excepts.join(", ")}][${FILE} + 1]` : String(excepts[0] ?? false);
  const keeps = `${inMask} != ${except}`;
  const files = selections.map(({ file }) => file);
  const rows = await storedRows(reader, files, schema, wanted, { keeps: () => Promise.resolve(keeps) });
  return `SELECT * FROM (${rows}) WHERE ${keeps}`;
}

/** A UNION ALL of the queries, nested as a balanced tree because the parser limits the depth of a query. */
export function unionAll(queries: readonly string[]): string {
  if (queries.length === 1) return queries[0]!;
  const half = queries.length >> 1;
  return `(${unionAll(queries.slice(0, half))}) UNION ALL (${unionAll(queries.slice(half))})`;
}

/**
 * The files that share their columns and a partition spec, so that one `read_parquet` serves them. With `inOrder`,
 * only neighbours are grouped.
 */
function groupAlike(parts: readonly FilePart[], inOrder = false): FilePart[][] {
  const ids = new Map<object, number>();
  const idOf = (object: object): number => ids.get(object) ?? (ids.set(object, ids.size), ids.size - 1);
  const groups: FilePart[][] = [];
  const openGroups = new Map<string, FilePart[]>();
  for (const part of parts) {
    const key = `${idOf(part.ranges ?? part.open.columns)} ${idOf(part.file.spec)} ${part.open.isBySpark}`;
    if (openGroups.get(key)?.push(part)) continue;
    if (inOrder) openGroups.clear();
    groups.push([part]);
    openGroups.set(key, groups.at(-1)!);
  }
  return groups;
}

export function inGroups<T>(items: readonly T[], size = FILES_PER_QUERY): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** As `inGroups`, and with few enough bytes in each for the store's cache. */
export function fileGroups<T extends Sized | { readonly file: Sized }>(
  { maxLeaseBytes }: DataStore,
  items: readonly T[],
  size = FILES_PER_QUERY,
): T[][] {
  const groups: T[][] = [];
  let bytes = 0;
  for (const item of items) {
    const more = "file" in item ? item.file.size : item.size;
    if ((groups.at(-1)?.length ?? size) === size || bytes + more > maxLeaseBytes) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(item);
    bytes += more;
  }
  return groups;
}

/**
 * As `fileGroups`, for a caller that needs only the rows and not whole files. A Parquet file that is too large for one group
 * is given once for each of its slices.
 */
export function slicedGroups<T extends Located | { readonly file: Located }>(
  store: DataStore,
  items: readonly T[],
): { readonly group: T[]; readonly slice?: Slice }[] {
  return fileGroups(store, items).flatMap((group) => {
    const first = group[0]!;
    const { location, size, decode } = "file" in first ? first.file : first;
    const count = Math.min(Math.ceil(size / store.maxLeaseBytes), MAX_SLICES);
    if (!(count > 1) || decode) return { group };
    const length = Math.ceil(size / count);
    return Array.from({ length: count }, (_, index) => ({
      group,
      slice: { location, offset: index * length, length: index < count - 1 ? length : Infinity },
    }));
  });
}

/** Each slice fetches the footer again, and the size that a table records for a file may be absurd. */
const MAX_SLICES = 1024;

type Sized = Pick<DataFile, "size">;
type Located = Pick<DataFile, "size" | "location" | "decode">;
