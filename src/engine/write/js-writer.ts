import type { NewFile } from "../../model/table/data-file.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import type { Partition } from "../../model/table/partitioning.js";
import { fieldsById, positionOf, walkFields } from "../../model/types/schema.js";
import { withBothZeros, type ColumnMetrics } from "../../model/table/statistics.js";
import { applyTransform } from "../../model/table/transforms.js";
import {
  childrenOf,
  isFloating,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Schema,
  type Type,
} from "../../model/types/types.js";
import { compareValues, tupleKey, type Batch, type Datum, type Value } from "../../model/types/values.js";
import { groupBy, sumBy } from "../../util/collections.js";
import { checkStorable, hasSpatial } from "../js-parquet/parquet-schema.js";
import { hasVariant } from "../sql/variants.js";
import { finishParquet, startParquet, writeRowGroups } from "../js-parquet/row-groups.js";
import { describeFile, placeFile, storedColumns, tableOrder, type Destination } from "./written-file.js";

/**
 * Writes rows that are in memory as one file for each partition, without DuckDB. For a few rows this is several times
 * cheaper. It does not sort: if the table has a sort order, the rows must come in it.
 */
export async function writeBatch(batch: Batch, destination: Destination): Promise<NewFile[]> {
  const { ByteWriter } = await import("hyparquet-writer");
  const { configuration, settings, store } = destination;
  const stored = storedColumns(configuration);
  checkStorable(stored);
  const codec = settings.compression === "uncompressed" ? "UNCOMPRESSED" : "SNAPPY";
  // There is one for each chunk of a row group, and a variant has two chunks.
  const leaves = [...walkFields(stored)]
    .filter(({ field }) => childrenOf(field.type).length === 0)
    .flatMap((leaf) => (leaf.field.type.kind === "variant" ? [leaf, leaf] : [leaf]));
  const annotate =
    hasSpatial(stored) || stored.some(({ type }) => hasVariant(type))
      ? (await import("../../parquet/editable-footer.js")).withAnnotations
      : undefined;
  const files: NewFile[] = [];
  for (const { partition, rows } of splitByPartition(batch, configuration)) {
    const place = placeFile(destination, partition);
    const writer = new ByteWriter();
    const parquet = await startParquet(writer, stored, configuration.layout.writesFieldIds, codec);
    const columns = stored.map((field) => valuesAt(rows, configuration.schema, [field]));
    const groups = await writeRowGroups(parquet, stored, { length: rows.length, columns });
    await finishParquet(parquet, stored, configuration.layout.writesFieldIds);
    const bytes = annotate?.(writer.getBytes(), parquet.schema) ?? writer.getBytes();
    const upload = store.put(place.location, bytes);
    if (destination.deferUpload) destination.deferUpload(upload);
    else await upload;

    const metrics = new Map<number, ColumnMetrics>();
    leaves.forEach(({ field, path, repeated }, index) => {
      if (repeated || !isPrimitive(field.type)) return;
      const size = sumBy(groups, (chunks) => Number(chunks[index]!.total_compressed_size));
      metrics.set(field.id, measure(valuesAt(rows, configuration.schema, path) as (Value | null)[], field.type, size));
    });
    const file = describeFile(destination, { ...place, partition, rows: rows.length, size: bytes.length }, metrics);
    files.push(
      settings.sortOrder && tableOrder(destination).isTableOrder ? { ...file, sortedBy: settings.sortOrder } : file,
    );
  }
  return files;
}

function splitByPartition(batch: Batch, { schema, spec }: TableConfiguration): { partition: Partition; rows: Batch }[] {
  if (batch.length === 0) return [];
  if (spec.fields.length === 0) return [{ partition: [], rows: batch }];
  const keys = spec.fields.map(({ sourceId, transform }) => {
    const source = fieldsById(schema).get(sourceId);
    if (!source) return [];
    const type = source.field.type as PrimitiveType;
    return valuesAt(batch, schema, source.path).map((value) => applyTransform(transform, type, value as Value | null));
  });
  const partitionAt = (row: number): Partition => keys.map((column) => column[row] ?? null);
  const groups = groupBy(new Array(batch.length).keys(), (row) => tupleKey(partitionAt(row)));
  return Array.from(groups.values(), (members) => ({
    partition: partitionAt(members[0]!),
    rows: {
      length: members.length,
      columns: batch.columns.map((column) => members.map((row) => column[row] as Datum)),
    },
  }));
}

/** The values of a field, given its path through structs. */
function valuesAt(batch: Batch, schema: Schema, [top, ...rest]: readonly Field[]): readonly Datum[] {
  let values = batch.columns[positionOf(schema, top!)]!;
  let parent = top!;
  for (const field of rest) {
    const index = positionOf(childrenOf(parent.type), field);
    values = values.map((struct) => (struct === null ? null : ((struct as Datum[])[index] as Datum)));
    parent = field;
  }
  return values;
}

function measure(values: readonly (Value | null)[], type: Type, bytes: number): ColumnMetrics {
  let lower: Value | undefined;
  let upper: Value | undefined;
  let [nulls, nans] = [0, 0];
  for (const value of values) {
    if (value === null) nulls++;
    else if (Number.isNaN(value)) nans++;
    else {
      if (lower === undefined || compareValues(value, lower) < 0) lower = value;
      if (upper === undefined || compareValues(value, upper) > 0) upper = value;
    }
  }
  const counts = { values: values.length, nulls, bytes };
  return isFloating(type) ? { ...withBothZeros({ lower, upper }), ...counts, nans } : { lower, upper, ...counts };
}
