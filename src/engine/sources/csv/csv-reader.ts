import { groupBy } from "../../../util/collections.js";
import { InputError } from "../../../util/errors.js";
import { checkNames, newField } from "../../../model/schema/schema-spec.js";
import type { Schema } from "../../../model/types/types.js";
import { matchField, shown, type Relation } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { refuse } from "../../sql/failures.js";
import { sqlNames, textLiteral } from "../../sql/sql-text.js";
import { inferTypes, textFormatsOf, textFormatsOfEach, type Cells } from "./columns.js";
import { csvFault } from "./faults.js";
import { findHeader, type Header } from "./header.js";
import { regularCsv, type CsvFile } from "./lines.js";
import { adviceOnUnnamed, checkIsHeader, columnNames, noteOnHeader } from "./names.js";
import { numberedCsv } from "./numbered-copy.js";
import { namesFitTable, noteOnOddRow, repeatsHeader, type NamedColumn } from "./odd-rows.js";
import { isUsed, readCsv } from "./read-sql.js";
import { isSmall, wrongEncoding, type GroupMember, type InputFile } from "../file/file-bytes.js";
import { asGroup, hashFingerprint } from "../file/file-groups.js";
import type { ReadOptions } from "../file/file-options.js";
import { FINGERPRINT, lineNumber, placeInText, type FileReader, type Rejects } from "../file/file-reader.js";
import { mergeTypes, type InferredType } from "../infer/inferred-type.js";
import { CAUSE_COLUMN, unescapeCell, unescapeCellSql } from "../rejects/bad-rows-format.js";
import type { OriginalRows } from "../rejects/original-rows.js";
import { trimmed, type TextFormat } from "../text/text-format.js";
import { Stages } from "../text/stages.js";
import { notNull } from "../text/text-target.js";
import { fromCells } from "../text/text-values.js";

/**
 * The header and the text formats that several readers share, because they read pieces of one file or files that are
 * written in the same way.
 */
export interface CsvDialect {
  header?: Header;
  textFormats?: readonly TextFormat[];
}

/** A CSV or TSV file. DuckDB only splits it into cells, strictly, and reads every cell as text. */
export class CsvReader implements FileReader {
  readonly #given: InputFile;
  readonly #options: ReadOptions;
  readonly #rejects: Rejects | undefined;
  readonly #dialect: CsvDialect | undefined;
  #file: CsvFile | undefined;
  #numbered: CsvFile | undefined;
  /** The name of each cell, as of the last read. */
  #names: readonly string[] = [];
  #header: Header | undefined;
  #skipsBlanks: boolean | undefined;

  constructor(file: InputFile, options: ReadOptions, rejects?: Rejects, dialect?: CsvDialect) {
    const isStart = file.linesBefore === undefined;
    if (isStart && file.head.slice(0, 8).includes("\0")) throw new InputError(wrongEncoding(file.name));
    if (isStart && options.header === undefined && /^\s*<(!doctype html|html)[\s>]/i.test(file.head))
      throw new InputError(`${file.name} is a web page, and not CSV. A download may have failed.`);
    this.#given = file;
    this.#options = options;
    this.#rejects = rejects;
    this.#dialect = dialect;
    // A later piece of a file has one line in the place of the header.
    this.#header = isStart ? dialect?.header : { ...dialect!.header!, rows: 1, lines: 1, titleLines: 0 };
  }

  /** The file to read. After the first read, this may be a normalized copy of the file that was given. */
  get file(): InputFile {
    return this.#file ?? this.#given;
  }

  async inferType(session: Session): Promise<InferredType> {
    const { cells, columns } = await this.#open(session, []);
    const inferredTypes = await inferTypes(session, cells, columns.length, this);
    const { group = [], linesBefore } = this.file;
    if (!inferredTypes) {
      const [left, right] = [group.slice(0, group.length >> 1), group.slice(group.length >> 1)];
      return mergeTypes(await this.forGroup(left).inferType(session), await this.forGroup(right).inferType(session));
    }
    const members = columns.map(({ field }, index) => [field.name, inferredTypes[index]!] as const);
    const isHeaderAssumed = this.#options.header === undefined && linesBefore === undefined;
    if (isHeaderAssumed) checkIsHeader(this.file, this.#header!, members);
    checkNames(
      columns.map(({ field }) => field),
      this.file.name,
    );
    const { titleLines } = this.#header!;
    const title = `What is above line ${titleLines + 1} of ${this.file.name} was taken for a title, and left out.`;
    const notes = isHeaderAssumed ? noteOnHeader(this.file, this.#header!, members) : [];
    return { kinds: ["object"], members, notes: titleLines > 0 ? [title, ...notes] : notes };
  }

  async relation(session: Session, schema: Schema): Promise<Relation> {
    const { sql, cells, columns } = await this.#open(session, schema);
    const targets = columns.map(({ field }) => matchField(schema, field.name));
    const types = targets.map((target) => target?.type);
    const textFormats = ((this.#dialect ?? {}).textFormats ??= await textFormatsOf(session, cells, types));
    const at = placeInText(this.file, "line", this.#rejects);
    const stages = new Stages(cells.few);
    const values = fromCells(
      columns.map(({ sql, field }, index) => {
        // A column that the table lacks stays text, and is refused by name when the relation is conformed.
        const target = targets[index] ?? field;
        return { sql, field: target, at: { ...at, path: target.name }, textFormat: textFormats[index]! };
      }),
      stages,
    );
    const fields = columns.map(({ field }, index) => newField(field.name, (targets[index] ?? field).type));
    const select = values.map((value, index) => `${value} AS ${sqlNames(fields)[index]}`);
    return {
      ...at,
      sql: `SELECT ${select.join(", ")}, ${FINGERPRINT} FROM (${stages.over(sql)})`,
      fields,
      read: notNull,
    };
  }

  async noteOnRows(session: Session, schema: Schema): Promise<string | undefined> {
    const { sql, columns } = await this.#open(session, schema);
    return noteOnOddRow(session, this, sql, columns, schema);
  }

  async layout(schema: Schema): Promise<string | undefined> {
    const { gzipped, lineEnd, hasRowsInCell } = await this.#regular(schema);
    const { names, hasNames, delimiter, rows, lines, titleLines } = this.#header!;
    if (this.#hasShortBlanks) return undefined;
    const header = [hasNames ? names : names.length, delimiter, rows, lines, titleLines];
    return JSON.stringify(["csv", gzipped, lineEnd, hasRowsInCell, header]);
  }

  forGroup(group: readonly GroupMember[], textFormats?: readonly TextFormat[]): CsvReader {
    const file = asGroup(this.#file!, group);
    const reader = new CsvReader(file, this.#options, undefined, textFormats && { textFormats });
    [reader.#file, reader.#header, reader.#names] = [file, this.#header, this.#names];
    return reader;
  }

  async splitByTextFormat(session: Session, schema: Schema): Promise<FileReader[]> {
    const { group } = this.file;
    if (!group) return [this];
    const { cells, columns } = await this.#open(session, schema);
    const types = columns.map(({ field }) => matchField(schema, field.name)?.type);
    const formats = await textFormatsOfEach(session, cells, types);
    const alike = groupBy(group.entries(), ([index]) => JSON.stringify(formats[index]));
    return [...alike.values()].map((entries) =>
      this.forGroup(
        entries.map(([, member]) => member),
        formats[entries[0]![0]],
      ),
    );
  }

  originals(): Promise<OriginalRows> {
    const names = this.#names;
    return Promise.resolve({
      sql: this.#rows(undefined, []),
      fields: names.map((_, index) => newField(`c${index}`, { kind: "string" })),
      locator: FINGERPRINT,
      present: (cells) => Object.fromEntries(namedCells(names, Object.values(cells))),
    });
  }

  async locate(session: Session, fingerprint: string): Promise<string> {
    if (this.#rejects) return `${this.#given.rowOfLine ? "Row" : "Line"} ${fingerprint}`;
    const { names, lines } = this.#header!;
    const single = names.length === 1;
    const rows = `SELECT *, row_number() OVER () AS n FROM (${this.#rows()})`;
    const [found] = await session.json(`SELECT n FROM (${rows}) WHERE ${FINGERPRINT} = ${fingerprint} LIMIT 1`);
    const row = Number(found!.n);
    const cells = names.map((_, index) => `c${index}, ','`).join(", ");
    const breaks = String.raw`len(regexp_extract_all(concat(${cells}), '(\r\n|\n|\r)${single ? "" : "+"}'))`;
    const [above] = await session.json(`SELECT sum(${breaks}) AS n FROM (FROM (${this.#rows()}) LIMIT ${row - 1})`);
    const counts = (line: string): boolean => single || (line !== "" && !this.#isShortBlank(line));
    return this.#where(await lineNumber(this.file, lines, row + Number(above!.n), counts));
  }

  reword(message: string): Promise<string | undefined> {
    return csvFault(message, this.file, this.#header!);
  }

  /** Names a line for a message. For the CSV copy of a sheet it gives the row number that the spreadsheet shows. */
  #where(line: number): string {
    const { rowOfLine } = this.#given;
    return rowOfLine ? `Row ${rowOfLine(line)}` : `Line ${line}`;
  }

  async #regular(schema: Schema): Promise<CsvFile> {
    this.#header ??= findHeader(this.#given, this.#options, schema);
    return (this.#file ??= await regularCsv(this.#given, this.#header));
  }

  /** The rows that are neither empty nor a repeated header, and the columns that have a name. */
  async #open(session: Session, schema: Schema): Promise<{ sql: string; cells: Cells; columns: NamedColumn[] }> {
    const file = await this.#regular(schema);
    const header = this.#header!;
    const { delimiter, rowLength } = header;
    const written = columnNames(file, header, schema);
    const isReloaded = written[0] === CAUSE_COLUMN;
    const names = (this.#names = isReloaded ? written.map(unescapeCell) : written);
    if (this.#rejects) {
      const { badRows, part } = this.#rejects;
      this.#numbered ??= await numberedCsv(file, header, names, (fault) => badRows.add(part, fault));
    } else this.#skipsBlanks ??= await this.#onlyBlanksAreRagged(session);
    const exact = new Set(schema.map(({ name }) => name));
    const all = names.map((name, index) => ({
      sql: `c${index}`,
      field: newField(exact.has(name) ? name : name.trim(), { kind: "string" }),
    }));
    const columns = all.filter(({ field: { name } }) => name !== "" && (name !== CAUSE_COLUMN || exact.has(name)));
    if (columns.length === 0) throw new InputError(`${this.file.name} has no header.`);
    const unnamedChecks = all.flatMap(({ sql, field }, index) => {
      const complaint = refuse(
        placeInText(this.file, "line", this.#rejects).place,
        "': '",
        shown(sql),
        textLiteral(` is in column ${index + 1}, which has no name in the header. ${adviceOnUnnamed(names)}`),
      );
      return field.name === "" ? `WHEN ${trimmed(sql)} <> '' THEN ${complaint}` : [];
    });
    // With one column, an empty line is the only way to write a null.
    const filled = names.length === 1 ? "true" : isUsed(all, schema);
    // With no schema yet, the types are inferred from the other rows.
    const skipsHeaders = header.hasNames && (schema.length === 0 || !namesFitTable(columns, schema));
    const used = skipsHeaders ? `CASE WHEN ${repeatsHeader(columns)} THEN false ELSE ${filled} END` : filled;
    const sql = `FROM (${this.#rows()}) WHERE ${unnamedChecks.length > 0 ? `CASE ${unnamedChecks.join(" ")} ELSE ${used} END` : used}`;
    const values = (ids: readonly number[], limit: string): string => {
      const chosen = ids.map((id) => columns[id]!.sql);
      return `SELECT unnest([${ids.join(", ")}]) AS id, unnest([${chosen.join(", ")}]) AS value, ${FINGERPRINT} FROM (${sql} ${limit})`;
    };
    return {
      sql,
      cells: {
        sql: values,
        few: isSmall(this.file),
        rowLength,
        options: this.#options,
        delimiter,
        files: file.group?.length ?? 1,
        isSheet: this.file.format === "xlsx",
      },
      columns,
    };
  }

  /**
   * DuckDB treats a blank line of spaces, or of too few delimiters, as a row with missing cells. If the file's head has
   * such lines, an extra pass checks that no other row is bad, so that `ignore_errors` skips only the blank ones.
   */
  async #onlyBlanksAreRagged(session: Session): Promise<boolean> {
    if (!this.#hasShortBlanks) return false;
    const rejects = session.newName();
    await session.run(
      `SELECT max(${FINGERPRINT}) FROM (${this.#rows(`store_rejects = true, rejects_table = '${rejects}', rejects_scan = '${rejects}_scan'`)})`,
    );
    const rest = `translate(csv_line, ${textLiteral(` \t\r\n${this.#header!.delimiter}`)}, '')`;
    const [bad] = await session.json(
      `SELECT line, csv_line, error_message FROM ${rejects} WHERE ${rest} <> '' ORDER BY line LIMIT 1`,
    );
    if (!bad) return true;
    const { line, csv_line: text, error_message: problem } = bad as Record<string, string>;
    const message = await this.reword(`CSV Error on Line: ${line}\nOriginal Line: ${text}\n${problem}`);
    throw new InputError(message ?? `Line ${line} of ${this.file.name}: ${problem}`);
  }

  get #hasShortBlanks(): boolean {
    const lines = this.file.head.split(/\r\n?|\n/).slice(this.#header!.lines, -1);
    return lines.some((line) => this.#isShortBlank(line));
  }

  #isShortBlank(line: string): boolean {
    const cells = line.split(this.#header!.delimiter);
    return line !== "" && cells.length < this.#header!.names.length && cells.join("").trim() === "";
  }

  #rows(errors = `ignore_errors = ${this.#skipsBlanks ?? false}`, nullValue = this.#options.nullValue ?? []): string {
    const { delimiter, names, rows } = this.#header!;
    const nulls = `nullstr = [${["", nullValue].flat().map(textLiteral).join(", ")}]`;
    const columns = names.map((_, index) => `c${index}`);
    const cells =
      this.#names[0] === CAUSE_COLUMN ? columns.map((cell) => `${unescapeCellSql(cell)} AS ${cell}`) : columns;
    const [fingerprint, from] = this.#numbered
      ? ["CAST(line AS BIGINT)", readCsv(this.#numbered, delimiter, ["line", ...columns], nulls)]
      : [
          hashFingerprint(this.file, `hash(${columns.join(", ")})`),
          readCsv(this.#file!, delimiter, columns, `skip = ${rows}`, nulls, errors),
        ];
    return `SELECT ${cells.join(", ")}, ${fingerprint} AS ${FINGERPRINT} FROM ${from}`;
  }
}

/** A cell that has no name in the header is called by its position, unless it is empty. */
function namedCells(names: readonly string[], cells: readonly unknown[]): [string, unknown][] {
  return names.flatMap((name, index): [string, unknown][] => {
    if (name.trim() !== "") return [[name, cells[index]]];
    return cells[index] === null ? [] : [[`column${index + 1}`, cells[index]]];
  });
}
