import { CorruptTableError, quoted, UnsupportedError } from "../../../util/errors.js";
import { assignIds, isStructField, walkFields } from "../../../model/types/schema.js";
import { FIRST_MADE_UP_ID, formatType, mapChildren, MAX_SCHEMA_DEPTH, spatialOf } from "../../../model/types/types.js";
import type { Field, Schema, Type } from "../../../model/types/types.js";
import { parseJson, stringifyJson } from "../../codecs/json.js";
import { isObject, member } from "../log/actions.js";

export type ColumnMapping = "none" | "name" | "id";

/** The `metadata` of each field, by its id. */
export type ColumnMetadata = ReadonlyMap<number, Readonly<Record<string, unknown>>>;

export const LENGTH_LIMIT = "__CHAR_VARCHAR_TYPE_STRING";
export const MAX_COLUMN_ID = "delta.columnMapping.maxColumnId";
const MAPPED_ID = "delta.columnMapping.id";
const MAPPED_NAME = "delta.columnMapping.physicalName";
export const TYPE_CHANGES = "delta.typeChanges";

/**
 * The key under which a field's metadata holds one of Spark's user-defined types, which Varve reads as its underlying
 * type. It is a symbol because JSON omits symbols, so it is never written to the log.
 */
const USER_DEFINED = Symbol("user-defined type");

interface UserDefined {
  readonly [USER_DEFINED]?: { readonly json: object; readonly storedAs: string };
}

const TYPE_NAMES = {
  boolean: "boolean",
  byte: "byte",
  short: "short",
  int: "integer",
  long: "long",
  float: "float",
  double: "double",
  date: "date",
  timestamp: "timestamp_ntz",
  timestamptz: "timestamp",
  string: "string",
  binary: "binary",
  variant: "variant",
  void: "void",
} as const;

const NAMED_TYPES = new Map(Object.entries(TYPE_NAMES).map(([kind, name]) => [name as string, { kind } as Type]));
const LIMITED_STRING = /^(var)?char\(\s*\d+\s*\)$/;

/** `origin` is the log file that holds the schema. `numbered` has the same shape, and gives the fields their ids. */
export function parseSchema(
  text: string,
  mapping: ColumnMapping,
  origin: string,
  numbered?: Schema,
): { schema: Schema; columnMetadata: ColumnMetadata } {
  const corrupt = (reason: string) =>
    new CorruptTableError(`The schema in ${origin} is damaged: ${reason}.`, { file: origin });
  const metadataInOrder: Record<string, unknown>[] = [];
  let madeUp = FIRST_MADE_UP_ID;
  let userDefinedAround = 0;

  function parseField(
    name: string,
    type: unknown,
    nullable: unknown,
    columnMetadata: Record<string, unknown>,
    depth: number,
  ): Field {
    if (depth > MAX_SCHEMA_DEPTH) throw corrupt(`it is nested deeper than the limit of ${MAX_SCHEMA_DEPTH} levels`);
    const own =
      typeof type === "string" && LIMITED_STRING.test(type)
        ? { ...columnMetadata, [LENGTH_LIMIT]: type }
        : columnMetadata;
    const place = metadataInOrder.push(own) - 1;
    const doc = typeof columnMetadata.comment === "string" ? { doc: columnMetadata.comment } : {};
    const field = {
      id: madeUp++,
      name,
      physicalName: name,
      type: parseType(type, name, depth),
      required: nullable === false,
      ...doc,
    };
    if (member(type, "type") === "udt")
      metadataInOrder[place] = { ...own, [USER_DEFINED]: { json: type, storedAs: formatType(field.type) } };
    return field;
  }

  function parseFields(fields: unknown, depth: number): Field[] {
    if (!Array.isArray(fields)) throw corrupt("a struct has no list of fields");
    const parsed = fields.map((json: unknown) => {
      if (!isObject(json) || typeof json.name !== "string") throw corrupt("a field has no name");
      const columnMetadata = isObject(json.metadata) ? json.metadata : {};
      const field = parseField(json.name, json.type, json.nullable, columnMetadata, depth);
      checkTypeChanges(field.name, columnMetadata);
      // Column mapping does not reach inside a user-defined type.
      if (mapping === "none" || userDefinedAround > 0) return field;
      const { [MAPPED_ID]: id, [MAPPED_NAME]: physicalName } = columnMetadata;
      if (typeof physicalName === "string" && Number.isSafeInteger(id))
        return { ...field, id: id as number, physicalName };
      throw corrupt(`the mapped column ${quoted(field.name)} lacks its id or its physical name`);
    });
    for (const key of ["name", "physicalName"] as const) {
      if (new Set(parsed.map((field) => field[key])).size < parsed.length) throw corrupt("two columns have one name");
    }
    return parsed;
  }

  function parseType(json: unknown, column: string, depth: number): Type {
    if (typeof json === "string") {
      const type = parseTypeName(json);
      if (type) return type;
      throw new UnsupportedError(`The type ${quoted(json)} of column ${quoted(column)} is not supported.`, { column });
    }
    const child = (name: string, type: string, nullable: unknown): Field =>
      parseField(name, member(json, type), nullable, {}, depth + 1);
    switch (member(json, "type")) {
      case "struct":
        return { kind: "struct", fields: parseFields(member(json, "fields"), depth + 1) };
      case "array":
        return { kind: "list", element: child("element", "elementType", member(json, "containsNull")) };
      case "map": {
        const key = child("key", "keyType", false);
        return { kind: "map", key, value: child("value", "valueType", member(json, "valueContainsNull")) };
      }
      case "udt": {
        if (member(json, "sqlType") === undefined || ++userDefinedAround > MAX_SCHEMA_DEPTH)
          throw new UnsupportedError(
            `The user-defined type of column ${quoted(column)} does not say how it is stored.`,
            { column },
          );
        const stored = parseType(member(json, "sqlType"), column, depth);
        userDefinedAround--;
        return stored;
      }
      default:
        throw corrupt(`the column ${quoted(column)} has no type`);
    }
  }

  let json: unknown;
  try {
    // Parse long integers exactly, so that one in a field's metadata is unchanged when the schema is written again.
    json = /\d{16}/.test(text) ? parseJson(text, origin) : JSON.parse(text);
  } catch {
    throw corrupt("it is not valid JSON");
  }
  const fields = parseFields(member(json, "fields"), 1);
  const schema = numbered ? withIdsOf(numbered, fields) : mapping === "none" ? assignIds(fields) : fields;
  const columnMetadata = new Map(
    Array.from(walkFields(schema), ({ field }, index) => [field.id, metadataInOrder[index]!]),
  );
  if (columnMetadata.size < metadataInOrder.length) throw corrupt("two columns have one id");
  return { schema, columnMetadata };
}

function withIdsOf(numbered: Schema, fields: Schema): Schema {
  const ids = Array.from(walkFields(numbered), ({ field }) => field.id).reverse();
  const renumber = (field: Field): Field => ({ ...field, id: ids.pop()!, type: mapChildren(field.type, renumber) });
  return fields.map(renumber);
}

function parseTypeName(name: string): Type | undefined {
  if (LIMITED_STRING.test(name)) return { kind: "string" };
  const decimal = /^decimal(?:\(\s*(\d+)\s*,\s*(\d+)\s*\))?$/.exec(name);
  if (!decimal) return NAMED_TYPES.get(name === "null" ? "void" : name);
  const [precision, scale] = [Number(decimal[1] ?? 10), Number(decimal[2] ?? 0)];
  return precision >= 1 && precision <= 38 && scale <= precision ? { kind: "decimal", precision, scale } : undefined;
}

/** The types that a column, or its elements, keys or values, had before each widening. */
export function typeChangesOf(columnMetadata: unknown): { from: string; to: string }[] {
  const changes = member(columnMetadata, TYPE_CHANGES);
  const nameOf = (name: unknown): string => (typeof name === "string" ? name : "");
  return (Array.isArray(changes) ? changes : []).map((change) => ({
    from: nameOf(member(change, "fromType")),
    to: nameOf(member(change, "toType")),
  }));
}

function checkTypeChanges(column: string, columnMetadata: unknown): void {
  for (const { from, to } of typeChangesOf(columnMetadata)) {
    const [before, after] = [parseTypeName(from), parseTypeName(to)];
    if (before && after && widens(before, after)) continue;
    throw new UnsupportedError(
      `Column ${quoted(column)} changed from ${quoted(from)} to ${quoted(to)}, which typeWidening does not allow.`,
      { column },
    );
  }
}

/**
 * The decimal digits needed for byte, short, int and long. Reading accepts as many as the type can have, but the
 * protocol requires more of a writer that widens a column.
 */
const DIGITS = { read: [3, 5, 10, 19], write: [10, 10, 10, 20] };

export function widens(from: Type, to: Type, purpose: keyof typeof DIGITS = "read"): boolean {
  if (from.kind === "void" || formatType(from) === formatType(to)) return true;
  const integers = ["byte", "short", "int", "long"];
  const rank = integers.indexOf(from.kind);
  if (to.kind === "decimal") {
    const old = from.kind === "decimal" ? from : { precision: DIGITS[purpose][rank]!, scale: 0 };
    const isNumber = from.kind === "decimal" || rank >= 0;
    return isNumber && to.scale >= old.scale && to.precision - to.scale >= old.precision - old.scale;
  }
  if (to.kind === "double") return from.kind === "float" || (rank >= 0 && from.kind !== "long");
  return rank >= 0 ? integers.indexOf(to.kind) > rank : from.kind === "date" && to.kind === "timestamp";
}

/** With `mapped`, each field's id and physical name are stored. */
export function formatSchema(schema: Schema, mapped: boolean, columnMetadata: ColumnMetadata = new Map()): string {
  const struct = (fields: Schema): object => ({
    type: "struct",
    fields: fields.map((field) => ({
      name: field.name,
      type: typeOf(field),
      nullable: !field.required,
      metadata: {
        ...columnMetadata.get(field.id),
        comment: field.doc,
        ...(mapped && { [MAPPED_ID]: field.id, [MAPPED_NAME]: field.physicalName }),
      },
    })),
  });
  const typeOf = (field: Field): object | string => {
    const { type } = field;
    const userDefined = (columnMetadata.get(field.id) as UserDefined | undefined)?.[USER_DEFINED];
    if (userDefined?.storedAs === formatType(type)) return userDefined.json;
    if (userDefined) {
      throw new UnsupportedError(`Column ${quoted(field.name)} has a user-defined type, which Varve cannot change.`, {
        column: field.name,
      });
    }
    switch (type.kind) {
      case "struct":
        return struct(type.fields);
      case "list":
        return { type: "array", elementType: typeOf(type.element), containsNull: !type.element.required };
      case "map":
        return {
          type: "map",
          keyType: typeOf(type.key),
          valueType: typeOf(type.value),
          valueContainsNull: !type.value.required,
        };
      default:
        return typeName(field);
    }
  };
  return stringifyJson(struct(schema));
}

/** For a field that has no children. */
export function typeName({ type, name }: Field): string {
  if (type.kind === "decimal") return formatType(type);
  if (type.kind in TYPE_NAMES && !spatialOf(type)) return TYPE_NAMES[type.kind as keyof typeof TYPE_NAMES];
  throw new UnsupportedError(
    `Delta has no type ${formatType(type)}, which column ${quoted(name)} has. Choose another type, or Iceberg.`,
    { column: name },
  );
}

/**
 * The children of lists and maps have no `metadata`, so what is recorded about them goes on the nearest struct field,
 * the `holder`. `inner` is the rest of the path, which is empty if the field is a struct field itself.
 */
export function metadataHolder(path: readonly Field[]): { holder: Field; inner: Field[] } {
  const depth = path.findLastIndex((_, index) => isStructField(path, index));
  return { holder: path[depth]!, inner: path.slice(depth + 1) };
}
