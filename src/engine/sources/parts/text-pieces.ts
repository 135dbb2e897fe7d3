// A remote CSV or JSON Lines file that is larger than a lease is read in pieces, each of which is a local file of whole
// rows. The remote file is divided into ranges of equal size, and piece n has the rows that end in range n. So the
// number of pieces is known before anything is read.
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import type { Schema } from "../../../model/types/types.js";
import { InputError } from "../../../util/errors.js";
import { Queue } from "../../../util/queue.js";
import { CR, firstBlock, LF, MAX_ROW_MIB } from "../csv/blocks.js";
import { CsvReader, type CsvDialect } from "../csv/csv-reader.js";
import { findHeader } from "../csv/header.js";
import { decode, isGzip, localFile } from "../file/file-bytes.js";
import type { FileFormat, ReadOptions } from "../file/file-options.js";
import type { FileReader } from "../file/file-reader.js";
import { JsonReader } from "../json/json-reader.js";
import type { LocalCopies } from "./local-copies.js";
import { checkUnchanged, remoteBytes, type RemoteFile } from "./remote-bytes.js";

/** The text in which to look for a CSV file's header. */
const HEAD_BYTES = 2 ** 18;

interface Rows {
  readonly bytes: Buffer;
  readonly piece: number;
  readonly linesBefore: number;
}

export class TextPieces {
  readonly count: number;
  readonly pieceBytes: number;
  readonly #file: RemoteFile;
  readonly #options: ReadOptions & { readonly fileFormat: FileFormat };
  readonly #schema: Schema;
  readonly #queue = new Queue();
  /** The header and the text formats, which are detected in the first piece and used for all pieces. */
  readonly #dialect: CsvDialect = {};
  #isGzipped = false;
  #reading: { readonly rows: AsyncGenerator<Rows, undefined>; next: Rows | undefined; piece: number } | undefined;

  constructor(file: RemoteFile, options: ReadOptions & { readonly fileFormat: FileFormat }, schema: Schema) {
    this.#file = file;
    this.#options = options;
    this.#schema = schema;
    // A piece may be copied once more, to make its line ends regular.
    this.pieceBytes = Math.ceil(file.store.maxLeaseBytes / 2);
    this.count = Math.ceil(file.info.size / this.pieceBytes);
  }

  /** Undefined if no row ends in that piece. Asking for an earlier piece than the last reads the file from its start. */
  open(piece: number, copies: LocalCopies): Promise<FileReader | undefined> {
    return this.#queue.run(async () => {
      const { name } = this.#file;
      const found: { lines?: number } = {};
      const path = await copies.write(name, this.#stored(piece, found), this.#options.encoding);
      await checkUnchanged(this.#file);
      if (found.lines === undefined) return undefined;
      const linesBefore = found.lines > 0 ? found.lines - Number(this.#isCsv) : undefined;
      const options = { ...this.#options, encoding: undefined };
      const file = { ...(await localFile(path, options, copies, name)), linesBefore };
      return this.#isCsv ? new CsvReader(file, options, undefined, this.#dialect) : new JsonReader(file, options);
    });
  }

  get #isCsv(): boolean {
    return this.#options.fileFormat !== "jsonl";
  }

  /** A piece of a gzipped file is gzipped again, so that it takes about the room that was planned for it. */
  async *#stored(piece: number, found: { lines?: number }): AsyncGenerator<Uint8Array> {
    if (!this.#reading || this.#reading.piece >= piece) {
      await this.#reading?.rows.return(undefined);
      const rows = this.#rows();
      this.#reading = { rows, next: (await rows.next()).value, piece };
    }
    const reading = this.#reading;
    reading.piece = piece;
    const isCsv = this.#isCsv;
    async function* bytes(): AsyncGenerator<Uint8Array> {
      for (; reading.next && reading.next.piece <= piece; reading.next = (await reading.rows.next()).value) {
        const rows = reading.next;
        if (rows.piece < piece) continue;
        // A line stands in for the header. Without it, a U+FEFF in the first cell would be taken for a byte-order mark.
        const standsIn = found.lines === undefined && rows.linesBefore > 0 && isCsv;
        if (standsIn) yield Buffer.from(rows.bytes.at(-2) === CR ? "-\r\n" : "-\n");
        found.lines ??= rows.linesBefore;
        yield rows.bytes;
      }
    }
    yield* this.#isGzipped ? pipeline(bytes(), createGzip({ level: 1 }), () => undefined) : bytes();
  }

  async *#rows(): AsyncGenerator<Rows, undefined> {
    let [received, linesBefore] = [0, 0];
    let rest: Buffer = Buffer.alloc(0);
    const take = (isLast: boolean): Rows => {
      const bytes = rest.subarray(0, this.#wholeRows(rest, isLast, linesBefore));
      const rows = { bytes, linesBefore, piece: Math.floor((received - 1) / this.pieceBytes) };
      rest = rest.subarray(bytes.length);
      linesBefore += countLines(bytes);
      return rows;
    };
    for await (const chunk of this.#text((bytes) => (received += bytes))) {
      rest = Buffer.concat([rest, chunk]);
      const rows = linesBefore > 0 || rest.length >= HEAD_BYTES ? take(false) : undefined;
      if (rows?.bytes.length) yield rows;
    }
    if (rest.length > 0) yield take(true);
  }

  /** The file's text in UTF-8. `count` is told how many of the remote bytes it has taken. */
  async *#text(count: (bytes: number) => void): AsyncGenerator<Buffer> {
    const remote = remoteBytes(this.#file, this.pieceBytes);
    const first = (await remote.next()).value as Uint8Array;
    this.#isGzipped = isGzip(first);
    const gunzip = this.#isGzipped ? createGunzip({ chunkSize: HEAD_BYTES }) : undefined;
    async function* counted(): AsyncGenerator<Uint8Array> {
      for (const chunks of [[first], remote]) for await (const chunk of chunks) yield (count(chunk.length), chunk);
    }
    // With no reading ahead, so that the count keeps step with the text.
    const source = gunzip && Readable.from(counted(), { highWaterMark: 0 });
    const bytes = source ? pipeline(source, gunzip, () => undefined) : counted();
    const decoder = new TextDecoder(this.#options.encoding, { fatal: true });
    for await (const text of decode(bytes, decoder)) yield Buffer.from(text);
  }

  /** The length of the whole rows at the start of `bytes`. */
  #wholeRows(bytes: Buffer, isLast: boolean, linesBefore: number): number {
    const { name } = this.#file;
    if (!this.#isCsv) {
      const end = isLast ? bytes.length : bytes.lastIndexOf(LF) + 1 || bytes.lastIndexOf(CR, -2) + 1;
      if (bytes.length - end <= MAX_ROW_MIB * 2 ** 20) return end;
      throw new InputError(`${name} has an object of over ${MAX_ROW_MIB} MiB.`);
    }
    const start = () => ({ format: this.#options.fileFormat, head: bytes.toString(), isWhole: isLast });
    const header = (this.#dialect.header ??= findHeader(start(), this.#options, this.#schema));
    const block = firstBlock(bytes, header, isLast);
    if (!("problem" in block)) return block.bytes.length;
    const line = linesBefore + countLines(bytes.subarray(0, block.at)) + 1;
    throw new InputError(`Line ${line} of ${name} ${block.problem}.`);
  }
}

function countLines(bytes: Buffer): number {
  let lines = 0;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) lines++;
  for (let at = bytes.indexOf(CR); at >= 0; at = bytes.indexOf(CR, at + 1)) if (bytes[at + 1] !== LF) lines++;
  return lines;
}
