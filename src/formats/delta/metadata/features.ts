import { quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import type { Protocol } from "../../snapshot.js";
import type { RecordOf } from "../log/actions.js";
import { compatFault } from "./iceberg-compat.js";
import { isOn } from "./properties.js";
import type { Metadata } from "./table-configuration.js";
import { IDENTITY } from "./declarations.js";

interface Feature {
  /** A reader-writer feature. Varve can read every such feature in this list unless `unreadable` gives a reason. */
  readonly reader?: true;
  readonly unreadable?: string;
  /** The legacy writer version that implies the feature, in a protocol that does not list its features. */
  readonly legacyWriter?: number;
  /** The table property that enables the feature when it is true. */
  readonly property?: string;
  /** Another feature that the protocol must list along with this one. */
  readonly needs?: string;
  /** Why Varve must not write to this table. Undefined while the feature is inactive, or Varve honours it. */
  readonly obstacle?: (table: Metadata, removesRows: boolean) => string | undefined;
}

/**
 * The table features that Varve knows. An unknown reader feature stops reads, and an unknown writer feature stops
 * writes.
 */
export const FEATURES: ReadonlyMap<string, Feature> = new Map(
  Object.entries<Feature>({
    appendOnly: {
      legacyWriter: 2,
      property: "delta.appendOnly",
      obstacle: (table, removesRows) =>
        removesRows && isActive(table, "appendOnly")
          ? "delta.appendOnly is true, so rows cannot be changed or removed"
          : undefined,
    },
    invariants: { legacyWriter: 2 },
    checkConstraints: { legacyWriter: 3 },
    changeDataFeed: { legacyWriter: 4, property: "delta.enableChangeDataFeed" },
    generatedColumns: { legacyWriter: 4 },
    columnMapping: { reader: true, legacyWriter: 5 },
    identityColumns: { legacyWriter: 6, obstacle: malformedIdentity },
    allowColumnDefaults: {},
    deletionVectors: { reader: true, property: "delta.enableDeletionVectors" },
    timestampNtz: { reader: true },
    v2Checkpoint: { reader: true },
    vacuumProtocolCheck: { reader: true },
    typeWidening: { reader: true, property: "delta.enableTypeWidening" },
    "typeWidening-preview": { reader: true },
    variantType: { reader: true },
    "variantType-preview": { reader: true },
    // A writer may always leave variants unshredded, and Varve does.
    variantShredding: { reader: true, property: "delta.enableVariantShredding", needs: "variantType" },
    "variantShredding-preview": { reader: true },
    domainMetadata: {},
    inCommitTimestamp: { property: "delta.enableInCommitTimestamps" },
    clustering: {},
    materializePartitionColumns: {},
    // This feature restricts only log cleanup and checkpoints of old versions, and a commit does neither.
    checkpointProtection: {},
    rowTracking: {
      property: "delta.enableRowTracking",
      needs: "domainMetadata",
      obstacle: (table) =>
        isActive(table, "rowTracking") && !table.configuration.layout.lineage
          ? "the table does not name the columns that keep row ids and commit versions"
          : undefined,
    },
    icebergCompatV1: icebergCompat(1),
    icebergCompatV2: icebergCompat(2),
    icebergCompatV3: icebergCompat(3),
    // What this feature forbids is in catalog-managed.ts.
    catalogManaged: { reader: true },
    "catalogOwned-preview": {
      reader: true,
      unreadable: "its catalog holds the newest commits, by a protocol that was never released",
    },
  }),
);

/** The protocol's spelling of a feature's name, given in any letter case. An unknown name is returned unchanged. */
export function normalizeFeature(name: string): string {
  return [...FEATURES.keys()].find((known) => known.toLowerCase() === name.toLowerCase()) ?? name;
}

export const FEATURE_READER = 3;
export const FEATURE_WRITER = 7;

export function featuresOf(protocol: RecordOf<"protocol">): Set<string> {
  const { minReaderVersion: reader, minWriterVersion: writer } = protocol;
  const features = new Set([...(protocol.readerFeatures ?? []), ...(protocol.writerFeatures ?? [])]);
  for (const [name, { legacyWriter = Infinity }] of FEATURES) {
    if (writer < FEATURE_WRITER && legacyWriter <= writer) features.add(name);
  }
  if (reader === 2) features.add("columnMapping");
  if (reader < 2) features.delete("columnMapping");
  return features;
}

/** The protocol has the feature, and the feature's property is true. */
export function isActive({ features, configuration }: Metadata, name: string): boolean {
  return features.has(name) && isOn(configuration.properties, FEATURES.get(name)!.property!);
}

export function describeProtocol(protocol: RecordOf<"protocol">): Protocol {
  return {
    version: `reader ${protocol.minReaderVersion}, writer ${protocol.minWriterVersion}`,
    features: [...new Set([...(protocol.readerFeatures ?? []), ...(protocol.writerFeatures ?? [])])].sort(),
  };
}

export function assertReadable({ minReaderVersion, readerFeatures }: RecordOf<"protocol">): void {
  if (minReaderVersion > FEATURE_READER) {
    throw new UnsupportedError(
      `Delta reader version ${minReaderVersion} is not supported: Varve reads up to ${FEATURE_READER}.`,
    );
  }
  for (const name of readerFeatures ?? []) {
    const feature = FEATURES.get(name);
    if (feature && !feature.unreadable) continue;
    const reason = feature?.unreadable ?? "Varve does not implement it";
    throw new UnsupportedError(`Cannot read a table with the reader feature ${quoted(name)}: ${reason}.`);
  }
}

export function assertWritable(table: Metadata, removesRows: boolean): void {
  const { minWriterVersion } = table.protocol;
  if (minWriterVersion > FEATURE_WRITER) {
    throw new UnsupportedError(
      `Delta writer version ${minWriterVersion} is not supported: Varve writes up to ${FEATURE_WRITER}.`,
    );
  }
  for (const name of table.features) {
    const feature = FEATURES.get(name);
    const reason = feature
      ? (feature.unreadable ?? feature.obstacle?.(table, removesRows))
      : "Varve does not implement it";
    if (reason) throw new UnsupportedError(`The table feature ${quoted(name)} rules out this write: ${reason}.`);
  }
}

function malformedIdentity({ configuration, columnMetadata }: Metadata): string | undefined {
  const found = [...walkFields(configuration.schema)].find(
    ({ field }) =>
      field.fill?.kind !== "identity" &&
      Object.keys(columnMetadata.get(field.id) ?? {}).some((key) => key.startsWith(IDENTITY)),
  );
  return found && `column ${quoted(dottedName(found.path))} is not an identity column as the protocol defines one`;
}

function icebergCompat(version: number): Feature {
  const property = `delta.enableIcebergCompatV${version}`;
  return { property, needs: "columnMapping", obstacle: (table) => compatFault(table, version) };
}
