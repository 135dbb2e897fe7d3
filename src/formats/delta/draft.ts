import type { Environment } from "../../model/environment.js";
import { InputError, quoted, UnsupportedError } from "../../model/errors.js";
import { formatPartitioning } from "../../model/partitioning.js";
import { dottedName, walkFields } from "../../model/schema.js";
import { MAX_SCHEMA_DEPTH, type Schema } from "../../model/types.js";
import type { NewTable } from "../format.js";
import type { RecordOf } from "./actions.js";
import { assertWritable, FEATURE_READER, FEATURE_WRITER, FEATURES } from "./features.js";
import { commitLocation, type Log } from "./log.js";
import { metadataOf } from "./metadata.js";
import type { Header } from "./replay.js";
import { formatSchema } from "./schema.js";
import { isOn, normalizeProperties, setting, type Properties } from "./settings.js";
import { DeltaState } from "./state.js";
import { statisticsColumns } from "./statistics-writer.js";

/** The features that a property switches on by being true. */
const SWITCHES = {
  "delta.appendOnly": "appendOnly",
  "delta.enableChangeDataFeed": "changeDataFeed",
  "delta.enableDeletionVectors": "deletionVectors",
  "delta.enableIcebergCompatV1": "icebergCompatV1",
  "delta.enableIcebergCompatV2": "icebergCompatV2",
  "delta.enableIcebergCompatV3": "icebergCompatV3",
  "delta.enableInCommitTimestamps": "inCommitTimestamp",
  "delta.enableRowTracking": "rowTracking",
  "delta.enableTypeWidening": "typeWidening",
  "delta.enableVariantShredding": "variantShredding",
};

/** These shape the protocol, and are not kept as properties. */
const PROTOCOL_PROPERTY = /^delta\.(feature\.|minReaderVersion$|minWriterVersion$)/;
const INTERNAL_PROPERTY = /^delta\.(columnMapping\.maxColumnId|inCommitTimestampEnablement\w+)$/i;
const NEEDS_MAPPING = /[ ,;{}()\n\t=]/;

/** The state before version 0, with the lowest protocol that the table needs. */
export function draftState(log: Log, table: NewTable, environment: Environment): DeltaState {
  const { schema } = table;
  const properties = normalizeProperties(table.properties);
  checkProperties(properties, schema);
  const mapped = setting(properties, "delta.columnMapping.mode") !== "none";
  checkColumns(schema, mapped, properties);
  const kept = Object.entries(properties).filter(([key]) => !PROTOCOL_PROPERTY.test(key));
  if (mapped) {
    const highest = [...walkFields(schema)].reduce((id, { field }) => Math.max(id, field.id), 0);
    kept.push(["delta.columnMapping.maxColumnId", String(highest)]);
  }
  const timestamp = Math.floor(environment.now());
  const record = {
    id: environment.uuid(),
    format: { provider: "parquet", options: {} },
    schemaString: formatSchema(schema, mapped ? () => `col-${environment.uuid()}` : undefined),
    partitionColumns: partitionColumnsOf(table),
    configuration: Object.fromEntries(kept),
    createdTime: timestamp,
  };
  const origin = commitLocation(log, 0);
  const header: Header = {
    protocol: { kind: "protocol", record: protocolFor(neededFeatures(schema, properties), properties), origin },
    metaData: { kind: "metaData", record, origin },
    txns: new Map(),
    domains: new Map(),
  };
  const metadata = metadataOf(header);
  assertWritable(metadata, false);
  return new DeltaState({
    log,
    version: -1,
    timestamp,
    header,
    metadata,
    segment: { entries: [] },
    cache: { files: [], entries: [] },
  });
}

function checkProperties(properties: Properties, schema: Schema): void {
  for (const key of Object.keys(properties)) {
    if (INTERNAL_PROPERTY.test(key))
      throw new InputError(`The property ${key} is kept by the table, and cannot be set.`);
    if (/^delta\.(universalFormat|coordinatedCommits)\./i.test(key)) {
      throw new UnsupportedError(`The property ${quoted(key)} is not supported.`);
    }
  }
  for (const { name, field } of statisticsColumns(schema, properties) ?? []) {
    if (!field)
      throw new InputError(`The property delta.dataSkippingStatsColumns names the unknown column ${quoted(name)}.`);
  }
}

function checkColumns(schema: Schema, mapped: boolean, properties: Properties): void {
  const seen = new Map<string, string>();
  for (const { field, path } of walkFields(schema)) {
    const name = quoted(dottedName(path));
    if (path.length > MAX_SCHEMA_DEPTH)
      throw new InputError(`Column ${name} is nested deeper than ${MAX_SCHEMA_DEPTH} levels.`);
    const key = `${path.at(-2)?.id}/${field.name.toLowerCase()}`;
    if (seen.has(key))
      throw new InputError(`Delta ignores letter case, so the columns ${seen.get(key)} and ${name} are one.`);
    seen.set(key, name);
    if (!mapped && NEEDS_MAPPING.test(field.name)) {
      throw new InputError(
        `Delta allows a space, a tab, a line break or one of ,;{}()= in a name such as ${name} only with column mapping. ` +
          "Rename the column, or set the property delta.columnMapping.mode=name.",
      );
    }
    if (field.writeDefault !== undefined || field.initialDefault !== undefined) {
      throw new UnsupportedError(`Column ${name} has a default, which needs the table feature "allowColumnDefaults".`);
    }
  }
  const reserved = schema.find(({ name }) => /^_(change_type|commit_version|commit_timestamp)$/i.test(name));
  if (reserved && isOn(properties, "delta.enableChangeDataFeed")) {
    throw new InputError(`The change data feed reserves the column name ${quoted(reserved.name)}.`);
  }
}

function partitionColumnsOf({ schema, partitioning }: NewTable): string[] {
  const names = partitioning.map((field) => {
    const source = schema.find(({ id }) => id === field.sourceId);
    if (source && field.transform.kind === "identity") return source.name;
    throw new UnsupportedError(
      `Delta partitions only by plain top-level columns, not by ${formatPartitioning([field], schema).join()}. ` +
        "Add a column that holds the value, or choose Iceberg.",
    );
  });
  if (names.length > 0 && schema.every(({ name, type }) => names.includes(name) || type.kind === "void")) {
    throw new InputError("Delta needs at least one column that is not a partition column.");
  }
  return names;
}

function neededFeatures(schema: Schema, properties: Properties): Set<string> {
  const features = new Set<string>();
  for (const [key, value] of Object.entries(properties)) {
    if (Object.hasOwn(SWITCHES, key) && isOn(properties, key)) features.add(SWITCHES[key as keyof typeof SWITCHES]);
    if (/^delta\.constraints\./i.test(key)) features.add("checkConstraints");
    if (!key.startsWith("delta.feature.")) continue;
    if (!/^(supported|enabled)$/i.test(value)) throw new InputError(`The property ${quoted(key)} must be "supported".`);
    const name = key.slice("delta.feature.".length);
    features.add([...FEATURES.keys()].find((known) => known.toLowerCase() === name.toLowerCase()) ?? name);
  }
  if (features.has("clustering")) {
    throw new UnsupportedError('Varve cannot create a table with the table feature "clustering".');
  }
  if (features.has("variantShredding")) features.add("variantType");
  if (setting(properties, "delta.columnMapping.mode") !== "none") features.add("columnMapping");
  if (setting(properties, "delta.checkpointPolicy") === "v2") features.add("v2Checkpoint");
  for (const { field, path } of walkFields(schema)) {
    if (field.type.kind === "timestamp") features.add("timestampNtz");
    if (field.type.kind === "variant") features.add("variantType");
    // Spark counts NOT NULL among the invariants.
    if (field.required && (path.at(-2)?.type.kind ?? "struct") === "struct") features.add("invariants");
  }
  return features;
}

function protocolFor(features: ReadonlySet<string>, properties: Properties): RecordOf<"protocol"> {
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
