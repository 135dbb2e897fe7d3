import { quoted } from "../../../util/errors.js";
import { newField } from "../../../model/schema/schema-spec.js";
import type { Schema } from "../../../model/types/types.js";
import { complain, matchField, type Relation, type ValuePlace } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { pathList, sqlNames } from "../../sql/sql-text.js";
import { isSmall, wrongEncoding, type GroupMember, type InputFile } from "../file/file-bytes.js";
import { asGroup, hashFingerprint, pathsOf } from "../file/file-groups.js";
import { optionName, type ReadOptions } from "../file/file-options.js";
import { FINGERPRINT, lineNumber, placeInText, type FileReader, type Rejects } from "../file/file-reader.js";
import { CAUSE_COLUMN } from "../rejects/bad-rows-format.js";
import type { OriginalRows } from "../rejects/original-rows.js";
import { membersOf } from "../text/json-members.js";
import { editedObjects, textsOf } from "./edited-objects.js";
import { inferObjects } from "./json-types.js";
import { numberedLines } from "./numbered-copy.js";
import type { InferredType } from "../infer/inferred-type.js";
import { Stages } from "../text/stages.js";
import { orDefault } from "../text/text-target.js";
import { fromMembers } from "../text/text-values.js";

/** A file of JSON objects, in an array or one after another. DuckDB only splits it into the text of each object. */
export class JsonReader implements FileReader {
  readonly file: InputFile;
  /** If set, the rows are what this makes of the text of each object. */
  edit: ((json: string, schema: Schema) => string) | undefined;
  readonly #options: ReadOptions;
  readonly #layout: "array" | "newline_delimited" | "unstructured";
  readonly #rejects: Rejects | undefined;
  readonly #at: ValuePlace;
  /** The query for the lines of the numbered copy, if there is one. */
  #numbered: string | undefined;

  constructor(file: InputFile, options: ReadOptions, rejects?: Rejects) {
    this.file = file;
    this.#options = options;
    this.#layout = file.format === "jsonl" ? "newline_delimited" : /^\s*\[/.test(file.head) ? "array" : "unstructured";
    this.#rejects = rejects;
    this.#at = { ...placeInText(file, file.format === "jsonl" ? "line" : "row", rejects), path: "" };
  }

  async inferType(session: Session): Promise<InferredType> {
    const inferred = await inferObjects(session, await this.#objects(), this, this.#options);
    return { ...inferred, members: inferred.members?.filter(([name]) => name !== CAUSE_COLUMN) };
  }

  async relation(session: Session, schema: Schema): Promise<Relation> {
    const fields = schema.map(({ name, type }) => newField(name, type));
    const at = this.#at;
    const { decimal, dateFormat } = this.#options;
    const stages = new Stages(isSmall(this.file));
    const isReloaded = this.file.head.includes(CAUSE_COLUMN) && !matchField(schema, CAUSE_COLUMN);
    const keys = isReloaded ? [...schema, newField(CAUSE_COLUMN, { kind: "string" })] : schema;
    const members = stages.name(membersOf("json", keys, at));
    const values = fromMembers(members, schema, { at, textFormat: { decimal, dateFormat } }, stages);
    const select = sqlNames(fields).map((name, index) => `${values[index]} AS ${name}`);
    const objects = await this.#edited(session, schema);
    const json = (index: number): string => `${members}[${index + 1}]`;
    return {
      ...at,
      sql: `SELECT ${select.join(", ")}, ${members}, ${FINGERPRINT} FROM (${stages.over(objects)})`,
      fields,
      given: (index) => `${json(index)} IS NOT NULL`,
      read: (sql, target, where, index) => orDefault(sql, target, where, json(index)),
    };
  }

  layout(): Promise<string> {
    const { format, gzipped, head } = this.file;
    return Promise.resolve(JSON.stringify([format, this.#layout, gzipped, head.includes(CAUSE_COLUMN)]));
  }

  forGroup(group: readonly GroupMember[]): FileReader {
    return new JsonReader(asGroup(this.file, group), this.#options);
  }

  /** Visits the text of each object that has not been set aside. */
  async forEach(session: Session, visit: (json: string) => void): Promise<void> {
    const rejects = this.#rejects;
    for await (const texts of textsOf(session, await this.#objects()))
      for (const [json, id] of texts) if (!rejects?.badRows.has(rejects.part, Number(id))) visit(json);
  }

  originals(): Promise<OriginalRows> {
    const fields = [newField("json", { kind: "string" })];
    return Promise.resolve({ sql: this.#rows(), fields, locator: FINGERPRINT, present: ({ json }) => json });
  }

  async locate(session: Session, fingerprint: string): Promise<string> {
    if (this.#rejects) return `${this.#numbered ? "Line" : "Row"} ${fingerprint}`;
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
    if (/utf-8/i.test(problem)) return wrongEncoding(where);
    return `${where} is not valid JSON: ${problem}.${this.#adviceOn(Number(number) - 1)}`;
  }

  /** Names the usual ways in which a file is not JSON Lines at all. Its first line shows them. */
  #adviceOn(row: number): string {
    const { head, group, linesBefore } = this.file;
    // A group has only the head of its first file.
    if (this.#layout !== "newline_delimited" || row > 1 || group || linesBefore !== undefined) return "";
    const line = head.trimStart().split("\n", 1)[0]!.trim();
    if (/^(\[.*|\{)$/s.test(line))
      return ` If the file is one array, or its objects take several lines, set ${optionName("fileFormat")} to json.`;
    if (/\},$/.test(line)) return " JSON Lines has no comma after an object.";
    return ` It is ${quoted(line)}.`;
  }

  async #placeOf(row: number): Promise<string> {
    return this.#layout === "newline_delimited"
      ? `Line ${await lineNumber(this.file, 0, row, (line) => line.trim() !== "")}`
      : `Row ${row}`;
  }

  #rows(): string {
    if (this.#numbered) return this.#numbered;
    const fingerprint = this.#rejects ? "row_number() OVER ()" : hashFingerprint(this.file, "hash(json)");
    const { gzipped } = this.file;
    const options = `format = '${this.#layout}', compression = '${gzipped ? "gzip" : "none"}', hive_partitioning = false`;
    return `SELECT CAST(json AS VARCHAR) AS json, ${fingerprint} AS ${FINGERPRINT} FROM read_json_objects(${pathList(pathsOf(this.file))}, ${options})`;
  }

  async #edited(session: Session, schema: Schema): Promise<string> {
    const { edit, file } = this;
    const objects = await this.#objects();
    if (!edit) return objects;
    const about = { file, place: this.#at.place, idType: this.#rejects ? "BIGINT" : "UBIGINT" };
    return editedObjects(session, objects, about, (json) => edit(json, schema));
  }

  async #objects(): Promise<string> {
    if (this.#rejects && this.file.format === "jsonl") this.#numbered ??= await numberedLines(this.file);
    const refuse = (complaint: string): string => complain(this.#at, "left(json, 80)", `' ${complaint}.'`);
    const malformed = this.#numbered ? `WHEN NOT json_valid(json) THEN ${refuse("is not valid JSON")}` : "";
    const object = `CASE ${malformed} WHEN prefix(json, '{') THEN json ELSE ${refuse("is not an object")} END`;
    return `SELECT ${object} AS json, ${FINGERPRINT} FROM (${this.#rows()})`;
  }
}
