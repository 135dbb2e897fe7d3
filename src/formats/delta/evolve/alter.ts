import { checkStillIndexed, withClustering } from "./clustering.js";
import type { ConfigurationEdit } from "../../../model/table/configuration.js";
import type { Environment } from "../../../util/environment.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { formatPartitioning } from "../../../model/table/partitioning.js";
import { dottedName, fieldsById, walkFields, type FieldPath } from "../../../model/types/schema.js";
import type { Schema } from "../../../model/types/types.js";
import { checkConfiguration, checkKeys, checkStorable, storageFault } from "../metadata/validation.js";
import { evolveSchema, numberFields } from "./schema-evolution.js";
import { assertWritable, featuresOf } from "../metadata/features.js";
import { compatVersion, withNestedIds } from "../metadata/iceberg-compat.js";
import { mappingOf } from "../metadata/metadata.js";
import {
  featuresForFields,
  featuresForProperties,
  PROTOCOL_PROPERTY,
  storedProperties,
  upgradeProtocol,
} from "./protocol-upgrade.js";
import { lineageNames } from "../metadata/row-id-columns.js";
import { CONSTRAINT, sparkName } from "../metadata/constraints.js";
import { formatSchema, MAX_COLUMN_ID } from "../metadata/schema.js";
import { normalizeKey, normalizeProperties, type DeltaProperties } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { statisticsColumns } from "../metadata/statistics-columns.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { metadataForDeclarations, FILLS } from "../metadata/declarations.js";
import { assertDefaultsSupported, checkFills, featuresForFills } from "./fills.js";

const STATISTICS_COLUMNS = "delta.dataSkippingStatsColumns";

export function alter(state: DeltaSnapshot, edit: ConfigurationEdit, environment: Environment): DeltaSnapshot {
  const { metadata: before, configuration: old } = state;
  assertWritable(before, false);
  if (edit.organization) return withClustering(state, edit.organization);
  assertSamePartitioning(before, edit);
  const { set, properties } = editProperties(old.properties, edit);
  const wanted = edit.schema ?? old.schema;
  const retyped = [...walkFields(wanted)].filter(
    ({ field }) => fieldsById(old.schema).get(field.id)?.field.type.kind !== field.type.kind,
  );
  // Writers enforce NOT NULL with or without the `invariants` feature, so an alter does not add it. Many readers lack
  // `variantType`, so that must be asked for.
  const forFields = featuresForFields(retyped).filter((name) => name !== "invariants" && name !== "variantType");
  const forFills = featuresForFills(wanted, old.schema);
  forFields.push(...forFills.filter((name) => name !== FILLS.default.feature));
  const protocol = upgradeProtocol(before.protocol, [...featuresForProperties(set), ...forFields], set);
  const features = featuresOf(protocol);
  assertVariantsSupported(retyped, features);
  assertDefaultsSupported(forFills, features);

  const mapping = mappingOf(features, properties);
  if (mapping !== before.mapping && (before.mapping !== "none" || mapping !== "name")) {
    throw new UnsupportedError(
      `The property delta.columnMapping.mode can go only from none to name, not from ${before.mapping} to ${mapping}.`,
    );
  }
  const mapped = mapping !== "none";
  const compat = compatVersion(features, properties);
  if (compat > 0 && compat !== compatVersion(before.features, old.properties)) {
    throw new UnsupportedError(
      `Varve sets delta.enableIcebergCompatV${compat} only when the table is created: existing files would break its rules.`,
    );
  }
  const { schema, maxColumnId } = numberFields(before, wanted, { mapped, hasNestedIds: compat > 0 }, environment);
  const declared = metadataForDeclarations(
    schema,
    old.schema,
    evolveSchema(before, schema, { mapped, features, properties }),
  );
  const text = formatSchema(schema, mapped, compat > 0 ? withNestedIds(schema, declared) : declared);
  const isReshaped = text !== formatSchema(old.schema, before.mapping !== "none", before.columnMetadata);
  if (isReshaped && mapped) properties[MAX_COLUMN_ID] = String(maxColumnId);
  if (isReshaped && STATISTICS_COLUMNS in properties && !(STATISTICS_COLUMNS in set)) {
    properties[STATISTICS_COLUMNS] = followColumns(before, schema);
  }
  const comment = edit.comment === undefined ? old.comment : edit.comment || undefined;
  const keys = Object.keys({ ...old.properties, ...properties });
  if (
    !isReshaped &&
    comment === old.comment &&
    protocol === before.protocol &&
    keys.every((key) => properties[key] === old.properties[key])
  )
    return state;

  checkConfiguration(schema, mapped, properties, old.schema);
  const partitionColumns = before.partitionColumns.map(({ id }) => fieldsById(schema).get(id)!.field.name);
  checkFills(schema, partitionColumns, old.schema);
  const record = {
    ...before.metaData,
    description: comment,
    schemaString: isReshaped ? text : before.metaData.schemaString,
    partitionColumns,
    configuration: { ...properties, ...lineageNames(properties, environment) },
  };
  const altered = state.altered(protocol, record, schema);
  assertWritable(altered.metadata, false);
  checkStillIndexed(before, altered.metadata);
  // A table that already cannot store rows may be repaired over several alters.
  if (!storageFault(old)) checkStorable(altered.configuration);
  return altered;
}

function assertSamePartitioning(
  { configuration: { schema, spec } }: Metadata,
  { partitioning }: ConfigurationEdit,
): void {
  const [from, to] = [spec.fields, partitioning ?? spec.fields].map((it) => formatPartitioning(it, schema));
  if (JSON.stringify(from) === JSON.stringify(to)) return;
  throw new UnsupportedError(
    "Delta cannot change a table's partitioning. Copy the rows to a new table, or use Iceberg.",
  );
}

/** Returns the properties that the edit sets, constraints included, and all the properties that the table then has. */
function editProperties(
  present: DeltaProperties,
  edit: ConfigurationEdit,
): { set: DeltaProperties; properties: Record<string, string> } {
  const entries = Object.entries(edit.properties ?? {});
  checkKeys(entries.map(([key]) => key));
  const kept = new Map(Object.entries(present));
  for (const [key, value] of entries) {
    if (CONSTRAINT.test(key)) throw new InputError(`${quoted(key)} is a constraint: add or drop it as one.`);
    if (value !== null) continue;
    if (PROTOCOL_PROPERTY.test(normalizeKey(key))) {
      throw new UnsupportedError(`${quoted(key)} cannot be unset. Only dropping a feature lowers a table's protocol.`);
    }
    kept.delete(key);
    kept.delete(normalizeKey(key));
  }
  const set = normalizeProperties(
    Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null)),
  );
  for (const [name, expression] of Object.entries(edit.constraints ?? {})) {
    // Spark keeps these names in lower case.
    const key = `delta.constraints.${name.toLowerCase()}`;
    const existing = [...kept.keys(), ...Object.keys(set)].find((other) => other.toLowerCase() === key);
    if (expression === null) {
      if (!kept.delete(existing ?? key)) throw new InputError(`The table has no constraint ${quoted(name)}.`);
    } else if (existing !== undefined) {
      throw new InputError(`The table already has a constraint ${quoted(name)}. Drop it first.`);
    } else set[key] = expression;
  }
  return { set, properties: { ...Object.fromEntries(kept), ...storedProperties(set) } };
}

/** The list of columns that get statistics, after renames and drops. */
function followColumns({ configuration: old }: Metadata, schema: Schema): string {
  const names = statisticsColumns(old.schema, old.properties)!.flatMap(({ name, field }) => {
    const now = field && fieldsById(schema).get(field.id);
    if (!now) return [];
    return dottedName(now.path) === dottedName(fieldsById(old.schema).get(field.id)!.path) ? name : sparkName(now.path);
  });
  return names.join(",");
}

function assertVariantsSupported(added: readonly FieldPath[], features: ReadonlySet<string>): void {
  const found = added.find(({ field }) => field.type.kind === "variant");
  if (!found || features.has("variantType") || features.has("variantType-preview")) return;
  const column = dottedName(found.path);
  throw new UnsupportedError(
    `Column ${quoted(column)} is of type variant, which needs the table feature "variantType". ` +
      'Set the table property "delta.feature.variantType" to "supported".',
    { column },
  );
}
