import { InputError, quoted, UnsupportedError } from "../../model/errors.js";
import { dottedName, walkFields } from "../../model/schema.js";
import { formatType, isPrimitive, type Field, type Schema } from "../../model/types.js";
import type { Protocol } from "../format.js";
import type { ContentFile } from "./manifest.js";
import type { TableMetadata } from "./metadata.js";
import { LINEAGE } from "./reserved-fields.js";

const NEWEST_VERSION = 3;
export const DEFAULT_VERSION = 2;

export function protocolOf(metadata: TableMetadata): Protocol {
  return { version: String(metadata["format-version"]), features: [] };
}

export function checkFormatVersion(version: number): void {
  if (version > NEWEST_VERSION) {
    throw new UnsupportedError(
      `Iceberg format version ${version} is not supported: Varve reads 1 to ${NEWEST_VERSION}.`,
    );
  }
}

/** The property `format-version`, which chooses the version and is not stored. */
export function parseFormatVersion(text: string): number {
  if (!/^[1-9]\d?$/.test(text)) {
    throw new InputError(`The table property "format-version" is ${quoted(text)}, which is no version.`);
  }
  checkFormatVersion(Number(text));
  return Number(text);
}

export function checkWritableVersion(version: number): void {
  if (version === 1) {
    throw new UnsupportedError(
      'Writing Iceberg format version 1 is not supported. Set the table property "format-version" to 2 or 3, ' +
        "which upgrades a table without rewriting it.",
    );
  }
}

/** `key` is a key's id or metadata. Some writers record an empty one for a plain file. */
export function checkNotEncrypted(key: unknown, what: string): void {
  if ((typeof key === "string" || key instanceof Uint8Array) && key.length > 0) {
    throw new UnsupportedError(`Iceberg encryption is not supported, and ${what} is encrypted.`);
  }
}

export function checkReadableFile(file: ContentFile, expected: "PARQUET" | "PUFFIN"): void {
  checkNotEncrypted(file.key_metadata, file.file_path);
  const format = file.file_format.toUpperCase();
  if (format !== expected) {
    const name = format === "ORC" ? "ORC" : format === "AVRO" ? "Avro" : quoted(format);
    throw new UnsupportedError(`${name} data files are not supported, only Parquet: ${file.file_path}.`);
  }
}

const NEEDS_VERSION_3 = ["timestamp_ns", "timestamptz_ns", "void"];
const UPGRADE = 'needs Iceberg format version 3. Set the table property "format-version" to 3.';

/** Throws unless a table of this version can be given the field. */
export function checkNewField(field: Field, column: string, version: number): void {
  const { type } = field;
  const subject = `Column ${quoted(column)} is of type ${formatType(type)}`;
  checkNotVariant(field, column);
  if (type.kind === "byte" || type.kind === "short") {
    throw new UnsupportedError(`${subject}, which Iceberg does not have. Use int.`);
  }
  if (version < 3 && NEEDS_VERSION_3.includes(type.kind)) throw new UnsupportedError(`${subject}, which ${UPGRADE}`);
  if (type.kind === "void" && field.required) throw new InputError(`${subject}, so it cannot be not null.`);
  if (field.initialDefault === undefined && field.writeDefault === undefined) return;
  if (version < 3) throw new UnsupportedError(`Column ${quoted(column)} has a default, which ${UPGRADE}`);
  if (!isPrimitive(type)) throw new UnsupportedError(`${subject}, and giving that a default is not supported.`);
}

export function checkNotVariant({ type }: Field, column: string): void {
  if (type.kind === "variant") {
    throw new UnsupportedError(`Column ${quoted(column)} is of type variant, and writing that is not supported.`);
  }
}

export function checkNames(schema: Schema, version: number): void {
  const names = new Set<string>();
  for (const { path } of walkFields(schema)) {
    const name = dottedName(path);
    if (names.has(name)) throw new InputError(`Two columns have the full name ${quoted(name)}, which Iceberg forbids.`);
    names.add(name);
  }
  const reserved = [LINEAGE.rowId, LINEAGE.version].find(({ name }) => version >= 3 && names.has(name));
  if (reserved) throw new InputError(`Iceberg format version 3 reserves the column name ${quoted(reserved.name)}.`);
}
