import type { Environment } from "../../../util/environment.js";
import { UnsupportedError } from "../../../util/errors.js";
import { formatPartitioning } from "../../../model/table/partitioning.js";
import { walkFields } from "../../../model/types/schema.js";
import { mapChildren, type Field, type Schema } from "../../../model/types/types.js";
import type { NewTable } from "../../format.js";
import { checkConfiguration, checkKeys, checkStorable } from "../metadata/validation.js";
import { assertWritable } from "../metadata/features.js";
import { headerOf, type NonFileActions } from "../metadata/header.js";
import { compatVersion, withNestedIds } from "../metadata/iceberg-compat.js";
import { commitLocation, type Log } from "../log/log.js";
import { metadataOf } from "../metadata/metadata.js";
import { featuresForFields, featuresForProperties, protocolFor, storedProperties } from "./protocol-upgrade.js";
import { lineageNames } from "../metadata/row-id-columns.js";
import { formatSchema, MAX_COLUMN_ID } from "../metadata/schema.js";
import { normalizeProperties, setting, type DeltaProperties } from "../metadata/properties.js";
import { withClustering } from "./clustering.js";
import { DeltaSnapshot } from "../snapshot/snapshot.js";
import { metadataForDeclarations } from "../metadata/declarations.js";
import { checkFills, featuresForFills } from "./fills.js";

/** The draft snapshot before version 0, with the lowest protocol that the table needs. */
export function draftSnapshot(log: Log, table: NewTable, environment: Environment): DeltaSnapshot {
  const { schema } = table;
  const properties = normalizeProperties(table.properties);
  checkKeys(Object.keys(properties));
  const mapped = setting(properties, "delta.columnMapping.mode") !== "none";
  checkConfiguration(schema, mapped, properties);
  const features = featuresForTable(schema, properties);
  const highest = [...walkFields(schema)].reduce((id, { field }) => Math.max(id, field.id), 0);
  const configuration = {
    ...storedProperties(properties),
    ...(mapped && { [MAX_COLUMN_ID]: String(highest) }),
    ...lineageNames(properties, environment),
  };
  const stored = mapped && !table.keepsNames ? schema.map((field) => withPhysicalName(field, environment)) : schema;
  const hasNestedIds = compatVersion(new Set(features), properties) > 0;
  const timestamp = Math.floor(environment.now());
  const record = {
    id: environment.uuid(),
    ...(table.comment && { description: table.comment }),
    format: { provider: "parquet", options: {} },
    schemaString: schemaText(stored, mapped, hasNestedIds),
    partitionColumns: partitionColumnsOf(table),
    configuration,
    createdTime: timestamp,
  };
  checkFills(schema, record.partitionColumns);
  const draft = draftOf(log, headerOf(protocolFor(features, properties), record, commitLocation(log, 0)), timestamp);
  const { header } = withClustering(draft, table.organization ?? {});
  return header === draft.header ? draft : draftOf(log, header, timestamp);
}

export function featuresForTable(schema: Schema, properties: DeltaProperties): string[] {
  return [...featuresForProperties(properties), ...featuresForFields(walkFields(schema)), ...featuresForFills(schema)];
}

/** The `schemaString` of a new table, whose columns have no earlier metadata to keep. */
export function schemaText(schema: Schema, mapped: boolean, hasNestedIds: boolean): string {
  const columnMetadata = metadataForDeclarations(schema);
  return formatSchema(schema, mapped, hasNestedIds ? withNestedIds(schema, columnMetadata) : columnMetadata);
}

export function draftOf(log: Log, header: NonFileActions, timestamp: number): DeltaSnapshot {
  const metadata = metadataOf(header);
  assertWritable(metadata, false);
  checkStorable(metadata.configuration);
  return new DeltaSnapshot({
    log,
    version: -1,
    timestamp,
    header,
    metadata,
    segment: { entries: [] },
    cache: { files: [], entries: [] },
  });
}

function withPhysicalName(field: Field, environment: Environment): Field {
  const type = mapChildren(field.type, (child) => withPhysicalName(child, environment));
  return { ...field, physicalName: `col-${environment.uuid()}`, type };
}

function partitionColumnsOf({ schema, partitioning }: NewTable): string[] {
  return partitioning.map((field) => {
    const source = schema.find(({ id }) => id === field.sourceId);
    if (source && field.transform.kind === "identity") return source.name;
    throw new UnsupportedError(
      `Delta partitions only by plain top-level columns, not by ${formatPartitioning([field], schema).join()}. ` +
        "Add a column that holds the value, or choose Iceberg.",
    );
  });
}
