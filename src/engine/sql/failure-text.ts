// The wording of the engine's failures. Nothing here decides the class of an error.
import { dirname } from "node:path";
import type { EngineError } from "./engine-error.js";
import { USE_ANOTHER_FOLDER, type ScratchSpace } from "../../storage/scratch.js";
import { HIDDEN } from "./sql-text.js";

/** What the user calls each file that the engine knows by another path, such as that of a copy in the cache. */
export type FileNames = ReadonlyMap<string, string>;

/** What a session knows of the paths that DuckDB's messages may hold. */
export interface KnownPaths {
  readonly fileNames: FileNames;
  readonly scratch: ScratchSpace;
}

/** For each type of exception, the parts of DuckDB's message that mean nothing to a user of Varve. */
const REWORDINGS: Readonly<Record<string, readonly (readonly [RegExp, string])[]>> = {
  Conversion: [
    [new RegExp(` when casting from source column (${HIDDEN}\\w+|[cs]\\d+)$`), ""],
    [/ when casting from source column ([^']*)$/, ', in column "$1"'],
  ],
  Binder: [
    [/^Values list /, "Table "],
    [/(\n\tCandidate functions:(?:\n\t[^\n]*){1,3}).*$/s, "$1"],
    [/\nUse SET lambda_syntax=.*$/s, ""],
    [new RegExp(`(?<=\\nCandidate .*)(, "${HIDDEN}\\w+"|"${HIDDEN}\\w+"(, )?)`, "g"), ""],
  ],
  Catalog: [
    [
      / is not in the catalog, but it exists in the (\w+) extension\..*$/s,
      " needs DuckDB's $1 extension, which Varve does not load.",
    ],
  ],
  "Invalid Input": [
    [/\n\nUse "SET scalar_subquery_error_on_multiple_rows=[^\n]*$/, ""],
    [/, or SET error_on_division_by_zero=false [^\n]*$/, "."],
  ],
  INTERNAL: [
    [/^Scalar function .* SetFallible\(\)\. Error: /, ""],
    [/\n.*/s, ""],
  ],
};

/** DuckDB's message, with files under the names that the user knows. */
export function withoutInternalNames({ type, message }: EngineError, files: FileNames): string {
  let text = (REWORDINGS[type] ?? []).reduce((result, [pattern, words]) => result.replace(pattern, words), message);
  for (const [path, name] of [...files].sort(([a], [b]) => b.length - a.length))
    if (path !== name) text = text.replaceAll(path, () => name);
  return text;
}

/** Why a file cannot be decoded, as the end of a sentence that has named the file already. */
export function decodingFault(failure: EngineError, { fileNames, scratch }: KnownPaths): string {
  const [line = ""] = withoutInternalNames(failure, fileNames).split("\n");
  const reason = line
    .replace(/^Failed to read (?:Parquet )?file ".*?": /, "")
    .replace(/ ("[^"]*"|'[^']*'|\([^)]*\))/g, (enclosed) => (scratch.isNamedIn(enclosed) ? "" : enclosed))
    .replace(/\p{Cc}/gu, " ");
  return `${reason.slice(0, 300).replace(/[.!?:\s]+$/, "")}.`;
}

/** A draft or a staging folder beside the user's files, or a process's own folder in the cache. */
const WORK_IN_PROGRESS = /[\\/](?:\.varve-|work[\\/][^\\/]*\+)[\da-f-]{36}.*$/s;

/** The message for a call that the operating system refused, such as a write to a full disk. */
export function writeFailure({ message }: EngineError, reason: string, { fileNames, scratch }: KnownPaths): string {
  const path = /"(.*)"/s.exec(message)?.[1];
  if (path === undefined) return `Cannot use the disk: ${reason}.`;
  if (fileNames.has(path))
    return `Cannot ${/^Could not (write|fsync)/.test(message) ? "write" : "use"} ${fileNames.get(path)}: ${reason}.`;
  if (scratch.isNamedIn(path))
    return `Cannot keep temporary files in ${scratch.parent}: ${reason}. ${USE_ANOTHER_FOLDER}`;
  return `Cannot write in ${WORK_IN_PROGRESS.test(path) ? path.replace(WORK_IN_PROGRESS, "") : dirname(path)}: ${reason}.`;
}

/** The message for work that fits neither in memory nor, where it can spill, on the disk. DuckDB's own advises `SET`. */
export function memoryFailure({ message }: EngineError, { scratch }: KnownPaths): string {
  if (message.includes("max_temp_directory_size"))
    return `Cannot keep temporary files in ${scratch.parent}: too little space is left. ${USE_ANOTHER_FOLDER}`;
  const limit = /\/([\d.]+ \w+) used\)/.exec(message)?.[1];
  return (
    `This work does not fit in the memory limit${limit ? ` of ${limit}` : ""}. Raise memoryLimit ` +
    "(--memory-limit, VARVE_MEMORY_LIMIT), or lower threads (--threads, VARVE_THREADS)."
  );
}
