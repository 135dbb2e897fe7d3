import { checkNames } from "../../model/schema/schema-spec.js";
import type { Field, Schema } from "../../model/types/types.js";
import { sumBy } from "../../util/collections.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import { inSessions } from "../read/query-parts.js";
import { FileSet } from "./file-set.js";
import { formatOf, nameOfStream } from "./file/file-bytes.js";
import { checkFileOptions, optionName, type FileOptions } from "./file/file-options.js";
import { withFilePlace } from "./file/file-reader.js";
import { listSourceFiles, type SourceFile } from "./file/source-files.js";
import { fieldsOf, mergeTypes, withoutOrigins, type InferredType } from "./infer/inferred-type.js";
import { mergeWidening } from "./infer/wider-type.js";
import { LocalCopies } from "./parts/local-copies.js";
import type { Input } from "./parts/open-files.js";
import { fitsCache, openWhole, planParts, type PlannedPart } from "./parts/plan-parts.js";
import { isRemote } from "./parts/remote-bytes.js";
import { BadRows } from "./rejects/bad-rows.js";
import { readOriginals } from "./rejects/original-rows.js";
import type { ObjectRows, RowSource, SourceContext, SourceHost, SourcePart } from "./source.js";

type Inference = (files: FileSet, session: Session) => Promise<InferredType[]>;

/** Rows in files. DuckDB streams local ones from where they are, and remote ones from copies. */
export class FileSource implements RowSource {
  readonly badRows: BadRows | undefined;
  readonly #options: FileOptions;
  readonly #context: SourceContext & SourceHost;
  readonly #copies: LocalCopies[] = [];
  #files: Promise<SourceFile[]> | undefined;
  /**
   * `#whole` has all the files, and `#local` those that are not remote. Each set is opened only once, because a stream
   * can be read only once.
   */
  #whole: Promise<FileSet> | undefined;
  #local: Promise<FileSet> | undefined;
  #inferred: Promise<InferredType> | undefined;
  /** The table's columns when `typedColumns` was last called. */
  #mergesInto: Schema | undefined;

  constructor(options: FileOptions, context: SourceContext & SourceHost) {
    checkFileOptions(options);
    this.#options = options;
    this.#context = context;
    const originals = async (session: Session, part: number) => (await this.#open([])).originals(session, part);
    if (context.setsAside) {
      this.badRows = new BadRows(
        (part, numbers) => readOriginals(context, (session) => originals(session, part), numbers),
        context.engine.scratch,
      );
    }
  }

  /** The files at the paths and URLs, which may be none. They are listed once, on the first call. */
  files(): Promise<SourceFile[]> {
    const { file, glob, storage } = this.#options;
    const paths = [file].flat().filter((input) => typeof input === "string");
    const openStore = (location: string) => this.#context.openStore(location, storage);
    return (this.#files ??= listSourceFiles(paths, { glob, openStore }));
  }

  async bytes(): Promise<number> {
    return sumBy(await this.files(), ({ info }) => info?.size ?? 0);
  }

  /** A source of some of the `files`, which the caller disposes of. */
  only(files: readonly SourceFile[]): FileSource {
    const source = new FileSource(this.#options, this.#context);
    source.#files = Promise.resolve([...files]);
    return source;
  }

  async inferSchema(): Promise<Field[]> {
    return this.#checkNames(fieldsOf(await this.inferType()));
  }

  /** The inferred type of the rows of all the files. */
  inferType(): Promise<InferredType> {
    return (this.#inferred ??= this.#infer((files, session) => files.types(session)));
  }

  async typedColumns(schema: Schema): Promise<Field[]> {
    this.#mergesInto = schema;
    const fields = fieldsOf(await this.#infer((files, session) => files.typesToMerge(session, schema)));
    return fields.length > 0 ? this.#checkNames(fields) : [];
  }

  async objects(schema: Schema, rescues: boolean): Promise<ObjectRows | undefined> {
    const { engine, signal } = this.#context;
    return rescues ? (await this.#open(schema)).objects(schema, (work) => engine.withSession(signal, work)) : undefined;
  }

  async prepare(schema: Schema): Promise<undefined> {
    if (!(await this.#isInParts())) await this.#open(schema);
  }

  async relations(session: Session, schema: Schema): Promise<Relation[]> {
    return this.#relationsOf(await this.#open(schema), session, schema);
  }

  async parts(schema: Schema): Promise<SourcePart[] | undefined> {
    return (await this.#parts(schema))?.map(
      (open) => async (session) => this.#relationsOf(await open(session), session, schema),
    );
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.#copies.splice(0).map((copies) => copies.dispose()), this.badRows?.dispose()]);
  }

  async #relationsOf(files: FileSet, session: Session, schema: Schema): Promise<Relation[]> {
    if (this.#mergesInto && files.hasJson) await files.typesToMerge(session, this.#mergesInto);
    return files.relations(session, schema);
  }

  async #infer(inference: Inference): Promise<InferredType> {
    const { engine, signal } = this.#context;
    // Files that are named one by one have an order that the user chose, and the first gives the type.
    const merge = (await this.files()).some(({ folder }) => folder) ? mergeWidening : mergeTypes;
    const parts = await this.#parts([]);
    if (!parts) {
      const files = await this.#open([]);
      return (await engine.withSession(signal, (session) => inference(files, session))).reduce(merge);
    }
    const sets: FileSet[] = [];
    const fetches = parts.map((open) => async (session: Session) => (sets.push(await open(session)), ""));
    let all: InferredType = { kinds: [] };
    for await (const { session } of inSessions(fetches, () => engine.openSession(signal), true))
      all = (await inference(sets.shift()!, session)).map(withoutOrigins).reduce(merge, all);
    return all;
  }

  async #checkNames(fields: Field[]): Promise<Field[]> {
    const [first, second] = await this.#inputs();
    return checkNames(
      fields,
      second ? "the files" : Symbol.asyncIterator in first! ? nameOfStream(first) : first!.name,
    );
  }

  /**
   * Whether the files are read a part at a time. That cannot be done when bad rows are set aside, because those are
   * looked up in their files after the write.
   */
  async #isInParts(): Promise<boolean> {
    return !this.#whole && !this.badRows && !fitsCache(await this.#inputs());
  }

  async #parts(schema: Schema): Promise<((session: Session) => Promise<FileSet>)[] | undefined> {
    if (!(await this.#isInParts())) return undefined;
    const inputs = await this.#inputs();
    const local = inputs.filter((input) => !isRemote(input));
    const remote = planParts(inputs.filter(isRemote), this.#options, schema).map(
      ({ load, open }) =>
        (session: Session) => {
          const copies = new LocalCopies(session.engine, session.signal);
          session.hold({ files: [], load: () => load, end: () => copies.dispose() });
          return this.#setOf(open, copies, schema);
        },
    );
    return local.length > 0 ? [() => (this.#local ??= this.#keep(local, schema)), ...remote] : remote;
  }

  #open(schema: Schema): Promise<FileSet> {
    return (this.#whole ??= this.#inputs().then((inputs) => this.#keep(inputs, schema)));
  }

  #keep(inputs: readonly Input[], schema: Schema): Promise<FileSet> {
    const copies = new LocalCopies(this.#context.engine, this.#context.signal);
    this.#copies.push(copies);
    return this.#setOf((opening) => openWhole(inputs, opening), copies, schema);
  }

  async #setOf(open: PlannedPart["open"], copies: LocalCopies, schema: Schema): Promise<FileSet> {
    const opening = { options: this.#options, copies, schema, badRows: this.badRows };
    return new FileSet(await open(opening), opening);
  }

  /** The files and streams. It throws if there are none, or if a folder has a file of no known format. */
  async #inputs(): Promise<Input[]> {
    const { file, glob, fileFormat } = this.#options;
    const given = [file].flat();
    const inputs: Input[] = [...(await this.files())];
    for (const { name, folder } of fileFormat ? [] : await this.files()) {
      try {
        formatOf(name, folder && ` To leave the file out, choose the others with ${optionName("glob")}.`);
      } catch (error) {
        throw withFilePlace(error, name);
      }
    }
    given.forEach((input, index) => typeof input !== "string" && inputs.splice(index, 0, input));
    if (inputs.length > 0) return inputs;
    const which = glob === undefined ? "files to load" : `files that match ${quoted(glob)}`;
    throw new InputError(`There are no ${which} in ${given.filter((input) => typeof input === "string").join(", ")}.`);
  }
}
