import { isUint8Array } from "../../../util/built-ins.js";
import { fromUtf8, toUtf8 } from "../../../util/bytes.js";
import { CorruptTableError, InputError, quoted } from "../../../util/errors.js";
import type { Partition } from "../../../model/table/partitioning.js";
import { formatType, isTimestamp, isZoned, type PrimitiveField } from "../../../model/types/types.js";
import { formatValue, parseValue } from "../../../model/values/value-text.js";
import type { Value } from "../../../model/types/values.js";
import { member, type FileAction } from "../log/actions.js";

/** A file's partition values, in the columns' present types. Empty and absent values are null. */
export function parsePartition(columns: readonly PrimitiveField[], { record, origin }: FileAction): Partition {
  return columns.map(({ name, physicalName, type }) => {
    const values = record.partitionValues ?? {};
    const key = Object.hasOwn(values, physicalName)
      ? physicalName
      : Object.keys(values).find((other) => other.toLowerCase() === physicalName.toLowerCase());
    const text = member(values, key ?? physicalName) ?? "";
    if (text === "") return null;
    const value = typeof text !== "string" ? undefined : type.kind === "binary" ? toUtf8(text) : parseValue(type, text);
    if (value !== undefined) return value;
    throw new CorruptTableError(
      `The log file ${origin} is damaged: the value ${typeof text === "string" ? `${quoted(text)} ` : ""}` +
        `of partition column ${quoted(name)} for ${quoted(record.path)} is no ${formatType(type)}.`,
      { column: name, file: origin },
    );
  });
}

export function formatPartition(
  columns: readonly PrimitiveField[],
  partition: Partition,
): Record<string, string | null> {
  return Object.fromEntries(
    columns.map((column, index) => {
      const value = partition[index] ?? null;
      const text = value === null ? null : partitionText(column, value);
      if (text !== "") return [column.physicalName, text];
      throw new InputError(`Delta reads an empty value of partition column ${quoted(column.name)} back as null.`, {
        column: column.name,
      });
    }),
  );
}

function partitionText({ name, type }: PrimitiveField, value: Value): string {
  if (isUint8Array(value)) {
    try {
      return fromUtf8(value);
    } catch (cause) {
      throw new InputError(`Delta records partition values as text, so those of ${quoted(name)} must be UTF-8.`, {
        cause,
      });
    }
  }
  const text = formatValue(type, value);
  if (!isTimestamp(type)) return text;
  const [, seconds = "", fraction = ""] = /^([^.Z]+)\.?(\d*)/.exec(text)!;
  const exact = `${seconds}.${fraction.padEnd(6, "0")}`;
  // Without the Z, Spark would read an instant in its session's time zone.
  return isZoned(type) ? `${exact}Z` : exact.replace("T", " ");
}
