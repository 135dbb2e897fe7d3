import { InputError, quoted } from "../../model/errors.js";
import { checkNames, newField } from "../../model/schema-spec.js";
import type { Field, Schema } from "../../model/types.js";
import { matchField, shown, type Relation } from "../conform.js";
import type { Session } from "../engine.js";
import { refuse } from "../failures.js";
import { sqlNames, textLiteral } from "../sql-text.js";
import { shapesOf, spellingsOf, type Cells } from "./csv-columns.js";
import { findHeader, MAX_ROW_MIB, readCsv, type Header } from "./csv-header.js";
import { wrongEncoding, type LocalFile } from "./file-bytes.js";
import { optionName, type ReadOptions } from "./file-options.js";
import { FINGERPRINT, lineNumber, placeByFingerprint, type FileReader } from "./file-reader.js";
import type { Shape } from "./shapes.js";
import { trimmed } from "./spellings.js";
import { fromCell } from "./text-values.js";

/** A CSV or TSV file. DuckDB only divides it into cells, strictly; all of them are text. */
export class CsvReader implements FileReader {
  readonly file: LocalFile;
  readonly #options: ReadOptions;
  #header: Header | undefined;

  constructor(file: LocalFile, options: ReadOptions) {
    if (file.head.slice(0, 8).includes("\0")) throw new InputError(wrongEncoding(file.name));
    this.file = file;
    this.#options = options;
  }

  async shape(session: Session): Promise<Shape> {
    const { cells, columns } = await this.#open(session, []);
    checkNames(
      columns.map(({ field }) => field),
      this.file.name,
    );
    const shapes = await shapesOf(
      cells,
      columns.map(({ sql }) => sql),
    );
    return { kinds: ["object"], members: columns.map(({ field }, index) => [field.name, shapes[index]!]) };
  }

  async relation(session: Session, schema: Schema): Promise<Relation> {
    const { cells, columns } = await this.#open(session, schema);
    const fields = columns.map(({ field }) => field);
    const spellings = await spellingsOf(
      cells,
      columns.map(({ sql, field }) => ({ sql, type: matchField(schema, field.name)?.type })),
    );
    const select = columns.map(({ sql }, index) => `${sql} AS ${sqlNames(fields)[index]}`);
    return {
      sql: `SELECT ${select.join(", ")}, ${FINGERPRINT} FROM (${cells.sql})`,
      fields,
      name: this.file.name,
      place: placeByFingerprint(this.file),
      read: (sql, target, at, index) => fromCell(sql, target, at, spellings[index]!),
    };
  }

  async locate(session: Session, fingerprint: string): Promise<string> {
    const { names, lines } = this.#header!;
    const single = names.length === 1;
    const rows = `SELECT *, row_number() OVER () AS n FROM (${this.#rows()})`;
    const [found] = await session.json(`SELECT n FROM (${rows}) WHERE ${FINGERPRINT} = ${fingerprint} LIMIT 1`);
    const row = Number(found!.n);
    const cells = names.map((_, index) => `c${index}, ','`).join(", ");
    const breaks = String.raw`len(regexp_extract_all(concat(${cells}), '(\r\n|\n|\r)${single ? "" : "+"}'))`;
    const [above] = await session.json(`SELECT sum(${breaks}) AS n FROM (FROM (${this.#rows()}) LIMIT ${row - 1})`);
    return `Line ${await lineNumber(this.file, lines, row + Number(above!.n), single ? undefined : /^$/)}`;
  }

  reword(message: string): string | undefined {
    const { name } = this.file;
    if (message.includes("state machine reached an invalid state")) {
      return `${name} is not valid CSV: it mixes kinds of line ending, or has a stray quote or carriage return.`;
    }
    const line = /^CSV Error on Line: (\d+)/.exec(message)?.[1];
    if (line === undefined) return undefined;
    const where = `Line ${line} of ${name}`;
    const text = quoted(/Original Line: \s*(.*)/.exec(message)?.[1] ?? "");
    const [, expected, found] = /Expected Number of Columns: (\d+) Found: (\d+)/.exec(message) ?? [];
    if (expected) {
      const names = this.#header?.names ?? [];
      const problem =
        Number(found) < Number(expected)
          ? `ends before column ${quoted(names[Number(found)] ?? "")}`
          : `has more cells than the header's ${expected}`;
      return `${where} ${problem}: ${text}. If cells are not divided by ${quoted(this.#header?.delimiter ?? ",")}, set ${optionName("delimiter")}.`;
    }
    if (message.includes("Invalid unicode")) return wrongEncoding(where);
    if (message.includes("unterminated quote"))
      return `${where} has a quote that is not closed where its cell ends: ${text}.`;
    return /line size/i.test(message)
      ? `${where} is longer than ${MAX_ROW_MIB} MiB, or has a quote that is not closed.`
      : undefined;
  }

  /** The rows that are not empty, and the columns that have a name. */
  async #open(session: Session, schema: Schema): Promise<{ cells: Cells; columns: { sql: string; field: Field }[] }> {
    const { names, delimiter } = (this.#header ??= await findHeader(
      session,
      this.file,
      this.#options.delimiter,
      schema,
    ));
    const all = names.map((name, index) => ({
      sql: `c${index}`,
      field: newField(schema.some((field) => field.name === name) ? name : name.trim(), { kind: "string" }),
    }));
    const columns = all.filter(({ field }) => field.name !== "");
    if (columns.length === 0) throw new InputError(`${this.file.name} has no header.`);
    const strays = all.flatMap(({ sql, field }, index) => {
      const complaint = refuse(
        placeByFingerprint(this.file),
        "': '",
        shown(sql),
        `' is in column ${index + 1}, which has no name in the header.'`,
      );
      return field.name === "" ? `WHEN ${trimmed(sql)} <> '' THEN ${complaint}` : [];
    });
    // With one column, an empty line is the only way to write a null.
    const used = names.length === 1 ? "true" : `coalesce(${all.map(({ sql }) => sql).join(", ")}) IS NOT NULL`;
    const sql = `FROM (${this.#rows()}) WHERE ${strays.length > 0 ? `CASE ${strays.join(" ")} ELSE ${used} END` : used}`;
    return { cells: { session, sql, options: this.#options, delimiter }, columns };
  }

  #rows(): string {
    const { delimiter, names, rows } = this.#header!;
    const nulls = ["", this.#options.nullValue ?? []].flat().map(textLiteral);
    const from = readCsv(this.file, delimiter, names.length, `skip = ${rows}, nullstr = [${nulls.join(", ")}]`);
    return `SELECT *, hash(${names.map((_, index) => `c${index}`).join(", ")}) AS ${FINGERPRINT} FROM ${from}`;
  }
}
