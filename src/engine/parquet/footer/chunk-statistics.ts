import { fromTwosComplement, fromUtf8, uuidFromBytes, viewOf } from "../../../util/bytes.js";
import type { ColumnStatistics } from "../../../model/table/statistics.js";
import { fractionDigits, isTimestamp, type PrimitiveType } from "../../../model/types/types.js";
import type { Value } from "../../../model/types/values.js";
import type { RecordedStatistics, SchemaElement } from "../../../parquet/thrift-footer.js";
import type { Leaf } from "./leaf-types.js";

/** Parquet's numbers for two physical types, and for the converted types of timestamps with their digits. */
const [INT32, INT64] = [1, 2];
const CONVERTED_DIGITS: Readonly<Record<number, number>> = { 9: 3, 10: 6 };
const UNIT_DIGITS: Readonly<Record<string, number>> = { field_1: 3, field_2: 6, field_3: 9 };

/** What a footer says of one column in a row group, as values of the table's type. */
export function chunkStatistics(
  { field_3: nulls, field_5: upper, field_6: lower }: RecordedStatistics,
  rows: number,
  element: SchemaElement,
  { sqlType, decoding, legacyZone }: Leaf,
  type: PrimitiveType,
): ColumnStatistics {
  const decode = (bytes: Uint8Array | undefined): Value | undefined => {
    // The footer's bounds describe the stored values, but these columns are converted to other values when read.
    if (legacyZone !== undefined || decoding) return undefined;
    try {
      return bytes && toBound(bytes, element, sqlType, type);
    } catch {
      // Too short, or text that was cut in the middle of a character.
      return undefined;
    }
  };
  const bounds = { lower: decode(lower), upper: decode(upper) };
  // If a writer let a NaN into one bound, the other cannot be trusted either.
  const hasNaN = Number.isNaN(bounds.lower) || Number.isNaN(bounds.upper);
  return { ...(!hasNaN && bounds), mayHaveNull: nulls !== 0n, mayHaveValue: nulls !== BigInt(rows) };
}

function toBound(bytes: Uint8Array, element: SchemaElement, sqlType: string, type: PrimitiveType): Value | undefined {
  const view = viewOf(bytes);
  const { field_1: physical } = element;
  const integer =
    physical === INT32 ? BigInt(view.getInt32(0, true)) : physical === INT64 ? view.getBigInt64(0, true) : undefined;
  const isSigned = /^(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(sqlType);
  switch (type.kind) {
    case "boolean":
      return view.getUint8(0) !== 0;
    case "byte":
    case "short":
    case "int":
      return isSigned ? Number(integer) : undefined;
    case "long":
      return isSigned ? integer : undefined;
    case "date":
      return sqlType === "DATE" ? Number(integer) : undefined;
    case "float":
    case "double":
      if (sqlType === "FLOAT" && bytes.length === 4) return view.getFloat32(0, true);
      return sqlType === "DOUBLE" && type.kind === "double" ? view.getFloat64(0, true) : undefined;
    case "decimal":
      return sqlType.startsWith("DECIMAL") && sqlType.endsWith(`,${type.scale})`) && bytes.length > 0
        ? (integer ?? fromTwosComplement(bytes))
        : undefined;
    case "string":
      return sqlType === "VARCHAR" ? fromUtf8(bytes) : undefined;
    case "binary":
      return sqlType === "BLOB" ? bytes : undefined;
    case "uuid":
      return sqlType === "UUID" && bytes.length === 16 ? uuidFromBytes(bytes) : undefined;
    case "time":
      return sqlType === "TIME" && element.field_10?.field_7?.field_2?.field_2 ? integer : undefined;
    default: {
      const [unit = ""] = Object.keys(element.field_10?.field_8?.field_2 ?? {});
      const digits = UNIT_DIGITS[unit] ?? CONVERTED_DIGITS[element.field_6 ?? -1] ?? Infinity;
      if (!isTimestamp(type) || integer === undefined || digits > fractionDigits(type)) return undefined;
      return integer * 10n ** BigInt(fractionDigits(type) - digits);
    }
  }
}
