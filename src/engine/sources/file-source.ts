import { refusalOf } from "../../model/schema/row-faults.js";
import { checkNames } from "../../model/schema/schema-spec.js";
import { findField } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import { exactJson } from "../../model/values/exact-json.js";
import { InputError } from "../../util/errors.js";
import type { Relation } from "../sql/conform.js";
import type { Engine, Session } from "../duckdb/engine.js";
import { CsvReader } from "./csv/csv-reader.js";
import { failedSource, type SourceReading } from "./failed-source.js";
import { localFile, nameOfInput } from "./file/file-bytes.js";
import { checkFileOptions, optionName, type FileOptions } from "./file/file-options.js";
import { aboutFile, type FileReader } from "./file/file-reader.js";
import { withFolderColumns } from "./file/folder-reader.js";
import { holdsJson, parseObject } from "./json/edited-objects.js";
import { dropEmptyKeys, hasEmptyMembers, withoutEmptyMembers } from "./json/empty-keys.js";
import { JsonReader } from "./json/json-reader.js";
import { ParquetReader } from "./file/parquet-reader.js";
import { fieldsOf, mergeTypes, type InferredType } from "./infer/inferred-type.js";
import { CAUSE_COLUMN } from "./rejects/bad-rows-format.js";
import { BadRows } from "./rejects/bad-rows.js";
import { readOriginals } from "./rejects/original-rows.js";
import type { ObjectRows, RowSource, SourceContext } from "./source.js";
import { WorkbookReader } from "./workbook/workbook-reader.js";

const READERS = {
  parquet: ParquetReader,
  csv: CsvReader,
  tsv: CsvReader,
  json: JsonReader,
  jsonl: JsonReader,
  xlsx: WorkbookReader,
};

/** Rows in files, which DuckDB streams from where they are. */
export class FileSource implements RowSource {
  readonly badRows: BadRows | undefined;
  readonly #options: FileOptions;
  readonly #engine: Engine;
  readonly #signal: AbortSignal | undefined;
  readonly #copies: string[] = [];
  /** The reader of each JSON file, at the index of that file. */
  readonly #jsonReaders: (JsonReader | undefined)[] = [];
  #inferred: Promise<InferredType[]> | undefined;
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
    return this.#checkNames(fieldsOf(await this.inferType()));
  }

  async typedColumns(schema: Schema): Promise<Field[]> {
    const types = (await this.#inferEach()).map((inferred, part) => {
      const reader = this.#jsonReaders[part];
      if (!reader) return inferred;
      reader.edit = hasEmptyMembers(inferred, { kind: "struct", fields: schema }) ? dropEmptyKeys : undefined;
      return withoutEmptyMembers(inferred);
    });
    const fields = fieldsOf(types.reduce(mergeTypes));
    return fields.length > 0 ? this.#checkNames(fields) : [];
  }

  async objects(schema: Schema, rescues: boolean): Promise<ObjectRows | undefined> {
    if (!rescues) return undefined;
    const readers = await this.#open();
    const other = readers.find((_, part) => !this.#jsonReaders[part])?.file;
    if (other) {
      const message = `rescue works on objects and JSON files, and ${other.name} is a ${other.format} file.`;
      throw new InputError(message, { file: other.name });
    }
    const option = (["dateFormat", "decimal"] as const).find((key) => this.#options[key] !== undefined);
    if (option) throw new InputError(`rescue does not go with ${optionName(option)}.`);
    const parse = (json: string): unknown => {
      const row = parseObject(json);
      // A file of bad rows is being loaded again.
      if (!findField(schema, CAUSE_COLUMN)) delete row[CAUSE_COLUMN];
      return row;
    };
    return {
      // A folder's name may give the columns that a row leaves out.
      policy: { holds: holdsJson, isPartial: true },
      forEach: async (visit) => {
        // An object that cannot be parsed is refused when it is written, where its line is known.
        const visitText = (json: string): unknown => refusalOf(() => visit(parse(json), ""));
        await this.#engine.withSession(this.#signal, (session) =>
          this.#each(session, (reader) => this.#jsonReaders[readers.indexOf(reader)]!.forEach(session, visitText)),
        );
      },
      editWith: (edit) => {
        for (const reader of this.#jsonReaders) reader!.edit = (json) => exactJson(edit(parse(json), ""));
        return Promise.resolve();
      },
    };
  }

  /** The inferred type of the rows of all the files. */
  async inferType(): Promise<InferredType> {
    return (await this.#inferEach()).reduce(mergeTypes);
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

  #inferEach(): Promise<InferredType[]> {
    return (this.#inferred ??= this.#engine.withSession(this.#signal, (session) =>
      this.#each(session, (reader) => reader.inferType(session)),
    ));
  }

  async #checkNames(fields: Field[]): Promise<Field[]> {
    const names = (await this.#open()).map(({ file }) => file.name);
    return checkNames(fields, names.length === 1 ? names[0]! : "the files");
  }

  #open(): Promise<FileReader[]> {
    const newPath = (): string => this.#copies[this.#copies.push(this.#engine.scratch.newPath(".copy")) - 1]!;
    return (this.#readers ??= (async () => {
      const readers = [];
      const { badRows } = this;
      for (const [part, input] of [this.#options.file].flat().entries()) {
        try {
          const file = await localFile(input, this.#options, {
            signal: this.#signal,
            emit: this.#engine.emit,
            newPath,
          });
          const reader = new READERS[file.format](file, this.#options, badRows && { badRows, part });
          readers.push(reader);
          this.#jsonReaders.push(reader instanceof JsonReader ? reader : undefined);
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
