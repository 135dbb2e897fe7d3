import { checkNames } from "../../model/schema/schema-spec.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Relation } from "../sql/conform.js";
import type { Engine, Session } from "../duckdb/engine.js";
import { CsvReader } from "./csv/csv-reader.js";
import { failedSource, type SourceReading } from "./failed-source.js";
import { localFile, nameOfInput } from "./file/file-bytes.js";
import { checkFileOptions, type FileOptions } from "./file/file-options.js";
import { aboutFile, type FileReader } from "./file/file-reader.js";
import { withFolderColumns } from "./file/folder-reader.js";
import { JsonReader } from "./json/json-reader.js";
import { ParquetReader } from "./file/parquet-reader.js";
import { fieldsOf, mergeTypes, type InferredType } from "./infer/inferred-type.js";
import { BadRows } from "./rejects/bad-rows.js";
import { readOriginals } from "./rejects/original-rows.js";
import type { RowSource, SourceContext } from "./source.js";

const READERS = { parquet: ParquetReader, csv: CsvReader, tsv: CsvReader, json: JsonReader, jsonl: JsonReader };

/** Rows in files, which DuckDB streams from where they are. */
export class FileSource implements RowSource {
  readonly badRows: BadRows | undefined;
  readonly #options: FileOptions;
  readonly #engine: Engine;
  readonly #signal: AbortSignal | undefined;
  readonly #copies: string[] = [];
  #inferred: Promise<InferredType> | undefined;
  #readers: Promise<FileReader[]> | undefined;

  constructor(options: FileOptions, { engine, signal, setsAside }: SourceContext) {
    checkFileOptions(options);
    this.#options = options;
    this.#engine = engine;
    this.#signal = signal;
    const originals = async (session: Session, part: number) => (await this.#open())[part]!.originals(session);
    if (setsAside) {
      this.badRows = new BadRows(
        (part, numbers) => readOriginals({ engine, signal }, (session) => originals(session, part), numbers),
        engine.scratch,
      );
    }
  }

  async inferSchema(): Promise<Field[]> {
    const inferred = await this.inferType();
    const names = (await this.#open()).map(({ file }) => file.name);
    return checkNames(fieldsOf(inferred), names.length === 1 ? names[0]! : "the files");
  }

  /** The inferred type of the rows of all the files. */
  inferType(): Promise<InferredType> {
    return (this.#inferred ??= this.#engine.withSession(this.#signal, async (session) =>
      (await this.#each(session, (reader) => reader.inferType(session))).reduce(mergeTypes),
    ));
  }

  async prepare(): Promise<undefined> {
    await this.#open();
  }

  relations(session: Session, schema: Schema): Promise<Relation[]> {
    return this.#each(
      session,
      (reader) => reader.relation(session, schema),
      (relation) => relation,
    );
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#engine.scratch.discard(this.#copies.splice(0)), this.badRows?.dispose()]);
  }

  #open(): Promise<FileReader[]> {
    const newPath = (): string => this.#copies[this.#copies.push(this.#engine.scratch.newPath(".copy")) - 1]!;
    return (this.#readers ??= (async () => {
      const readers = [];
      const { badRows } = this;
      for (const [part, input] of [this.#options.file].flat().entries()) {
        try {
          const file = await localFile(input, this.#options, { signal: this.#signal, newPath });
          readers.push(new READERS[file.format](file, this.#options, badRows && { badRows, part }));
        } catch (error) {
          throw aboutFile(error, nameOfInput(input));
        }
      }
      return withFolderColumns(readers, [this.#options.file].flat());
    })());
  }

  /**
   * Does the work for each file in turn, so that a failure names its file.
   * `relationOf` gives the rows that later statements of the session will read, if they will read any.
   */
  async #each<T>(
    session: Session,
    work: (reader: FileReader) => Promise<T>,
    relationOf?: (result: T) => Relation,
  ): Promise<T[]> {
    const readers = await this.#open();
    const reading: SourceReading = { readers, current: undefined, relations: new Map() };
    session.suspect(failedSource(session, reading));
    const results = [];
    for (const reader of readers) {
      reading.current = reader;
      // A reader's own statements, which look at the values, can meet bad rows too.
      const result = await (this.badRows?.collect(session, () => work(reader)) ?? work(reader))
        .catch((error: unknown) => {
          throw aboutFile(error, reader.file.name);
        })
        .finally(() => (reading.current = undefined));
      if (relationOf) reading.relations.set(reader, relationOf(result));
      results.push(result);
    }
    return results;
  }
}
