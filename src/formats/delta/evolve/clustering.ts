import type { Organization } from "../../../model/table/configuration.js";
import { dottedName, fieldsById } from "../../../model/types/schema.js";
import { formatType, isPrimitive } from "../../../model/types/types.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { hasBounds } from "../files/statistics-writer.js";
import { clusteringColumns, formatClustering } from "../metadata/clustering.js";
import { configuredColumns } from "../metadata/statistics-columns.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { upgradeProtocol } from "./protocol-upgrade.js";
import type { Metadata } from "../metadata/table-configuration.js";

/** Spark refuses to declare more. */
const MAX_COLUMNS = 4;

/** The table with these clustering columns. It refuses what only Iceberg has. */
export function withClustering(
  state: DeltaSnapshot,
  { clusterBy, sortOrder, identifierFields }: Organization,
): DeltaSnapshot {
  if (sortOrder?.length) throw new UnsupportedError("A Delta table has no sort order. Use clusterBy, or Iceberg.");
  if (identifierFields?.length) {
    throw new UnsupportedError("A Delta table has no identifier fields. Give the key to each merge, or use Iceberg.");
  }
  const { metadata } = state;
  if (!clusterBy || clusterBy.join() === clusteringColumns(metadata).join()) return state;
  if (clusterBy.length > MAX_COLUMNS) throw new InputError(`A table has at most ${MAX_COLUMNS} clustering columns.`);
  if (metadata.partitionColumns.length > 0) throw new InputError("A table cannot be both partitioned and clustered.");
  for (const id of clusterBy) checkColumn(metadata, id);
  const { schema } = metadata.configuration;
  const protocol = upgradeProtocol(metadata.protocol, ["clustering", "domainMetadata"], {});
  return state.altered(protocol, metadata.metaData, schema, formatClustering(clusterBy, schema));
}

/** Throws if an alteration takes a clustering column out of those that get statistics. */
export function checkStillIndexed(before: Metadata, after: Metadata): void {
  for (const id of clusteringColumns(before)) if (configuredColumns(before).has(id)) checkIndexed(after, id);
}

function checkColumn(metadata: Metadata, id: number): void {
  const { field, path } = fieldsById(metadata.configuration.schema).get(id)!;
  const [{ type }, column] = [field, dottedName(path)];
  if (!isPrimitive(type) || !hasBounds(type)) {
    throw new InputError(`Cannot cluster by ${quoted(column)}: Delta keeps no bounds for a ${formatType(type)}.`, {
      column,
    });
  }
  checkIndexed(metadata, id);
}

/** Varve would keep the statistics anyway, but Spark would not, and would refuse to optimize the table. */
function checkIndexed(metadata: Metadata, id: number): void {
  if (configuredColumns(metadata).has(id)) return;
  const column = dottedName(fieldsById(metadata.configuration.schema).get(id)!.path);
  throw new InputError(
    `The clustering column ${quoted(column)} needs statistics. List it in the property delta.dataSkippingStatsColumns.`,
    { column },
  );
}
