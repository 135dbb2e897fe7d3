import type { StoredColumn } from "../../engine/parquet/footer/column-tree.js";
import { describeFile } from "../../engine/write/written-file.js";
import type { NewFile } from "../../model/table/data-file.js";
import { identityIndex } from "../../model/table/pruning.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import { dottedName, fieldsById } from "../../model/types/schema.js";
import { isWithin, joinLocation } from "../../storage/location.js";
import { UnsupportedError } from "../../util/errors.js";
import { countRows, type StatementRun } from "../run/statement-run.js";
import { byColumns, refusal, type ForeignFile } from "./footers.js";
import { matchFields } from "./match-fields.js";
import { partitionOf } from "./partition-values.js";
import type { Rules } from "./stored-types.js";

/** Checks each file against the table, and makes their addition the run's statement. A file without rows is left out. */
export function recordFiles(run: StatementRun, files: readonly ForeignFile[], rules: Rules): void {
  if (run.settings.rules?.some(({ kind }) => kind !== "default")) {
    throw new UnsupportedError(
      "The table has constraints or computed columns, which a footer cannot vouch for. Load the files instead.",
    );
  }
  const { configuration } = run.state;
  const matches = new Map(byColumns(files).map(([file]) => [file!.columns, matchFields(file!, configuration, rules)]));
  for (const file of files) if (file.rows > 0) run.added.push(describe(run, file, matches.get(file.columns)!));
  run.finish({ inserted: countRows(run.added) });
}

function describe(run: StatementRun, file: ForeignFile, matched: ReadonlyMap<number, StoredColumn>): NewFile {
  const { configuration } = run.state;
  const fields = fieldsById(configuration.schema);
  const metrics = new Map<number, ColumnMetrics>();
  for (const [id, column] of matched) {
    const found = file.metrics.get(column);
    const isWidened = typeof found?.lower === "number" && fields.get(id)!.field.type.kind === "long";
    if (isWidened) metrics.set(id, { ...found, lower: BigInt(found.lower), upper: BigInt(found.upper as number) });
    else if (found) metrics.set(id, found);
  }
  const partition = partitionOf(file, metrics, configuration);

  for (const { field, path } of fields.values()) {
    const [column, parent] = [matched.get(field.id), path.at(-2)];
    if (parent && !matched.has(parent.id)) continue;
    const value = partition[identityIndex(configuration.spec, field.id)];
    const hasDefault = field.fill !== undefined || (field.writeDefault ?? field.initialDefault) !== undefined;
    if (!column && hasDefault && (value ?? null) === null)
      throw refusal(file, dottedName(path), "the file lacks it, and only a load can store its default");
    const mayBeNull = column ? column.optional && metrics.get(field.id)?.nulls !== 0 : (value ?? null) === null;
    if (field.required && mayBeNull)
      throw refusal(file, dottedName(path), "it must not be null, and the footer does not show that it never is");
  }

  const { location, size, rows } = file;
  const { root } = run.context.format;
  const relativePath = isWithin(location, root) ? location.slice(joinLocation(root, "").length) : "";
  return describeFile({ configuration }, { location, relativePath, size, rows, partition }, metrics);
}
