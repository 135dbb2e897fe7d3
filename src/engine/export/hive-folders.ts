// The `key=value` folders of Hive's layout. The names are the only record of these values, so a value that Spark,
// pyarrow or Varve would read back as another is refused.
import { HIVE_NULL, type Partition } from "../../model/table/partitioning.js";
import { requireField } from "../../model/types/schema.js";
import {
  formatType,
  isBytes,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { formatValue } from "../../model/values/value-text.js";
import { InputError, quoted } from "../../util/errors.js";

/** The limit of common file systems. It holds in a bucket too, so that the folder can be copied to a disk. */
const MAX_NAME_BYTES = 255;

export type KeyColumn = Field & { readonly type: PrimitiveType };

export function keyColumns(columns: Schema, names: readonly string[]): KeyColumn[] {
  const keys = names.map((name) => requireField(columns, name));
  if (keys.length > 0 && new Set(keys).size === columns.length)
    throw new InputError("An export cannot be partitioned by all its columns, since its files would have none.");
  return keys.map((field, index) => {
    const { name, type } = field;
    if (keys.indexOf(field) < index || columns.filter((other) => other.name === name).length > 1)
      throw new InputError(`The partition column ${quoted(name)} is there twice.`, { column: name });
    // Readers disagree on how a folder's name spells bytes.
    if (!isPrimitive(type) || isBytes(type)) {
      const message = `Column ${quoted(name)} is ${formatType(type)}, which the name of a folder cannot hold.`;
      throw new InputError(message, { column: name });
    }
    return field as KeyColumn;
  });
}

/** The path of a partition's folder: empty, or ending in a slash. */
export function hiveFolder(keys: readonly KeyColumn[], partition: Partition): string {
  return keys.map((key, index) => `${folderName(key, partition[index] ?? null)}/`).join("");
}

function folderName({ name, type }: KeyColumn, value: Value | null): string {
  const refuse = (problem: string): never => {
    throw new InputError(`The partition column ${quoted(name)} has ${problem}`, { column: name });
  };
  const text = value === null ? undefined : formatValue(type, value);
  if (text === "")
    refuse(
      "an empty string, which Spark cannot read from a folder's name. Make it null with nullif, or another value.",
    );
  if (text === HIVE_NULL) refuse(`the value ${HIVE_NULL}, which readers would take for null.`);
  // Readers skip a folder that starts with a dot or an underscore.
  const folder = `${escaped(name).replace(/^[._]/, percent)}=${text === undefined ? HIVE_NULL : escaped(text)}`;
  if (Buffer.byteLength(folder) > MAX_NAME_BYTES)
    refuse(`the value ${quoted(text ?? "null")}, which makes a folder's name longer than ${MAX_NAME_BYTES} bytes.`);
  return folder;
}

/** Only ASCII is escaped, because Spark takes each escape for a character, and others for a byte of UTF-8. */
const escaped = (text: string): string => text.replace(/[^\w.\u0080-\uffff-]/g, percent);

const percent = (character: string): string =>
  `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
