import { decimalByteLength, toTwosComplement } from "../../../util/bytes.js";
import { fractionDigits, isTimestamp, isZoned, type PrimitiveType } from "../../../model/types/types.js";
import type { Value } from "../../../model/types/values.js";
import { encodeValue } from "../util/single-value.js";
import type { ByteWriter } from "./binary.js";
import type { PackedMap, AvroSchema, TupleField } from "./schema.js";

/** Writes a value in the layout that `avroSchema(schema)` declares. */
export function encode(writer: ByteWriter, schema: AvroSchema, value: unknown): void {
  if (schema === "string") writer.string(value as string);
  else if (schema === "bytes") writer.bytes(value as Uint8Array);
  else if (schema === "boolean") writer.fixed(Uint8Array.of(Number(value)));
  else if (typeof schema === "string") writer.integer(value as number | bigint);
  else if (schema.kind === "map") {
    const { bytes, start, end } = value as PackedMap;
    writer.fixed(bytes.subarray(start, end));
  } else if (schema.kind === "list") {
    const items = value as unknown[];
    if (items.length > 0) writer.integer(items.length);
    for (const item of items) encode(writer, schema.element, item);
    writer.integer(0);
  } else if (schema.kind === "tuple") {
    schema.fields.forEach(({ type }, index) => {
      const item = (value as (Value | null)[])[index] ?? null;
      writer.integer(item === null ? 0 : 1);
      if (item !== null) encodePartitionValue(writer, type, item);
    });
  } else {
    for (const field of schema.fields) {
      const item = (value as Record<string, unknown>)[field.name];
      if (field.presence === "optional") writer.integer(item === undefined ? 0 : 1);
      else if (item === undefined) throw new TypeError(`A ${schema.name} record lacks ${field.name}.`);
      if (item !== undefined) encode(writer, field.schema, item);
    }
  }
}

function encodePartitionValue(writer: ByteWriter, type: PrimitiveType, value: Value): ByteWriter {
  switch (type.kind) {
    case "decimal":
      return writer.fixed(toTwosComplement(value as bigint, decimalByteLength(type.precision)));
    case "string":
    case "binary":
      return writer.bytes(encodeValue(type, value));
    case "boolean":
    case "float":
    case "double":
    case "uuid":
    case "fixed":
      return writer.fixed(encodeValue(type, value));
    default:
      return writer.integer(value as number | bigint);
  }
}

/** The schema for a file's header, with Iceberg's field ids. */
export function avroSchema(schema: AvroSchema): unknown {
  if (typeof schema === "string") return schema === "id" ? "long" : schema;
  switch (schema.kind) {
    case "list":
      return { type: "array", items: avroSchema(schema.element), "element-id": schema.elementId };
    case "map": {
      const fields = [avroField(schema.keyId, "key", "int"), avroField(schema.valueId, "value", schema.value)];
      const items = { type: "record", name: `k${schema.keyId}_v${schema.valueId}`, fields };
      return { type: "array", items, logicalType: "map" };
    }
    case "record": {
      const fields = schema.fields.map((field) =>
        avroField(field.id, field.name, avroSchema(field.schema), field.presence === "optional"),
      );
      return { type: "record", name: schema.name, fields };
    }
    case "tuple": {
      const taken = new Set<string>();
      const fields = schema.fields.map((field) => {
        let name = avroName(field.name);
        while (taken.has(name)) name += "_";
        taken.add(name);
        return avroField(field.id, name, partitionType(field), true);
      });
      return { type: "record", name: schema.name, fields };
    }
  }
}

function avroField(id: number, name: string, type: unknown, optional = false): object {
  return optional ? { name, type: ["null", type], default: null, "field-id": id } : { name, type, "field-id": id };
}

/** Avro names allow only letters, digits and underscores. Escaping is harmless, because readers match fields by id. */
function avroName(name: string): string {
  const escaped = name.replace(/\W/g, (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase()}`);
  return /^[a-z_]/i.test(escaped) ? escaped : `_${escaped}`;
}

function partitionType({ id, type }: TupleField): unknown {
  const fixed = (size: number): object => ({ type: "fixed", name: `${type.kind}_${id}`, size });
  if (isTimestamp(type)) {
    const logicalType = fractionDigits(type) === 9 ? "timestamp-nanos" : "timestamp-micros";
    return { type: "long", logicalType, "adjust-to-utc": isZoned(type) };
  }
  switch (type.kind) {
    case "decimal": {
      const { precision, scale } = type;
      return { ...fixed(decimalByteLength(precision)), logicalType: "decimal", precision, scale };
    }
    case "date":
      return { type: "int", logicalType: "date" };
    case "time":
      return { type: "long", logicalType: "time-micros" };
    case "uuid":
      return { ...fixed(16), logicalType: "uuid" };
    case "fixed":
      return fixed(type.length);
    case "binary":
      return "bytes";
    default:
      return type.kind;
  }
}
