import { quoted, UnsupportedError } from "../../model/errors.js";
import { dottedName, walkFields } from "../../model/schema.js";
import type { Schema } from "../../model/types.js";
import type { Protocol } from "../format.js";
import type { RecordOf } from "./actions.js";
import type { Metadata } from "./metadata.js";
import { isOn } from "./settings.js";

export interface Feature {
  /** Readers must know it too. Varve reads every such feature here that has no `unreadable`. */
  readonly reader?: true;
  readonly unreadable?: string;
  /** The writer version that implies it, from before features were listed. */
  readonly legacyWriter?: number;
  /** Why Varve must not write to this table. Undefined while the feature is inactive, or Varve honours it. */
  readonly obstacle?: (table: Metadata, removesRows: boolean) => string | undefined;
}

const VARIANT: Feature = {
  reader: true,
  obstacle: ({ definition }) => {
    const found = [...walkFields(definition.schema)].find(({ field }) => field.type.kind === "variant");
    return found && `column ${quoted(dottedName(found.path))} is a variant, which Varve cannot write`;
  },
};

const CATALOG: Feature = {
  reader: true,
  unreadable: "its catalog holds the newest commits, so it cannot be read by path",
};

/** A feature that is not here is refused: for reading if the table lists it for readers, and else for writing. */
export const FEATURES: ReadonlyMap<string, Feature> = new Map(
  Object.entries<Feature>({
    appendOnly: {
      legacyWriter: 2,
      obstacle: ({ definition }, removesRows) =>
        removesRows && isOn(definition.properties, "delta.appendOnly")
          ? "delta.appendOnly is true, so rows cannot be changed or removed"
          : undefined,
    },
    invariants: { legacyWriter: 2 },
    checkConstraints: { legacyWriter: 3 },
    changeDataFeed: { legacyWriter: 4 },
    generatedColumns: { legacyWriter: 4 },
    columnMapping: { reader: true, legacyWriter: 5 },
    identityColumns: { legacyWriter: 6, obstacle: onColumn(/^delta\.identity\./, "identity values") },
    allowColumnDefaults: {},
    deletionVectors: { reader: true },
    timestampNtz: { reader: true },
    v2Checkpoint: { reader: true },
    vacuumProtocolCheck: { reader: true },
    typeWidening: { reader: true },
    "typeWidening-preview": { reader: true },
    variantType: VARIANT,
    "variantType-preview": VARIANT,
    variantShredding: VARIANT,
    "variantShredding-preview": VARIANT,
    domainMetadata: {},
    inCommitTimestamp: {},
    clustering: {},
    materializePartitionColumns: {},
    // It restricts log cleanup and checkpoints of old versions, neither of which a commit does.
    checkpointProtection: {},
    rowTracking: {
      obstacle: ({ definition: { properties, layout } }) =>
        isOn(properties, "delta.enableRowTracking") && !layout.lineage
          ? "the table does not name the columns that keep row ids and commit versions"
          : undefined,
    },
    icebergCompatV1: icebergCompat(1),
    icebergCompatV2: icebergCompat(2),
    icebergCompatV3: icebergCompat(3),
    catalogManaged: CATALOG,
    "catalogOwned-preview": CATALOG,
  }),
);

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
  const reason = unstorable(table.definition.schema);
  if (reason) throw new UnsupportedError(`Cannot write to this table: ${reason}.`);
}

/** Void is never stored, which leaves some shapes with nothing to store. */
function unstorable(schema: Schema): string | undefined {
  const isHollow = (fields: Schema): boolean => fields.every(({ type }) => type.kind === "void");
  if (isHollow(schema)) return "it has no columns other than void ones";
  for (const { field, path, repeated } of walkFields(schema)) {
    const { type } = field;
    if (type.kind === "void" ? repeated : type.kind === "struct" && isHollow(type.fields)) {
      return `column ${quoted(dottedName(path))} is void in a way that no data file can hold`;
    }
  }
  return undefined;
}

function onColumn(key: RegExp, rule: string): (table: Metadata) => string | undefined {
  return ({ definition, notes }) => {
    for (const { field, path } of walkFields(definition.schema)) {
      if (Object.keys(notes.get(field.id) ?? {}).some((name) => key.test(name))) {
        return `column ${quoted(dottedName(path))} has ${rule}, which Varve cannot apply`;
      }
    }
    return undefined;
  };
}

function icebergCompat(version: number): Feature {
  const property = `delta.enableIcebergCompatV${version}`;
  return {
    obstacle: ({ definition }) =>
      isOn(definition.properties, property) ? `${property} is true, and Varve does not keep to its rules` : undefined,
  };
}
