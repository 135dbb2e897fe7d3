import { InputError } from "../../model/errors.js";
import { newField } from "../../model/schema-spec.js";
import type { Schema } from "../../model/types.js";
import { complain, type Relation } from "../conform.js";
import type { Session } from "../engine.js";
import { HIDDEN, pathList, sqlNames, textLiteral } from "../sql-text.js";
import { isSmall, wrongEncoding, type LocalFile } from "./file-bytes.js";
import type { ReadOptions } from "./file-options.js";
import { FINGERPRINT, lineNumber, placeByFingerprint, type FileReader } from "./file-reader.js";
import { isJsonString, jsonString, jsonValues } from "./json-text.js";
import type { Shape } from "./shapes.js";
import { standardDate, using } from "./spellings.js";
import { DATE_TESTS, NUMBER_TESTS, surveyKinds, type Kind, type Rows, type Tests } from "./survey.js";
import { fromMember, membersOf } from "./text-values.js";

/** A file of JSON objects: in an array, or one after another. DuckDB only divides it into the objects' texts. */
export class JsonReader implements FileReader {
  readonly file: LocalFile;
  readonly #options: ReadOptions;
  readonly #layout: "array" | "newline_delimited" | "unstructured";

  constructor(file: LocalFile, options: ReadOptions) {
    this.file = file;
    this.#options = options;
    this.#layout = file.format === "jsonl" ? "newline_delimited" : /^\s*\[/.test(file.head) ? "array" : "unstructured";
  }

  async shape(session: Session): Promise<Shape> {
    const members = await this.#members({ session, sql: this.#objects(), few: isSmall(this.file) }, 1);
    if (!members)
      throw new InputError(`${this.file.name} has over ${MAX_KEYS} different keys. Give the table a schema.`);
    return { kinds: ["object"], members };
  }

  relation(_: Session, schema: Schema): Promise<Relation> {
    const fields = schema.map(({ name }) => newField(name, { kind: "string" }));
    const at = { name: this.file.name, place: placeByFingerprint(this.file), path: "" };
    const select = sqlNames(fields).map((name, index) => `${HIDDEN}values[${index + 1}] AS ${name}`);
    const values = `SELECT ${membersOf("json", schema, at)} AS ${HIDDEN}values, ${FINGERPRINT} FROM (${this.#objects()})`;
    return Promise.resolve({
      ...at,
      sql: `SELECT ${select.join(", ")}, ${FINGERPRINT} FROM (${values})`,
      fields,
      given: (index) => `${sqlNames(fields)[index]} IS NOT NULL`,
      read: (sql, target, where) => fromMember(sql, target, where, this.#options),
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
    // Whatever DuckDB calls them, it counts rows, and from 2.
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

  /** The keys of the objects in the column `json`, in the order that they first appear. Undefined if they are too many. */
  async #members({ session, sql, few }: Rows, depth: number): Promise<Shape["members"]> {
    const lists = `SELECT json_keys(json) AS keys, min(n) AS n FROM (SELECT json, row_number() OVER () AS n FROM (${sql})) GROUP BY ALL`;
    const each = `SELECT unnest(keys) AS key, [n, generate_subscripts(keys, 1)] AS place FROM (${lists})`;
    const found = await session.json(
      `SELECT key FROM (${each}) GROUP BY key ORDER BY min(place) LIMIT ${MAX_KEYS + 1}`,
    );
    if (found.length > MAX_KEYS) return undefined;
    const keys = found.map(({ key }) => key as string);
    const entries = `SELECT json_keys(json) AS keys, ${jsonValues("json", "object")} AS items FROM (${sql})`;
    const shapes = await this.#shapes(
      { session, sql: entries, few },
      keys.map((key) => `items[list_position(keys, ${textLiteral(key)})]`),
      depth,
    );
    return keys.map((key, index) => [key.trim(), shapes[index]!]);
  }

  async #shapes(rows: Rows, values: readonly string[], depth: number): Promise<Shape[]> {
    if (depth > MAX_DEPTH)
      throw new InputError(`${this.file.name} is nested over ${MAX_DEPTH} deep. Give the table a schema.`);
    const { dateFormat } = this.#options;
    const content = (json: string): string =>
      dateFormat ? standardDate(jsonString(json), { dateFormat }) : `${json}[2:-2]`;
    const tests: Tests<Kind> = [
      ...DATE_TESTS.map(
        ([kind, test]) =>
          [
            kind,
            (json: string) =>
              `CASE WHEN ${isJsonString(json)} THEN ${dateFormat ? using(content(json), test) : test(content(json))} END`,
          ] as const,
      ),
      ...NUMBER_TESTS,
      ["boolean", (json) => `${json} IN ('true', 'false')`],
      ["object", (json) => `prefix(${json}, '{')`],
      ["array", (json) => `prefix(${json}, '[')`],
    ];
    const shapes: Shape[] = await surveyKinds(
      rows,
      values.map((value) => ({ sql: `nullif(${value}, 'null')`, tests })),
    );
    for (const [index, { kinds }] of shapes.entries()) {
      const sql = `FROM (SELECT ${values[index]} AS json FROM (${rows.sql})) WHERE json <> 'null'`;
      if (kinds.join() === "object")
        shapes[index] = { kinds, members: await this.#members({ ...rows, sql }, depth + 1) };
      if (kinds.join() !== "array") continue;
      const items = `SELECT unnest(${jsonValues("json", "array")}) AS item FROM (${sql})`;
      shapes[index] = { kinds, element: (await this.#shapes({ ...rows, sql: items }, ["item"], depth + 1))[0] };
    }
    return shapes;
  }
}

const MAX_KEYS = 1000;
const MAX_DEPTH = 16;
