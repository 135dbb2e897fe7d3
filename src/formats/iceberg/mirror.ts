import type { Change } from "../../model/table/change.js";
import { quoted } from "../../util/errors.js";
import { dottedName, fieldsById, walkFields } from "../../model/types/schema.js";
import { formatType, mapChildren, type Field } from "../../model/types/types.js";
import type { Attempt } from "../format.js";
import { stringifyJson } from "../codecs/json.js";
import {
  cannotFollow,
  type MirrorChange,
  type MirrorConfiguration,
  type MirrorFormat,
  type MirrorTarget,
  type SharedFile,
} from "../mirror.js";
import { attemptOnce } from "../publish.js";
import { ResolvedMetadata } from "./metadata/resolved-metadata.js";
import { IcebergFile } from "./snapshot/data-file.js";
import { checkNames } from "./metadata/features.js";
import { DATA } from "./manifest/manifest-list.js";
import type { LiveEntry } from "./manifest/manifest.js";
import { metricsModes } from "./metadata/metrics-modes.js";
import { evolveNameMapping, NAME_MAPPING, parseNameMapping } from "./metadata/name-mapping.js";
import { locationToRecord } from "./metadata/paths.js";
import { addSchema } from "./evolve/schema-evolution.js";
import { fieldsToJson } from "./metadata/schema-json.js";
import { canBecome } from "./metadata/schema.js";
import { IcebergSnapshot } from "./snapshot/snapshot.js";
import { encodeMetrics } from "./manifest/metrics.js";
import { applyUpdates, type Update } from "./metadata/updates.js";
import { translate } from "./mirror-translation.js";

const PROPERTIES = {
  // Engines then refuse to expire snapshots, remove orphans or purge the table, any of which would delete shared files.
  "gc.enabled": "false",
  // Under any other mode Spark answers min() and max() from the bounds, and a mirror's bounds may not be actual values.
  // Spark still prunes by them.
  "write.metadata.metrics.default": "counts",
};

export const icebergMirror: MirrorFormat<IcebergSnapshot> = {
  translate,
  keepsFiles,
  publish: publishMirror,
  pythonToOpen: (_, url) => `pyiceberg.table.StaticTable.from_metadata(${url})`,
};

/**
 * Existing manifests are reused under the new schema, so the mirror accepts only the changes that Iceberg allows any
 * table.
 */
function keepsFiles(head: IcebergSnapshot, { schema, partitioning }: MirrorConfiguration): boolean {
  const { spec, schema: before } = head.configuration;
  const [from, to] = [spec.fields, partitioning].map((fields) => fields.map(({ sourceId }) => sourceId).join());
  const isShadowed = spec.fields.some(({ name, sourceId }) => schema.some((f) => f.name === name && f.id !== sourceId));
  if (from !== to || isShadowed) throw cannotFollow("the partition columns have changed");
  const names = parseNameMapping(nameMappingFor(head, schema), "the mirror");
  for (const { field, path } of walkFields(schema)) {
    const column = quoted(dottedName(path));
    if (!names.get(field.id)?.includes(field.physicalName)) throw cannotFollow(`column ${column} has a new field id`);
    const old = fieldsById(before).get(field.id)?.field.type ?? field.type;
    if (!canBecome(old, field.type)) {
      throw cannotFollow(`column ${column} has changed from ${formatType(old)} to ${formatType(field.type)}`);
    }
  }
  return true;
}

function nameMappingFor(head: IcebergSnapshot | undefined, schema: readonly Field[]): string {
  const stored = (field: Field): Field => ({
    ...field,
    name: field.physicalName,
    type: mapChildren(field.type, stored),
  });
  return evolveNameMapping(head?.configuration.properties[NAME_MAPPING] ?? "[]", schema.map(stored));
}

async function publishMirror(
  { format }: MirrorTarget<IcebergSnapshot>,
  head: IcebergSnapshot | undefined,
  { id, configuration: { schema, partitioning }, ...change }: MirrorChange,
): Promise<Attempt> {
  const properties = { ...PROPERTIES, ...change.properties, [NAME_MAPPING]: nameMappingFor(head, schema) };
  const base = head ? altered(head, schema, properties) : format.draft({ schema, partitioning, properties });
  const { resolved } = base.parts.table;
  const modes = metricsModes({ ...resolved.configuration, properties: {} });
  const added = change.added.map((shared) => {
    const { location, partition, rows, size, metrics, allDeleted } = shared;
    const data_file = {
      ...{ content: DATA, file_path: locationToRecord(location), file_format: "PARQUET", partition },
      ...{ record_count: rows, file_size_in_bytes: size, ...encodeMetrics(metrics, modes) },
    };
    // The file is in no manifest yet. A commit reads only these two members of an added file's entry.
    const file = new IcebergFile({ spec: resolved.configuration.spec, data_file } as LiveEntry, resolved);
    return { file, shared, newlyDeleted: allDeleted };
  });
  const withDeletes = [...change.withDeletes, ...added.filter(({ newlyDeleted }) => newlyDeleted.count > 0)];
  const live = (files: readonly SharedFile[]): number => files.reduce((n, it) => n + it.rows - it.allDeleted.count, 0);
  const onlyAdds = change.removed.length + withDeletes.length === 0;
  const commit: Change = {
    ...{ id, operation: onlyAdds ? "append" : "overwrite", isolation: "serializable", blind: false },
    added: added.map(({ file }) => Object.assign(file, { rows: file.rows!, relativePath: "", metrics: new Map() })),
    removed: change.removed,
    withDeletes: withDeletes.map(({ file, shared, newlyDeleted }) => ({
      file,
      allDeleted: shared.allDeleted,
      newlyDeleted,
    })),
    ...{ changeFiles: [], appVersions: [], rows: { inserted: live(change.added), updated: 0, deleted: 0 } },
  };
  const prepared = await format.prepare(base, commit);
  return attemptOnce(
    () => prepared.attempt(head ?? base),
    () => prepared.abandon(),
  );
}

/** Alters the mirror directly. `alter` would assign new field ids, but the owner's files already carry their own. */
function altered(head: IcebergSnapshot, schema: readonly Field[], properties: Record<string, string>): IcebergSnapshot {
  const { source, table } = head.parts;
  const { metadata: before, location } = source;
  checkNames(schema, before["format-version"]);
  const updates: Update[] = [{ action: "set-properties", updates: properties }];
  const fields = fieldsToJson(schema);
  if (stringifyJson(fields) !== stringifyJson(fieldsToJson(head.configuration.schema))) {
    const last = [...fieldsById(schema).keys()].reduce((a, b) => Math.max(a, b), before["last-column-id"] ?? 0);
    updates.push(...addSchema(before, { type: "struct", fields }, last));
  }
  const metadata = applyUpdates(before, updates, before["last-updated-ms"]);
  const resolved = new ResolvedMetadata(metadata, metadata["current-schema-id"], table.resolved.paths.root, location);
  const parts = { source: { location, metadata }, table: { ...table, resolved }, altered: { origin: head, updates } };
  return new IcebergSnapshot({ ...head.parts, ...parts });
}
