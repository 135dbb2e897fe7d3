import { UnsupportedError } from "../../../util/errors.js";
import { gzip } from "../../../storage/compression.js";
import { isReallyInside } from "../../../storage/containment.js";
import { nameOf, normalizeLocation, parentOf } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import { parseMetadata } from "../metadata/metadata-parser.js";
import { encodeMetadata } from "../metadata/metadata-text.js";
import type { TableMetadata } from "../metadata/metadata.js";
import { TablePaths } from "../metadata/paths.js";
import { commitSettingsOf } from "../metadata/properties.js";
import { metadataFolder, metadataPath } from "../metadata/write-paths.js";
import { catalogNumber, isMetadataName, MetadataFolder, versionNumber } from "../operations/metadata-folder.js";
import { withLogEntry } from "../operations/metadata-log.js";
import type { MetadataVersion } from "../operations/table-operations.js";

export interface PointedVersion extends MetadataVersion {
  /** The file as the catalog spells it, which a commit must repeat exactly. */
  readonly pointer: string;
}

export function rootOf({ metadata }: MetadataVersion): string {
  return normalizeLocation(metadata.location);
}

/** Undefined if there is no such file. */
export async function readVersion(
  store: Store,
  pointer: string,
  earlier?: TableMetadata,
): Promise<PointedVersion | undefined> {
  const location = normalizeLocation(pointer);
  const bytes = await store.read(location);
  return bytes && { pointer, location, metadata: parseMetadata(bytes, location, earlier) };
}

/** Writes the version that follows `base`, under a name that no other writer can choose. */
export async function writeVersion(
  store: Store,
  base: PointedVersion | undefined,
  edited: TableMetadata,
  uuid: string,
): Promise<PointedVersion> {
  const metadata = base ? withLogEntry(edited, base, base.pointer) : edited;
  const { gzipMetadata } = commitSettingsOf(metadata.properties);
  const last = base && (catalogNumber(nameOf(base.location)) ?? versionNumber(nameOf(base.location)));
  const start = `${String((last ?? -1) + 1).padStart(5, "0")}-`;
  const paths = new TablePaths(normalizeLocation(metadata.location), metadata.location, metadata["table-uuid"]);
  const pointer = metadataPath(metadata.properties, paths, start, `${uuid}${gzipMetadata ? ".gz" : ""}.metadata.json`);
  const location = normalizeLocation(pointer);
  const json = encodeMetadata(metadata);
  await store.put(location, gzipMetadata ? gzip(json) : json);
  return { pointer, location, metadata };
}

/** Deletes the metadata files that the commit of `version` took out of the log, if the table asks for that. */
export async function deleteDroppedFromLog(
  store: Store,
  base: MetadataVersion,
  version: MetadataVersion,
): Promise<void> {
  if (!commitSettingsOf(version.metadata.properties).deletesOldMetadata) return;
  const paths = new TablePaths(rootOf(version), version.metadata.location);
  const logOf = ({ metadata }: MetadataVersion) =>
    metadata["metadata-log"].map((entry) => paths.resolve(entry["metadata-file"]));
  const kept = new Set([version.location, ...logOf(version)]);
  const folder = metadataFolder(version.metadata.properties, paths);
  const old = logOf(base).filter(
    (file) => !kept.has(file) && parentOf(file) === folder && isMetadataName(nameOf(file)),
  );
  const top = paths.relativize(folder) === undefined ? folder : paths.root;
  if (old.length === 0 || !(await isReallyInside(store, top, folder))) return;
  for (const file of old) await store.delete(file);
}

/**
 * The error for a registered table that has since been written by its path. A commit through the catalog would fork its
 * history, and a vacuum would delete the files of the later versions.
 */
export async function forkError(store: Store, { location }: MetadataVersion): Promise<UnsupportedError | undefined> {
  const number = versionNumber(nameOf(location));
  const [next] = number === undefined ? [] : await new MetadataFolder(store, parentOf(location)).namesOf(number + 1);
  if (!next) return undefined;
  return new UnsupportedError(
    `The table has been written by its path: ${next} is later than ${location}. Stop those writers, and register the ` +
      "table's folder. If the table is in the catalog already, first drop it without PURGE.",
  );
}

/**
 * After the first commit to a registered table, makes the handles that have it open by path list its folder. They then
 * find the catalog's file, and refuse to write.
 */
export async function markTakenOver(store: Store, base: MetadataVersion, version: MetadataVersion): Promise<void> {
  if (versionNumber(nameOf(base.location)) === undefined) return;
  await new MetadataFolder(store, parentOf(base.location)).writeHint(nameOf(version.location));
}
