import { checkStorageOptions, type StorageOptions } from "../../storage/options.js";
import { InputError, quoted } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { isText } from "../../util/setting-checks.js";

export const FOLDER_FORMATS = ["parquet", "csv", "tsv", "json", "jsonl"] as const;
const FORMATS = [...FOLDER_FORMATS, "xlsx"] as const;

/** The options of `toFile`. */
export interface ExportOptions {
  /**
   * In CSV and TSV, puts an apostrophe before text that starts like a formula, so that a spreadsheet does not run it.
   */
  readonly escapeFormulas?: boolean;
  /** The format of the file. By default it is taken from the file's extension. */
  readonly fileFormat?: (typeof FORMATS)[number];
  /** The name of the sheet in a workbook. The default is `Sheet1`. */
  readonly sheet?: string;
  /**
   * Writes a number or a date as text if a workbook cannot hold it exactly. By default such a value fails the export.
   *
   * Such text loads back exactly, but a spreadsheet's `SUM` leaves it out.
   */
  readonly inexactAsText?: boolean;
  /**
   * The credentials and settings for a remote target. By default the `storage` option of the table or the connection is
   * used.
   */
  readonly storage?: StorageOptions;
}

/** The options of `toFolder`. */
export interface FolderExportOptions extends Pick<ExportOptions, "escapeFormulas" | "storage"> {
  /**
   * The columns to partition by, outermost first. Each value gets a folder named `key=value`, and the files do not
   * contain these columns.
   *
   * A folder's name has no type, so give readers the schema if the text `007` must not become a number. On a disk that
   * ignores letter case, the values `a` and `A` would share one folder, so do not partition by such a column there.
   */
  readonly partitionBy?: readonly string[];
  /** The format of the files. The default is `parquet`. */
  readonly fileFormat?: (typeof FOLDER_FORMATS)[number];
  /** Compresses CSV, TSV, JSON and JSON Lines files with gzip. */
  readonly gzip?: boolean;
  /**
   * Replaces an earlier export in the same folder. By default the folder must be new or empty.
   *
   * The earlier export is deleted only once the new one is whole. A folder that holds other files is refused.
   */
  readonly overwrite?: boolean;
}

export interface Encoding {
  readonly format: (typeof FORMATS)[number];
  readonly gzip: boolean;
}

/** Checks the options of `toFile`, and tells from them and the name how the file is written. */
export function fileEncoding(name: string, options: ExportOptions): Encoding {
  const [, extension, gz] = /(?:\.(\w+?))??(\.gz)?$/.exec(name.toLowerCase())!;
  const format = options.fileFormat ?? (extension === "ndjson" ? "jsonl" : FORMATS.find((it) => it === extension));
  if (format === undefined) {
    throw new InputError(
      `Cannot tell the format of ${quoted(name)}. End it in .parquet, .csv, .tsv, .json, .jsonl or .xlsx.`,
    );
  }
  if (options.sheet !== undefined && format !== "xlsx")
    throw new InputError(`Only a workbook has sheets, and ${quoted(name)} is a ${format} file.`);
  return checked({ format, gzip: gz !== undefined }, FORMATS, options);
}

/** Checks the options of `toFolder`, and tells from them how its files are written. */
export function folderEncoding(options: FolderExportOptions): Encoding {
  checkKeys(options, ["partitionBy", "fileFormat", "gzip", "overwrite", "escapeFormulas", "storage"], "toFolder");
  const { partitionBy = [], fileFormat = "parquet", gzip = false, overwrite = false } = options;
  if (!Array.isArray(partitionBy) || !partitionBy.every(isText))
    throw new InputError("partitionBy must be a list of the names of columns.");
  if (typeof gzip !== "boolean" || typeof overwrite !== "boolean")
    throw new InputError("gzip and overwrite must be true or false.");
  return checked({ format: fileFormat, gzip }, FOLDER_FORMATS, options);
}

function checked(encoding: Encoding, formats: readonly string[], { storage }: ExportOptions): Encoding {
  const { format, gzip } = encoding;
  if (!formats.includes(format))
    throw new InputError(`The format must be one of ${formats.join(", ")}, not ${quoted(String(format))}.`);
  if (gzip && (format === "parquet" || format === "xlsx"))
    throw new InputError(`A ${format} file is compressed already, and other programs could not read it gzipped.`);
  if (storage !== undefined) checkStorageOptions(storage);
  return encoding;
}
