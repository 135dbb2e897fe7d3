import { checkStorageOptions, type StorageOptions } from "../../../storage/options.js";
import { InputError, quoted } from "../../../util/errors.js";
import { isText } from "../../../util/setting-checks.js";

export const FILE_FORMATS = ["parquet", "csv", "tsv", "json", "jsonl", "xlsx"] as const;

/** A kind of file that rows can be loaded from and written to. */
export type FileFormat = (typeof FILE_FORMATS)[number];

/** The path or URL of a file or a folder, or a stream of a file's bytes. */
export type FileInput = string | AsyncIterable<Uint8Array>;

/** Rows in files. */
export interface FileOptions extends ReadOptions {
  /** One file or folder, or several. Files may be gzipped. A path is never a pattern. */
  readonly file: FileInput | readonly FileInput[];
  /** Chooses among a folder's files: by name, as `*.csv` does, or with a slash by their paths in the folder. */
  readonly glob?: string;
  /**
   * For an append or a merge: takes only the files that the table has not loaded in this way, and remembers them with
   * the rows.
   */
  readonly onlyNew?: boolean;
  /** With `onlyNew`: the name of the table's record of loaded files, by default `default`. Give each folder its own. */
  readonly record?: string;
  /** With `onlyNew`: takes the files even if they were loaded before, and remembers them as they are now. */
  readonly reload?: boolean;
  /** How to reach remote files. By default as the table is reached. */
  readonly storage?: StorageOptions;
}

/** Options for reading a file, for what cannot be detected from the file itself. */
export interface ReadOptions {
  /** By default what the extension says. */
  readonly fileFormat?: FileFormat;
  /** By default whichever of comma, semicolon, tab and `|` the first rows show. */
  readonly delimiter?: string;
  /**
   * Whether the first row of a CSV or TSV file names the columns. By default it does, unless it looks like values:
   * then the file is refused. If `false`, the cells fill the table's columns in order.
   */
  readonly header?: boolean;
  /** The name of a workbook's sheet. By default the only visible one that has data. */
  readonly sheet?: string;
  /** By default `utf-8`. Any name that `TextDecoder` knows, such as `windows-1252` or `utf-16`. */
  readonly encoding?: string;
  /** Such as `DD/MM/YYYY`, or a `strptime` format such as `%d/%m/%y`. */
  readonly dateFormat?: string;
  /** The mark before a number's fraction. The other of the two may then group thousands. */
  readonly decimal?: "." | ",";
  /** What, besides an empty cell, stands for null in CSV and TSV, such as `NA`. */
  readonly nullValue?: string | readonly string[];
}

const isInput = (value: unknown): boolean =>
  isText(value) || (typeof value === "object" && value !== null && Symbol.asyncIterator in value);

const RULES: Record<keyof FileOptions, readonly [test: (value: unknown) => boolean, expected: string]> = {
  file: [(value) => [value].flat().length > 0 && [value].flat().every(isInput), "a path, a stream or a list of them"],
  glob: [(value) => isText(value) && value.length <= 1000, "a pattern such as *.csv, of up to 1,000 characters"],
  storage: [(value) => (checkStorageOptions(value as StorageOptions), true), "an object"],
  onlyNew: [(value) => typeof value === "boolean", "true or false"],
  record: [
    (value) => isText(value) && /^[a-z\d][a-z\d_-]{0,63}$/.test(value),
    "a name of up to 64 small letters, digits, _ and -",
  ],
  reload: [(value) => typeof value === "boolean", "true or false"],
  fileFormat: [(value) => FILE_FORMATS.some((format) => format === value), `one of ${FILE_FORMATS.join(", ")}`],
  delimiter: [
    (value) => isText(value) && /^[^"\r\n\0]$/u.test(value),
    "one character, and not a quote or a line break",
  ],
  header: [(value) => typeof value === "boolean", "true or false"],
  sheet: [isText, "the name of a sheet"],
  encoding: [isText, "a name such as windows-1252"],
  dateFormat: [(value) => isText(value) && /%|yy/i.test(value), "a format such as DD/MM/YYYY or %d/%m/%Y"],
  decimal: [(value) => value === "." || value === ",", '"." or ","'],
  nullValue: [(value) => [value].flat().every((item) => typeof item === "string"), "a string or a list of strings"],
};

export function checkFileOptions(options: FileOptions): void {
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(RULES, key)) {
      throw new InputError(
        `Unknown option ${quoted(key)} for a file. The options are: ${Object.keys(RULES).join(", ")}.`,
      );
    }
    const [test, expected] = RULES[key as keyof FileOptions];
    if ((value !== undefined || key === "file") && !test(value))
      throw new InputError(`The option ${key} must be ${expected}.`);
  }
  const unused = options.onlyNew ? undefined : (["record", "reload"] as const).find((key) => options[key]);
  if (unused) throw new InputError(`There is no use for ${optionName(unused)} without ${optionName("onlyNew")}.`);
}

/** An option under both its names, since a message serves the library and the command. */
export function optionName(key: keyof FileOptions): string {
  return `the option ${key} (--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;
}
