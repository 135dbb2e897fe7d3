import { checkStorageOptions, type StorageOptions } from "../../storage/options.js";
import { InputError, quoted } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { isText } from "../../util/setting-checks.js";

export const FOLDER_FORMATS = ["parquet", "csv", "tsv", "json", "jsonl"] as const;
const FORMATS = [...FOLDER_FORMATS, "xlsx"] as const;

/** How `toFile` writes. */
export interface ExportOptions {
  /** For CSV and TSV bound for a spreadsheet: text that starts like a formula gets an apostrophe before it. */
  readonly escapeFormulas?: boolean;
  /** By default what the extension says. */
  readonly fileFormat?: (typeof FORMATS)[number];
  /** The name of a workbook's sheet. By default `Sheet1`. */
  readonly sheet?: string;
  /** A number or date that a workbook cannot hold exactly is written as text. By default it is refused. */
  readonly inexactAsText?: boolean;
  /** How to reach the target's store. By default the `storage` option of the table or connection. */
  readonly storage?: StorageOptions;
}

/** How `toFolder` writes. */
export interface FolderExportOptions extends Pick<ExportOptions, "escapeFormulas" | "storage"> {
  /** The columns whose values name the folders, as `key=value`, outermost first. The files leave them out. */
  readonly partitionBy?: readonly string[];
  /** By default `parquet`. */
  readonly fileFormat?: (typeof FOLDER_FORMATS)[number];
  /** Compresses files of text. */
  readonly gzip?: boolean;
  /** Replaces an earlier export. By default the folder must be new or empty. */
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
