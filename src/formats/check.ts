import type { DataFile } from "../model/table/data-file.js";
import type { TableConfiguration } from "../model/table/configuration.js";
import { CorruptTableError } from "../util/errors.js";
import type { LiveFile } from "./cleanup.js";
import type { FormatContext, TableFormat } from "./format.js";
import type { TableSnapshot } from "./snapshot.js";

/** The part of the seam that looks at all retained versions at once. */
export interface Checker<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Reads each metadata file once, past every cache, and carries on after damage. It opens no data file. */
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
  /** In hexadecimal. The formats use nothing of Node, and the web platform has no MD5. */
  readonly md5: (text: string) => string;
}

export interface MetadataCheck {
  /** Oldest first. */
  readonly versions: readonly CheckedVersion[];
  readonly findings: readonly Finding[];
  /** A file comes once for each record of it. */
  readonly files: readonly UsedFile[];
}

export interface CheckedVersion {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** It is neither the current version nor one of its ancestors. */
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
  /** The versions that cannot be trusted because of it. */
  readonly spans: readonly VersionRange[];
}

/** A data file, delete file or deletion vector that some versions need. */
export interface UsedFile extends LiveFile {
  readonly spans: readonly VersionRange[];
  /** A vacuum may have deleted it: one that kept to the retention, or only one that was forced. */
  readonly released?: "due" | "early";
  /** Loads a deletion vector, which checks it. */
  readonly verify?: () => Promise<unknown>;
  readonly data?: { readonly file: DataFile; readonly configuration: TableConfiguration };
}

/** What the table keeps, against what its properties ask it to keep. */
export interface RetentionStatus {
  /** From this version on, neither the history nor the files have been cleaned up. */
  readonly oldestVersion: number;
  readonly expiredVersions: number;
  /** Files past their retention that are still there, as far as the metadata names them. */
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

/** For a handle that has read a version which the table no longer has, when no file remembers that version. */
export function versionLost(missing: string, seen: string): CorruptTableError {
  return new CorruptTableError(
    `${missing} is missing: this handle has seen the table at ${seen}. ` +
      "If the table was put back to an earlier version on purpose, open it again.",
  );
}

/** Gives the damage that stops the work to `report`. Any other failure is thrown. */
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
