import { constants, createReadStream, openSync } from "node:fs";
import { stat, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline as connect, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError, messageOf, quoted, StorageError, VarveError } from "../../../util/errors.js";
import type { Emit } from "../../../util/events/events.js";
import { readRange, reasonOf } from "../../../storage/disk.js";
import { USE_ANOTHER_FOLDER } from "../../../storage/scratch.js";
import { isHttps } from "../../../storage/location.js";
import { abortable } from "../../../storage/abortable.js";
import { FILE_FORMATS, optionName, type FileFormat, type FileInput, type ReadOptions } from "./file-options.js";
import type { FolderKey } from "./folder-keys.js";

/** A file that DuckDB can read as often as it needs to: on the disk and, if it is text, in UTF-8. */
export interface InputFile {
  /** The name by which the caller knows the file. */
  readonly name: string;
  readonly path: string;
  readonly format: FileFormat;
  readonly gzipped: boolean;
  /** The start of its text. */
  readonly head: string;
  /** Whether `head` is all of its text. */
  readonly isWhole: boolean;
  readonly scratch: Copier;
  /** For a sheet that was copied as CSV, maps a line of the copy to the sheet's row number. */
  readonly rowOfLine?: (line: number) => number;
  /** If this file represents a group that is read in one scan, all the files of the group. See file-groups.ts. */
  readonly group?: readonly GroupMember[];
  /** For a piece of a file other than the first: what to add to its own line numbers. */
  readonly linesBefore?: number;
}

export interface GroupMember extends Pick<InputFile, "name" | "path"> {
  readonly keys: readonly FolderKey[];
}

export interface Scratch {
  readonly signal?: AbortSignal;
  readonly emit?: Emit;
  /** A path for a copy, which the caller removes. */
  newPath(): string;
}

interface Copier {
  readonly signal?: AbortSignal;
  readonly copy: (content: AsyncIterable<Uint8Array | string>) => Promise<Stored>;
}

const ZIP = Buffer.from("PK\x03\x04");
const HEAD_BYTES = 2 ** 18;
/**
 * The head of a CSV file must hold the header, however wide, and some rows. So it has at least `HEAD_LINES` lines,
 * unless those take more than `MAX_HEAD_BYTES`.
 */
const [HEAD_LINES, MAX_HEAD_BYTES] = [20, 2 ** 24 + 2 ** 20];

export const isSmall = ({ head, group }: InputFile): boolean => !group && head.length < HEAD_BYTES / 4;

export const isGzip = (start: Uint8Array): boolean => start[0] === 0x1f && start[1] === 0x8b;

export function nameOfStream(input: AsyncIterable<Uint8Array>): string {
  return input === process.stdin ? "standard input" : "the stream";
}

export function copierOf(scratch: Scratch): Copier {
  const copy = async (content: AsyncIterable<Uint8Array | string>): Promise<Stored> => {
    const path = scratch.newPath();
    const chunks = abortable(content, scratch.signal);
    try {
      await writeFile(path, chunks);
    } finally {
      await chunks.return?.().catch(() => undefined);
    }
    return { path, gzipped: false };
  };
  return { signal: scratch.signal, copy };
}

/** `input` is a local path, an https URL or a stream. */
export function localFile(input: FileInput, options: ReadOptions, scratch: Scratch, name: string): Promise<InputFile> {
  const isUrl = typeof input === "string" && isHttps(input);
  const copier = copierOf(scratch);
  const { copy } = copier;
  const open = async (): Promise<InputFile> => {
    const stats = typeof input === "string" && !isUrl ? await stat(input) : undefined;
    let format = options.fileFormat ?? formatOf(name);
    let stored: Stored;
    if (typeof input !== "string") stored = await copy(input);
    else if (isUrl) stored = await downloaded(input, scratch);
    // A pipe can be read only once.
    else
      stored = stats!.isFile()
        ? { path: resolve(input), gzipped: false }
        : await copy(stats!.isFIFO() ? await readPipe(input) : createReadStream(input));
    const start = await readRange(stored.path, { offset: 0, length: ZIP.length });
    stored = { ...stored, gzipped: isGzip(start) };
    if (options.sheet !== undefined && format !== "xlsx")
      throw new InputError(`Only a workbook has sheets, and ${name} is a ${format} file.`);
    if (format === "parquet" || format === "xlsx")
      return {
        ...(stored.gzipped ? await copy(bytesOf(stored)) : stored),
        name,
        format,
        head: "",
        isWhole: false,
        scratch: copier,
      };

    if (ZIP.equals(start))
      throw new InputError(
        `${name} is a zip archive or a workbook. Unpack it, or give a workbook the extension .xlsx.`,
      );
    const decoder = new TextDecoder(options.encoding, { fatal: true });
    // DuckDB's JSON reader fails on a byte-order mark. Decoding the file removes the mark.
    const marked = format.startsWith("json") && (await headOf(stored)).bytes.toString("utf8", 0, 3) === "\ufeff";
    if (marked || decoder.encoding !== "utf-8") stored = await copy(decode(bytesOf(stored), decoder));
    const { bytes, isWhole } = await headOf(stored, format.startsWith("json") ? 0 : HEAD_LINES);
    const head = new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
    if (head.trim() === "" && format !== "jsonl") throw new InputError(`${name} is empty.`);
    // DuckDB accepts an array that is cut off after one of its items, as if it were complete.
    if (format === "json" && /^\s*\[/.test(head) && !(await tailOf(stored)).endsWith("]")) {
      throw new InputError(`${name} is not valid JSON: its array is not closed. It may have been cut short.`);
    }
    // DuckDB ignores gzip's checksum. Every other format has been, or will be, read to its end by zlib.
    if (format === "json" && stored.gzipped && !/^\s*\[/.test(head)) await tailOf(stored);
    // DuckDB ends a line of JSON Lines only at a line feed, but finds the end of each object in a JSON file.
    if (format === "jsonl" && !/^\s*\[/.test(head) && (await hasLoneReturn(stored, scratch.signal))) format = "json";
    return { ...stored, name, format, head, isWhole, scratch: copier };
  };
  return withReadErrors(name, copier, open, options.encoding);
}

async function downloaded(url: string, scratch: Scratch): Promise<Stored> {
  const path = scratch.newPath();
  await (await import("../../../storage/https/download.js")).download(url, path, scratch);
  return { path, gzipped: false };
}

/** A file stream would block a thread of the pool until the pipe has a writer, and no signal could end that wait. */
async function readPipe(path: string): Promise<Readable> {
  const { Socket } = await import("node:net");
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Runs work that reads or copies a file, and names the file in any failure. */
export async function withReadErrors<T>(
  name: string,
  { signal }: Pick<Copier, "signal">,
  work: () => Promise<T>,
  encoding?: string,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    signal?.throwIfAborted();
    throw readFailure(error, name, encoding);
  }
}

type Stored = Pick<InputFile, "path" | "gzipped">;

const extensionOf = (name: string): string | undefined => /\.(\w+)$/.exec(name.toLowerCase().replace(/\.gz$/, ""))?.[1];

/** The format that a file's extension stands for, if any. */
export function formatNamed(name: string): FileFormat | undefined {
  const extension = extensionOf(name);
  const alias = extension === "ndjson" ? "jsonl" : extension === "xlsm" ? "xlsx" : extension;
  return FILE_FORMATS.find((known) => known === alias);
}

export function formatOf(name: string, advice = ""): FileFormat {
  const [format, extension] = [formatNamed(name), extensionOf(name)];
  if (format) return format;
  if (/^(xls|xlsb|ods|numbers)$/.test(extension ?? ""))
    throw new InputError(
      `${name} is a spreadsheet in the .${extension} format, which cannot be loaded. Save it as .xlsx.`,
    );
  throw new InputError(
    `Cannot tell the format of ${name}. Set ${optionName("fileFormat")} to one of ${FILE_FORMATS.join(", ")}.${advice}`,
  );
}

export function bytesOf({ path, gzipped }: Stored): Readable {
  const bytes = Readable.from(chunksOf(path), { objectMode: false, highWaterMark: HEAD_BYTES });
  // A failure of either stream reaches whoever reads the last.
  return gzipped ? connect(bytes, createGunzip({ chunkSize: HEAD_BYTES }), () => undefined) : bytes;
}

/**
 * Reads the first chunk without a stream. A stream takes several calls to the thread pool and allocates a full buffer,
 * which would be most of the cost of a small file.
 */
async function* chunksOf(path: string): AsyncGenerator<Uint8Array> {
  const first = await readRange(path, { offset: 0, length: HEAD_BYTES });
  yield first;
  if (first.length === HEAD_BYTES) yield* createReadStream(path, { start: HEAD_BYTES, highWaterMark: HEAD_BYTES });
}

async function headOf(stored: Stored, lines = 0): Promise<{ bytes: Buffer; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  let [size, seen] = [0, 0];
  for await (const chunk of bytesOf(stored) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (seen < lines) seen += chunk.toString("latin1").split(/\r\n?|\n/, lines + 1).length - 1;
    if (size >= (seen < lines ? MAX_HEAD_BYTES : HEAD_BYTES)) return { bytes: Buffer.concat(chunks), isWhole: false };
  }
  return { bytes: Buffer.concat(chunks), isWhole: true };
}

/** Whether a carriage return has something other than a line feed after it. */
async function hasLoneReturn(stored: Stored, signal: AbortSignal | undefined): Promise<boolean> {
  let carried = "";
  for await (const chunk of bytesOf(stored) as AsyncIterable<Buffer>) {
    signal?.throwIfAborted();
    if (carried === "" && !chunk.includes("\r")) continue;
    const text = carried + chunk.toString("latin1");
    if (/\r[^\r\n]/.test(text)) return true;
    carried = text.endsWith("\r") ? "\r" : "";
  }
  return false;
}

async function tailOf(stored: Stored): Promise<string> {
  const start = Math.max((await stat(stored.path)).size - HEAD_BYTES, 0);
  const bytes = stored.gzipped ? bytesOf(stored) : createReadStream(stored.path, { start });
  let tail = "";
  for await (const chunk of bytes as AsyncIterable<Buffer>) tail = chunk.toString("latin1").trimEnd() || tail;
  return tail;
}

export async function* decode(
  bytes: AsyncIterable<Uint8Array>,
  decoder: InstanceType<typeof TextDecoder>,
): AsyncGenerator<string> {
  for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

export function wrongEncoding(subject: string, encoding = "UTF-8"): string {
  return `${subject} is not ${encoding} text. Name its encoding, such as windows-1252 or utf-16, with ${optionName("encoding")}.`;
}

function readFailure(cause: unknown, name: string, encoding: string | undefined): VarveError {
  if (cause instanceof VarveError) return cause;
  const { code, syscall } = (cause ?? {}) as NodeJS.ErrnoException;
  switch (code) {
    case "ENOENT":
    case "ENOTDIR":
      return new InputError(`There is no file ${name}.`, { cause });
    case "ERR_ENCODING_NOT_SUPPORTED":
      return new InputError(`Unknown encoding ${quoted(encoding!)}. Try windows-1252 or utf-16.`, { cause });
    case "ERR_ENCODING_INVALID_ENCODED_DATA":
      return new InputError(wrongEncoding(name, encoding), { cause });
    case "ENOSPC":
    case "EDQUOT":
      return new StorageError(`There is no room for a copy of ${name}. ${USE_ANOTHER_FOLDER}`, { cause });
    default:
      // A failed system call is the machine's fault. Any other failure, such as of gzip, is about the content.
      return syscall === undefined
        ? new InputError(`Cannot read ${name}: ${messageOf(cause)}.`, { cause })
        : new StorageError(`Cannot read ${name}: ${reasonOf(cause)}.`, { cause });
  }
}
