import { rm } from "node:fs/promises";
import { InputError, messageOf, type VarveError } from "../../model/errors.js";
import { checkNames } from "../../model/schema-spec.js";
import type { Field, Schema } from "../../model/types.js";
import type { Relation } from "../conform.js";
import { withSession, type Session } from "../engine.js";
import { scratchPath } from "../scratch.js";
import { CsvReader } from "./csv-reader.js";
import { localFile } from "./file-bytes.js";
import { checkFileOptions, type FileOptions } from "./file-options.js";
import { FINGERPRINT, type FileReader } from "./file-reader.js";
import { JsonReader } from "./json-reader.js";
import { ParquetReader } from "./parquet-reader.js";
import { fieldsOf, mergeShapes } from "./shapes.js";
import type { RowSource, SourceContext } from "./source.js";

const READERS = { parquet: ParquetReader, csv: CsvReader, tsv: CsvReader, json: JsonReader, jsonl: JsonReader };

const DAMAGE = /parquet|thrift|TProtocol|know what type|decompress|gzip|corrupt|UTF-?8/i;

/** What `refuse` raised, which already says where. */
const isRefusal = ({ cause }: VarveError): boolean => messageOf(cause).includes("[varve] ");

/** Rows in files, which DuckDB streams from where they are. */
export class FileSource implements RowSource {
  readonly #options: FileOptions;
  readonly #signal: AbortSignal | undefined;
  readonly #copies: string[] = [];
  #readers: Promise<FileReader[]> | undefined;

  constructor(options: FileOptions, { signal }: SourceContext) {
    checkFileOptions(options);
    this.#options = options;
    this.#signal = signal;
  }

  async inferSchema(): Promise<Field[]> {
    const shapes = await withSession(this.#signal, (session) => this.#each(session, (reader) => reader.shape(session)));
    const names = (await this.#open()).map(({ file }) => file.name);
    return checkNames(fieldsOf(shapes.reduce(mergeShapes)), names.length === 1 ? names[0]! : "the files");
  }

  async prepare(): Promise<undefined> {
    await this.#open();
  }

  relations(session: Session, schema: Schema): Promise<Relation[]> {
    return this.#each(session, (reader) => reader.relation(session, schema));
  }

  async dispose(): Promise<void> {
    await Promise.allSettled(this.#copies.splice(0).map((path) => rm(path, { force: true })));
  }

  #open(): Promise<FileReader[]> {
    const newPath = (): string => this.#copies[this.#copies.push(scratchPath(".copy")) - 1]!;
    return (this.#readers ??= (async () => {
      const readers = [];
      for (const input of [this.#options.file].flat()) {
        const file = await localFile(input, this.#options, { signal: this.#signal, newPath });
        readers.push(new READERS[file.format](file, this.#options));
      }
      return readers;
    })());
  }

  async #each<T>(session: Session, work: (reader: FileReader) => Promise<T>): Promise<T[]> {
    const readers = await this.#open();
    const results = [];
    session.blame = "input";
    for (const reader of readers) {
      session.explain = (error) => this.#explain(error, [reader], reader);
      results.push(await work(reader));
    }
    session.explain = (error) => this.#explain(error, readers, readers.length === 1 ? readers[0] : undefined);
    return results;
  }

  /** Says which file and line a failure is about. `only` is the one file that was being read, if there was one. */
  async #explain(error: VarveError, readers: readonly FileReader[], only?: FileReader): Promise<VarveError> {
    const { message, cause } = error;
    const named = readers
      .filter(({ file }) => message.includes(file.path))
      .sort((a, b) => b.file.path.length - a.file.path.length)[0];
    const reader = named ?? only;
    if (!(error instanceof InputError)) return error;
    const damage = DAMAGE.test(message) && !isRefusal(error);
    if (!reader) return damage ? new InputError(`Cannot read one of the files: ${message}`, { cause }) : error;
    const { name, path } = reader.file;
    const [place, fingerprint] = new RegExp(`^${FINGERPRINT} (\\d+) `).exec(message) ?? [];
    if (place && reader.locate) {
      const where = await withSession(this.#signal, (session) => reader.locate!(session, fingerprint!)).catch(
        () => "A row",
      );
      return new InputError(`${where} of ${name}${message.slice(place.length + path.length)}`, { cause });
    }
    const reworded = await reader.reword?.(message);
    if (reworded !== undefined) return new InputError(reworded, { cause });
    if (isRefusal(error) || !(named || damage)) return error;
    return new InputError(`Cannot read ${name}: ${message.split("\n")[0]!.replaceAll(path, name)}`, { cause });
  }
}
