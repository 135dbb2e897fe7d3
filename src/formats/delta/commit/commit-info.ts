import type { Change } from "../../../model/table/change.js";
import { sizeOf } from "../../../model/table/data-file.js";
import { dottedName, fieldsById, walkFields } from "../../../model/types/schema.js";
import { sumBy } from "../../../util/collections.js";
import { VARVE_VERSION } from "../../../util/version.js";
import { ENGINE } from "../log/commit-counts.js";
import { assignsRowIds } from "./row-tracking.js";
import { clusteringColumns } from "../metadata/clustering.js";
import { droppedFeature } from "../metadata/checkpoint-protection.js";
import { CONSTRAINT } from "../metadata/constraints.js";
import { MAX_COLUMN_ID } from "../metadata/schema.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";

const ISOLATION_NAMES = {
  serializable: "Serializable",
  "write-serializable": "WriteSerializable",
  snapshot: "SnapshotIsolation",
};

interface Description {
  readonly name: string;
  readonly parameters: Readonly<Record<string, string | undefined>>;
  readonly metrics?: Readonly<Record<string, number>>;
}

/** The `commitInfo` of a change, with Spark's names. All parameters and metrics are strings, as Spark's are. */
export function commitInfoOf(change: Change, base: DeltaSnapshot): Record<string, unknown> {
  const [before, after] = [base.original.metadata, base.metadata];
  const { name, parameters, metrics = {} } = describe(change, before, after);
  const movesRows = change.removed.length + change.withDeletes.length > 0 && change.added.length > 0;
  const preserved = !movesRows || [...base.earlier, base].every(({ configuration }) => configuration.layout.lineage);
  return {
    operation: name,
    operationParameters: parameters,
    isolationLevel: ISOLATION_NAMES[change.isolation],
    isBlindAppend: change.blind,
    operationMetrics: Object.fromEntries(Object.entries(metrics).map(([key, count]) => [key, String(count)])),
    tags: assignsRowIds(after) ? { "delta.rowTracking.preserved": String(preserved) } : undefined,
    userMetadata: typeof change.userMetadata === "object" ? JSON.stringify(change.userMetadata) : change.userMetadata,
    engineInfo: `${ENGINE}${VARVE_VERSION}`,
  };
}

function describe(change: Change, before: Metadata, after: Metadata): Description {
  const { rows, added, removed, withDeletes, filter } = change;
  const written = sumBy(added, (file) => file.rows);
  const bytes = sizeOf(added);
  const partitionBy = JSON.stringify(after.metaData.partitionColumns);
  const predicate = JSON.stringify(filter === undefined ? [] : [filter]);
  const replaced = withDeletes.filter(({ file }) => file.deletes.length > 0).length;
  const removal = {
    numRemovedFiles: removed.length,
    numRemovedBytes: sizeOf(removed),
    numAddedChangeFiles: change.changeFiles.length,
    numDeletionVectorsAdded: withDeletes.length,
    numDeletionVectorsRemoved: replaced + removed.filter((file) => file.deletes.length > 0).length,
    numDeletionVectorsUpdated: replaced,
  };
  // A row that a transaction inserts and then updates is counted twice but stored once, so the difference can be
  // negative.
  const numCopiedRows = Math.max(written - rows.inserted - rows.updated, 0);
  const rewrite = { ...removal, numAddedFiles: added.length, numAddedBytes: bytes, numCopiedRows };
  const output = { numFiles: added.length, numOutputRows: rows.inserted, numOutputBytes: bytes };

  switch (change.operation) {
    case "create":
      return {
        name: added.length === 0 ? "CREATE TABLE" : "CREATE TABLE AS SELECT",
        parameters: { partitionBy, properties: JSON.stringify(after.configuration.properties) },
        metrics: output,
      };
    case "replace table":
      return {
        name: added.length === 0 ? "REPLACE TABLE" : "REPLACE TABLE AS SELECT",
        parameters: { partitionBy, properties: JSON.stringify(after.configuration.properties) },
        metrics: { ...output, ...removal, numDeletedRows: rows.deleted },
      };
    case "clone": {
      const { source, version, deep } = change.cloned!;
      const parameters = { source, sourceVersion: String(version), isShallow: String(!deep) };
      return { name: "CLONE", parameters, metrics: output };
    }
    case "append":
      return { name: "WRITE", parameters: { mode: "Append", partitionBy }, metrics: output };
    case "overwrite":
      return {
        name: "WRITE",
        parameters: { mode: "Overwrite", partitionBy, predicate: filter },
        metrics: { ...output, ...removal, numDeletedRows: rows.deleted },
      };
    case "update":
      return { name: "UPDATE", parameters: { predicate }, metrics: { ...rewrite, numUpdatedRows: rows.updated } };
    case "delete":
      return { name: "DELETE", parameters: { predicate }, metrics: { ...rewrite, numDeletedRows: rows.deleted } };
    case "merge":
      return {
        name: "MERGE",
        parameters: { predicate },
        metrics: {
          numOutputRows: written,
          numTargetRowsInserted: rows.inserted,
          numTargetRowsUpdated: rows.updated,
          numTargetRowsDeleted: rows.deleted,
          numTargetRowsCopied: numCopiedRows,
          numTargetFilesAdded: added.length,
          numTargetFilesRemoved: removed.length,
          numTargetBytesAdded: bytes,
          numTargetBytesRemoved: removal.numRemovedBytes,
          numTargetChangeFilesAdded: removal.numAddedChangeFiles,
          numTargetDeletionVectorsAdded: withDeletes.length,
          numTargetDeletionVectorsRemoved: removal.numDeletionVectorsRemoved,
          numTargetDeletionVectorsUpdated: replaced,
        },
      };
    case "optimize":
      return {
        name: "OPTIMIZE",
        parameters: { predicate },
        metrics: { ...removal, numAddedFiles: added.length, numAddedBytes: bytes },
      };
    case "restore": {
      const { version, files } = change.restored!;
      return {
        name: "RESTORE",
        parameters: { version: String(version) },
        metrics: {
          numRestoredFiles: files.length,
          restoredFilesSize: sizeOf(files),
          numRemovedFiles: removed.length,
          removedFilesSize: removal.numRemovedBytes,
        },
      };
    }
    case "alter":
      return { ...describeAlter(before, after, change), metrics: { numAddedFiles: 0 } };
    case "transaction":
      return {
        name: "TRANSACTION",
        parameters: { predicate },
        metrics: {
          ...rewrite,
          numInsertedRows: rows.inserted,
          numUpdatedRows: rows.updated,
          numDeletedRows: rows.deleted,
        },
      };
  }
}

/** Spark makes one kind of alteration at a time, and has no name for several. */
function describeAlter(before: Metadata, after: Metadata, { highWaterMarks }: Change): Description {
  const featureName = droppedFeature(before, after);
  if (featureName) return { name: "DROP FEATURE", parameters: { featureName, truncateHistory: "false" } };
  const [old, now] = [before.configuration, after.configuration];
  const only = (these: typeof old, those: typeof old): string[] =>
    [...walkFields(these.schema)]
      .filter(({ field }) => !fieldsById(those.schema).has(field.id))
      .map(({ path }) => dottedName(path));
  const renamed = [...walkFields(now.schema)]
    .filter(({ field }) => (fieldsById(old.schema).get(field.id)?.field.name ?? field.name) !== field.name)
    .map(({ path }) => dottedName(path));
  const set = Object.keys(now.properties).filter(
    (key) => key !== MAX_COLUMN_ID && old.properties[key] !== now.properties[key],
  );
  const unset = Object.keys(old.properties).filter((key) => !Object.hasOwn(now.properties, key));
  const constraints = (keys: string[]) =>
    keys.flatMap((key) => (CONSTRAINT.test(key) ? key.replace(CONSTRAINT, "") : []));
  const others = (keys: string[]) => keys.filter((key) => !CONSTRAINT.test(key));
  const steps = [
    { name: "ADD COLUMNS", key: "addedColumns", items: only(now, old) },
    { name: "DROP COLUMNS", key: "droppedColumns", items: only(old, now) },
    { name: "RENAME COLUMN", key: "renamedColumns", items: renamed },
    { name: "SET TBLPROPERTIES", key: "setProperties", items: others(set) },
    { name: "UNSET TBLPROPERTIES", key: "unsetProperties", items: others(unset) },
    { name: "ADD CONSTRAINT", key: "addedConstraints", items: constraints(set) },
    { name: "DROP CONSTRAINT", key: "droppedConstraints", items: constraints(unset) },
    { name: "SET TBLPROPERTIES", key: "comment", items: old.comment === now.comment ? [] : [now.comment ?? ""] },
  ].filter(({ items }) => items.length > 0);
  if (before.clustering !== after.clustering) {
    const items = clusteringColumns(after).map((id) => dottedName(fieldsById(now.schema).get(id)!.path));
    steps.push({ name: "CLUSTER BY", key: "clusterBy", items });
  }
  const otherwise =
    before.metaData.schemaString === after.metaData.schemaString && !highWaterMarks
      ? "UPGRADE PROTOCOL"
      : "CHANGE COLUMN";
  return {
    name: steps.length > 1 ? "ALTER TABLE" : (steps[0]?.name ?? otherwise),
    parameters: Object.fromEntries(steps.map(({ key, items }) => [key, JSON.stringify(items)])),
  };
}
