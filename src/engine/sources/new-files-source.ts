import type { Field, Schema } from "../../model/types/types.js";
import { InputError } from "../../util/errors.js";
import type { Session } from "../duckdb/engine.js";
import type { Relation } from "../sql/conform.js";
import { FileSource } from "./file-source.js";
import { optionName, type FileOptions } from "./file/file-options.js";
import type { SourceFile } from "./file/source-files.js";
import type { BadRows } from "./rejects/bad-rows.js";
import type { NewFilesResult, ObjectRows, RowSource, SourceContext, SourceHost, SourcePart } from "./source.js";

/**
 * The source for `onlyNew`, which gives only the files that the table has not loaded. Each attempt of a write calls
 * `select` again.
 */
export class NewFilesSource implements RowSource {
  /** The name of the table's record of loaded files. */
  readonly record: string;
  /** Whether files that the record has are loaded again. */
  readonly reloads: boolean;
  /** All the files, from which a new table takes its columns. */
  readonly all: FileSource;
  /** What the last `select` was given. */
  outcome: NewFilesResult | undefined;
  readonly #options: FileOptions;
  #selected: { readonly files: readonly SourceFile[]; readonly source: FileSource } | undefined;

  constructor(options: FileOptions, context: SourceContext & SourceHost) {
    this.all = new FileSource(options, context);
    this.record = options.record ?? "default";
    this.reloads = options.reload === true;
    this.#options = options;
  }

  async files(): Promise<SourceFile[]> {
    const isNamed = [this.#options.file].flat().every((input) => typeof input === "string");
    const files = isNamed ? await this.all.files() : undefined;
    if (files?.every(({ info }) => info)) return files;
    throw new InputError(
      `With ${optionName("onlyNew")} the files must be on a disk or in a store. A stream, a pipe or an https URL ` +
        "cannot be recognised again.",
    );
  }

  /**
   * Restricts the source to these files. If they are the same as on the last call, their copies and inferred types are
   * kept.
   */
  async select(files: readonly SourceFile[], changedFiles: readonly string[]): Promise<void> {
    const { length } = await this.files();
    this.outcome = { loadedFiles: files.map(({ name }) => name), changedFiles, filesSkipped: length - files.length };
    const before = this.#selected;
    if (before?.files.length === files.length && before.files.every((file, index) => file === files[index])) return;
    this.#selected = { files, source: files.length === length ? this.all : this.all.only(files) };
    if (before?.source !== this.all) await before?.source.dispose();
  }

  get badRows(): BadRows | undefined {
    return (this.#selected?.source ?? this.all).badRows;
  }

  inferSchema(): Promise<Field[]> {
    return (this.#selected?.source ?? this.all).inferSchema();
  }

  bytes(): Promise<number> {
    return this.#source.bytes();
  }

  typedColumns(schema: Schema): Promise<Field[]> {
    return this.#source.typedColumns(schema);
  }

  objects(schema: Schema, rescues: boolean): Promise<ObjectRows | undefined> {
    return this.#source.objects(schema, rescues);
  }

  prepare(schema: Schema): Promise<undefined> {
    return this.#source.prepare(schema);
  }

  parts(schema: Schema): Promise<SourcePart[] | undefined> {
    return this.#source.parts(schema);
  }

  relations(session: Session, schema: Schema): Promise<Relation[]> {
    return this.#source.relations(session, schema);
  }

  async dispose(): Promise<void> {
    await Promise.all([...new Set([this.all, this.#selected?.source ?? this.all])].map((source) => source.dispose()));
  }

  /**
   * A statement that never calls `select` does not support `onlyNew`. It must fail, and not silently read all the
   * files.
   */
  get #source(): FileSource {
    if (this.#selected) return this.#selected.source;
    throw new InputError(`Only an append or a merge takes ${optionName("onlyNew")}.`);
  }
}
