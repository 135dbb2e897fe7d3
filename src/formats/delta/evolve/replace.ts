import { renumbering, withInheritedIds } from "../../../model/schema/replace-schema.js";
import type { Environment } from "../../../util/environment.js";
import { UnsupportedError } from "../../../util/errors.js";
import type { NewTable } from "../../format.js";
import { CATALOG_MANAGED } from "../metadata/catalog-managed.js";
import { formatClustering } from "../metadata/clustering.js";
import { assertWritable } from "../metadata/features.js";
import { normalizeProperties } from "../metadata/properties.js";
import { lineageNames } from "../metadata/row-id-columns.js";
import { MAX_COLUMN_ID } from "../metadata/schema.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { compatVersion } from "../metadata/iceberg-compat.js";
import { withClustering } from "./clustering.js";
import { draftSnapshot, featuresForTable, schemaText } from "./create.js";
import { storedProperties, upgradeProtocol } from "./protocol-upgrade.js";
import { numberFields } from "./schema-evolution.js";

/**
 * These belong to the log or to the catalog, and not to one definition. `maxColumnId` is among them, because a restore
 * can bring the old columns back.
 */
const KEPT_PROPERTIES =
  /^(delta\.(columnMapping\.maxColumnId$|rowTracking\.materialized|enableInCommitTimestamps$|inCommitTimestamp|requireCheckpointProtection)|io\.unitycatalog\.|ucTableId$)/i;

/** A catalog that manages a table may have required these when it was created. */
const OF_CATALOG = /^delta\.(enableDeletionVectors$|enableRowTracking$|checkpointPolicy$|checkpoint\.)/i;

/**
 * Alters a snapshot to have the definition of a new table. As in Spark, the old properties are dropped, and the
 * protocol is never lowered.
 */
export function replace(state: DeltaSnapshot, table: NewTable, environment: Environment): DeltaSnapshot {
  const { metadata: before, configuration: old } = state;
  assertWritable(before, true);
  const isClustered = before.features.has("clustering");
  if (isClustered && table.partitioning.length > 0)
    throw new UnsupportedError("A Delta table that has been clustered cannot become partitioned.");
  // The draft has passed every check of a new table.
  const { metadata: fresh } = draftSnapshot(state.log, table, environment);
  const given = normalizeProperties(table.properties);
  const lasting = Object.entries(old.properties).filter(
    ([key]) => KEPT_PROPERTIES.test(key) || (before.features.has(CATALOG_MANAGED) && OF_CATALOG.test(key)),
  );
  const properties = { ...Object.fromEntries(lasting), ...storedProperties(given) };

  let { schema } = table;
  const [mapped, hasNestedIds] = [fresh.mapping !== "none", compatVersion(fresh.features, given) > 0];
  if (mapped) {
    const keepsIds =
      before.mapping === fresh.mapping && hasNestedIds === compatVersion(before.features, old.properties) > 0;
    const wanted = withInheritedIds(keepsIds ? old.schema : [], schema);
    const numbered = numberFields(before, wanted, { mapped, hasNestedIds }, environment);
    schema = numbered.schema;
    properties[MAX_COLUMN_ID] = String(numbered.maxColumnId);
  }
  const record = {
    ...before.metaData,
    description: fresh.metaData.description,
    schemaString: schemaText(schema, mapped, hasNestedIds),
    partitionColumns: fresh.metaData.partitionColumns,
    configuration: { ...properties, ...lineageNames(properties, environment) },
  };
  const protocol = upgradeProtocol(before.protocol, featuresForTable(schema, given), given);
  const altered = state.altered(protocol, record, undefined, isClustered ? formatClustering([], []) : undefined);
  assertWritable(altered.metadata, false);
  const clusterBy = table.organization?.clusterBy?.map(renumbering(table.schema, altered.configuration.schema));
  return withClustering(altered, { clusterBy });
}
