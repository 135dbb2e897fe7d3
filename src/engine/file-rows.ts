import type { DataFile } from "../model/data-file.js";
import type { FileLayout } from "../model/definition.js";
import { ALL_ROWS, type Predicate } from "../model/predicate.js";
import { allEnded } from "../model/promises.js";
import type { RowSelection } from "../model/row-mask.js";
import type { Field, Schema } from "../model/types.js";
import type { DataStore } from "../storage/store.js";
import type { Session } from "./engine.js";
import { undecodedFile } from "./failed-file.js";
import { fetchNeeded, type RowRange } from "./fetch-plan.js";
import { readFooters, type StoredColumn } from "./footers.js";
import { openFiles } from "./local-files.js";
import { inMasks } from "./masks.js";
import { perFile, Projection } from "./projection.js";
import { HIDDEN, literal, readParquet, sqlNames } from "./sql-text.js";

/** What it takes to read a table's files. */
export interface Reader {
  readonly session: Session;
  readonly store: DataStore;
  readonly layout: FileLayout;
}

/** A row's file, as an index into the files asked for, and its position in that file. */
export const FILE = `${HIDDEN}file`;
export const POSITION = `${HIDDEN}position`;

/** How many files one query reads, which bounds its text and its masks. */
const FILES_PER_QUERY = 512;

export interface ReadHints {
  /** The caller drops the rows that fail it, so they need not be fetched. */
  readonly predicate?: Predicate;
  /** Sees how each layout of file is read, and may refuse it. */
  readonly inspect?: (projection: Projection, location: string) => void;
}

/**
 * A query for every stored row of the files, deleted ones too: the wanted columns, named and typed as in the schema,
 * then `FILE` and `POSITION`.
 */
export async function storedRows(
  { session, store, layout }: Reader,
  files: readonly Pick<DataFile, "location" | "spec" | "partition" | "lineage">[],
  schema: Schema,
  wanted: readonly Field[] = schema,
  { predicate = ALL_ROWS, inspect }: ReadHints = {},
): Promise<string> {
  const names = sqlNames(schema);
  const select = (column: (field: Field) => string, file: string, position: string): string => {
    const columns = schema.flatMap((field, index) =>
      wanted.includes(field) ? `${column(field)} AS ${names[index]}` : [],
    );
    return `SELECT ${[...columns, `CAST(${file} AS INTEGER) AS ${FILE}`, `CAST(${position} AS BIGINT) AS ${POSITION}`].join(", ")}`;
  };
  const none = (): string => `${select((field) => literal(field.type, null), "0", "0")} WHERE false`;
  if (files.length === 0) return none();

  session.suspect(
    undecodedFile(session, files, wanted, (other, some, columns) =>
      storedRows({ session: other, store, layout }, some, schema, columns, { predicate }),
    ),
  );
  const opened = await openFiles(session, store, files);
  const paths = opened.map(({ path }) => path);
  const footers = await readFooters(session, paths);
  const ranges = await allEnded(
    opened.map(async ({ sparse }, index) => {
      const need = { file: files[index]!, stored: footers[index]!, layout, schema, wanted, predicate };
      return sparse && fetchNeeded(sparse, need, session.signal);
    }),
  );
  const queries = groupAlike(files, footers, ranges).flatMap((indexes) => {
    const { spec, location } = files[indexes[0]!]!;
    const constants = new Map<number, string>();
    spec.fields.forEach(({ transform, sourceId, type }, index) => {
      if (transform.kind !== "identity") return;
      constants.set(
        sourceId,
        perFile(
          type,
          indexes.map((file) => files[file]!.partition[index] ?? null),
        ),
      );
    });
    const locations = indexes.map((index) => files[index]!.location);
    const projection = new Projection(footers[indexes[0]!]!, layout, locations, constants);
    inspect?.(projection, location);
    const contiguous = indexes.at(-1)! - indexes[0]! === indexes.length - 1;
    const file = contiguous ? `file_index + ${indexes[0]}` : perFile({ kind: "int" }, indexes);
    const source = `${readParquet(indexes.map((index) => paths[index]!))} AS ${projection.aliases}`;
    const inherited = (key: "firstRowId" | "version"): string =>
      perFile(
        { kind: "long" },
        indexes.map((index) => files[index]!.lineage?.[key] ?? null),
      );
    const column = (field: Field): string => {
      const stored = projection.column(field);
      if (field === layout.lineage?.rowId) return `coalesce(${stored}, ${inherited("firstRowId")} + file_row_number)`;
      return field === layout.lineage?.version ? `coalesce(${stored}, ${inherited("version")})` : stored;
    };
    const query = `${select(column, file, "file_row_number")} FROM ${source}`;
    // DuckDB prunes by other rules, so it is told by position which row groups are there.
    const within = ({ start, end }: RowRange): string =>
      `${query} WHERE file_row_number BETWEEN ${start} AND ${end - 1}`;
    return ranges[indexes[0]!]?.map(within) ?? query;
  });
  return queries.length > 0 ? unionAll(queries) : none();
}

/** As `storedRows`, for the selected rows only. */
export async function selectedRows(
  reader: Reader,
  selections: readonly RowSelection[],
  schema: Schema,
): Promise<string> {
  const rows = await storedRows(
    reader,
    selections.map(({ file }) => file),
    schema,
  );
  const inMask = await inMasks(
    reader.session,
    selections.map(({ mask }) => mask),
    FILE,
    POSITION,
  );
  const excepts = selections.map(({ except }) => except);
  const except = new Set(excepts).size > 1 ? `[${excepts.join(", ")}][${FILE} + 1]` : String(excepts[0] ?? false);
  return `SELECT * FROM (${rows}) WHERE ${inMask} != ${except}`;
}

/** Balanced, because the parser limits the depth of a query. */
export function unionAll(queries: readonly string[]): string {
  if (queries.length === 1) return queries[0]!;
  const half = queries.length >> 1;
  return `(${unionAll(queries.slice(0, half))}) UNION ALL (${unionAll(queries.slice(half))})`;
}

/** The indexes of the files that share a layout and a partition spec, so that one `read_parquet` serves them. */
function groupAlike(
  files: readonly Pick<DataFile, "spec">[],
  footers: readonly (readonly StoredColumn[])[],
  ranges: readonly (RowRange[] | undefined)[],
): number[][] {
  const ids = new Map<object, number>();
  const idOf = (object: object): number => ids.get(object) ?? (ids.set(object, ids.size), ids.size - 1);
  const groups = new Map<string, number[]>();
  files.forEach((file, index) => {
    const key = `${idOf(ranges[index] ?? footers[index]!)} ${idOf(file.spec)}`;
    if (!groups.get(key)?.push(index)) groups.set(key, [index]);
  });
  return [...groups.values()];
}

export function inGroups<T>(items: readonly T[], size = FILES_PER_QUERY): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** As `inGroups`, and with few enough bytes in each for the store's cache. */
export function fileGroups<T extends Sized | { readonly file: Sized }>(
  { loanBytes }: DataStore,
  items: readonly T[],
  size = FILES_PER_QUERY,
): T[][] {
  const groups: T[][] = [];
  let bytes = 0;
  for (const item of items) {
    const more = "file" in item ? item.file.size : item.size;
    if ((groups.at(-1)?.length ?? size) === size || bytes + more > loanBytes) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(item);
    bytes += more;
  }
  return groups;
}

type Sized = Pick<DataFile, "size">;
