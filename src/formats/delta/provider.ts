import { InputError, quoted } from "../../util/errors.js";
import { walkFields } from "../../model/types/schema.js";
import type { FormatProvider } from "../provider.js";
import { LOG_FOLDER, NEEDS_MAPPING } from "./log/names.js";

/** Properties that describe one table's columns, log or catalog, and must not be copied to another table. */
const TABLE_SPECIFIC =
  /^(delta\.(columnMapping\.maxColumnId|inCommitTimestampEnablement|rowTracking\.materialized|requireCheckpointProtection)|io\.unitycatalog\.|ucTableId$)/i;
/**
 * Features that a user cannot ask for. They come with clustering columns, a catalog, or the drop of another feature.
 */
const IMPLIED_FEATURES = /^(clustering|catalogManaged|catalogOwned-preview|checkpointProtection)$/;

export const deltaProvider: FormatProvider = {
  factory: async () => (await import("./factory.js")).deltaFactory,
  adoption: async () => (await import("./adoption.js")).deltaAdoption,
  checker: async () => ({
    ...(await import("./maintenance/check.js")),
    ...(await import("./maintenance/last-configuration.js")),
    ...(await import("./maintenance/retention-status.js")),
  }),
  mirror: async () => (await import("./mirror.js")).deltaMirror,
  upkeep: async () => (await import("./maintenance/upkeep.js")).deltaUpkeep,

  metadataFolder: LOG_FOLDER,
  metadataLabel: `${LOG_FOLDER} folder`,
  mayHoldTable: (_, names) => Promise.resolve(names.includes(LOG_FOLDER)),

  firstVersion: 0,
  substituteTypes: {
    void: "string",
    timestamp_ns: "timestamp",
    timestamptz_ns: "timestamptz",
    uuid: "string",
    fixed: "binary",
  },
  limitsText: true,
  declare: (schema) => schema,
  define: (table) => table,
  definingProperties({ configuration, protocol }) {
    const [reader = "1", writer = "2"] = protocol.version.match(/\d+/g) ?? [];
    const features = writer === "7" ? protocol.features.filter((name) => !IMPLIED_FEATURES.test(name)) : [];
    return {
      ...Object.fromEntries(Object.entries(configuration.properties).filter(([key]) => !TABLE_SPECIFIC.test(key))),
      ...(writer !== "2" && { "delta.minReaderVersion": reader, "delta.minWriterVersion": writer }),
      ...Object.fromEntries(features.map((name) => [`delta.feature.${name}`, "supported"])),
    };
  },
  recordsLocation: false,
  upgrade(formatVersion, features) {
    if (formatVersion === undefined) return features.map((feature) => [`delta.feature.${feature}`, "supported"]);
    throw new InputError("A Delta table has no format version. Upgrade it by naming features.");
  },
  mergeOnRead: { "delta.enableDeletionVectors": "true" },
  // Column mapping allows any column name, and lets a column be dropped.
  replicaProperties: { "delta.columnMapping.mode": "name" },
  propertyForNames(schema) {
    const named = [...walkFields(schema)].find(({ field }) => NEEDS_MAPPING.test(field.name));
    if (!named) return undefined;
    const reason = `The table uses column mapping (delta.columnMapping.mode=name), which Delta needs for a name such as ${quoted(named.field.name)}. Some older readers cannot read such a table.`;
    return { key: "delta.columnMapping.mode", value: "name", reason };
  },
};
