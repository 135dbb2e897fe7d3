import { dirname, resolve, sep } from "node:path";
import { unescape } from "node:querystring";
import { isHttps } from "../../../storage/location.js";
import { quoted } from "../../../util/errors.js";
import { newField } from "../../../model/schema/schema-spec.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { formatValue, parseValue } from "../../../model/values/value-text.js";
import { complain, conformValue, matchField, noValue, type Relation, type Whereabouts } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { cast, literal, sqlNames, textLiteral } from "../../sql/sql-text.js";
import type { InputFile } from "./file-bytes.js";
import type { FileInput } from "./file-options.js";
import type { FileReader } from "./file-reader.js";
import { folderColumns, folderDatum, folderKeys, folderMisfit, folderValue, type FolderKey } from "./folder-keys.js";
import { memberKey, type InferredType } from "../infer/inferred-type.js";
import type { Kind } from "../infer/kinds.js";

/** Adds the columns of `key=value` folders to the readers of these inputs. A stream is in no folder. */
export function withFolderColumns(readers: readonly FileReader[], inputs: readonly FileInput[]): FileReader[] {
  const paths = inputs.filter((input) => typeof input === "string");
  const found = folderKeys(paths.map(foldersOf));
  const keysByInput = new Map<FileInput, FolderKey[]>(paths.map((path, index) => [path, found[index]!]));
  return readers.map((reader, index) => {
    const keys = keysByInput.get(inputs[index]!) ?? [];
    return keys.length === 0 ? reader : new FolderReader(reader, keys);
  });
}

function foldersOf(path: string): string[] {
  if (!isHttps(path)) return dirname(resolve(path)).split(sep);
  return new URL(path).pathname
    .split("/")
    .slice(0, -1)
    .map((name) => unescape(name));
}

/** A file's own columns, and those of its folders that it lacks. */
class FolderReader implements FileReader {
  readonly locate: FileReader["locate"];
  readonly reword: FileReader["reword"];
  readonly originals: FileReader["originals"];
  readonly #reader: FileReader;
  readonly #keys: readonly FolderKey[];

  constructor(reader: FileReader, keys: readonly FolderKey[]) {
    this.#reader = reader;
    this.#keys = keys;
    this.originals = reader.originals.bind(reader);
    this.locate = reader.locate?.bind(reader);
    this.reword = reader.reword?.bind(reader);
  }

  get file(): InputFile {
    return this.#reader.file;
  }

  async inferType(session: Session): Promise<InferredType> {
    const inferred = await this.#reader.inferType(session);
    const { members = [] } = inferred;
    const held = new Set(members.map(([name]) => memberKey(name)));
    const added = this.#keys
      .filter(({ name, isShared }) => !isShared && !held.has(memberKey(name)))
      .map((key) => [key.name.trim(), inferredTypeOf(folderValue(key))] as const);
    const notes = this.#keys
      .filter(({ name, isShared }) => isShared && !held.has(memberKey(name)))
      .map(
        ({ folder }) =>
          `The folder ${quoted(folder)} holds all the files, so it gave no column. To keep it, name it in a schema.`,
      );
    return { ...inferred, members: [...members, ...added], notes: [...(inferred.notes ?? []), ...notes] };
  }

  async relation(session: Session, schema: Schema): Promise<Relation> {
    const own = await this.#reader.relation(session, schema);
    const targets = own.fields.map(({ name }) => matchField(schema, name));
    // Where rows can leave columns out, as in JSON, the folder gives its value to each row that leaves the column out.
    const columns = folderColumns(own.name, this.#keys, schema, new Set(own.given ? [] : targets));
    if (columns.size === 0) return own;
    const added = [...columns.keys()].filter((field) => !targets.includes(field));
    const fields = [...own.fields, ...added.map(({ name }) => newField(name, { kind: "string" }))];
    // These columns are only placeholders, since `read` gives each folder's value as a constant.
    const places = sqlNames(fields)
      .slice(own.fields.length)
      .map((name) => `CAST(NULL AS VARCHAR) AS ${name}`);
    const readOwn: NonNullable<Relation["read"]> =
      own.read ?? ((sql, target, at, index) => conformValue(sql, fields[index]!.type, target, at));
    const keyAt = (index: number): FolderKey | undefined =>
      columns.get(targets[index] ?? added[index - targets.length]!);
    return {
      ...own,
      sql: `SELECT ${["*", ...places].join(", ")} FROM (${own.sql})`,
      fields,
      given: (index) => (keyAt(index) ? "true" : (own.given?.(index) ?? "true")),
      read(sql, target, at, index) {
        const key = keyAt(index);
        if (!key) return readOwn(sql, target, at, index);
        const value = cast(constantOf(key, target, at), target.type);
        if (index >= targets.length) return value;
        return `CASE WHEN ${own.given!(index)} THEN ${readOwn(sql, target, at, index)} ELSE ${value} END`;
      },
    };
  }
}

/** SQL for the folder's value as the field holds it. If it does not fit, the first row that needs it fails. */
function constantOf(key: FolderKey, field: Field, at: Whereabouts): string {
  const value = folderDatum(key, field.type);
  if (value === undefined) return complain(at, textLiteral(folderMisfit(key, field.type)));
  return value === null ? noValue(field, at) : literal(field.type, value);
}

/**
 * A folder's value is often a code, so it is a number only if formatting the number gives the same text: not `007` or
 * `1.10`.
 */
export function inferredTypeOf(text: string | null): InferredType {
  if (!text) return { kinds: [] };
  const [whole = "", fraction = ""] = text.replace(/^-/, "").split(".");
  return { kinds: [kindOf(text)], digits: [whole.length, fraction.length] };
}

function kindOf(text: string): Kind {
  const long = parseValue({ kind: "long" }, text);
  if (long !== undefined && formatValue({ kind: "long" }, long) === text)
    return Number.isSafeInteger(Number(long)) ? "integer" : "long";
  if (/^-?\d+\.\d+$/.test(text) && [String(Number(text)), Number(text).toFixed(1)].includes(text)) return "double";
  const kinds = ["boolean", "date", "timestamp", "timestamptz"] as const;
  return kinds.find((kind) => parseValue({ kind }, text) !== undefined) ?? "text";
}
