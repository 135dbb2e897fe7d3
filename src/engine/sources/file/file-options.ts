import { checkStorageOptions, type StorageOptions } from "../../../storage/options.js";
import { InputError, quoted } from "../../../util/errors.js";
import { isText } from "../../../util/setting-checks.js";

export const FILE_FORMATS = ["parquet", "csv", "tsv", "json", "jsonl", "xlsx"] as const;

/** A file format that Varve can load rows from and export rows to. */
export type FileFormat = (typeof FILE_FORMATS)[number];

/** The path or URL of a file or a folder, or a stream of a file's bytes. */
export type FileInput = string | AsyncIterable<Uint8Array>;

/** Files to load rows from, with the options for reading them. */
export interface FileOptions extends ReadOptions {
  /**
   * The path or URL of a file or a folder, a stream of a file's bytes, or a list of these. Files may be gzipped. A path
   * is never treated as a pattern: to match names, give the folder and set `glob`.
   *
   * Links are followed, and a file that they lead to twice is loaded once. In a new table, a column takes the widest of
   * its types in the Parquet files of a folder. Of Parquet files that are listed one by one, the first gives the type.
   */
  readonly file: FileInput | readonly FileInput[];
  /**
   * Loads only the files of a folder that match this pattern. A pattern without a slash, such as `*.csv`, is matched
   * against each file's name. A pattern with a slash is matched against the file's path within the folder.
   *
   * A pattern can have `*`, `**`, `?`, `[a-z]` and `{csv,tsv}`.
   */
  readonly glob?: string;
  /**
   * Loads only the files that the table has not already loaded with this option. The table keeps a record of the files,
   * which is committed together with their rows. It works with an append or a merge.
   *
   * A file is known by its absolute location, with symbolic links resolved. It counts as new if it is reached through a
   * hard link or another mount point. Each run lists the whole folder, so delete loaded files now and then. If another
   * loader takes some of the files first, `onBadRow` may be given a row twice.
   */
  readonly onlyNew?: boolean;
  /**
   * With `onlyNew`, the name of the record in which the table lists the loaded files. The default is `default`. If a
   * table is loaded from several folders, give each folder its own record.
   */
  readonly record?: string;
  /**
   * With `onlyNew`, loads the files even if they were loaded before, and records their current size and time.
   *
   * This applies to every file that is given, and the rows that were loaded before are not deleted.
   */
  readonly reload?: boolean;
  /** The credentials and settings for remote files. By default the table's `storage` option is used. */
  readonly storage?: StorageOptions;
}

/** How to read a file. Set these options only where Varve cannot detect the right value from the file itself. */
export interface ReadOptions {
  /** The format of the files. By default it is taken from each file's extension. */
  readonly fileFormat?: FileFormat;
  /**
   * The character between the cells of a CSV file. By default Varve looks at the first rows, and chooses a comma, a
   * semicolon, a tab or `|`.
   */
  readonly delimiter?: string;
  /**
   * Whether the first row of a CSV file, a TSV file or a sheet holds the column names. By default Varve assumes that it
   * does, but refuses the file if that row looks like values. If `false`, the cells fill the table's columns in order.
   *
   * A first row of nothing but text cannot be told from a header. Years, and numbers in equal steps beside a label, as
   * in `region,1,2,3`, are taken for names.
   */
  readonly header?: boolean;
  /** The name of the sheet to load from a workbook. It can be left out if only one visible sheet has data. */
  readonly sheet?: string;
  /**
   * The encoding of a text file, such as `windows-1252` or `utf-16`. It can be any name that `TextDecoder` knows. The
   * default is `utf-8`.
   */
  readonly encoding?: string;
  /**
   * How the file writes dates: a pattern such as `DD/MM/YYYY`, or a `strptime` format such as `%d/%m/%y`. A year of two
   * digits always needs this option.
   */
  readonly dateFormat?: string;
  /**
   * The decimal mark. The other of the two characters may then be used as a thousands separator.
   *
   * Set it if a decimal comma first appears far into a large file, or if a workbook stores such numbers as text.
   */
  readonly decimal?: "." | ",";
  /** The text that stands for null in a CSV file, a TSV file or a sheet, such as `NA`. An empty cell is always null. */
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

/** Names an option together with its flag, because the same message is shown by the library and by the command. */
export function optionName(key: keyof FileOptions): string {
  return `the option ${key} (--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;
}
