import type { ColumnMetaData, CompressionCodec } from "hyparquet";
import type { ParquetWriter, Writer } from "hyparquet-writer";
import { concatBatches, weigh } from "../../model/values/batches.js";
import { walkFields } from "../../model/types/schema.js";
import type { Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { VARVE_VERSION } from "../../util/version.js";
import { asEncoded, hasVariant } from "../sql/variants.js";
import { parquetSchema, toParquet } from "./parquet-schema.js";

/**
 * A row group ends at about this size in memory, however few its rows, since writers and readers hold a whole group.
 */
export const ROW_GROUP_BYTES = 16 * 2 ** 20;
/** The rows of a full row group. It is DuckDB's default. */
export const GROUP_ROWS = 122_880;

/**
 * The option that bounds the row groups of a COPY. A wide table has larger groups, because each group adds an entry to
 * the footer for every column.
 */
export function rowGroupOption(fields: Schema, scale = 1): string {
  const wanted = scale * Math.max([...walkFields(fields)].length * 2 ** 19, ROW_GROUP_BYTES);
  return `ROW_GROUP_SIZE ${scale * GROUP_ROWS}, ROW_GROUP_SIZE_BYTES ${Math.min(wanted, 8 * ROW_GROUP_BYTES)}`;
}

/** Starts a Parquet file that is written in JavaScript. */
export async function startParquet(
  writer: Writer,
  fields: Schema,
  withIds: boolean,
  codec: CompressionCodec,
): Promise<ParquetWriter> {
  const { ParquetWriter } = await import("hyparquet-writer");
  const createdBy = `varve version ${VARVE_VERSION} (build hyparquet)`;
  return new ParquetWriter({ writer, schema: parquetSchema(fields.map(asEncoded), withIds), codec, createdBy });
}

/** Writes the footer. Variants are annotated only now, because the writer would encode an annotated column again. */
export async function finishParquet(parquet: ParquetWriter, fields: Schema, withIds: boolean): Promise<void> {
  if (fields.some(({ type }) => hasVariant(type))) parquet.schema = parquetSchema(fields, withIds);
  await parquet.finish();
}

/** Adds rows that have exactly these fields, and returns the chunks of each row group that they made. */
export async function writeRowGroups(parquet: ParquetWriter, fields: Schema, rows: Batch): Promise<ColumnMetaData[][]> {
  const columnData = fields.map((field, index) => ({
    name: field.physicalName,
    data: rows.columns[index]!.map((datum) => toParquet(field.type, datum)),
    // Booleans are written plain, because some vectorised readers do not support their run-length encoding. So is
    // a column with -0, which the writer's dictionary would take for 0.
    ...((field.type.kind === "boolean" || hasNegativeZero(rows.columns[index])) && { encoding: "PLAIN" as const }),
  }));
  const before = parquet.row_groups.length;
  await parquet.write({ columnData, rowGroupSize: groupLengths(rows) });
  const groups = parquet.row_groups.slice(before).map((group) => group.columns.map((chunk) => chunk.meta_data!));
  for (const chunk of groups.flat()) {
    // Drop the bounds of a chunk with NaN: they exclude NaN, and Spark would skip the rows that hold it.
    const { null_count, nan_count } = chunk.statistics as { null_count: bigint; nan_count?: bigint };
    if (nan_count) chunk.statistics = { null_count };
  }
  return groups;
}

function hasNegativeZero(value: unknown): boolean {
  return Array.isArray(value) ? value.some(hasNegativeZero) : Object.is(value, -0);
}

function groupLengths({ length, columns }: Batch): number[] {
  const lengths = [0];
  for (let row = 0, weight = 0; row < length; row++) {
    if (weight >= ROW_GROUP_BYTES) [lengths[lengths.length], weight] = [0, 0];
    lengths[lengths.length - 1]!++;
    for (const column of columns) weight += weigh(column[row] as Datum);
  }
  return lengths;
}

/** Joins small batches into ones that each fill about one row group. */
export async function* inRowGroups(batches: AsyncIterable<Batch>, width: number): AsyncGenerator<Batch> {
  const pending: Batch[] = [];
  let weight = 0;
  for await (const batch of batches) {
    const added = weigh(batch.columns);
    if (pending.length > 0 && weight + added > ROW_GROUP_BYTES) {
      yield concatBatches(pending.splice(0), width);
      weight = 0;
    }
    pending.push(batch);
    weight += added;
  }
  if (pending.length > 0) yield concatBatches(pending, width);
}
