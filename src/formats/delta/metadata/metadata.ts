import { CorruptTableError, quoted, UnsupportedError } from "../../../util/errors.js";
import { isPrimitiveField, type Schema } from "../../../model/types/types.js";
import { CLUSTERING_DOMAIN } from "./clustering.js";
import { assertReadable, featuresOf } from "./features.js";
import type { NonFileActions } from "./header.js";
import { compatVersion, numberedByNestedIds } from "./iceberg-compat.js";
import { lineageColumns } from "./row-id-columns.js";
import { parseSchema, type ColumnMapping } from "./schema.js";
import { isOn, setting, validProperties, type DeltaProperties } from "./properties.js";
import type { Metadata } from "./table-configuration.js";
import { withDeclarations } from "./declarations.js";
import { differOnlyInMarks } from "./high-water-marks.js";

const ENABLEMENT_VERSION = "delta.inCommitTimestampEnablementVersion";

/** Throws unless Varve can read the table. `numbered`, if given, is the same schema with the ids to give its fields. */
export function metadataOf(header: NonFileActions, previous?: Metadata, numbered?: Schema): Metadata {
  const { record: protocol } = header.protocol;
  const { record: metaData, origin } = header.metaData;
  const domain = header.domains.get(CLUSTERING_DOMAIN);
  const clustering = domain?.removed ? undefined : (domain?.configuration ?? undefined);
  if (previous?.protocol === protocol && previous.metaData === metaData) {
    return previous.clustering === clustering ? previous : { ...previous, clustering };
  }

  assertReadable(protocol);
  const provider = metaData.format?.provider ?? "parquet";
  if (provider.toLowerCase() !== "parquet") {
    throw new UnsupportedError(`The data files are ${quoted(provider)}, and Varve reads only Parquet.`);
  }
  const features = featuresOf(protocol);
  const properties = propertiesOf(metaData);
  const corrupt = (reason: string) =>
    new CorruptTableError(`The log file ${origin} is damaged: ${reason}.`, { file: origin });
  const hasInCommitTimestamps = features.has("inCommitTimestamp") && isOn(properties, "delta.enableInCommitTimestamps");
  // No version can be read without these. A wrong value of any other property stops only the work that needs it.
  const needed = [
    features.has("columnMapping") && "delta.columnMapping.mode",
    hasInCommitTimestamps && ENABLEMENT_VERSION,
  ];
  const valid = validProperties(properties);
  const wrong = Object.entries(properties).find(([key]) => needed.includes(key) && valid[key] === undefined);
  if (wrong) throw corrupt(`the property ${wrong[0]} cannot be ${quoted(wrong[1])}`);
  const mapping = mappingOf(features, properties);
  const text = metaData.schemaString ?? '{"type":"struct","fields":[]}';
  const compat = compatVersion(features, properties);
  const parsed = parseSchema(text, mapping, origin, numbered);
  const renumbered = compat >= 2 && !numbered ? numberedByNestedIds(parsed.schema, parsed.columnMetadata) : undefined;
  const { schema: plain, columnMetadata } = renumbered ? parseSchema(text, mapping, origin, renumbered) : parsed;
  const schema = withDeclarations(plain, columnMetadata, features);

  const partitionColumns = (metaData.partitionColumns ?? []).map((name) => {
    const field = schema.find((column) => column.name.toLowerCase() === name.toLowerCase());
    if (field && isPrimitiveField(field)) return field;
    throw corrupt(`the partition column ${quoted(name)} is no primitive column of the schema`);
  });
  if (new Set(partitionColumns).size < partitionColumns.length) throw corrupt("it names a partition column twice");
  const fields = partitionColumns.map(({ name, id, type }) => ({
    name,
    sourceId: id,
    transform: { kind: "identity" } as const,
    type,
  }));
  const layout = {
    matchBy: mapping === "id" ? "id" : "name",
    writesFieldIds: mapping !== "none",
    storesPartitionColumns: features.has("materializePartitionColumns") || compat > 0,
    emptyPartitionIsNull: true,
    ...lineageColumns(features, properties),
  } as const;
  const metadata: Metadata = {
    protocol,
    metaData,
    configuration: {
      schema,
      spec: { id: 0, fields },
      properties,
      layout,
      ...(typeof metaData.description === "string" && metaData.description !== "" && { comment: metaData.description }),
    },
    features,
    mapping,
    columnMetadata,
    partitionColumns,
    clustering,
    inCommitTimestampsFrom: hasInCommitTimestamps ? setting(properties, ENABLEMENT_VERSION) : undefined,
    writesV2Checkpoints: features.has("v2Checkpoint") && properties["delta.checkpointPolicy"]?.toLowerCase() === "v2",
  };
  // Each insert into a table with an identity column moves its high-water mark. Keep the same configuration object in
  // that case, because other caches are keyed by it.
  const isSame = previous?.protocol === protocol && differOnlyInMarks(previous, metadata);
  return isSame ? { ...previous, metaData, columnMetadata, clustering } : metadata;
}

export function mappingOf(features: ReadonlySet<string>, properties: DeltaProperties): ColumnMapping {
  return features.has("columnMapping") ? setting(properties, "delta.columnMapping.mode") : "none";
}

/** The table properties in a `metaData` action. One whose value is null counts as unset. */
export function propertiesOf({ configuration }: Metadata["metaData"]): DeltaProperties {
  const entries = Object.entries(configuration ?? {});
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}
