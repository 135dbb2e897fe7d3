import { InputError } from "../../util/errors.js";
import { joinLocation } from "../../storage/location.js";
import type { FormatProvider } from "../provider.js";
import { withDefaults } from "./declarations.js";

const METADATA_FOLDER = "metadata";
const METADATA_FILE = /^[^.].*\.metadata\.json(\.gz)?$/s;

export const icebergProvider: FormatProvider = {
  factory: async () => (await import("./factory.js")).icebergFactory,
  adoption: async () => (await import("./adoption.js")).icebergAdoption,
  checker: async () => ({
    ...(await import("./maintenance/check.js")),
    ...(await import("./maintenance/last-configuration.js")),
    ...(await import("./maintenance/retention-status.js")),
  }),
  mirror: async () => (await import("./mirror.js")).icebergMirror,
  upkeep: async () => (await import("./maintenance/upkeep.js")).icebergUpkeep,

  metadataFolder: METADATA_FOLDER,
  metadataLabel: "Iceberg metadata",
  async mayHoldTable(folder, names, store) {
    if (names.some((name) => METADATA_FILE.test(name))) return true;
    if (!names.includes(METADATA_FOLDER)) return false;
    return (await store.list(joinLocation(folder, METADATA_FOLDER))).some((name) => METADATA_FILE.test(name));
  },
  metadataFileOf: async (snapshot, location) => (await import("./metadata-file.js")).metadataFileOf(snapshot, location),

  firstVersion: 1,
  substituteTypes: {
    void: "string",
    timestamp_ns: "timestamp",
    timestamptz_ns: "timestamptz",
    byte: "int",
    short: "int",
  },
  limitsText: false,
  declare: withDefaults,
  define: ({ comment, ...table }) => ({ ...table, properties: { ...table.properties, ...(comment && { comment }) } }),
  definingProperties({ configuration, protocol }) {
    // The name mapping holds this table's field ids, and another table must not write to this table's folders.
    const isOwn = (key: string): boolean => /^(comment|schema\.name-mapping\.default|write\.[a-z-]+\.path)$/.test(key);
    const entries = Object.entries(configuration.properties).filter(([key]) => !isOwn(key));
    return { ...Object.fromEntries(entries), "format-version": protocol.version };
  },
  recordsLocation: true,
  upgrade(formatVersion, features) {
    if (features.length === 0) return formatVersion === undefined ? [] : [["format-version", String(formatVersion)]];
    throw new InputError("An Iceberg table has no features to name. Upgrade its format version.");
  },
  // Deletion vectors need format version 3.
  replicaProperties: { "format-version": "3" },
  mergeOnRead: {
    "write.delete.mode": "merge-on-read",
    "write.update.mode": "merge-on-read",
    "write.merge.mode": "merge-on-read",
  },
  propertyForNames: () => undefined,
};
