import { DataType, Precision, TimeUnit, type Decimal, type Field as ArrowField } from "apache-arrow";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { checkNames, newField } from "../../model/schema/schema-spec.js";
import { MAX_SCHEMA_DEPTH, type Field, type Type } from "../../model/types/types.js";

/** Converts Arrow fields to fields that hold all their values exactly. `parents` is the path of names above them. */
export function fieldsOfArrow(fields: readonly ArrowField[], parents: readonly string[] = []): Field[] {
  return checkNames(
    fields.map((field) => toField(field, [...parents, field.name])),
    parents.length > 0 ? `column ${quoted(parents.join("."))} of the Arrow data` : "the Arrow data",
    { isCaseSensitive: true },
  );
}

function toField(field: ArrowField, path: readonly string[]): Field {
  if (path.length > MAX_SCHEMA_DEPTH)
    throw new InputError(`Column ${quoted(path[0]!)} of the Arrow data is nested more than ${MAX_SCHEMA_DEPTH} deep.`, {
      column: path[0]!,
    });
  const type = toType(field.type as DataType, path);
  if (!type) {
    throw new UnsupportedError(
      `Column ${quoted(path.join("."))} has the Arrow type ${String(field.type)}, which tables cannot hold.`,
      { column: path.join(".") },
    );
  }
  // Nullability is ignored: Arrow's builders mark fields as not nullable by default, so it says nothing about the data.
  return newField(path.at(-1)!, type);
}

const INTEGERS: Readonly<Record<number, Type>> = {
  8: { kind: "byte" },
  16: { kind: "short" },
  32: { kind: "int" },
  64: { kind: "long" },
  128: { kind: "decimal", precision: 20, scale: 0 },
};

function toType(type: DataType, path: readonly string[]): Type | undefined {
  const child = (of: DataType, index: number, name: string): Field => toField(of.children[index]!, [...path, name]);
  if (DataType.isDictionary(type)) return toType(type.dictionary as DataType, path);
  if (DataType.isNull(type)) return { kind: "void" };
  if (DataType.isBool(type)) return { kind: "boolean" };
  if (DataType.isInt(type)) return INTEGERS[type.isSigned ? type.bitWidth : 2 * type.bitWidth];
  if (DataType.isFloat(type)) return { kind: type.precision === Precision.DOUBLE ? "double" : "float" };
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type) || DataType.isUtf8View(type)) return { kind: "string" };
  if (DataType.isBinary(type) || DataType.isLargeBinary(type) || DataType.isBinaryView(type)) return { kind: "binary" };
  if (DataType.isFixedSizeBinary(type))
    return type.byteWidth > 0 ? { kind: "fixed", length: type.byteWidth } : { kind: "binary" };
  if (DataType.isDate(type)) return { kind: "date" };
  if (DataType.isTime(type)) return { kind: "time" };
  if (DataType.isTimestamp(type)) {
    return { kind: `timestamp${type.timezone ? "tz" : ""}${type.unit === TimeUnit.NANOSECOND ? "_ns" : ""}` };
  }
  if (DataType.isDecimal(type)) return decimalType(type);
  if (DataType.isStruct(type)) return { kind: "struct", fields: fieldsOfArrow(type.children, path) };
  if (DataType.isMap(type)) {
    const entries = type.children[0]!.type as DataType;
    return { kind: "map", key: { ...child(entries, 0, "key"), required: true }, value: child(entries, 1, "value") };
  }
  const isList = DataType.isList(type) || DataType.isLargeList(type) || DataType.isFixedSizeList(type);
  return isList ? { kind: "list", element: child(type, 0, "element") } : undefined;
}

const MAX_PRECISION = 38;

/**
 * Arrow allows 76 digits, and a scale that is negative or above the precision. A table's decimal has at most 38 digits,
 * so a value that needs more is refused when it is read.
 */
function decimalType({ precision, scale }: Decimal): Type | undefined {
  if (precision < 1 || Math.abs(scale) > MAX_PRECISION) return undefined;
  const digits = scale < 0 ? precision - scale : Math.max(precision, scale);
  return { kind: "decimal", precision: Math.min(digits, MAX_PRECISION), scale: Math.max(scale, 0) };
}
