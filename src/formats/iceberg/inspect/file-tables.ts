// The metadata tables that are made of the entries of manifests.
import { dottedName, fieldsById, walkFields } from "../../../model/types/schema.js";
import { isPrimitiveField, spatialOf, type PrimitiveField } from "../../../model/types/types.js";
import { tupleKey, type Datum } from "../../../model/types/values.js";
import { groupBy } from "../../../util/collections.js";
import { UnsupportedError, quoted } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import type { MetadataTable } from "../../inspection.js";
import { unpackMap, type PackedMap } from "../avro/schema.js";
import { DATA, readManifestList, type ManifestFile } from "../manifest/manifest-list.js";
import {
  DELETED,
  EQUALITY_DELETES,
  POSITION_DELETES,
  readDeletedEntries,
  readManifest,
  type LiveEntry,
} from "../manifest/manifest.js";
import { lookUp } from "../manifest/metrics.js";
import type { SnapshotJson } from "../metadata/metadata.js";
import { snapshotsById } from "../metadata/snapshots.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { decodeValue } from "../util/single-value.js";
import { column, struct, tableOf, type Column } from "./columns.js";
import { everyManifest } from "./manifest-tables.js";

/** Which manifests a table is made of. */
export interface ManifestScope {
  /** Use the manifests of every snapshot, and not only of this one. */
  readonly all?: boolean;
  readonly content?: number;
  /** As in `Inspection.table`. */
  readonly locates?: boolean;
}

export function files(state: IcebergSnapshot, scope: ManifestScope): MetadataTable {
  return tableOf([...fileColumns(state, scope), ...readableMetrics(state)], () => readEntries(state, scope));
}

export function entries(state: IcebergSnapshot, scope: ManifestScope): MetadataTable {
  return tableOf<LiveEntry>(
    [
      column("status", "int", (entry) => entry.status),
      column("snapshot_id", "long", (entry) => entry.snapshot_id),
      column("sequence_number", "long", (entry) => entry.sequence_number),
      column("file_sequence_number", "long", (entry) => entry.file_sequence_number),
      ...struct("data_file", fileColumns(state, scope)),
      ...readableMetrics(state),
    ],
    () => readEntries(state, scope, true),
  );
}

export function partitions(state: IcebergSnapshot): MetadataTable {
  type Group = readonly LiveEntry[];
  const snapshots = snapshotsById(state.parts.source.metadata);
  const [partition] = partitionColumn(state);
  const sum = (content: number, key?: "record_count" | "file_size_in_bytes") => (group: Group) =>
    group.reduce((total, { data_file: file }) => total + (file.content !== content ? 0 : key ? file[key] : 1), 0);
  const snapshotOf = (entry: LiveEntry): SnapshotJson | undefined => snapshots.get(entry.snapshot_id);
  const timeOf = (entry: LiveEntry): number => snapshotOf(entry)?.["timestamp-ms"] ?? -Infinity;
  const newest = (group: Group): LiveEntry => group.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a));
  const keys: Column<Group>[] = partition
    ? [
        column("partition", partition.field.type, (group) => partition.of(group[0]!)),
        column("spec_id", "int", (group) => newest(group).spec.id),
      ]
    : [];
  return tableOf<Group>(
    [
      ...keys,
      column("record_count", "long", sum(DATA, "record_count")),
      column("file_count", "int", sum(DATA)),
      column("total_data_file_size_in_bytes", "long", sum(DATA, "file_size_in_bytes")),
      column("position_delete_record_count", "long", sum(POSITION_DELETES, "record_count")),
      column("position_delete_file_count", "int", sum(POSITION_DELETES)),
      column("equality_delete_record_count", "long", sum(EQUALITY_DELETES, "record_count")),
      column("equality_delete_file_count", "int", sum(EQUALITY_DELETES)),
      column("last_updated_at", "timestamptz", (group) => snapshotOf(newest(group))?.["timestamp-ms"]),
      column("last_updated_snapshot_id", "long", (group) => snapshotOf(newest(group))?.["snapshot-id"]),
    ],
    async () => {
      const groups = groupBy(await readEntries(state, {}), (entry) => tupleKey([partition?.of(entry) ?? null]));
      return [...groups.values()];
    },
  );
}

async function readEntries(
  state: IcebergSnapshot,
  { all, content }: ManifestScope,
  withDeleted = false,
): Promise<LiveEntry[]> {
  const { table, snapshot } = state.parts;
  const listed: ManifestFile[] = await (all ? everyManifest(state) : readManifestList(table, snapshot));
  const distinct = new Map(listed.map((manifest) => [manifest.manifest_path, manifest]));
  const wanted = [...distinct.values()].filter((manifest) => (content ?? manifest.content) === manifest.content);
  const read = await mapInParallel(wanted, async (manifest) => {
    const deleted = withDeleted && manifest.deleted_files_count !== 0 ? await readDeletedEntries(table, manifest) : [];
    return (await readManifest(table, manifest)).concat(deleted.map((entry) => ({ ...entry, status: DELETED })));
  });
  return read.flat();
}

const COUNTS = {
  column_size: "column_sizes",
  value_count: "value_counts",
  null_value_count: "null_value_counts",
  nan_value_count: "nan_value_counts",
} as const;
const BOUNDS = { lower_bound: "lower_bounds", upper_bound: "upper_bounds" } as const;

function fileColumns(state: IcebergSnapshot, { locates }: ManifestScope): Column<LiveEntry>[] {
  const { paths } = state.parts.table.resolved;
  const path = (name: "file_path" | "referenced_data_file"): Column<LiveEntry> =>
    column(name, "string", ({ data_file: { [name]: recorded } }) =>
      locates && recorded ? paths.resolve(recorded) : recorded,
    );
  type Plain = Exclude<keyof LiveEntry["data_file"], `${string}_counts` | `${string}_bounds` | "column_sizes">;
  const plain = (name: Plain, type: string): Column<LiveEntry> => column(name, type, (entry) => entry.data_file[name]);
  const counts = (map?: PackedMap): Datum | undefined =>
    map && unpackMap(map, "long").map(([id, count]) => [id, BigInt(count as number)]);
  return [
    plain("content", "int"),
    path("file_path"),
    column("file_format", "string", (entry) => entry.data_file.file_format.toUpperCase()),
    column("spec_id", "int", (entry) => entry.spec.id),
    ...partitionColumn(state),
    plain("record_count", "long"),
    plain("file_size_in_bytes", "long"),
    ...Object.values(COUNTS).map((key) =>
      column<LiveEntry>(key, "map<int, long>", (entry) => counts(entry.data_file[key])),
    ),
    ...Object.values(BOUNDS).map((key) =>
      column<LiveEntry>(key, "map<int, binary>", ({ data_file: { [key]: map } }) => map && unpackMap(map, "bytes")),
    ),
    plain("key_metadata", "binary"),
    column("split_offsets", "list<long>", (entry) => entry.data_file.split_offsets?.map(BigInt)),
    plain("equality_ids", "list<int>"),
    plain("sort_order_id", "int"),
    plain("first_row_id", "long"),
    path("referenced_data_file"),
    plain("content_offset", "long"),
    plain("content_size_in_bytes", "long"),
  ];
}

/** One struct for all the table's specs. A field has its newest name, and is null for a file whose spec lacks it. */
function partitionColumn({ parts: { table }, configuration }: IcebergSnapshot): Column<LiveEntry>[] {
  const members = new Map<number, Column<LiveEntry>>();
  for (const spec of [...table.resolved.specs].sort((a, b) => a.id - b.id)) {
    spec.fields.forEach(({ name, sourceId, transform, type }, index) => {
      if (!fieldsById(configuration.schema).has(sourceId)) return;
      const { id } = spec.tuple[index]!;
      // Format version 1 keeps a dropped field, as void, but the old files still have values of its old type.
      const kept = (transform.kind === "void" && members.get(id)?.field.type) || type;
      const valueOf = (entry: LiveEntry): Datum | undefined => {
        if (transform.kind !== "unknown")
          return entry.data_file.partition[entry.spec.tuple.findIndex((it) => it.id === id)];
        throw new UnsupportedError(`The partition transform ${quoted(transform.name)} has no known type.`);
      };
      members.set(id, column(name, kept, valueOf));
    });
  }
  const inOrder = [...members].sort(([a], [b]) => a - b).map(([, member]) => member);
  return struct("partition", inOrder);
}

/** The metrics of each column by its name, with bounds in the column's own type. */
function readableMetrics({ configuration }: IcebergSnapshot): Column<LiveEntry>[] {
  const metricsOf = ({ id, type }: PrimitiveField): Column<LiveEntry>[] => [
    ...Object.entries(COUNTS).map(([name, key]) =>
      column<LiveEntry>(name, "long", (entry) => lookUp(entry.data_file[key], "long", id)?.number()),
    ),
    ...Object.entries(BOUNDS).map(([name, key]) =>
      column<LiveEntry>(name, spatialOf(type) ? "binary" : type, (entry) => {
        const bytes = lookUp(entry.data_file[key], "bytes", id)?.bytes();
        return bytes && decodeValue(type, bytes);
      }),
    ),
  ];
  const leaves = [...walkFields(configuration.schema)].flatMap(({ field, path }) =>
    isPrimitiveField(field) ? struct(dottedName(path), metricsOf(field)) : [],
  );
  return struct(
    "readable_metrics",
    leaves.sort((a, b) => (a.field.name < b.field.name ? -1 : 1)),
  );
}
