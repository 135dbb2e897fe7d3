import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { isStructField, type FieldPath } from "../../../model/types/schema.js";
import type { RecordOf } from "../log/actions.js";
import { FEATURE_READER, FEATURE_WRITER, FEATURES, featuresOf, normalizeFeature } from "../metadata/features.js";
import { CONSTRAINT } from "../metadata/constraints.js";
import { isOn, setting, type DeltaProperties } from "../metadata/properties.js";

type ProtocolRecord = RecordOf<"protocol">;

/** These properties set the protocol, and are not stored as table properties. */
export const PROTOCOL_PROPERTY = /^delta\.(feature\.|minReaderVersion$|minWriterVersion$)/;

/** The lowest protocol that has these features, and the versions that the properties ask for. */
export function protocolFor(features: readonly string[], properties: DeltaProperties): ProtocolRecord {
  let reader = setting(properties, "delta.minReaderVersion");
  let writer = Math.max(setting(properties, "delta.minWriterVersion"), 2);
  for (const name of features) {
    const feature = FEATURES.get(name);
    writer = Math.max(writer, feature?.legacyWriter ?? FEATURE_WRITER);
    if (feature?.reader) reader = Math.max(reader, feature.legacyWriter ? 2 : FEATURE_READER);
  }
  if (reader === 2) writer = Math.max(writer, 5);
  if (reader === FEATURE_READER) writer = FEATURE_WRITER;
  const names = [...new Set(reader === 2 ? [...features, "columnMapping"] : features)].sort();
  return {
    minReaderVersion: reader,
    minWriterVersion: writer,
    ...(reader === FEATURE_READER && { readerFeatures: names.filter((name) => FEATURES.get(name)?.reader) }),
    ...(writer === FEATURE_WRITER && { writerFeatures: names }),
  };
}

/**
 * As `protocolFor`, but keeps every feature that `present` lists or implies. Returns `present` if that is sufficient.
 */
export function upgradeProtocol(
  present: ProtocolRecord,
  features: readonly string[],
  properties: DeltaProperties,
): ProtocolRecord {
  const versions = {
    "delta.minReaderVersion": String(present.minReaderVersion),
    "delta.minWriterVersion": String(present.minWriterVersion),
  };
  const asked = { ...versions, ...properties };
  const rises = (Object.keys(versions) as (keyof typeof versions)[]).map((key) => {
    const rise = setting(asked, key) - Number(versions[key]);
    if (rise < 0) throw new UnsupportedError(`The table has ${key}=${versions[key]}, which cannot be lowered.`);
    return rise;
  });
  const supported = featuresOf(present);
  if (rises.every((rise) => rise === 0) && features.every((name) => supported.has(name))) return present;
  return protocolFor([...supported, ...features], asked);
}

/** The lowest protocol that has every feature of `present` but one, and some more. */
export function downgradeProtocol(present: ProtocolRecord, dropped: string, added: readonly string[]): ProtocolRecord {
  const features = [...featuresOf(present), ...added].filter((name) => name !== dropped);
  const lowest = protocolFor(features, {});
  // A legacy writer version may imply the feature.
  return featuresOf(lowest).has(dropped)
    ? protocolFor(features, { "delta.minWriterVersion": String(FEATURE_WRITER) })
    : lowest;
}

export function featuresForProperties(properties: DeltaProperties): string[] {
  const features = [...FEATURES].flatMap(([name, { property }]) =>
    property && isOn(properties, property) ? name : [],
  );
  for (const [key, value] of Object.entries(properties)) {
    if (CONSTRAINT.test(key)) features.push("checkConstraints");
    if (!key.startsWith("delta.feature.")) continue;
    if (!/^(supported|enabled)$/i.test(value)) throw new InputError(`The property ${quoted(key)} must be "supported".`);
    features.push(normalizeFeature(key.slice("delta.feature.".length)));
  }
  if (features.includes("clustering")) {
    throw new UnsupportedError('The table feature "clustering" is not added by itself. Give the columns in clusterBy.');
  }
  if (setting(properties, "delta.columnMapping.mode") !== "none") features.push("columnMapping");
  if (setting(properties, "delta.checkpointPolicy") === "v2") features.push("v2Checkpoint");
  return [...features, ...features.flatMap((name) => FEATURES.get(name)?.needs ?? [])];
}

export function featuresForFields(fields: Iterable<FieldPath>): string[] {
  const features = new Set<string>();
  for (const { field, path } of fields) {
    if (field.type.kind === "timestamp") features.add("timestampNtz");
    if (field.type.kind === "variant") features.add("variantType");
    // Spark counts NOT NULL among the invariants.
    if (field.required && isStructField(path)) features.add("invariants");
  }
  return [...features];
}

export function storedProperties(properties: DeltaProperties): DeltaProperties {
  return Object.fromEntries(Object.entries(properties).filter(([key]) => !PROTOCOL_PROPERTY.test(key)));
}
