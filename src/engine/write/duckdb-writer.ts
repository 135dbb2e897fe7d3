import { rm } from "node:fs/promises";
import { basename } from "node:path";
import type { NewFile } from "../../model/table/data-file.js";
import type { TableConfiguration, WriteSettings } from "../../model/table/configuration.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Partition } from "../../model/table/partitioning.js";
import { parseField } from "../../model/schema/schema-spec.js";
import { partitionedSettings, partitionKeys } from "./partitioned.js";
import { columnLabeller } from "./column-labels.js";
import { copiedNames, metricsOf, parseDuckDB, type Pairs } from "./duckdb-metrics.js";
import type { Session } from "../duckdb/engine.js";
import { plainPath } from "../duckdb/plain-path.js";
import { access } from "../sql/reshape.js";
import { ROW_GROUP_BYTES, rowGroupOption } from "../js-parquet/row-groups.js";
import { HIDDEN, textLiteral } from "../sql/sql-text.js";
import { withSortedKeys } from "../sql/variants.js";
import {
  cannotWrite,
  describeFile,
  isOneFileAtATime,
  placeFile,
  storedColumns,
  tableOrder,
  type Destination,
} from "./written-file.js";

/**
 * Writes the rows of a query in the table's columns as data files, through DuckDB.
 *
 * Iceberg's specification wants a decimal of more than 18 digits in the fewest bytes that hold it, and DuckDB always
 * takes 16. Encoding those again would slow the write. Each file states its width, so readers still get exact values.
 */
export async function copyToFiles(session: Session, query: string, destination: Destination): Promise<NewFile[]> {
  const written = await destination.store.reserveLocal?.(destination.input?.bytes ?? 0);
  const staged = await stageFiles(session, () => Promise.resolve(query), destination).finally(written);
  await staged.moveIn();
  return staged.files;
}

/** Data files that are still in a staging folder. */
export interface StagedFiles {
  readonly files: NewFile[];
  /** Moves them to their locations once `earlier` has succeeded, and in any case removes the folder. */
  moveIn(earlier?: Promise<void>): Promise<void>;
}

/** A file that has its labels and its location. */
export interface PlacedFile extends Pick<NewFile, "relativePath" | "location" | "size"> {
  /** The size that DuckDB gave it. */
  readonly copiedSize: number;
}

/** Gives a function that labels a file of DuckDB's, and chooses its location. */
export async function filePlacer(
  destination: Destination,
): Promise<(path: string, size: number, partition: Partition) => Promise<PlacedFile>> {
  const { configuration } = destination;
  const { writesFieldIds } = configuration.layout;
  const label = await columnLabeller(storedColumns(configuration), copiedNames(configuration), writesFieldIds);
  return async (path, copiedSize, partition) => {
    const place = placeFile(destination, partition);
    const size = await label?.(path).catch((cause: unknown) => {
      throw cannotWrite(place.location, cause);
    });
    return { ...place, size: size ?? copiedSize, copiedSize };
  };
}

/**
 * Writes data files to a staging folder. `rows` is given that folder, and returns the query to write. `takenFiles` is
 * called after the statement, and returns by name the files that the caller has already moved to their locations.
 */
export async function stageFiles(
  session: Session,
  rows: (folder: string) => Promise<string>,
  destination: Destination,
  takenFiles?: () => Promise<ReadonlyMap<string, PlacedFile>>,
): Promise<StagedFiles> {
  const { store, configuration } = destination;
  const staging = await store.stagingFolder(destination.settings.externalFolder ?? destination.root);
  const removeFolder = (): Promise<void> => rm(staging, { recursive: true, force: true });
  try {
    const query = await rows(staging);
    if (configuration.spec.fields.length > 0) await session.run(partitionedSettings(destination));
    const order = tableOrder(destination);
    const terms = order.terms((path) => access(configuration.schema, path));
    const statement = copyStatement(query, await plainPath(staging, session.scratch), destination, terms);
    const written = ((await session.rows(statement, WRITTEN)) as unknown as Written[]).filter(([, rows]) => rows > 0n);
    const [taken, place] = [await takenFiles?.(), await filePlacer(destination)];
    const files: NewFile[] = [];
    const moves: { from: string; to: string }[] = [];
    for (const [path, rows, size, , statistics, keys] of written) {
      const partition = destination.partition ?? partitionOf(new Map(keys), configuration);
      const early = taken?.get(basename(path));
      const { copiedSize, ...placed } = early ?? (await place(path, Number(size), partition));
      if (copiedSize !== Number(size)) throw new Error(`${placed.location} was uploaded before it was complete.`);
      if (!early) moves.push({ from: path, to: placed.location });
      const file = { ...placed, partition, rows: Number(rows) };
      const described = describeFile(destination, file, metricsOf(new Map(statistics), configuration));
      files.push(order.isTableOrder ? { ...described, sortedBy: destination.settings.sortOrder } : described);
    }
    return {
      files,
      moveIn: (earlier) =>
        Promise.resolve(earlier)
          .then(() => store.moveIn(moves))
          .finally(removeFolder),
    };
  } catch (error) {
    await removeFolder();
    throw error;
  }
}

/** What `RETURN_STATS` says of a file. It holds users' text, from which `session.json` would drop a leading U+FEFF. */
type Written = readonly [
  path: string,
  rows: bigint,
  size: bigint,
  footerSize: bigint,
  statistics: Pairs<Pairs<string>>,
  partitionKeys: Pairs<string | null> | null,
];

const WRITTEN = ["string", "long", "long", "long", "map<string, map<string, string>>", "map<string, string>"].map(
  (spelled) => parseField("written", spelled).type,
);

const partitionKey = (index: number): string => `${HIDDEN}partition_${index}`;

function copyStatement(query: string, folder: string, destination: Destination, order: readonly string[]): string {
  const { configuration, settings, partition } = destination;
  const { schema } = configuration;
  const keys = (partition ? [] : partitionKeys(configuration)).map((key, index) => `${key} AS ${partitionKey(index)}`);
  const [stored, names] = [storedColumns(configuration), copiedNames(configuration)];
  const variants = names.filter((_, index) => stored[index]!.type.kind === "variant");
  const columns = names.map((name) => (variants.includes(name) ? `${withSortedKeys(name)} AS ${name}` : name));
  const options = [
    "FORMAT parquet, RETURN_STATS, OVERWRITE_OR_IGNORE, FILENAME_PATTERN '{uuid}'",
    `FILE_SIZE_BYTES ${settings.targetFileSize}`,
    rowGroupOption(schema, rowGroupScale(destination)),
    ...compressionOptions(settings),
    // By default DuckDB shreds variants, which not every table allows.
    ...(variants.length > 0 ? [`SHREDDING {${variants.map((name) => `${name}: 'NULL'`).join(", ")}}`] : []),
    // Varve names the folders itself: DuckDB's names can be too long for a file system.
    ...(keys.length > 0
      ? [`HIVE_FILE_PATTERN false, PARTITION_BY (${keys.map((_, i) => partitionKey(i)).join(", ")})`]
      : []),
    // An ORDER BY in the query would not work, because several threads write to each file.
    ...(order.length > 0 ? [`ORDER_BY (${order.join(", ")})`] : []),
    ...(keys.length + order.length === 0 ? ["WRITE_EMPTY_FILE false"] : []),
  ];
  const rows = allOptional(`SELECT ${[...columns, ...keys].join(", ")} FROM (${query})`, columns.length + keys.length);
  return `COPY (${rows}) TO ${textLiteral(folder)} (${options.join(", ")})`;
}

/**
 * A scan of a remote file takes a request for each row group, so those are larger, which made a cold sum about a third
 * quicker. Each thread holds a group in memory for each open file, and the cache must have room for several.
 */
function rowGroupScale(destination: Destination): number {
  const { isRemote, maxLeaseBytes } = destination.store;
  return isRemote && isOneFileAtATime(destination) && maxLeaseBytes >= 12 * ROW_GROUP_BYTES ? 3 : 1;
}

/**
 * Makes DuckDB write every column of the query as optional. DuckDB writes a column as required whenever it can prove
 * that the column has no null, and the pages then have another layout. A splice needs the same layout in all chunks. So
 * this adds a row of nulls under a condition that is never true, but that DuckDB cannot prove false.
 */
export function allOptional(query: string, width: number): string {
  return `(${query}) UNION ALL (SELECT ${Array(width).fill("NULL").join(", ")} WHERE random() < 0)`;
}

export function compressionOptions({ compression: chosen, defaultCompression }: WriteSettings): string[] {
  const compression = chosen ?? defaultCompression;
  return [
    `COMPRESSION ${compression === "lz4" ? "lz4_raw" : compression}`,
    ...(compression === "zstd" ? ["COMPRESSION_LEVEL 1"] : []),
  ];
}

function partitionOf(keys: ReadonlyMap<string, string | null>, { spec }: TableConfiguration): Partition {
  return spec.fields.map(({ name, type }, index) => {
    const text = keys.get(partitionKey(index)) as string | null;
    const value = text === null ? null : parseDuckDB(type, text);
    if (value === undefined)
      throw new InputError(`${quoted(text!)} cannot be a value of the partition ${quoted(name)}.`);
    return value;
  });
}
