// A workbook is a ZIP archive of XML parts. Each is parsed as it is unpacked, and none is ever held or stored whole.
import { openPromise, type Entry, type ZipFile } from "yauzl";
import { readRange } from "../../../storage/disk.js";
import { crc32 } from "../../../util/hashes.js";
import { InputError, messageOf } from "../../../util/errors.js";
import type { InputFile } from "../file/file-bytes.js";
import { optionName } from "../file/file-options.js";
import { XmlReader, type XmlHandler } from "./xml-reader.js";

export const MAX_UNPACKED_BYTES = 2 ** 30;
/** For each part other than a sheet, since what it says is kept in memory. */
const MAX_KEPT_BYTES = 2 ** 28;
const MAX_PARTS = 10_000;

export const tooLarge = (name: string, limit = "1 GiB"): InputError =>
  new InputError(`${name} unpacks to more than ${limit}, which is the limit for a workbook. Save the sheet as CSV.`);

export const damaged = (name: string, problem: string): InputError =>
  new InputError(`${name} is not a valid workbook: ${problem}.`);

export class Archive {
  readonly name: string;
  readonly #zip: ZipFile;
  readonly #parts: ReadonlyMap<string, Entry>;
  readonly #signal: AbortSignal | undefined;
  readonly #counted = new Set<Entry>();
  #unpacked = 0;

  private constructor(file: InputFile, zip: ZipFile, parts: ReadonlyMap<string, Entry>) {
    this.name = file.name;
    this.#signal = file.scratch.signal;
    this.#zip = zip;
    this.#parts = parts;
  }

  /** The caller closes it. */
  static async open(file: InputFile): Promise<Archive> {
    await checkIsZip(file);
    const zip = await openPromise(file.path, { autoClose: false }).catch((error: unknown) => {
      throw damaged(file.name, `it may have been cut short (${messageOf(error)})`);
    });
    try {
      if (zip.entryCount > MAX_PARTS)
        throw new InputError(`${file.name} has more than 10,000 parts, which is the limit.`);
      const parts = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) parts.set(entry.fileName.toLowerCase(), entry);
      return new Archive(file, zip, parts);
    } catch (error) {
      zip.close();
      throw error;
    }
  }

  close(): void {
    this.#zip.close();
  }

  has(part: string): boolean {
    return this.#parts.has(part.toLowerCase());
  }

  /** Parses all of a part whose content is kept in memory. */
  async parse(part: string, handler: XmlHandler): Promise<void> {
    if (this.#entry(part).uncompressedSize > MAX_KEPT_BYTES) throw tooLarge(`${part} in ${this.name}`, "256 MiB");
    const steps = this.parseInSteps(part, handler);
    while (!(await steps.next()).done);
  }

  /** Parses a part, and yields after each chunk. */
  async *parseInSteps(part: string, handler: XmlHandler): AsyncGenerator<void> {
    const entry = this.#entry(part);
    // The directory's size can be believed, because yauzl fails at the first chunk that goes beyond it.
    if (!this.#counted.has(entry)) this.#unpacked += entry.uncompressedSize;
    this.#counted.add(entry);
    if (this.#unpacked > MAX_UNPACKED_BYTES) throw tooLarge(this.name);
    if (entry.isEncrypted()) throw new InputError(`${this.name} is encrypted. Save a copy without a password.`);
    const xml = new XmlReader(handler, (problem) => damaged(this.name, `${part} ${problem}`));
    const decoder = new TextDecoder("utf-8", { fatal: true });
    let checksum = 0;
    try {
      for await (const chunk of (await this.#zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
        this.#signal?.throwIfAborted();
        checksum = crc32(chunk, checksum);
        xml.write(decoder.decode(chunk, { stream: true }));
        yield;
      }
    } catch (error) {
      throw error instanceof InputError
        ? error
        : damaged(this.name, `${part} cannot be unpacked (${messageOf(error)})`);
    }
    if (checksum !== entry.crc32) throw damaged(this.name, `${part} does not match its checksum`);
    xml.end();
  }

  #entry(part: string): Entry {
    const entry = this.#parts.get(part.toLowerCase());
    if (!entry) throw damaged(this.name, `it lacks ${part}`);
    return entry;
  }
}

/** Says what else the file is, from its first bytes. */
async function checkIsZip({ name, path }: InputFile): Promise<void> {
  const start = Buffer.from(await readRange(path, { offset: 0, length: 2 ** 16 })).toString("latin1");
  if (start.startsWith("PK")) return;
  if (start === "") throw new InputError(`${name} is empty.`);
  throw new InputError(
    start.startsWith("\xd0\xcf\x11\xe0")
      ? `${name} is encrypted, or is in Excel's old .xls format. Save it as .xlsx, without a password.`
      : `${name} is not an .xlsx workbook. If it is text, name its format with ${optionName("fileFormat")}.`,
  );
}
