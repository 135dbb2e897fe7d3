import { matchField } from "../../engine/sql/conform.js";
import { checkFileOptions, optionName, type FileOptions } from "../../engine/sources/file/file-options.js";
import {
  folderColumns,
  folderDatum,
  folderKeys,
  folderMisfit,
  type FolderKey,
} from "../../engine/sources/file/folder-keys.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Schema } from "../../model/types/types.js";
import { nameOf } from "../../storage/location.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import { hadoopLocation } from "../dialects/dialect.js";
import type { Job } from "../connect/job.js";
import { raise, refuse, sparkLiteral, sparkText } from "../translate/text.js";
import type { Column } from "../translate/names.js";

/** Rows on the server, in their own columns and types. */
export interface FileGroup {
  /** What they are, for errors. */
  readonly name: string;
  /** What follows FROM. */
  readonly from: string;
  readonly columns: readonly Column[];
}

/** Every value is read as text, to be converted exactly, and a malformed row fails the load. */
const csv = (sep: string): Record<string, string> => ({
  sep,
  header: "true",
  multiLine: "true",
  escape: '"',
  enforceSchema: "false",
  unescapedQuoteHandling: "RAISE_ERROR",
  mode: "FAILFAST",
  // By default Spark reads `""` as null too. With another marker for null, only an empty cell is null.
  nullValue: "\0varve\0",
});

const READERS: Readonly<Record<string, readonly [source: string, options: Record<string, string>]>> = {
  parquet: ["parquet", { mergeSchema: "true" }],
  csv: ["csv", csv(",")],
  tsv: ["csv", csv("\t")],
};

/** Spark's CSV reader treats these characters as a glob pattern even when they are escaped. */
const GLOB = /[\\*?[\]{}]/g;

/** Has Spark open files, or folders of them, where they are. */
export async function openFiles(job: Job, options: FileOptions, schema: Schema): Promise<FileGroup[]> {
  checkFileOptions(options);
  for (const key of ["glob", "storage", "encoding", "dateFormat", "decimal", "nullValue"] as const)
    if (options[key] !== undefined) refuse(`Reading files with ${optionName(key)}`);
  if (options.onlyNew) refuse(`Loading files with ${optionName("onlyNew")}`);
  if (options.header === false) refuse("Reading files that have no header");
  const parts: FileGroup[] = [];
  const folders: string[][] = [];
  for (const file of [options.file].flat()) {
    if (typeof file !== "string") refuse("Loading a stream of bytes", "Put it in a file that the cluster can reach.");
    const location = resolveLocation(file);
    job.loads(location);
    // Spark would silently skip a file with such a name.
    if (/^[_.]|\._COPYING_$/.test(nameOf(location)))
      refuse(`Loading ${quoted(file)}, whose name hides it,`, "Rename it.");
    const format = options.fileFormat ?? /\.(\w+)$/.exec(location.toLowerCase().replace(/\.gz$/, ""))?.[1];
    if (format === undefined)
      throw new InputError(`Cannot tell the format of ${file}. Give ${optionName("fileFormat")}.`);
    const [source, own] = Object.hasOwn(READERS, format) ? READERS[format]! : refuse(`Loading a ${format} file`);
    if (source === "csv" && location.search(GLOB) >= 0)
      refuse(`Loading ${quoted(file)}, which looks like a pattern,`, "Rename it.");
    const settings = {
      ...own,
      ...(options.delimiter !== undefined && { sep: options.delimiter.replace("\\", "\\\\") }),
      // Glob characters are escaped, so that the path is never read as a pattern.
      path: hadoopLocation(location).replace(GLOB, "\\$&"),
    };
    const view = job.newName();
    const list = Object.entries(settings).map(([key, value]) => `${key} ${sparkText(value)}`);
    await job.rows(`CREATE TEMPORARY VIEW ${view} USING ${source} OPTIONS (${list.join(", ")})`);
    const columns = (await job.columnsOf(view)).map(({ name, type }) => ({ name, type, sql: quoteSparkName(name) }));
    if (columns.length === 0) throw new InputError(`${file} is empty.`);
    parts.push({ name: file, from: source === "csv" ? `${view} WHERE ${csvRows(file, columns)}` : view, columns });
    const names = location.split("/");
    folders.push((await isKeyFolder(job, view, location)) ? names : names.slice(0, -1));
  }
  return folderKeys(folders).map((keys, index) => withFolderColumns(parts[index]!, keys, schema));
}

/** Whether the location is itself a `key=value` folder. Spark finds only the keys below the folder that it is given. */
async function isKeyFolder(job: Job, view: string, location: string): Promise<boolean> {
  if (!nameOf(location).includes("=")) return false;
  const [[url] = []] = await job.rows(`SELECT input_file_name() FROM ${view} LIMIT 1`);
  return typeof url === "string" && decodeURIComponent(nameOf(url)) !== nameOf(location);
}

function withFolderColumns(part: FileGroup, keys: readonly FolderKey[], schema: Schema): FileGroup {
  const held = new Set(part.columns.map(({ name }) => matchField(schema, name)));
  const added = Array.from(folderColumns(part.name, keys, schema, held), ([{ name, type }, key]) => {
    const value = folderDatum(key, type);
    if (value === undefined)
      throw new InputError(`${part.name}, column ${quoted(name)}: ${folderMisfit(key, type)}`, { column: name });
    return { name, type, sql: sparkLiteral(type, value) };
  });
  return { ...part, columns: [...part.columns, ...added] };
}

/** A condition that leaves out a line of nothing but delimiters, and fails on a row that Spark may have changed. */
function csvRows(file: string, columns: readonly Column[]): string {
  // In a file with one column an empty line is a null, but Spark would skip it.
  if (columns.length === 1)
    refuse(
      `Loading ${quoted(file)}, in which Spark finds one column,`,
      `If it has more, give ${optionName("delimiter")}.`,
    );
  const cells = columns.map(({ sql }) => sql).join(", ");
  // Spark changes a line break inside quotes, and replaces bytes that are not UTF-8 with U+FFFD.
  const isChanged = `concat_ws('', ${cells}) RLIKE ${sparkText("[\r\n\ufffd]")}`;
  const failure = raise(
    sparkText(`A cell of ${file} has a line break or is not UTF-8, so Spark cannot load it exactly.`),
  );
  return `CASE WHEN ${isChanged} THEN ${failure} ELSE coalesce(${cells}) IS NOT NULL END`;
}
