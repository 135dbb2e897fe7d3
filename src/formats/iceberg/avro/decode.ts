import { fromTwosComplement, fromUtf8, uuidFromBytes } from "../../../util/bytes.js";
import { ticksPerDay } from "../../../model/values/calendar.js";
import { quoted } from "../../../util/errors.js";
import { formatType, fractionDigits, isFloating, isTimestamp } from "../../../model/types/types.js";
import type { Value } from "../../../model/types/values.js";
import type { ByteReader } from "./binary.js";
import { packMap, seekKey } from "./schema.js";
import type { AvroMap, MapValue, PackedMap, AvroRecord, AvroSchema, Tuple, TupleField } from "./schema.js";
import { pickBranch, type Stored, type StoredField } from "./writer-schema.js";

/** The most items that one list in one record may have, such as a file's split offsets. */
const MAX_LIST_ITEMS = 1_000_000;

export type Decode<T = unknown> = (reader: ByteReader) => T;

/**
 * Builds a decoder from the file's schema (`stored`) to the schema that Varve wants (`schema`), matching fields by id.
 * Types are checked once, here, so the decoded values need no further validation.
 */
export function decoderFor(stored: Stored, schema: AvroSchema, name: string): Decode {
  const { type } = stored;
  const isInteger = type === "int" || type === "long";
  if (typeof schema === "string") {
    if (isInteger && schema === "id") return repeating((reader) => reader.bigint());
    if (type === "string" && schema === "string") return repeating((reader) => reader.string());
    if (isInteger && (schema === "int" || schema === "long")) return (reader) => reader.number();
    if (type === schema) return primitiveDecoder(stored, name);
  } else if (type === "record") {
    if (schema.kind === "record") return recordDecoder(stored, schema);
    if (schema.kind === "tuple") return tupleDecoder(stored, schema);
  } else if (type === "array") {
    const items = stored.children[0]!.stored;
    if (schema.kind === "map") return mapDecoder(items, schema, name);
    if (schema.kind === "list") return listDecoder(fieldDecoder(items, schema.element, name, true));
  }
  throw new TypeError(`its field ${quoted(name)} cannot be of type ${type}`);
}

/**
 * Reuses the last value when the same bytes come again. Neighbouring entries mostly share a snapshot id and a file
 * format.
 */
function repeating(decode: Decode): Decode {
  const last = new Uint8Array(16);
  let length = 0;
  let value: unknown;
  return (reader) => {
    if (length > 0 && reader.skipIfNext(last, length)) return value;
    const start = reader.position;
    const decoded = decode(reader);
    if (reader.position - start <= last.length) {
      last.set(reader.since(start));
      [length, value] = [reader.position - start, decoded];
    }
    return decoded;
  };
}

function fieldDecoder(stored: Stored, schema: AvroSchema, name: string, required: boolean): Decode {
  return throughUnion(stored, (branch) => {
    if (branch.type !== "null") return decoderFor(branch, schema, name);
    return () => {
      if (required) throw new TypeError(`its field ${quoted(name)} is null`);
    };
  });
}

function throughUnion<T>(stored: Stored, decoderOf: (branch: Stored) => Decode<T>): Decode<T> {
  if (stored.type !== "union") return decoderOf(stored);
  if (stored.children.length > 2) throw new TypeError("its schema has a union of more than two types");
  const branches = stored.children.map((branch) => decoderOf(branch.stored));
  return (reader) => pickBranch(reader, branches)(reader);
}

function recordDecoder(record: Stored, { fields }: AvroRecord): Decode {
  const missing = new Set(fields);
  const steps = record.children.flatMap(({ id, name, stored }): { name?: string; decode: Decode }[] => {
    const field = fields.find((wanted) => (id === undefined ? wanted.name === name : wanted.id === id));
    if (!field || !missing.delete(field)) return stored.skip ? [{ decode: stored.skip }] : [];
    return [
      { name: field.name, decode: fieldDecoder(stored, field.schema, field.name, field.presence === "required") },
    ];
  });
  for (const { name, presence } of missing) {
    if (presence === "required") throw new TypeError(`it lacks the field ${quoted(name)}`);
  }
  // Generate code, since one object literal is several times quicker than setting each key. It holds no text from the
  // file.
  const reads = steps.map((_, index) => `const value${index} = decoders[${index}](reader);`);
  const members = fields.map(({ name }) => {
    const index = steps.findIndex((step) => step.name === name);
    return `${JSON.stringify(name)}: ${index < 0 ? "undefined" : `value${index}`}`;
  });
  const code = `return (reader) => { ${reads.join(" ")} return { ${members.join(", ")} }; };`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  return (new Function("decoders", code) as (decoders: Decode[]) => Decode)(steps.map(({ decode }) => decode));
}

function listDecoder<T>(decode: Decode<T>): Decode<T[]> {
  return (reader) => {
    const items: T[] = [];
    for (let count = reader.blockCount(); count > 0; count = reader.blockCount()) {
      if (items.length + count > MAX_LIST_ITEMS) throw new RangeError(`a list has over ${MAX_LIST_ITEMS} items`);
      while (count-- > 0) items.push(decode(reader));
    }
    return items;
  };
}

function mapDecoder(items: Stored, { keyId, valueId, value }: AvroMap, name: string): Decode {
  const layout = items.children.map(({ id, stored }) => `${id} ${stored.type}`).join();
  if (items.type === "record" && layout === `${keyId} int,${valueId} ${value}`) {
    return (reader) => {
      const start = reader.position;
      seekKey(reader, value);
      return { bytes: reader.source, start, end: reader.position } satisfies PackedMap;
    };
  }
  const fields = [
    { id: keyId, name: "key", schema: "int", presence: "required" },
    { id: valueId, name: "value", schema: value, presence: "optional" },
  ] as const;
  const entry = fieldDecoder(items, { kind: "record", name, fields }, name, true);
  const entries = listDecoder(entry as Decode<{ key: number; value?: MapValue }>);
  return (reader) => packMap(entries(reader).flatMap(({ key, value }) => (value === undefined ? [] : [[key, value]])));
}

function tupleDecoder({ children }: Stored, { fields }: Tuple): Decode {
  const ids = new Map(fields.map(({ id }, index) => [id, index]));
  const indexOf = ({ id }: StoredField): number | undefined => ids.get(id ?? NaN);
  // Version 1 did not track partition field ids, so if the ids do not match, the fields are matched by position.
  const byOrder = children.length === fields.length && children.some((child) => indexOf(child) === undefined);
  const missing = new Set(fields);
  const steps = children.flatMap((child, position): { index?: number; decode: Decode }[] => {
    const index = byOrder ? position : indexOf(child);
    const field = fields[index ?? -1];
    if (!field || !missing.delete(field)) return child.stored.skip ? [{ decode: child.stored.skip }] : [];
    return [{ index, decode: throughUnion(child.stored, (branch) => valueDecoder(branch, field)) }];
  });
  for (const { name, untyped } of missing) {
    if (!untyped) throw new TypeError(`it lacks the partition field ${quoted(name)}`);
  }
  return (reader) => {
    const values = new Array<unknown>(fields.length).fill(null);
    for (const { index, decode } of steps) {
      const value = decode(reader);
      if (index !== undefined) values[index] = value;
    }
    return values;
  };
}

/** The stored type may be an older one, from before its column was promoted. */
function valueDecoder(stored: Stored, { name, type, untyped }: TupleField): Decode<Value | null> {
  if (stored.type === "null") return () => null;
  const decode = primitiveDecoder(stored, name);
  if (untyped) return decode;
  const { kind } = type;
  const bytes = decode as Decode<Uint8Array>;
  switch (stored.type) {
    case "int":
    case "long": {
      if (kind === "int" || kind === "date") return (reader) => reader.number();
      if (kind === "long" || kind === "time") return (reader) => reader.bigint();
      if (!isTimestamp(type)) break;
      const unit = stored.type === "int" ? ticksPerDay(fractionDigits(type)) : 1n;
      return (reader) => reader.bigint() * unit;
    }
    case "fixed":
    case "bytes":
      if (kind === "decimal") return (reader) => fromTwosComplement(atMost16(bytes(reader)));
      if (kind === "uuid") return (reader) => uuidFromBytes(atMost16(bytes(reader)));
      if (kind === "string") return (reader) => fromUtf8(bytes(reader));
      if (kind === "fixed" || kind === "binary") return decode;
      break;
    case "string":
      if (kind === "uuid") return (reader) => reader.string().toLowerCase();
      if (kind === "string") return decode;
      break;
    default:
      if (stored.type === "boolean" ? kind === "boolean" : isFloating(type)) return decode;
  }
  throw new TypeError(`its partition field ${quoted(name)} is stored as ${stored.type}, not ${formatType(type)}`);
}

function atMost16(bytes: Uint8Array): Uint8Array {
  if (bytes.length > 16) throw new RangeError(`a decimal or a uuid has ${bytes.length} bytes`);
  return bytes;
}

function primitiveDecoder({ type, size }: Stored, name: string): Decode<Value> {
  switch (type) {
    case "boolean":
      return (reader) => reader.byte() !== 0;
    case "int":
      return (reader) => reader.number();
    case "long":
      return (reader) => reader.bigint();
    case "fixed":
      return (reader) => reader.fixed(size);
    case "float":
    case "double":
    case "string":
    case "bytes":
      return (reader) => reader[type]();
    default:
      throw new TypeError(`its field ${quoted(name)} cannot be of type ${type}`);
  }
}
