// The metadata tables that have a row for each manifest.
import { partitionText, type PartitionField } from "../../../model/table/partitioning.js";
import { isTimestamp, isZoned } from "../../../model/types/types.js";
import { mapInParallel } from "../../../util/parallel.js";
import type { MetadataTable } from "../../inspection.js";
import { DATA, DELETES, readManifestList, type ManifestFile } from "../manifest/manifest-list.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { decodeValue } from "../util/single-value.js";
import { column, tableOf, type Column } from "./columns.js";

type Referenced = ManifestFile & { readonly referencedBy: bigint };

/** The manifests of every snapshot that is kept, once for each that has them. */
export async function everyManifest({ parts: { table } }: IcebergSnapshot): Promise<Referenced[]> {
  const lists = await mapInParallel(table.snapshots, async (snapshot) =>
    (await readManifestList(table, snapshot)).map((it) => ({ ...it, referencedBy: snapshot["snapshot-id"] })),
  );
  return lists.flat();
}

export function manifests(state: IcebergSnapshot): MetadataTable {
  return tableOf(manifestColumns(state), () => readManifestList(state.parts.table, state.parts.snapshot));
}

export function allManifests(state: IcebergSnapshot): MetadataTable {
  return tableOf<Referenced>(
    [
      ...manifestColumns(state),
      column("reference_snapshot_id", "long", (manifest) => manifest.referencedBy),
      column("key_metadata", "binary", (manifest) => manifest.key_metadata),
    ],
    () => everyManifest(state),
  );
}

function manifestColumns({ parts: { table } }: IcebergSnapshot): Column<ManifestFile>[] {
  const counts = (kind: string, content: number): Column<ManifestFile>[] =>
    (["added", "existing", "deleted"] as const).map((status) =>
      column(`${status}_${kind}_files_count`, "int", (it) =>
        it.content === content ? it[`${status}_files_count`] : 0,
      ),
    );
  return [
    column("content", "int", (manifest) => manifest.content),
    column("path", "string", (manifest) => manifest.manifest_path),
    column("length", "long", (manifest) => manifest.manifest_length),
    column("partition_spec_id", "int", (manifest) => manifest.partition_spec_id),
    column("added_snapshot_id", "long", (manifest) => manifest.added_snapshot_id),
    ...counts("data", DATA),
    ...counts("delete", DELETES),
    column(
      "partition_summaries",
      "list<struct<contains_null: boolean, contains_nan: boolean, lower_bound: string, upper_bound: string>>",
      ({ partitions, partition_spec_id: specId }) =>
        partitions?.map((summary, index) => {
          const field = table.resolved.spec(specId).fields[index]!;
          const bounds = [summary.lower_bound, summary.upper_bound].map((bound) => boundText(field, bound));
          return [summary.contains_null, summary.contains_nan ?? null, ...bounds];
        }),
    ),
  ];
}

/** A bound as Iceberg's Java library shows it. */
function boundText(field: PartitionField, bytes: Uint8Array | undefined): string {
  const value = bytes && decodeValue(field.type, bytes);
  if (value === undefined) return "null";
  if (typeof value === "object") return Buffer.from(value).toString("base64");
  const text = partitionText(field, value);
  if (!isTimestamp(field.type)) return text;
  const local = text.replace(/Z$/, "").replace(/(\.\d*?)0+$/, "$1");
  return local.replace(/\.$/, "") + (isZoned(field.type) ? "+00:00" : "");
}
