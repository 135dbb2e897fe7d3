import type { DataFile } from "../model/table/data-file.js";
import type { TableConfiguration } from "../model/table/configuration.js";
import { CorruptTableError } from "../util/errors.js";
import type { LiveFile } from "./cleanup.js";
import type { FormatContext, TableFormat } from "./format.js";
import type { TableSnapshot } from "./snapshot.js";

/** The part of the seam that checks a table's integrity, over all retained versions at once. */
export interface Checker<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Reads each metadata file once, bypassing every cache, and carries on past corrupt ones. It opens no data file. */
  checkMetadata(
    format: TableFormat<Snapshot>,
    context: FormatContext,
    options: MetadataCheckOptions,
  ): Promise<MetadataCheck>;
  /** The configuration at the newest version that can be loaded, for a table whose newest version cannot. */
  lastConfiguration(format: TableFormat<Snapshot>, context: FormatContext): Promise<TableConfiguration | undefined>;
  retention(newest: Snapshot, context: FormatContext): Promise<RetentionStatus>;
}

export interface MetadataCheckOptions {
  readonly signal?: AbortSignal;
  /** The MD5 of a text, in hexadecimal. It is passed in because the formats may not import Node's modules. */
  readonly md5: (text: string) => string;
}

export interface MetadataCheck {
  /** Oldest first. */
  readonly versions: readonly CheckedVersion[];
  readonly findings: readonly Finding[];
  /** A file is listed once for each metadata record that names it. */
  readonly files: readonly UsedFile[];
}

export interface CheckedVersion {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** True for a version that is neither the current one nor one of its ancestors. */
  readonly aside?: boolean;
}

/** Indexes into `MetadataCheck.versions`, both included. */
export interface VersionRange {
  readonly first: number;
  last: number;
}

export interface Finding {
  readonly severity: "damage" | "warning";
  readonly file: string;
  /** A sentence that names the file. */
  readonly message: string;
  readonly remedy: string;
  /** The versions that cannot be trusted because of this finding. */
  readonly spans: readonly VersionRange[];
}

/** A data file, delete file or deletion vector that some versions need. */
export interface UsedFile extends LiveFile {
  readonly spans: readonly VersionRange[];
  /**
   * Set if a vacuum may have deleted the file: `due` once its retention has passed, `early` if only a forced vacuum
   * could.
   */
  readonly released?: "due" | "early";
  /** For a deletion vector: loads it, and throws if it is corrupt. */
  readonly verify?: () => Promise<unknown>;
  readonly data?: { readonly file: DataFile; readonly configuration: TableConfiguration };
}

/** What the table still keeps, compared with what its retention properties require. */
export interface RetentionStatus {
  /** From this version on, neither the history nor the files have been cleaned up. */
  readonly oldestVersion: number;
  readonly expiredVersions: number;
  /** The number of files that are past their retention but not yet deleted, among those that the metadata names. */
  readonly staleFiles: number;
}

export const FROM_BACKUP = "Put the file back as it was, from a backup or the storage's own versions.";

export function damage(
  file: string,
  message: string,
  spans: readonly VersionRange[] = [],
  remedy = FROM_BACKUP,
): Finding {
  return { severity: "damage", file, message, remedy, spans };
}

export function warning(file: string, message: string, remedy = "Nothing is needed to read the table."): Finding {
  return { severity: "warning", file, message, remedy, spans: [] };
}

/** The error for a table that has lost a version, when the only evidence is that this handle once read that version. */
export function versionLost(missing: string, seen: string): CorruptTableError {
  return new CorruptTableError(
    `${missing} is missing: this handle has seen the table at ${seen}. ` +
      "If the table was put back to an earlier version on purpose, open it again.",
    { file: missing },
  );
}

/** Runs `work`. On a `CorruptTableError` it reports the message and gives undefined. Other errors are rethrown. */
export async function unlessCorrupt<T>(
  work: () => T | Promise<T>,
  report: (message: string) => unknown,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof CorruptTableError)) throw error;
    report(error.message);
    return undefined;
  }
}

/** For `catch`, where a corrupt file counts as no result. */
export function ignoreCorruption(error: unknown): undefined {
  if (error instanceof CorruptTableError) return undefined;
  throw error;
}
