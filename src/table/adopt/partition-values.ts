// Readers take a partition column's value from the table's metadata for a file, and prune by it. So the recorded value
// must hold for every row. If the file lacks the column, the value comes from its folder's name. Otherwise the file's
// statistics must prove it.
import { folderDatum, folderValue, type FolderKey } from "../../engine/sources/file/folder-keys.js";
import { matchField } from "../../engine/sql/conform.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import type { Partition, PartitionField } from "../../model/table/partitioning.js";
import { identityIndex } from "../../model/table/pruning.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import { applyTransform } from "../../model/table/transforms.js";
import { dottedName, fieldsById } from "../../model/types/schema.js";
import { formatType, type PrimitiveType } from "../../model/types/types.js";
import { compareValues, type Value } from "../../model/types/values.js";
import { quoted } from "../../util/errors.js";
import { refusal, type ForeignFile } from "./footers.js";

/** `metrics` has, by field id, each column outside lists and maps that the file holds. */
export function partitionOf(
  file: ForeignFile,
  metrics: ReadonlyMap<number, ColumnMetrics>,
  configuration: TableConfiguration,
): Partition {
  const { schema, spec, layout } = configuration;
  const keys = keysById(file, metrics, configuration);
  return spec.fields.map((partitionField) => {
    const source = fieldsById(schema).get(partitionField.sourceId);
    if (!source || partitionField.transform.kind === "void") return null;
    const [column, type] = [dottedName(source.path), source.field.type as PrimitiveType];
    const [key, held] = [keys.get(source.field.id), metrics.get(source.field.id)];
    const named = key ? folderDatum(key, type) : null;
    const value = held ? provenValue(held, partitionField, type) : named;
    if (value === undefined && held)
      throw refusal(file, column, "its statistics do not show that all its rows are in one partition");
    if (named === undefined && (!held || partitionField.transform.kind === "identity"))
      throw refusal(
        file,
        column,
        `the value of the folder ${quoted(key!.folder)} does not fit ${formatType(type)}`,
        "",
      );
    if (held && key && partitionField.transform.kind === "identity" && !isSame(value!, named!))
      throw refusal(file, column, `its values are not that of the folder ${quoted(key.folder)}`);
    if (value === "" && layout.emptyPartitionIsNull)
      throw refusal(file, column, "its value is empty, which this format would read back as null", "");
    return held ? value! : applyTransform(partitionField.transform, type, value!);
  });
}

function keysById(
  file: ForeignFile,
  held: ReadonlyMap<number, unknown>,
  { schema, spec }: TableConfiguration,
): Map<number, FolderKey> {
  const keys = new Map<number, FolderKey>();
  for (const key of file.keys) {
    const field = matchField(schema, key.name);
    if (field && identityIndex(spec, field.id) >= 0) {
      const outer = keys.get(field.id);
      // A folder that holds all the files gives way to an inner one that tells them apart.
      if (outer && !outer.isShared && folderValue(outer) !== folderValue(key))
        throw refusal(file, field.name, `the folders ${quoted(outer.folder)} and ${quoted(key.folder)} differ`, "");
      keys.set(field.id, key);
    } else if (field ? !held.has(field.id) : !key.isShared && !spec.fields.some(({ name }) => name === key.name)) {
      throw refusal(
        file,
        key.name,
        `only the folder ${quoted(key.folder)} has it, and the table is not partitioned by it`,
      );
    }
  }
  return keys;
}

/** The partition value of every row, or undefined if the metrics allow more than one. */
function provenValue(
  { lower, upper, nulls, values }: ColumnMetrics,
  { transform }: PartitionField,
  type: PrimitiveType,
): Value | null | undefined {
  if (nulls === values) return null;
  if (nulls !== 0 || lower === undefined || upper === undefined) return undefined;
  // Every other transform keeps the order of values.
  if (transform.kind === "bucket" && !isSame(lower, upper)) return undefined;
  const [least, most] = [applyTransform(transform, type, lower), applyTransform(transform, type, upper)];
  return isSame(least, most) ? least : undefined;
}

function isSame(a: Value | null, b: Value | null): boolean {
  return a === null || b === null ? a === b : compareValues(a, b) === 0;
}
