import { InputError, quoted } from "../../util/errors.js";
import { assignIds, fieldsById, walkFields } from "../types/schema.js";
import {
  MAX_LIST_DEPTH,
  MAX_SCHEMA_DEPTH,
  PLAIN_KINDS,
  type Field,
  type Schema,
  type TextLimit,
  type Type,
} from "../types/types.js";
import { readClauses, withComment } from "./column-clauses.js";
import { SchemaText } from "./schema-text.js";
import { EDGE_ALGORITHMS, parseSpatial } from "../types/spatial.js";

/**
 * Columns by name. A type is text, such as `"long not null"` or `"map<string, list<int>>"`; a nested object is a
 * struct, and an array of one type is a list. After a type may come `default 0`, `generated always as (a + b)` or
 * `generated always as identity`, and then `comment 'text'`.
 *
 * An identity starts at 1 and rises by 1, unless its clause ends in one like `(start with 100 increment by -10)`. On
 * Delta, an insert that takes identity values also changes the table's metadata, which can make a running write of
 * Spark's fail. A generated column's expression must have exactly the column's type.
 */
export interface SchemaSpec {
  readonly [column: string]: TypeSpec;
}

/** A type such as `"decimal(12,2) not null"`, an object for a struct, or an array of one type for a list. */
export type TypeSpec = string | SchemaSpec | readonly [TypeSpec];

/** Reads a schema given as an object, or as text such as `id long not null, tags list<string>`. */
export function parseSchema(spec: SchemaSpec | string): Schema {
  if (typeof spec === "string") return assignIds(new TypeParser(spec, "the schema").columns());
  if (!isRecord(spec)) throw new InputError('A table needs a schema, such as { id: "long not null", name: "string" }.');
  return assignIds(fieldsOf(spec, "", 0));
}

/**
 * Reads the schema that a program expects of a table that exists. Other engines make tables that Varve would not, so it
 * also takes any name, a struct with no members, and the types that Varve can only read.
 */
export function parseExpectedSchema(spec: SchemaSpec): Schema {
  if (!isRecord(spec)) throw new InputError('A schema is an object, such as { id: "long not null", name: "string" }.');
  return fieldsOf(spec, "", 0, false);
}

/** A field whose id is still to be assigned. */
export function newField(name: string, type: Type, required = false): Field {
  return { id: 0, name, physicalName: name, type, required };
}

/** Validates the names of sibling fields. By default it refuses those that differ only by case, as engines confuse them. */
export function checkNames(fields: Field[], owner: string, { isCaseSensitive = false } = {}): Field[] {
  if (fields.length === 0) throw new InputError(`There are no columns in ${owner}.`);
  const seen = new Set<string>();
  for (const { name } of fields) {
    if (name === "" || name.includes("\0")) throw new InputError(`${quoted(name)} in ${owner} is not a column name.`);
    const key = isCaseSensitive ? name : name.toLowerCase();
    if (seen.has(key)) throw new InputError(`Column ${quoted(name)} appears twice in ${owner}.`, { column: name });
    seen.add(key);
  }
  return fields;
}

/** Refuses a schema that nests too deeply, or has a variant as a key. Fields that already exist in `before` are exempt. */
export function checkNesting(schema: Schema, before: Schema = []): void {
  for (const { field, path } of walkFields(schema)) {
    if (fieldsById(before).has(field.id)) continue;
    const column = quoted(path[0]!.name);
    if (field.type.kind === "variant" && isInKey(path))
      throw new InputError(`Column ${column} has a variant in a map's key, but variants cannot be compared.`);
    if (path.length > MAX_SCHEMA_DEPTH) {
      throw new InputError(`Column ${column} is nested more than ${MAX_SCHEMA_DEPTH} deep.`);
    }
    if (path.filter(({ type }) => type.kind === "list" || type.kind === "map").length > MAX_LIST_DEPTH) {
      throw new InputError(
        `Column ${column} has more than ${MAX_LIST_DEPTH} lists and maps inside each other, which is the limit. ` +
          "Store the inner part as JSON text.",
      );
    }
  }
}

function isInKey(path: readonly Field[]): boolean {
  return path.some(({ type }, depth) => type.kind === "map" && type.key === path[depth + 1]);
}

function isRecord(value: unknown): value is SchemaSpec {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function fieldsOf(spec: SchemaSpec, prefix: string, depth: number, isNew = true): Field[] {
  const fields = Object.entries(spec).map(([name, type]) => parseField(name, type, prefix + name, depth, isNew));
  return isNew ? checkNames(fields, prefix ? `column ${quoted(prefix.slice(0, -1))}` : "the schema") : fields;
}

export function parseField(name: string, spec: TypeSpec, path = name, depth = 0, isNew = true): Field {
  checkDepth(depth);
  if (typeof spec === "string") return new TypeParser(spec, `column ${quoted(path)}`, isNew).whole(name, depth);
  if (isRecord(spec)) return newField(name, { kind: "struct", fields: fieldsOf(spec, `${path}.`, depth + 1, isNew) });
  if (Array.isArray(spec) && spec.length === 1) {
    const element = parseField("element", spec[0], path, depth + 1, isNew);
    if (!element.fill && !element.doc) return newField(name, { kind: "list", element });
    throw new InputError(`The elements of ${quoted(path)} cannot be filled in or have a comment.`, { column: path });
  }
  throw new InputError(`The type of column ${quoted(path)} must be text, an object, or an array of one type.`, {
    column: path,
  });
}

function checkDepth(depth: number): void {
  if (depth >= MAX_SCHEMA_DEPTH) throw new InputError(`The schema is nested more than ${MAX_SCHEMA_DEPTH} deep.`);
}

const ALIASES = new Map([
  ["bigint", "long"],
  ["integer", "int"],
  ["smallint", "short"],
  ["tinyint", "byte"],
  ["bool", "boolean"],
  ["timestamp_ntz", "timestamp"],
  ["array", "list"],
]);

class TypeParser {
  readonly #text: SchemaText;
  /** Whether the type is that of a new column, which is held to stricter rules than one that exists. */
  readonly #isNew: boolean;

  constructor(text: string, owner: string, isNew = true) {
    this.#text = new SchemaText(text, owner);
    this.#isNew = isNew;
  }

  whole(name: string, depth: number): Field {
    const field = readClauses(this.#text, this.#field(name, depth));
    this.#text.expect(undefined);
    return field;
  }

  columns(): Field[] {
    const fields = this.#members(0);
    this.#text.expect(undefined);
    return fields;
  }

  #members(depth: number): Field[] {
    const fields: Field[] = [];
    if (!this.#isNew && this.#text.peek() === ">") return fields;
    do {
      const token = this.#text.peek() ?? "";
      if (!/^([\p{L}\p{N}_]|["`].)/su.test(token)) this.#text.fail("a column name");
      this.#text.take();
      this.#text.accept(":");
      const field = this.#field(/^["`]/.test(token) ? token.slice(1, -1).replaceAll('""', '"') : token, depth);
      fields.push((depth === 0 ? readClauses : withComment)(this.#text, field));
    } while (this.#text.accept(","));
    return this.#isNew ? checkNames(fields, this.#text.owner) : fields;
  }

  #field(name: string, depth: number): Field {
    checkDepth(depth);
    const limit = this.#limit();
    const type = limit ? ({ kind: "string" } as const) : this.#type(depth);
    return { ...newField(name, type, this.#text.acceptAll("not", "null")), ...(limit && { limit }) };
  }

  #limit(): TextLimit | undefined {
    const kind = (["char", "varchar"] as const).find((word) => this.#text.accept(word));
    if (!kind) return undefined;
    if (!this.#text.accept("(")) {
      throw new InputError(
        `Give ${kind} a length in ${this.#text.owner}, as in ${kind}(20). For text of any length, write string.`,
      );
    }
    const length = this.#integer(
      this.#isNew ? 1 : 0,
      this.#isNew && kind === "char" ? 2 ** 20 : 2 ** 31 - 1,
      "a length",
    );
    this.#text.expect(")");
    return { kind, length };
  }

  #type(depth: number): Type {
    const token = this.#text.take() ?? "";
    const spatial = parseSpatial(token);
    if (spatial) return { kind: "binary", spatial };
    const word = token.toLowerCase();
    const kind = ALIASES.get(word) ?? word;
    const plain = PLAIN_KINDS.find((candidate) => candidate === kind);
    if (plain) return { kind: plain };
    if (kind === "variant" || (kind === "void" && !this.#isNew)) return { kind };
    if (kind === "decimal") {
      if (!this.#text.accept("("))
        throw new InputError(`Give decimal a precision and a scale in ${this.#text.owner}, as in decimal(12,2).`);
      const precision = this.#integer(1, 38, "a precision");
      const scale = this.#text.accept(",") ? this.#integer(0, precision, "a scale") : 0;
      this.#text.expect(")");
      return { kind, precision, scale };
    }
    if (kind === "fixed") {
      const close = this.#text.accept("[") ? "]" : (this.#text.expect("("), ")");
      const length = this.#isNew ? this.#integer(1, 2 ** 20, "a length") : this.#integer(0, 2 ** 31, "a length");
      this.#text.expect(close);
      return { kind, length };
    }
    if (kind === "struct" || kind === "list" || kind === "map") {
      this.#text.expect("<");
      const type = this.#nested(kind, depth + 1);
      this.#text.expect(">");
      return type;
    }
    throw new InputError(
      `Unknown type ${quoted(word)} in ${this.#text.owner}. ` +
        `The types are ${PLAIN_KINDS.join(", ")}, decimal(p,s), fixed(n), char(n), varchar(n), variant, ` +
        `geometry(crs), geography(crs, ${EDGE_ALGORITHMS.join(" | ")}), struct<...>, list<...> and map<...>.`,
    );
  }

  #nested(kind: "struct" | "list" | "map", depth: number): Type {
    if (kind === "struct") return { kind, fields: this.#members(depth) };
    if (kind === "list") return { kind, element: this.#field("element", depth) };
    const key = { ...this.#field("key", depth), required: true };
    this.#text.expect(",");
    return { kind, key, value: this.#field("value", depth) };
  }

  #integer(least: number, most: number, what: string): number {
    const value = Number(this.#text.peek());
    if (!(Number.isInteger(value) && value >= least && value <= most))
      this.#text.fail(`${what} from ${least} to ${most}`);
    this.#text.take();
    return value;
  }
}
