import { ALL_ROWS } from "../../../model/table/predicate.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import type { Inspection, MetadataTable, MetadataTableName, SnapshotRecord } from "../../inspection.js";
import { DATA, DELETES } from "../manifest/manifest-list.js";
import { SOURCE_SNAPSHOT_ID } from "../manifest/summary.js";
import { ancestorsOf, incompatibleColumn } from "../metadata/snapshot-refs.js";
import { parentIdOf, select } from "../metadata/snapshots.js";
import { IcebergFile } from "../snapshot/data-file.js";
import { planFiles } from "../snapshot/plan.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { entries, files, partitions } from "./file-tables.js";
import { history, metadataLogEntries, refs, snapshots } from "./history-tables.js";
import { allManifests, manifests } from "./manifest-tables.js";

const TABLES: Readonly<Record<MetadataTableName, (state: IcebergSnapshot, locates: boolean) => MetadataTable>> = {
  history,
  snapshots,
  refs,
  metadata_log_entries: metadataLogEntries,
  manifests,
  partitions,
  entries: (state, locates) => entries(state, { locates }),
  files: (state, locates) => files(state, { locates }),
  data_files: (state, locates) => files(state, { locates, content: DATA }),
  delete_files: (state, locates) => files(state, { locates, content: DELETES }),
  all_manifests: allManifests,
  all_entries: (state, locates) => entries(state, { locates, all: true }),
  all_files: (state, locates) => files(state, { locates, all: true }),
  all_data_files: (state, locates) => files(state, { locates, all: true, content: DATA }),
  all_delete_files: (state, locates) => files(state, { locates, all: true, content: DELETES }),
};

export const icebergInspection: Inspection<IcebergSnapshot> = {
  table: (name, state, locates) => TABLES[name](state, locates),
  recordedPath: (file) => (file instanceof IcebergFile ? file.entry.data_file.file_path : file.location),
  ancestors,

  async planCherryPick(head, snapshotId) {
    const { source, table } = head.parts;
    const { metadata } = source;
    const snapshot = select(metadata, { snapshotId }).snapshot!;
    const wapId = snapshot.summary?.["wap.id"];
    const publishes = ({ id, summary }: SnapshotRecord): boolean =>
      id === snapshotId ||
      summary[SOURCE_SNAPSHOT_ID] === String(snapshotId) ||
      (wapId !== undefined && [summary["wap.id"], summary["published-wap-id"]].includes(wapId));
    const published = ancestors(head).find(publishes);
    if (published) throw new InputError(`Snapshot ${snapshotId} has been published, as snapshot ${published.id}.`);
    if (head.snapshotId !== undefined && parentIdOf(snapshot) === head.snapshotId) return "fast-forward";
    if (snapshot.summary?.operation !== "append") {
      throw new UnsupportedError(
        `Snapshot ${snapshotId} is no append, and does not directly follow the current one, so it cannot be cherry-picked.`,
      );
    }
    const column = incompatibleColumn(metadata, snapshot, metadata["current-schema-id"]);
    if (column !== undefined)
      throw new InputError(`Column ${quoted(column)} of snapshot ${snapshotId} may not fit the table.`, { column });
    const live = (await planFiles(table, snapshot, ALL_ROWS)).files as readonly IcebergFile[];
    return live.filter(({ entry }) => entry.snapshot_id === snapshotId);
  },
};

function ancestors({ parts: { source }, snapshotId }: IcebergSnapshot): SnapshotRecord[] {
  return ancestorsOf(source.metadata, snapshotId).map((snapshot) => {
    return { id: snapshot["snapshot-id"], timestamp: snapshot["timestamp-ms"], summary: snapshot.summary ?? {} };
  });
}
