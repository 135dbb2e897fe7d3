import { isFloating, isNumeric, type Schema } from "../../../model/types/types.js";
import { quoted } from "../../../util/errors.js";
import type { Session } from "../../duckdb/engine.js";
import { matchField, type Relation } from "../../sql/conform.js";
import { CsvReader } from "../csv/csv-reader.js";
import { findHeader } from "../csv/header.js";
import { columnNames } from "../csv/names.js";
import { withReadErrors, type InputFile } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";
import type { FileReader, Rejects } from "../file/file-reader.js";
import { typeOf, type InferredType } from "../infer/inferred-type.js";
import type { OriginalRows } from "../rejects/original-rows.js";
import type { StagedSheet } from "./staged-sheet.js";

/** The sheet as CSV, with the reader of that. */
interface Copy {
  readonly file: InputFile;
  readonly reader: CsvReader;
}

/** One sheet of an `.xlsx` file. It is copied as CSV, whose reader finds the header, and infers and converts the values. */
export class WorkbookReader implements FileReader {
  readonly #given: InputFile;
  readonly #options: ReadOptions;
  readonly #rejects: Rejects | undefined;
  /** By the columns that are rounded in them. */
  readonly #copies = new Map<string, Copy>();
  #sheet: StagedSheet | undefined;
  #current: Copy | undefined;

  constructor(file: InputFile, options: ReadOptions, rejects?: Rejects) {
    this.#given = file;
    this.#options = { ...options, delimiter: "," };
    this.#rejects = rejects;
  }

  get file(): InputFile {
    return this.#current?.reader.file ?? this.#given;
  }

  async inferType(session: Session): Promise<InferredType> {
    const { file, reader } = await this.#copy([], []);
    const inferred = await reader.inferType(session);
    const { left, lastTyped, lastLiteral } = this.#sheet!;
    const header = findHeader(file, this.#options, []);
    const names = columnNames(file, header, []).map((name) => name.trim());
    const texts = new Set(names.filter((_, index) => (lastTyped[left + index] ?? 0) <= header.rows));
    const literals = new Set(names.filter((_, index) => (lastLiteral[left + index] ?? 0) > header.rows));
    const members = inferred.members!.map(([name, member]): [string, InferredType] => [
      name,
      texts.has(name) && literals.has(name) ? { kinds: ["text"] } : member,
    ]);
    // Other numbers are often stored as text by accident, but they may be codes such as 1.10.
    const notes = members
      .filter(([name, member]) => texts.has(name) && isNumeric(typeOf(member)))
      .map(([name]) => `Column ${quoted(name)} is stored as text in ${file.name}, and was read as numbers.`);
    return { ...inferred, members, notes: [...(inferred.notes ?? []), ...notes] };
  }

  async relation(session: Session, schema: Schema): Promise<Relation> {
    const { file } = await this.#copy([], schema);
    const { left, longFractions } = this.#sheet!;
    const names = columnNames(file, findHeader(file, this.#options, schema), schema);
    // 3 * 1.1 is saved as 3.3000000000000003. Only a floating-point column has a use for the last digits.
    const rounded = [...longFractions].filter((column) => {
      const type = matchField(schema, names[column - left] ?? "")?.type;
      return type !== undefined && !isFloating(type);
    });
    return (await this.#copy(rounded, schema)).reader.relation(session, schema);
  }

  originals(): Promise<OriginalRows> {
    return this.#current!.reader.originals();
  }

  locate(session: Session, fingerprint: string): Promise<string> {
    return this.#current!.reader.locate(session, fingerprint);
  }

  reword(message: string): Promise<string | undefined> | undefined {
    return this.#current?.reader.reword(message);
  }

  #copy(rounded: readonly number[], schema: Schema): Promise<Copy> {
    const [given, options] = [this.#given, this.#options];
    return withReadErrors(given.name, given.scratch, async () => {
      const [{ stageSheet }, { sheetAsCsv }, { setAsideBadCells }] = await Promise.all([
        import("./staged-sheet.js"),
        import("./sheet-csv.js"),
        import("./bad-cells.js"),
      ]);
      this.#sheet ??= await stageSheet(given, options.sheet);
      if (!this.#copies.has(rounded.join())) {
        const file = await sheetAsCsv(given, this.#sheet, options, new Set(rounded), this.#rejects !== undefined);
        if (file.hasBadCells && this.#copies.size === 0) {
          const header = findHeader(file, options, schema);
          const names = columnNames(file, header, schema);
          await setAsideBadCells(file, this.#sheet, { ...header, names }, options, this.#rejects!);
        }
        this.#copies.set(rounded.join(), { file, reader: new CsvReader(file, options, this.#rejects) });
      }
      return (this.#current = this.#copies.get(rounded.join())!);
    });
  }
}
