// The metadata tables that have the same columns in both formats.
import type { MetadataTableName } from "../../formats/inspection.js";
import { sizeOf, type DataFile } from "../../model/table/data-file.js";
import { NO_FILTER } from "../../engine/expression/filter.js";
import { partitionTexts } from "../../table/read/table-files.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import type { View } from "../../table/read/scan.js";
import type { Table } from "../../table/table.js";
import { groupBy, sumBy } from "../../util/collections.js";
import { rowsOf } from "../session/results.js";
import { currentSignal } from "../../storage/cancellation.js";

export interface CommonTable {
  readonly columns: string;
  readonly rows: (table: Table, view: () => Promise<View>) => Promise<readonly object[]>;
  /**
   * The columns that match a row with the row of Iceberg's own table of the same name, each mapped to its name there.
   */
  readonly keys: Readonly<Record<string, string>>;
}

const snakeCased = (object: object): object =>
  Object.fromEntries(
    Object.entries(object).map(([key, value]) => [
      key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      value,
    ]),
  );

const HISTORY = `version long, snapshot_id long, timestamp timestamptz, operation string, rows_inserted long, rows_updated long,
  rows_deleted long, files_added long, files_removed long, filter string, engine string, commit_id string`;

const commitsOf = async (table: Table, limit?: number): Promise<object[]> =>
  (await table.history({ limit, signal: currentSignal() })).map(snakeCased);

export async function historyOf(table: Table, limit?: number): Promise<ScanTasks> {
  return rowsOf(HISTORY, await commitsOf(table, limit));
}

export const COMMON_TABLES: Readonly<Partial<Record<MetadataTableName, CommonTable>>> = {
  history: {
    columns: HISTORY,
    keys: { snapshot_id: "snapshot_id", timestamp: "made_current_at" },
    rows: (table) => commitsOf(table),
  },

  snapshots: {
    columns: "committed_at timestamptz, snapshot_id long, version long, operation string",
    keys: { snapshot_id: "snapshot_id" },
    async rows(table) {
      // In a format with refs, not every entry of the history is a snapshot. A restore repeats an earlier snapshot, and
      // an alteration makes one only if it has a summary, which names its engine.
      const entries = (await table.history({ signal: currentSignal() })).filter(
        ({ operation, engine }) => !table.context.format.refs || operation !== "alter" || engine !== undefined,
      );
      const commits = new Map(entries.map((entry) => [entry.snapshotId ?? entry.version, entry]));
      return Array.from(commits.values(), (entry) => ({ ...snakeCased(entry), committed_at: entry.timestamp }));
    },
  },

  refs: {
    columns: `name string, type string, version long, snapshot_id long, max_ref_age_ms long, max_snapshot_age_ms long,
      min_snapshots_to_keep int`,
    keys: { name: "name" },
    rows: async (table) => (await table.refs({ signal: currentSignal() })).map(snakeCased),
  },

  files: {
    columns:
      "file_path string, partition map<string, string>, record_count long, file_size_in_bytes long, has_deletes boolean",
    keys: { file_path: "file_path" },
    rows: async (_, view) =>
      (await filesOf(view)).map((file) => ({
        file_path: file.location,
        partition: partitionTexts(file),
        record_count: file.rows,
        file_size_in_bytes: file.size,
        has_deletes: file.deletes.length > 0,
      })),
  },

  partitions: {
    columns: "partition map<string, string>, record_count long, file_count long, total_data_file_size_in_bytes long",
    keys: { partition: "partition" },
    async rows(_, view) {
      const groups = groupBy(await filesOf(view), (file) => JSON.stringify([...partitionTexts(file)]));
      return Array.from(groups.values(), (files) => ({
        partition: partitionTexts(files[0]!),
        record_count: files.some(({ rows }) => rows === undefined) ? undefined : sumBy(files, ({ rows }) => rows!),
        file_count: files.length,
        total_data_file_size_in_bytes: sizeOf(files),
      }));
    },
  },
};

async function filesOf(view: () => Promise<View>): Promise<readonly DataFile[]> {
  return (await (await view()).files(NO_FILTER)).files;
}
