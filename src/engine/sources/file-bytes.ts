import { createReadStream, createWriteStream } from "node:fs";
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline as connect, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { InputError, messageOf, quoted, StorageError, VarveError } from "../../model/errors.js";
import { checkLocalFile } from "../../storage/location.js";
import { FILE_FORMATS, optionName, type FileFormat, type FileInput, type ReadOptions } from "./file-options.js";

/** A file that DuckDB can read as often as it needs to: on the disk and, if it is text, in UTF-8. */
export interface LocalFile {
  /** What the caller knows it as. */
  readonly name: string;
  readonly path: string;
  readonly format: FileFormat;
  readonly gzipped: boolean;
  /** The start of its text. */
  readonly head: string;
}

export interface Scratch {
  readonly signal?: AbortSignal;
  /** A path for a copy, which the caller removes. */
  newPath(): string;
}

const HEAD_BYTES = 2 ** 18;

export const isSmall = ({ head }: LocalFile): boolean => head.length < HEAD_BYTES / 4;

export async function localFile(input: FileInput, options: ReadOptions, scratch: Scratch): Promise<LocalFile> {
  const name = typeof input === "string" ? input : input === process.stdin ? "standard input" : "the stream";
  checkLocalFile(name);
  const copy = async (content: AsyncIterable<Uint8Array | string>): Promise<Stored> => {
    const path = scratch.newPath();
    await pipeline(content, createWriteStream(path), { signal: scratch.signal });
    return { path, gzipped: false };
  };
  try {
    const stats = typeof input === "string" ? await stat(input) : undefined;
    if (stats?.isDirectory()) throw new InputError(`${name} is a folder. Name the files in it.`);
    const format = options.fileFormat ?? formatOf(name);
    let stored: Stored;
    if (typeof input !== "string") stored = await copy(input);
    // A pipe can be read only once.
    else stored = stats!.isFile() ? { path: resolve(input), gzipped: false } : await copy(createReadStream(input));
    stored = { ...stored, gzipped: (await headOf(stored)).subarray(0, 2).toString("hex") === "1f8b" };
    if (format === "parquet")
      return { ...(stored.gzipped ? await copy(bytesOf(stored)) : stored), name, format, head: "" };

    const decoder = new TextDecoder(options.encoding, { fatal: true });
    // DuckDB's JSON reader trips over a byte-order mark, which decoding drops.
    const marked = format.startsWith("json") && (await headOf(stored)).toString("utf8", 0, 3) === "\ufeff";
    if (marked || decoder.encoding !== "utf-8") stored = await copy(decode(bytesOf(stored), decoder));
    const head = new TextDecoder("utf-8", { fatal: true }).decode(await headOf(stored), { stream: true });
    if (head.trim() === "" && format !== "jsonl") throw new InputError(`${name} is empty.`);
    // DuckDB takes an array that stops after any of its items for a whole one.
    if (format === "json" && /^\s*\[/.test(head) && !(await tailOf(stored)).endsWith("]")) {
      throw new InputError(`${name} is not valid JSON: its array is not closed. It may have been cut short.`);
    }
    return { ...stored, name, format, head };
  } catch (error) {
    scratch.signal?.throwIfAborted();
    throw readFailure(error, name, options);
  }
}

type Stored = Pick<LocalFile, "path" | "gzipped">;

function formatOf(name: string): FileFormat {
  const extension = /\.(\w+)$/.exec(name.toLowerCase().replace(/\.gz$/, ""))?.[1];
  const format = extension === "ndjson" ? "jsonl" : FILE_FORMATS.find((known) => known === extension);
  if (format) return format;
  throw new InputError(
    `Cannot tell the format of ${name}. Set ${optionName("fileFormat")} to one of ${FILE_FORMATS.join(", ")}.`,
  );
}

export function bytesOf({ path, gzipped }: Stored): Readable {
  // A failure of either stream reaches whoever reads the last.
  return gzipped ? connect(createReadStream(path), createGunzip(), () => undefined) : createReadStream(path);
}

async function headOf(stored: Stored): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytesOf(stored) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) >= HEAD_BYTES) break;
  }
  return Buffer.concat(chunks);
}

async function tailOf(stored: Stored): Promise<string> {
  const start = Math.max((await stat(stored.path)).size - HEAD_BYTES, 0);
  const bytes = stored.gzipped ? bytesOf(stored) : createReadStream(stored.path, { start });
  let tail = "";
  for await (const chunk of bytes as AsyncIterable<Buffer>) tail = chunk.toString("latin1").trimEnd() || tail;
  return tail;
}

async function* decode(
  bytes: AsyncIterable<Uint8Array>,
  decoder: InstanceType<typeof TextDecoder>,
): AsyncGenerator<string> {
  for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

export function wrongEncoding(subject: string, encoding = "UTF-8"): string {
  return `${subject} is not ${encoding} text. Name its encoding, such as windows-1252 or utf-16, with ${optionName("encoding")}.`;
}

function readFailure(cause: unknown, name: string, { encoding }: ReadOptions): VarveError {
  if (cause instanceof VarveError) return cause;
  switch ((cause as NodeJS.ErrnoException | undefined)?.code) {
    case "ENOENT":
    case "ENOTDIR":
      return new InputError(`There is no file ${name}.`, { cause });
    case "ERR_ENCODING_NOT_SUPPORTED":
      return new InputError(`Unknown encoding ${quoted(encoding!)}. Try windows-1252 or utf-16.`, { cause });
    case "ERR_ENCODING_INVALID_ENCODED_DATA":
      return new InputError(wrongEncoding(name, encoding), { cause });
    case "ENOSPC":
    case "EDQUOT":
      return new StorageError(`There is no room for a copy of ${name}. Set TMPDIR to another folder.`, { cause });
    default:
      return new InputError(`Cannot read ${name}: ${messageOf(cause)}.`, { cause });
  }
}
