import { UnsupportedError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { compareFiles, type Restoration } from "../../restoration.js";
import { logicalKey } from "../log/actions.js";
import type { DeltaFile } from "../snapshot/data-file.js";
import { formatClustering } from "../metadata/clustering.js";
import { assertWritable } from "../metadata/features.js";
import { upgradeProtocol } from "../evolve/protocol-upgrade.js";
import { assignsRowIds } from "./row-tracking.js";
import { MAX_COLUMN_ID } from "../metadata/schema.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { vectorFileOf } from "../snapshot/deletion-vectors.js";
import { marksFor, withHighWaterMarks } from "../metadata/high-water-marks.js";

/** These properties are promises about the table's whole history, so they keep their present values. */
const KEPT_PROPERTIES =
  /^delta\.(appendOnly$|enableRowTracking$|rowTracking|enableInCommitTimestamps$|inCommitTimestamp|requireCheckpointProtection)/i;

/**
 * The features that those properties enable. No version needs them to be read, so a restore does not add back one that
 * was dropped.
 */
const KEPT_FEATURES = ["rowTracking", "inCommitTimestamp", "checkpointProtection"];

/** The log only grows: a restore is a commit that adds the target's files and metadata again. */
export async function planRestore(head: DeltaSnapshot, target: DeltaSnapshot): Promise<Restoration> {
  const filesOf = async (state: DeltaSnapshot) => (await state.files(ALL_ROWS)).files as readonly DeltaFile[];
  const wanted = await filesOf(target);
  const { returning, removed } = compareFiles(await filesOf(head), wanted, ({ action }) => logicalKey(action));
  const needs = new Set(
    wanted.flatMap(({ location, action }) => [location, vectorFileOf(head.log.root, action) ?? location]),
  );

  const record = restoredMetaData(head.metadata, target.metadata);
  const clustering = restoredClustering(head.metadata, target.metadata);
  const isSameDefinition = clustering === undefined && meaningOf(record) === meaningOf(head.metadata.metaData);
  if (returning.length + removed.length === 0 && isSameDefinition) {
    return { state: head, returning, removed, needs };
  }
  assertWritable(head.metadata, removed.length > 0);
  if (head.metadata.features.has("clustering") && target.metadata.partitionColumns.length > 0) {
    throw new UnsupportedError(`Version ${target.version} is partitioned, which a clustered table cannot become.`);
  }
  const uncounted = returning.filter((file) => file.rows === undefined);
  if (uncounted.some((file) => file.deletes.length > 0 || assignsRowIds(head.metadata))) {
    throw new UnsupportedError(
      `Row tracking and deletion vectors need each file's row count, and version ${target.version} lacks some.`,
    );
  }
  const features = [...target.metadata.features].filter((name) => !KEPT_FEATURES.includes(name));
  const protocol = upgradeProtocol(head.metadata.protocol, features, {});
  return { state: head.altered(protocol, record, undefined, clustering), returning, removed, needs };
}

/**
 * The clustering domain to write, or undefined if it is unchanged. A restore keeps the `clustering` feature, which
 * needs its domain, so a target without clustering gets an empty list of columns.
 */
function restoredClustering(present: Metadata, target: Metadata): string | undefined {
  const none = formatClustering([], []);
  return (target.clustering ?? none) === (present.clustering ?? none) ? undefined : (target.clustering ?? none);
}

function restoredMetaData(present: Metadata, target: Metadata): Metadata["metaData"] {
  const configuration = Object.fromEntries([
    ...Object.entries(target.configuration.properties).filter(([key]) => !KEPT_PROPERTIES.test(key)),
    ...Object.entries(present.configuration.properties).filter(([key]) => KEPT_PROPERTIES.test(key)),
  ]);
  // `maxColumnId` must not go down: an id that was assigned twice would show a dropped column's values in a new column.
  const ids = [present, target].map(({ configuration }) => Number(configuration.properties[MAX_COLUMN_ID]));
  if (ids.some(Number.isSafeInteger)) {
    configuration[MAX_COLUMN_ID] = String(Math.max(...ids.filter(Number.isSafeInteger)));
  }
  // Nor may a high-water mark go back: the values given out since may be known outside the table.
  return { ...withHighWaterMarks(target, marksFor(target, present)), id: present.metaData.id, configuration };
}

function meaningOf({ schemaString, partitionColumns, configuration, description }: Metadata["metaData"]): string {
  const properties = Object.entries(configuration ?? {}).filter(([, value]) => value !== null);
  return JSON.stringify([schemaString, partitionColumns ?? [], description, properties.sort()]);
}
