import type { Compression, Isolation, WriteSettings } from "../../../model/table/configuration.js";
import { InputError, quoted } from "../../../util/errors.js";
import type { ColumnMapping } from "./schema.js";

export type DeltaProperties = Readonly<Record<string, string>>;

interface Property<T> {
  /** Undefined for text that is not valid. */
  readonly parse: (text: string) => T | undefined;
  readonly expected: string;
}

export const DAY = 86_400_000;
const TIME_UNITS = {
  nanosecond: 1e-6,
  microsecond: 1e-3,
  millisecond: 1,
  second: 1000,
  minute: 60_000,
  hour: 3_600_000,
  day: DAY,
  week: 7 * DAY,
};
const SHORT_UNITS = { "": 1, ms: 1, s: 1000, sec: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: DAY };

const flag = oneOf({ true: true, false: false });
/** Other engines read these intervals too, so only Spark's syntax is accepted. */
const interval: Property<number> = {
  parse: (text) => parseDuration(text, TIME_UNITS),
  expected: 'an interval such as "interval 7 days"',
};
const pause: Property<number> = {
  parse: (text) => parseDuration(text, { ...TIME_UNITS, ...SHORT_UNITS }),
  expected: 'a duration such as "1s" or "500 ms"',
};
const byteSize: Property<number> = {
  parse(text) {
    const [, count, unit = ""] = /^(\d{1,15}) ?([kmgt]?)b?$/i.exec(text) ?? [];
    return Number(count) * 1024 ** ["", "k", "m", "g", "t"].indexOf(unit.toLowerCase()) || undefined;
  },
  expected: 'a size such as "134217728" or "128mb"',
};
const pageVersion: Property<string> = {
  parse: (text) => /^(1\.0\.0|2\.\d+\.\d+)$/.exec(text)?.[0],
  expected: '"1.0.0", or a version such as "2.12.0"',
};

/** The table properties that Varve understands, with their defaults. */
const PROPERTIES = {
  "delta.appendOnly": define(flag, false),
  "delta.checkpoint.writeStatsAsJson": define(flag, true),
  "delta.checkpoint.writeStatsAsStruct": define(flag, false),
  "delta.checkpointInterval": define(whole(1), 100),
  "delta.checkpointPolicy": define(oneOf({ classic: "classic", v2: "v2" }), "classic"),
  "delta.columnMapping.mode": define(oneOf<ColumnMapping>({ none: "none", name: "name", id: "id" }), "none"),
  "delta.dataSkippingNumIndexedCols": define(whole(-1), 32),
  "delta.dataSkippingStringPrefixLength": define(whole(0), 32),
  "delta.deletedFileRetentionDuration": define(interval, 7 * DAY),
  "delta.enableChangeDataFeed": define(flag, false),
  "delta.enableDeletionVectors": define(flag, false),
  "delta.enableExpiredLogCleanup": define(flag, true),
  "delta.enableIcebergCompatV1": define(flag, false),
  "delta.enableIcebergCompatV2": define(flag, false),
  "delta.enableIcebergCompatV3": define(flag, false),
  "delta.enableInCommitTimestamps": define(flag, false),
  "delta.enableRowTracking": define(flag, false),
  "delta.enableTypeWidening": define(flag, false),
  "delta.enableVariantShredding": define(flag, false),
  "delta.inCommitTimestampEnablementVersion": define(whole(0), 0),
  "delta.isolationLevel": optional(
    oneOf<Isolation>({
      Serializable: "serializable",
      WriteSerializable: "write-serializable",
      SnapshotIsolation: "snapshot",
    }),
  ),
  "delta.logRetentionDuration": define(interval, 30 * DAY),
  // These two are Varve's own. It never sets them unasked, since Spark refuses to set a `delta.*` key that it lacks.
  "delta.maxRetryAttempts": optional(whole(0)),
  "delta.maxRetryInterval": optional(pause),
  "delta.minReaderVersion": define(whole(1, 3), 1),
  "delta.minWriterVersion": define(whole(1, 7), 2),
  "delta.parquet.compression.codec": optional(
    oneOf<Compression>({
      uncompressed: "uncompressed",
      none: "uncompressed",
      snappy: "snappy",
      gzip: "gzip",
      lz4: "lz4",
      lz4_raw: "lz4",
      zstd: "zstd",
      brotli: "brotli",
    }),
  ),
  "delta.parquet.format.version": optional(pageVersion),
  "delta.requireCheckpointProtectionBeforeVersion": define(whole(0), 0),
  "delta.rowTrackingSuspended": define(flag, false),
  "delta.setTransactionRetentionDuration": define(interval, Infinity),
  "delta.targetFileSize": define(byteSize, 128 * 2 ** 20),
};

type Key = keyof typeof PROPERTIES;

export function writeSettingsOf(properties: DeltaProperties): WriteSettings {
  // Validate these now. A commit first uses them after writing its data files, which is too late to find them invalid.
  for (const key of ["delta.dataSkippingNumIndexedCols", "delta.dataSkippingStringPrefixLength"] as const) {
    setting(properties, key);
  }
  // Varve does not use this value, but the protocol asks writers to refuse an invalid one.
  setting(properties, "delta.parquet.format.version");
  const attempts = setting(properties, "delta.maxRetryAttempts");
  const maxIntervalMs = setting(properties, "delta.maxRetryInterval");
  return {
    dataFolder: "",
    targetFileSize: setting(properties, "delta.targetFileSize"),
    compression: setting(properties, "delta.parquet.compression.codec"),
    defaultCompression: "snappy",
    retry: {
      ...(attempts !== undefined && { maxAttempts: Math.max(attempts, 1) }),
      ...(maxIntervalMs !== undefined && { maxIntervalMs }),
    },
    isolation: setting(properties, "delta.isolationLevel"),
  };
}

/** The property's value, or its default. It throws if the table's text for it is not valid. */
export function setting<K extends Key>(properties: DeltaProperties, key: K): (typeof PROPERTIES)[K]["fallback"] {
  const { parse, expected, fallback } = PROPERTIES[key];
  const text = properties[key];
  if (text === undefined) return fallback;
  const value = parse(text.trim());
  if (value === undefined) throw new InputError(`The property ${key} is ${quoted(text)}, but must be ${expected}.`);
  return value;
}

export function isOn(properties: DeltaProperties, key: string): boolean {
  return properties[key]?.trim().toLowerCase() === "true";
}

/** The properties, without those whose values are invalid. */
export function validProperties(properties: DeltaProperties): DeltaProperties {
  const isValid = ([key, text]: [string, string]): boolean =>
    !Object.hasOwn(PROPERTIES, key) || PROPERTIES[key as Key].parse(text.trim()) !== undefined;
  return Object.fromEntries(Object.entries(properties).filter(isValid));
}

/** The canonical letter case of a known property's name. Any other name is returned unchanged. */
export function normalizeKey(name: string): string {
  return Object.keys(PROPERTIES).find((known) => known.toLowerCase() === name.toLowerCase()) ?? name;
}

/**
 * Validates the known properties that are to be set, and writes their names and enumerated values as other engines
 * expect.
 */
export function normalizeProperties(properties: DeltaProperties): Record<string, string> {
  const entries = Object.entries(properties).map(([name, text]): [string, string] => {
    const key = normalizeKey(name) as Key;
    if (!Object.hasOwn(PROPERTIES, key)) return [name, text];
    const value = setting({ [key]: text }, key);
    const isOwnSpelling = String(value) === text.trim().toLowerCase() && key !== "delta.isolationLevel";
    return [key, isOwnSpelling ? String(value) : text.trim()];
  });
  return Object.fromEntries(entries);
}

function define<T>(property: Property<T>, fallback: NoInfer<T>): Property<T> & { readonly fallback: T } {
  return { ...property, fallback };
}

function optional<T>(property: Property<T>): Property<T> & { readonly fallback: T | undefined } {
  return { ...property, fallback: undefined };
}

function oneOf<T>(choices: Record<string, T>): Property<T> {
  const byName = new Map(Object.entries(choices).map(([name, value]) => [name.toLowerCase(), value]));
  return { parse: (text) => byName.get(text.toLowerCase()), expected: `one of ${Object.keys(choices).join(", ")}` };
}

function whole(least: number, most = Number.MAX_SAFE_INTEGER): Property<number> {
  return {
    parse: (text) => (/^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined),
    expected: `a whole number from ${least}${most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : " up"}`,
  };
}

/** In milliseconds. It may have several terms, as in `interval 1 day 12 hours`. */
function parseDuration(text: string, units: Record<string, number>): number | undefined {
  const terms = text.toLowerCase().replace(/^interval\s+/, "");
  const lengths = new Map(Object.entries(units));
  let [total, read] = [0, 0];
  for (const [term, count, unit = ""] of terms.matchAll(/(\d+(?:\.\d+)?)\s*([a-z]*)\s*/gy)) {
    total += Number(count) * (lengths.get(unit) ?? lengths.get(unit.replace(/s$/, "")) ?? NaN);
    read += term.length;
  }
  return read > 0 && read === terms.length && Number.isFinite(total) ? total : undefined;
}
