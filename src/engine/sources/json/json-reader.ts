import { newField } from "../../../model/schema/schema-spec.js";
import type { Schema } from "../../../model/types/types.js";
import { complain, type Relation } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { pathList, sqlNames } from "../../sql/sql-text.js";
import { isSmall, wrongEncoding, type InputFile } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";
import { FINGERPRINT, lineNumber, placeByFingerprint, type FileReader } from "../file/file-reader.js";
import { membersOf } from "../text/json-members.js";
import { inferObjects } from "./json-types.js";
import type { InferredType } from "../infer/inferred-type.js";
import { Stages } from "../text/stages.js";
import { orDefault } from "../text/text-target.js";
import { fromMembers } from "../text/text-values.js";

/** A file of JSON objects, in an array or one after another. DuckDB only splits it into the text of each object. */
export class JsonReader implements FileReader {
  readonly file: InputFile;
  readonly #options: ReadOptions;
  readonly #layout: "array" | "newline_delimited" | "unstructured";

  constructor(file: InputFile, options: ReadOptions) {
    this.file = file;
    this.#options = options;
    this.#layout = file.format === "jsonl" ? "newline_delimited" : /^\s*\[/.test(file.head) ? "array" : "unstructured";
  }

  inferType(session: Session): Promise<InferredType> {
    return inferObjects(session, this.#objects(), this, this.#options);
  }

  relation(_: Session, schema: Schema): Promise<Relation> {
    const fields = schema.map(({ name, type }) => newField(name, type));
    const at = { name: this.file.name, place: placeByFingerprint(this.file), path: "" };
    const { decimal, dateFormat } = this.#options;
    const stages = new Stages(isSmall(this.file));
    const members = stages.name(membersOf("json", schema, at));
    const values = fromMembers(members, schema, { at, textFormat: { decimal, dateFormat } }, stages);
    const select = sqlNames(fields).map((name, index) => `${values[index]} AS ${name}`);
    const json = (index: number): string => `${members}[${index + 1}]`;
    return Promise.resolve({
      ...at,
      sql: `SELECT ${select.join(", ")}, ${members}, ${FINGERPRINT} FROM (${stages.over(this.#objects())})`,
      fields,
      given: (index) => `${json(index)} IS NOT NULL`,
      read: (sql, target, where, index) => orDefault(sql, target, where, json(index)),
    });
  }

  async locate(session: Session, fingerprint: string): Promise<string> {
    const rows = `SELECT *, row_number() OVER () AS n FROM (${this.#rows()})`;
    const [found] = await session.json(`SELECT n FROM (${rows}) WHERE ${FINGERPRINT} = ${fingerprint} LIMIT 1`);
    return this.#placeOf(Number(found!.n));
  }

  async reword(message: string): Promise<string | undefined> {
    const { name } = this.file;
    if (message.startsWith('"maximum_object_size"')) return `${name} has an object of over 16 MiB.`;
    // The path is the only text of the user's in this message, so the last match is the one that DuckDB wrote.
    const [, number, problem] =
      /^Malformed JSON in file .*", at byte \d+ in (?:line|record\/value) (\d+): (.*?)\.(\s|$)/s.exec(message) ?? [];
    if (!problem) return undefined;
    // DuckDB's number counts rows, even where it says "line", and starts from 2.
    const where = `${await this.#placeOf(Number(number) - 1)} of ${name}`;
    if (problem === "input length is 0") return `${where} is not valid JSON: it is empty. Look for a stray comma.`;
    return /utf-8/i.test(problem) ? wrongEncoding(where) : `${where} is not valid JSON: ${problem}.`;
  }

  async #placeOf(row: number): Promise<string> {
    return this.#layout === "newline_delimited"
      ? `Line ${await lineNumber(this.file, 0, row, (line) => line.trim() !== "")}`
      : `Row ${row}`;
  }

  #rows(): string {
    const { path, gzipped } = this.file;
    const options = `format = '${this.#layout}', compression = '${gzipped ? "gzip" : "none"}', hive_partitioning = false`;
    return `SELECT CAST(json AS VARCHAR) AS json, hash(json) AS ${FINGERPRINT} FROM read_json_objects(${pathList([path])}, ${options})`;
  }

  #objects(): string {
    const at = { name: this.file.name, place: placeByFingerprint(this.file), path: "" };
    const complaint = complain(at, "left(json, 80)", "' is not an object.'");
    return `SELECT CASE WHEN prefix(json, '{') THEN json ELSE ${complaint} END AS json, ${FINGERPRINT} FROM (${this.#rows()})`;
  }
}
