import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import type { NewFile } from "../model/data-file.js";
import type { Definition } from "../model/definition.js";
import { InputError, quoted } from "../model/errors.js";
import type { Partition } from "../model/partitioning.js";
import { parseField } from "../model/schema-spec.js";
import { fieldsById, walkFields } from "../model/schema.js";
import { withBothZeros, type ColumnMetrics } from "../model/statistics.js";
import {
  childrenOf,
  isFloating,
  isPrimitive,
  isStoredId,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../model/types.js";
import { parseValue } from "../model/value-text.js";
import type { Value } from "../model/values.js";
import type { Session } from "./engine.js";
import { plainPath } from "./plain-path.js";
import { access, forStorage, member, physicalNames } from "./reshape.js";
import { HIDDEN, sqlNames, textLiteral } from "./sql-text.js";
import { transformSql } from "./transform-sql.js";
import { describeFile, tableOrder, placeFile, storedColumns, type Destination } from "./written-file.js";

/** Writes the rows of a query in the table's columns as data files, through DuckDB. */
export async function copyToFiles(session: Session, query: string, destination: Destination): Promise<NewFile[]> {
  const { store, definition } = destination;
  const staging = await store.stagingFolder(destination.root);
  try {
    if (definition.spec.fields.length > 0) await session.run(PARTITIONED_SETTINGS);
    const order = tableOrder(destination);
    const stored = storedColumns(definition);
    const statement = copyStatement(
      query,
      await plainPath(staging),
      destination,
      order.terms((path) => storedValue(stored, path)),
    );
    const written = ((await session.rows(statement, WRITTEN)) as unknown as Written[]).filter(([, rows]) => rows > 0n);
    const files = written.map(([, rows, size, , statistics, keys]) => {
      const partition = destination.partition ?? partitionOf(new Map(keys), definition);
      const file = { ...placeFile(destination, partition), partition, rows: Number(rows), size: Number(size) };
      const described = describeFile(destination, file, metricsOf(new Map(statistics), stored));
      return order.isTableOrder ? { ...described, sorted: true } : described;
    });
    await store.adopt(files.map((file, index) => ({ from: written[index]![0], to: file.location })));
    return files;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** With its defaults DuckDB gathers all the rows before it writes any, even where they come partition by partition. */
const PARTITIONED_SETTINGS = "SET partitioned_write_flush_threshold = 32768; SET partitioned_write_max_open_files = 32";

type Pairs<T> = readonly (readonly [string, T])[];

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

/** Random, as it stands beside the stored columns, whose names cannot give way. */
const KEY_PREFIX = `${HIDDEN}${randomUUID().slice(0, 8)}_`;
const partitionKey = (index: number): string => `${KEY_PREFIX}${index}`;

function copyStatement(
  query: string,
  folder: string,
  { definition, settings, partition }: Destination,
  order: readonly string[],
): string {
  const { schema, spec, layout } = definition;
  const stored = storedColumns(definition);
  const [names, physical] = [sqlNames(schema), physicalNames(stored)];
  const columns = stored.map(
    (field, i) => `${forStorage(names[schema.indexOf(field)]!, field.type)} AS ${physical[i]}`,
  );
  const keys = (partition ? [] : spec.fields).map(({ sourceId, transform, type }, index) => {
    const source = fieldsById(schema).get(sourceId);
    const value = source
      ? transformSql(transform, source.field.type as PrimitiveType, access(schema, source.path))
      : "NULL";
    return `${asKey(value, type)} AS ${partitionKey(index)}`;
  });
  const compression = settings.compression ?? settings.defaultCompression;
  const options = [
    "FORMAT parquet, RETURN_STATS, OVERWRITE_OR_IGNORE, FILENAME_PATTERN '{uuid}'",
    `FILE_SIZE_BYTES ${settings.targetFileSize}`,
    `COMPRESSION ${compression === "lz4" ? "lz4_raw" : compression}`,
    ...(compression === "zstd" ? ["COMPRESSION_LEVEL 1"] : []),
    ...(layout.writesFieldIds ? [`FIELD_IDS {${fieldIds(stored)}}`] : []),
    // Varve names the folders itself: DuckDB's names can be too long for a file system.
    ...(keys.length > 0
      ? [`HIVE_FILE_PATTERN false, PARTITION_BY (${keys.map((_, i) => partitionKey(i)).join(", ")})`]
      : []),
    // An ORDER BY in the query would not do: threads share the files between them.
    ...(order.length > 0 ? [`ORDER_BY (${order.join(", ")})`] : []),
    ...(keys.length + order.length === 0 ? ["WRITE_EMPTY_FILE false"] : []),
  ];
  return `COPY (SELECT ${[...columns, ...keys].join(", ")} FROM (${query})) TO ${textLiteral(folder)} (${options.join(", ")})`;
}

/** SQL for a field among the columns that are copied. */
function storedValue(stored: Schema, path: readonly Field[]): string {
  const top = physicalNames(stored)[stored.indexOf(path[0]!)]!;
  return path
    .slice(1)
    .reduce((parent, child, depth) => member(parent, childrenOf(path[depth]!.type).indexOf(child)), top);
}

/** Keys come back as text, so they go in as something whose text `parseValue` reads, and that tells -0 from 0. */
function asKey(sql: string, type: PrimitiveType): string {
  if (type.kind === "binary" || type.kind === "fixed") return `hex(${sql})`;
  return isFloating(type) ? `CAST(${sql} AS VARCHAR)` : sql;
}

function fieldIds(fields: Schema, names = physicalNames(fields)): string {
  const entries = fields.flatMap(({ id, type }, index) => {
    const inner = fieldIds(childrenOf(type), type.kind === "struct" ? undefined : sqlNames(childrenOf(type)));
    const members = [...(isStoredId(id) ? [`__duckdb_field_id: ${id}`] : []), ...(inner ? [inner] : [])];
    return members.length > 0 ? `${names[index]}: {${members.join(", ")}}` : [];
  });
  return entries.join(", ");
}

/** DuckDB counts years before 1 backwards, where ISO 8601 has a year 0. */
function parseDuckDB(type: PrimitiveType, text: string): Value | undefined {
  if (type.kind === "string") return text;
  if (type.kind === "boolean") return text === "1" || text === "true";
  const iso = text.replace(/^(\d+)(-\d\d-\d\d) \(BC\)/, (_, year: string, rest: string) => {
    return `-${String(Number(year) - 1).padStart(4, "0")}${rest}`;
  });
  return parseValue(type, iso);
}

function partitionOf(keys: ReadonlyMap<string, string | null>, { spec }: Definition): Partition {
  return spec.fields.map(({ name, type }, index) => {
    const text = keys.get(partitionKey(index)) as string | null;
    const value = text === null ? null : parseDuckDB(type, text);
    if (value === undefined)
      throw new InputError(`${quoted(text!)} cannot be a value of the partition ${quoted(name)}.`);
    return value;
  });
}

function metricsOf(byPath: ReadonlyMap<string, Pairs<string>>, stored: Schema): Map<number, ColumnMetrics> {
  const metrics = new Map<number, ColumnMetrics>();
  for (const { field, path, repeated } of walkFields(stored)) {
    const { type } = field;
    const pairs = repeated ? undefined : byPath.get(storedPath(stored, path));
    if (!pairs || !isPrimitive(type)) continue;
    const found = new Map(pairs);
    const count = (key: string): number | undefined => (found.has(key) ? Number(found.get(key)) : undefined);
    const [values, nulls, nans] = [count("num_values"), count("null_count"), count("nan_count")];
    if (values === undefined || nulls === undefined || (found.get("has_nan") === "true" && !nans)) continue;
    const bound = (key: string): Value | undefined => (found.has(key) ? parseDuckDB(type, found.get(key)!) : undefined);
    const bounds = values === nulls + (nans ?? 0) ? {} : { lower: bound("min"), upper: bound("max") };
    const bytes = count("column_size_bytes") ?? 0;
    metrics.set(
      field.id,
      isFloating(type)
        ? { ...withBothZeros(bounds), values, nulls, nans: nans ?? 0, bytes }
        : { ...bounds, values, nulls, bytes },
    );
  }
  return metrics;
}

function storedPath(siblings: Schema, [field, ...rest]: readonly Field[]): string {
  const name = physicalNames(siblings)[siblings.indexOf(field!)]!;
  return rest.length === 0 ? name : `${name}.${storedPath(childrenOf(field!.type), rest)}`;
}
