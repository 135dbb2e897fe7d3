import type { Operation } from "../../../model/table/change.js";
import type { Compression, Isolation, WriteSettings } from "../../../model/table/configuration.js";
import { InputError, quoted } from "../../../util/errors.js";
import { withoutUndefined } from "../../../util/objects.js";
import type { TablePaths } from "./paths.js";
import { dataPlacement, metadataFolder } from "./write-paths.js";

export type IcebergProperties = Readonly<Record<string, string>>;

/** The prefix of the property that holds an application's version. The application's id follows. */
export const APP_VERSION_PREFIX = "varve.app-version.";
/** The property with the id of the commit that created the table, if that commit made no snapshot to record it in. */
export const CREATION_ID = "varve.creation-commit-id";
/** The property that lists the latest commits which made no snapshot. See metadata-commit-ids.ts. */
export const ALTERATIONS = "varve.alterations";
/** In a catalog's table each such commit has its own property: this prefix, followed by the commit id. */
export const ALTERATION_PREFIX = "varve.alteration.";
/** Nessie adds these to every table that it serves, with new values after each commit. */
const NESSIE_STATE = ["nessie.commit.id", "nessie.commit.ref", "nessie.catalog.snapshot-id"];

/** The properties without the bookkeeping of Varve or a catalog, which is no part of a table's configuration. */
export function userProperties(properties: IcebergProperties): IcebergProperties {
  return Object.fromEntries(Object.entries(properties).filter(([key]) => !isBookkeeping(key)));
}

export function isBookkeeping(key: string): boolean {
  return (
    key === CREATION_ID ||
    key === ALTERATIONS ||
    NESSIE_STATE.includes(key) ||
    key.startsWith(ALTERATION_PREFIX) ||
    key.startsWith(APP_VERSION_PREFIX)
  );
}

const COMPRESSIONS: Compression[] = ["zstd", "snappy", "gzip", "lz4", "brotli", "uncompressed"];
const ISOLATIONS: Isolation[] = ["serializable", "snapshot"];
const MODES = ["copy-on-write", "merge-on-read"];

/** The kinds of statement whose `write.<statement>.*` properties apply to each operation. */
const STATEMENTS: Partial<Record<Operation, string[]>> = {
  delete: ["delete"],
  update: ["update"],
  merge: ["merge"],
  transaction: ["delete", "update", "merge"],
};

export function writeSettingsOf(properties: IcebergProperties, operation: Operation, paths: TablePaths): WriteSettings {
  // Read here so that a bad value is refused before any file is written.
  commitSettingsOf(properties);
  metadataFolder(properties, paths);
  const retries = integer(properties, "commit.retry.num-retries", 0);
  const levels = (STATEMENTS[operation] ?? []).map((statement) =>
    choice(properties, `write.${statement}.isolation-level`, ISOLATIONS),
  );
  const [mode] = (STATEMENTS[operation] ?? ["delete"]).map((statement) =>
    choice(properties, `write.${statement}.mode`, MODES),
  );
  return {
    mergeOnRead: mode === "merge-on-read",
    ...dataPlacement(properties, paths),
    targetFileSize: integer(properties, "write.target-file-size-bytes", 1) ?? 512 * 2 ** 20,
    compression: choice(properties, "write.parquet.compression-codec", COMPRESSIONS),
    defaultCompression: "zstd",
    retry: withoutUndefined({
      maxAttempts: retries === undefined ? undefined : retries + 1,
      minIntervalMs: integer(properties, "commit.retry.min-wait-ms", 0),
      maxIntervalMs: integer(properties, "commit.retry.max-wait-ms", 0),
      totalTimeoutMs: integer(properties, "commit.retry.total-timeout-ms", 0),
    }),
    // The weaker level holds only if every statement allows it.
    isolation: levels.every((level) => level === "snapshot")
      ? levels[0]
      : levels.find((level) => level === "serializable"),
  };
}

/**
 * An alter writes no data files, and must be able to correct an invalid property, so only valid retry settings are
 * read.
 */
export function alterSettingsOf(properties: IcebergProperties, paths: TablePaths): WriteSettings {
  const retry = Object.entries(properties).filter(
    ([key, text]) => key.startsWith("commit.retry.") && /^\d+$/.test(text),
  );
  return writeSettingsOf(Object.fromEntries(retry), "alter", paths);
}

export interface CommitSettings {
  /** Infinite when manifests are not to be merged. */
  readonly minCountToMerge: number;
  readonly targetManifestSize: number;
  readonly previousVersionsMax: number;
  readonly deletesOldMetadata: boolean;
  readonly gzipMetadata: boolean;
}

export function commitSettingsOf(properties: IcebergProperties, operation?: Operation): CommitSettings {
  const merges = choice(properties, "commit.manifest-merge.enabled", ["true", "false"]) !== "false";
  const minCount = integer(properties, "commit.manifest.min-count-to-merge", 0) ?? 100;
  return {
    minCountToMerge: operation === "optimize" ? 2 : merges ? minCount : Infinity,
    targetManifestSize: integer(properties, "commit.manifest.target-size-bytes", 1) ?? 8 * 2 ** 20,
    previousVersionsMax: Math.max(1, integer(properties, "write.metadata.previous-versions-max", 0) ?? 100),
    deletesOldMetadata: choice(properties, "write.metadata.delete-after-commit.enabled", ["true", "false"]) === "true",
    gzipMetadata: choice(properties, "write.metadata.compression-codec", ["none", "gzip"]) === "gzip",
  };
}

export function integer(properties: IcebergProperties, key: string, least: number): number | undefined {
  const text = properties[key];
  if (text === undefined) return undefined;
  if (!/^\s*\d+\s*$/.test(text) || Number(text) < least)
    throw badProperty(key, text, `a whole number, ${least} or more`);
  return Number(text);
}

function choice<T extends string>(properties: IcebergProperties, key: string, choices: readonly T[]): T | undefined {
  const text = properties[key];
  if (text === undefined) return undefined;
  const chosen = choices.find((candidate) => candidate === text.trim().toLowerCase());
  if (chosen === undefined) throw badProperty(key, text, `one of ${choices.join(", ")}`);
  return chosen;
}

export function badProperty(key: string, text: string, expected: string): InputError {
  return new InputError(`The table property ${quoted(key)} is ${quoted(text)}, and must be ${expected}.`);
}
