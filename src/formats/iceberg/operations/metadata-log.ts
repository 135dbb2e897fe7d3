// Searches `metadata-log` for the outcome of a commit whose snapshot may have expired since.
//
// Invariant: a file is believed only if the newest version's log has its name and its time, since a slow writer can
// create another file under a name that cleanup has freed.
//
// Specification: `metadata-log` in "Table Metadata Fields".

import { nameOf } from "../../../storage/location.js";
import type { TableMetadata } from "../metadata/metadata.js";
import { commitSettingsOf } from "../metadata/properties.js";
import { versionNumber, type MetadataFolder } from "./metadata-folder.js";
import type { MetadataVersion } from "./table-operations.js";

/** Adds the previous version to the log, under the path `file`, and drops the entries that no longer fit. */
export function withLogEntry(metadata: TableMetadata, previous: MetadataVersion, file: string): TableMetadata {
  const entry = { "metadata-file": file, "timestamp-ms": previous.metadata["last-updated-ms"] };
  const { previousVersionsMax } = commitSettingsOf(metadata.properties);
  return { ...metadata, "metadata-log": [...metadata["metadata-log"], entry].slice(-previousVersionsMax) };
}

/** The version that came directly after `version`. Undefined if the log does not reach back to it, or its file is gone. */
export async function successorOf(
  folder: MetadataFolder,
  version: MetadataVersion,
  newest: MetadataVersion,
): Promise<MetadataVersion | undefined> {
  const log = newest.metadata["metadata-log"];
  const index = log.findIndex((entry) => nameOf(entry["metadata-file"]) === nameOf(version.location));
  if (log[index]?.["timestamp-ms"] !== version.metadata["last-updated-ms"]) return undefined;
  const next = log[index + 1];
  // Not every engine logs the version before its own, so where files are numbered, the number must follow.
  const number = versionNumber(nameOf(version.location));
  if (number !== undefined && versionNumber(nameOf(next?.["metadata-file"] ?? newest.location)) !== number + 1)
    return undefined;
  if (!next) return newest;
  const file = await folder.read(nameOf(next["metadata-file"]));
  return file?.metadata["last-updated-ms"] === next["timestamp-ms"] ? file : undefined;
}

/**
 * Whether the metadata log shows that another file had this version's name. If the newest log does not reach back so
 * far, the log of the oldest file that it names is tried.
 */
export async function isNameReused(
  folder: MetadataFolder,
  version: MetadataVersion,
  newest: MetadataVersion,
): Promise<boolean> {
  const entryIn = (later: MetadataVersion | undefined) =>
    later?.metadata["metadata-log"].find((entry) => nameOf(entry["metadata-file"]) === nameOf(version.location));
  const [oldest] = newest.metadata["metadata-log"];
  const entry = entryIn(newest) ?? (oldest && entryIn(await folder.read(nameOf(oldest["metadata-file"]))));
  return entry !== undefined && entry["timestamp-ms"] !== version.metadata["last-updated-ms"];
}
