import { quoted, UnsupportedError } from "../../model/errors.js";
import { formatType, type Type } from "../../model/types.js";
import type { Protocol } from "../format.js";
import type { ContentFile } from "./manifest.js";
import type { TableMetadata } from "./metadata.js";

const NEWEST_READ = 3;
export const WRITTEN_VERSION = 2;

export function protocolOf(metadata: TableMetadata): Protocol {
  return { version: String(metadata["format-version"]), features: [] };
}

export function checkFormatVersion(version: number): void {
  if (version > NEWEST_READ) {
    throw new UnsupportedError(`Iceberg format version ${version} is not supported: Varve reads 1 to ${NEWEST_READ}.`);
  }
}

export function checkWritableVersion(version: number | string): void {
  if (String(version) !== String(WRITTEN_VERSION)) {
    throw new UnsupportedError(
      `Writing Iceberg format version ${version} is not supported: Varve writes version ${WRITTEN_VERSION}.`,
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

const NEEDS_VERSION_3 = ["timestamp_ns", "timestamptz_ns", "variant", "void"];

export function checkWritableType(type: Type, column: string): void {
  const subject = `Column ${quoted(column)} is of type ${formatType(type)}`;
  if (type.kind === "byte" || type.kind === "short") {
    throw new UnsupportedError(`${subject}, which Iceberg does not have. Use int.`);
  }
  if (NEEDS_VERSION_3.includes(type.kind)) {
    throw new UnsupportedError(`${subject}, which needs Iceberg format version 3. Varve writes version 2.`);
  }
}
