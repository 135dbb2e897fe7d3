import { toUtf8 } from "../../util/bytes.js";
import type { Environment } from "../../util/environment.js";
import { fieldsById, walkFields } from "../../model/types/schema.js";
import { formatType, isPrimitive, type Schema } from "../../model/types/types.js";
import { VARVE_VERSION } from "../../util/version.js";
import type { Attempt } from "../format.js";
import type { MirrorChange, MirrorConfiguration, MirrorFormat, MirrorTarget, SharedFile } from "../mirror.js";
import { attemptOnce, publish } from "../publish.js";
import { warnOf } from "../../util/events/warnings.js";
import { uriOf, type VectorDescriptor } from "./log/actions.js";
import { checkConfiguration } from "./metadata/validation.js";
import { ENGINE } from "./log/commit-counts.js";
import { withCommitInfo } from "./commit/commit-actions.js";
import { checkpointIfDue } from "./commit/commit.js";
import { recordWidening } from "./evolve/schema-evolution.js";
import { removalsOf } from "./commit/file-actions.js";
import { headerOf } from "./metadata/header.js";
import { actionLine } from "./log/log-file.js";
import { commitLocation, logOf } from "./log/log.js";
import { metadataOf } from "./metadata/metadata.js";
import { formatPartition } from "./files/partition-values.js";
import { featuresForFields, protocolFor } from "./evolve/protocol-upgrade.js";
import { formatSchema, MAX_COLUMN_ID } from "./metadata/schema.js";
import type { DeltaSnapshot } from "./snapshot/snapshot.js";
import { loosenStatistics, statisticsWriter } from "./files/statistics-writer.js";
import type { Metadata } from "./metadata/table-configuration.js";
import { vectorFile } from "./snapshot/deletion-vectors.js";
import { translate } from "./mirror-translation.js";

/**
 * Readers ignore writer features and no writer knows this one, so every engine can read the mirror and none can change
 * it.
 */
const READ_ONLY_FEATURE = "varveMirror";

export const deltaMirror: MirrorFormat<DeltaSnapshot> = {
  translate,
  keepsFiles,
  publish: publishMirror,
  pythonToOpen: (path) => `deltalake.DeltaTable(${path})`,
};

/**
 * Partition values and statistics are stored as text under physical names, so those names and their types must not
 * change.
 */
function keepsFiles(head: DeltaSnapshot, { schema, mapping, partitioning }: MirrorConfiguration): boolean {
  const { metadata } = head;
  const [before, after] = [leafTypes(head.configuration.schema), leafTypes(schema)];
  const columns = partitioning.map(({ sourceId }) => fieldsById(schema).get(sourceId)!.field);
  const [from, to] = [metadata.partitionColumns, columns].map((fields) => fields.map((it) => it.physicalName));
  return (
    (metadata.mapping === "id") === (mapping === "id") &&
    JSON.stringify(from) === JSON.stringify(to) &&
    [...after].every(([path, type]) => (before.get(path) ?? type) === type)
  );
}

function leafTypes(schema: Schema): Map<string, string> {
  const leaves = [...walkFields(schema)].filter(({ field }) => isPrimitive(field.type));
  return new Map(
    leaves.map(({ field, path }) => [JSON.stringify(path.map((it) => it.physicalName)), formatType(field.type)]),
  );
}

async function publishMirror(
  { format, store, environment, emit }: MirrorTarget<DeltaSnapshot>,
  head: DeltaSnapshot | undefined,
  change: MirrorChange,
): Promise<Attempt> {
  const now = Math.floor(environment.now());
  const location = commitLocation(logOf(format.root, store), (head?.version ?? -1) + 1);
  const files = [...change.withDeletes.map(({ shared }) => shared), ...change.added];
  const withDeletes = files.filter(({ allDeleted }) => allDeleted.count > 0);
  const metadata = metadataFor(head?.metadata, change, withDeletes.length > 0, location, environment);

  const vectors = new Map<SharedFile, VectorDescriptor>();
  const masks = withDeletes.map(({ allDeleted }) => allDeleted);
  const stored = masks.length > 0 ? vectorFile(format.root, environment.uuid(), masks) : undefined;
  withDeletes.forEach((file, index) => vectors.set(file, stored!.vectors[index]!));
  const statisticsOf = statisticsWriter(metadata);
  const adds = files.map((file) => {
    const [{ stats, tags }, deletionVector] = [statisticsOf(file), vectors.get(file)];
    return {
      ...{ path: uriOf(file.location), partitionValues: formatPartition(metadata.partitionColumns, file.partition) },
      ...{ size: file.size, modificationTime: now, dataChange: true, tags, deletionVector },
      stats: deletionVector ? loosenStatistics(stats) : stats,
    };
  });
  // A commit may not name one path and vector twice, and an `add` takes the place of an earlier one by itself.
  const plain = new Set(files.filter((file) => !vectors.has(file)).map((file) => file.location));
  const removed = [...change.removed, ...change.withDeletes.map(({ file }) => file)].filter(
    (file) => file.deletes.length > 0 || !plain.has(file.location),
  );
  const info = {
    ...{ timestamp: now, txnId: change.id, readVersion: head?.version },
    ...{ operation: "CONVERT", operationParameters: {}, engineInfo: `${ENGINE}${VARVE_VERSION}` },
  };
  const text = withCommitInfo(info, [
    actionLine("protocol", metadata.protocol),
    actionLine("metaData", metadata.metaData),
    ...removalsOf({ removed, withDeletes: [], operation: "overwrite" }, now).map((record) =>
      actionLine("remove", record),
    ),
    ...adds.map((record) => actionLine("add", record)),
  ]);
  const failure = await attemptOnce(
    async () => {
      if (stored) await store.put(stored.location, stored.bytes);
      return publish(store, location, toUtf8(text));
    },
    async () => stored && store.delete(stored.location).catch(warnOf(emit, "ORPHAN_NOT_DELETED", format.root)),
  );
  if (failure) return failure;
  const committed = await format.load({ version: (head?.version ?? -1) + 1 });
  await checkpointIfDue(committed, now);
  return { outcome: "committed", state: committed };
}

/** The mirror's metadata, with the lowest reader version that this version and the earlier ones need. */
function metadataFor(
  before: Metadata | undefined,
  { configuration: { schema, mapping, partitioning, widened }, properties }: MirrorChange,
  hasVectors: boolean,
  origin: string,
  environment: Environment,
): Metadata {
  const mapped = mapping !== "none";
  checkConfiguration(schema, mapped, {});
  const needs = { columnMapping: mapped, deletionVectors: hasVectors, typeWidening: widened.size > 0 };
  const features = [
    READ_ONLY_FEATURE,
    ...(before?.features ?? []),
    ...featuresForFields(walkFields(schema)),
    ...Object.entries(needs).flatMap(([name, isNeeded]) => (isNeeded ? name : [])),
  ];
  const highest = [...walkFields(schema)].reduce(
    (id, { field }) => Math.max(id, field.id),
    Number(before?.configuration.properties[MAX_COLUMN_ID] ?? 0),
  );
  const columnMetadata = new Map<number, Readonly<Record<string, unknown>>>();
  for (const { field, path } of walkFields(schema))
    for (const type of widened.get(field.id) ?? []) recordWidening(columnMetadata, path, { ...field, type }, field);
  const record = {
    id: before?.metaData.id ?? environment.uuid(),
    format: { provider: "parquet", options: {} },
    schemaString: formatSchema(schema, mapped, columnMetadata),
    partitionColumns: partitioning.map(({ name }) => name),
    configuration: {
      ...properties,
      ...(features.includes("deletionVectors") && { "delta.enableDeletionVectors": "true" }),
      ...(mapped && { "delta.columnMapping.mode": mapping, [MAX_COLUMN_ID]: String(highest) }),
    },
    createdTime: before?.metaData.createdTime ?? Math.floor(environment.now()),
  };
  return metadataOf(headerOf(protocolFor(features, {}), record, origin), undefined, schema);
}
