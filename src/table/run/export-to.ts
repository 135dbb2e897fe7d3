import type { ExportOptions, FolderExportOptions } from "../../engine/export/options.js";
import { InputError } from "../../util/errors.js";
import type { RowStream } from "./row-stream.js";

/** The options of an export in the command and in SQL, where one form serves both a file and a folder. */
export type AnyExportOptions = Omit<FolderExportOptions, "fileFormat"> & ExportOptions;

/** The target is a folder if it is partitioned, or ends in a slash. Returns the number of rows. */
export function exportTo(rows: RowStream<unknown>, target: string, options: AnyExportOptions): Promise<number> {
  const { partitionBy, gzip, overwrite, sheet, inexactAsText, fileFormat, ...shared } = options;
  if (partitionBy === undefined && !target.endsWith("/")) {
    if (gzip && !/\.gz$/i.test(target)) throw new InputError("The name of a gzipped file must end in .gz.");
    return rows.toFile(target, { ...shared, fileFormat, sheet, inexactAsText });
  }
  if (fileFormat === "xlsx" || sheet !== undefined) throw new InputError("A workbook is one file, not a folder.");
  if (fileFormat === undefined && /\.(csv|tsv|jsonl?|ndjson|xlsx|gz)\/?$/i.test(target))
    throw new InputError(`${target} would be a folder of Parquet files. Name the format of its files, or rename it.`);
  return rows.toFolder(target, { ...shared, fileFormat, partitionBy, gzip, overwrite });
}
