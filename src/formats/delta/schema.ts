import { CorruptTableError, quoted, UnsupportedError } from "../../model/errors.js";
import { assignIds, walkFields } from "../../model/schema.js";
import { formatType, MAX_SCHEMA_DEPTH, type Field, type Schema, type Type } from "../../model/types.js";
import { isObject, member } from "./actions.js";

export type ColumnMapping = "none" | "name" | "id";

/** The `metadata` of each field, by its id. */
export type ColumnNotes = ReadonlyMap<number, Readonly<Record<string, unknown>>>;

export const LENGTH_LIMIT = "__CHAR_VARCHAR_TYPE_STRING";
const MAPPED_ID = "delta.columnMapping.id";
const MAPPED_NAME = "delta.columnMapping.physicalName";
/** Column mapping has no ids for the children of lists and maps. Theirs are made up, far above any real one. */
const FIRST_MADE_UP_ID = 2 ** 30;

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

/** `origin` is the log file that holds the schema. */
export function parseSchema(
  text: string,
  mapping: ColumnMapping,
  origin: string,
): { schema: Schema; notes: ColumnNotes } {
  const damaged = (reason: string) => new CorruptTableError(`The schema in ${origin} is damaged: ${reason}.`);
  const notesInOrder: Record<string, unknown>[] = [];
  let madeUp = FIRST_MADE_UP_ID;

  function parseField(
    name: string,
    type: unknown,
    nullable: unknown,
    notes: Record<string, unknown>,
    depth: number,
  ): Field {
    if (depth > MAX_SCHEMA_DEPTH) throw damaged(`it is nested deeper than the limit of ${MAX_SCHEMA_DEPTH} levels`);
    notesInOrder.push(
      typeof type === "string" && LIMITED_STRING.test(type) ? { ...notes, [LENGTH_LIMIT]: type } : notes,
    );
    const doc = typeof notes.comment === "string" ? { doc: notes.comment } : {};
    return {
      id: madeUp++,
      name,
      physicalName: name,
      type: parseType(type, name, depth),
      required: nullable === false,
      ...doc,
    };
  }

  function parseFields(fields: unknown, depth: number): Field[] {
    if (!Array.isArray(fields)) throw damaged("a struct has no list of fields");
    const parsed = fields.map((json: unknown) => {
      if (!isObject(json) || typeof json.name !== "string") throw damaged("a field has no name");
      const notes = isObject(json.metadata) ? json.metadata : {};
      const field = parseField(json.name, json.type, json.nullable, notes, depth);
      checkTypeChanges(field.name, notes);
      if (mapping === "none") return field;
      const { [MAPPED_ID]: id, [MAPPED_NAME]: physicalName } = notes;
      if (typeof physicalName === "string" && Number.isSafeInteger(id))
        return { ...field, id: id as number, physicalName };
      throw damaged(`the mapped column ${quoted(field.name)} lacks its id or its physical name`);
    });
    for (const key of ["name", "physicalName"] as const) {
      if (new Set(parsed.map((field) => field[key])).size < parsed.length) throw damaged("two columns have one name");
    }
    return parsed;
  }

  function parseType(json: unknown, column: string, depth: number): Type {
    if (typeof json === "string") {
      const type = parseTypeName(json);
      if (type) return type;
      throw new UnsupportedError(`The type ${quoted(json)} of column ${quoted(column)} is not supported.`);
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
      case "udt":
        throw new UnsupportedError(`The user-defined type of column ${quoted(column)} is not supported.`);
      default:
        throw damaged(`the column ${quoted(column)} has no type`);
    }
  }

  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw damaged("it is not valid JSON");
  }
  const fields = parseFields(member(json, "fields"), 1);
  const schema = mapping === "none" ? assignIds(fields) : fields;
  const notes = new Map(Array.from(walkFields(schema), ({ field }, index) => [field.id, notesInOrder[index]!]));
  if (notes.size < notesInOrder.length) throw damaged("two columns have one id");
  return { schema, notes };
}

function parseTypeName(name: string): Type | undefined {
  if (LIMITED_STRING.test(name)) return { kind: "string" };
  const decimal = /^decimal(?:\(\s*(\d+)\s*,\s*(\d+)\s*\))?$/.exec(name);
  if (!decimal) return NAMED_TYPES.get(name === "null" ? "void" : name);
  const [precision, scale] = [Number(decimal[1] ?? 10), Number(decimal[2] ?? 0)];
  return precision >= 1 && precision <= 38 && scale <= precision ? { kind: "decimal", precision, scale } : undefined;
}

/** The types that a column, or its elements, keys or values, had before each widening. */
export function typeChangesOf(notes: unknown): { from: string; to: string }[] {
  const changes = member(notes, "delta.typeChanges");
  const nameOf = (name: unknown): string => (typeof name === "string" ? name : "");
  return (Array.isArray(changes) ? changes : []).map((change) => ({
    from: nameOf(member(change, "fromType")),
    to: nameOf(member(change, "toType")),
  }));
}

function checkTypeChanges(column: string, notes: unknown): void {
  for (const { from, to } of typeChangesOf(notes)) {
    const [before, after] = [parseTypeName(from), parseTypeName(to)];
    if (before && after && widens(before, after)) continue;
    throw new UnsupportedError(
      `Column ${quoted(column)} changed from ${quoted(from)} to ${quoted(to)}, which typeWidening does not allow.`,
    );
  }
}

function widens(from: Type, to: Type): boolean {
  if (from.kind === "void" || formatType(from) === formatType(to)) return true;
  const integers = ["byte", "short", "int", "long"];
  const rank = integers.indexOf(from.kind);
  if (to.kind === "decimal") {
    const old = from.kind === "decimal" ? from : { precision: [3, 5, 10, 19][rank]!, scale: 0 };
    const isNumber = from.kind === "decimal" || rank >= 0;
    return isNumber && to.scale >= old.scale && to.precision - to.scale >= old.precision - old.scale;
  }
  if (to.kind === "double") return from.kind === "float" || (rank >= 0 && from.kind !== "long");
  return rank >= 0 ? integers.indexOf(to.kind) > rank : from.kind === "date" && to.kind === "timestamp";
}

/** With `physicalName`, the columns are mapped, and keep the ids that they have. */
export function formatSchema(schema: Schema, physicalName?: () => string): string {
  const struct = (fields: Schema): object => ({
    type: "struct",
    fields: fields.map((field) => ({
      name: field.name,
      type: typeOf(field),
      nullable: !field.required,
      metadata: { comment: field.doc, ...(physicalName && { [MAPPED_ID]: field.id, [MAPPED_NAME]: physicalName() }) },
    })),
  });
  const typeOf = ({ type, name }: Field): object | string => {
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
      case "decimal":
        return formatType(type);
      default:
        if (type.kind in TYPE_NAMES) return TYPE_NAMES[type.kind as keyof typeof TYPE_NAMES];
        throw new UnsupportedError(
          `Delta has no type ${formatType(type)}, which column ${quoted(name)} has. Choose another type, or Iceberg.`,
        );
    }
  };
  return JSON.stringify(struct(schema));
}
