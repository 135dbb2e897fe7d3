import { refusalOf } from "../../model/schema/row-faults.js";
import { findField } from "../../model/types/schema.js";
import type { Schema } from "../../model/types/types.js";
import { exactJson } from "../../model/values/exact-json.js";
import { InputError } from "../../util/errors.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import { failedSource, type SourceReading } from "./failed-source.js";
import { optionName } from "./file/file-options.js";
import { withFilePlace, type FileReader } from "./file/file-reader.js";
import { withFolderColumns, withFolderTypes } from "./file/folder-reader.js";
import type { InferredType } from "./infer/inferred-type.js";
import { holdsJson, parseObject } from "./json/edited-objects.js";
import { dropEmptyKeys, hasEmptyMembers, withoutEmptyMembers } from "./json/empty-keys.js";
import { JsonReader } from "./json/json-reader.js";
import type { Opened, OpenContext } from "./parts/open-files.js";
import { CAUSE_COLUMN } from "./rejects/bad-rows-format.js";
import type { OriginalRows } from "./rejects/original-rows.js";
import type { ObjectRows } from "./source.js";

/** Files that are all on the local disk at once: those of a source, or of one part of it. */
export class FileSet {
  readonly #opened: readonly Opened[];
  readonly #opening: OpenContext;
  #inferred: Promise<InferredType[]> | undefined;

  constructor(opened: readonly Opened[], opening: OpenContext) {
    this.#opened = opened;
    this.#opening = opening;
  }

  get hasJson(): boolean {
    return this.#opened.some(({ reader }) => reader instanceof JsonReader);
  }

  /** The inferred type of each reader's rows. */
  types(session: Session): Promise<InferredType[]> {
    return (this.#inferred ??= this.#each(this.#watch(session), session, async ({ reader, keys }) =>
      withFolderTypes(await reader.inferType(session), keysOfEach(reader, keys)),
    ));
  }

  /**
   * As `types`, but without the JSON keys whose values are all empty. If the table has no column for such a key, the
   * key is also dropped from the rows when they are read.
   */
  async typesToMerge(session: Session, schema: Schema): Promise<InferredType[]> {
    return (await this.types(session)).map((inferred, index) => {
      const { reader } = this.#opened[index]!;
      if (!(reader instanceof JsonReader)) return inferred;
      reader.edit = hasEmptyMembers(inferred, { kind: "struct", fields: schema }) ? dropEmptyKeys : undefined;
      return withoutEmptyMembers(inferred);
    });
  }

  async relations(session: Session, schema: Schema): Promise<Relation[]> {
    const reading = this.#watch(session);
    await this.#each(reading, session, async ({ reader, keys }) => {
      for (const alike of (await reader.splitByTextFormat?.(session, schema)) ?? [reader]) {
        // Put it before its group, so that an error finds it first. The two have the same path if they start with the
        // same file.
        if (alike !== reader) reading.readers.unshift(alike);
        const own = await alike.relation(session, schema);
        reading.relations.set(alike, withFolderColumns(own, keysOfEach(alike, keys), schema));
      }
    });
    return [...reading.relations.values()];
  }

  originals(session: Session, part: number): Promise<OriginalRows> {
    return this.#opened[part]!.reader.originals(session);
  }

  /** The rows as objects, for `rescue`. */
  objects(schema: Schema, withSession: (work: (session: Session) => Promise<unknown>) => Promise<unknown>): ObjectRows {
    const readers = this.#opened.map(({ reader }) => {
      if (reader instanceof JsonReader) return reader;
      const { name, format } = reader.file;
      throw new InputError(`rescue works on objects and JSON files, and ${name} is a ${format} file.`, { file: name });
    });
    const option = (["dateFormat", "decimal"] as const).find((key) => this.#opening.options[key] !== undefined);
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
        await withSession((session) =>
          this.#each(this.#watch(session), session, (_, index) => readers[index]!.forEach(session, visitText)),
        );
      },
      editWith: (edit) => {
        for (const reader of readers) reader.edit = (json) => exactJson(edit(parse(json), ""));
        return Promise.resolve();
      },
    };
  }

  /** Registers a diagnosis that traces the session's failures to these files. */
  #watch(session: Session): SourceReading {
    const readers = this.#opened.map(({ reader }) => reader);
    const reading: SourceReading = { readers, current: undefined, relations: new Map() };
    session.addDiagnosis(failedSource(session, reading));
    return reading;
  }

  /** Does the work for each reader in turn, so that a failure names its file. */
  async #each<T>(
    reading: SourceReading,
    session: Session,
    work: (opened: Opened, index: number) => Promise<T>,
  ): Promise<T[]> {
    const results = [];
    for (const [index, opened] of this.#opened.entries()) {
      reading.current = opened.reader;
      const run = (): Promise<T> => work(opened, index);
      // A reader's own statements, which look at the values, can meet bad rows too.
      const result = await (this.#opening.badRows?.collect(session, run) ?? run())
        .catch((error: unknown) => {
          throw withFilePlace(error, opened.reader.file.name);
        })
        .finally(() => (reading.current = undefined));
      results.push(result);
    }
    return results;
  }
}

function keysOfEach({ file }: FileReader, keys: Opened["keys"]): Opened["keys"][] {
  return file.group?.map((member) => member.keys) ?? [keys];
}
