import { assignIds } from "../../model/types/schema.js";
import type { Schema } from "../../model/types/types.js";
import { sumBy } from "../../util/collections.js";
import type { Session } from "../duckdb/engine.js";
import { writeQuery } from "../write/write-files.js";
import type { ExportedRows } from "./exported-rows.js";
import { fillFolder } from "./folder-claim.js";
import { hiveFolder, keyColumns } from "./hive-folders.js";
import { folderEncoding, type FolderExportOptions } from "./options.js";
import { asExported } from "./parquet-export.js";
import { withTargetName, type Target } from "./target.js";
import { exportTextParts, PART_BYTES } from "./text-parts.js";

/** Writes rows as the files of a folder, and returns their number. */
export async function exportFolder(target: Target, rows: ExportedRows, options: FolderExportOptions): Promise<number> {
  const encoding = folderEncoding(options);
  const columns: Schema = assignIds(rows.columns.map((field) => asExported(field)));
  const keys = keyColumns(columns, options.partitionBy ?? []);

  /** The files are written as those of a table that does not store its partition columns. */
  const exportParquetParts = async (session: Session, willWrite: (location: string) => void): Promise<number> => {
    const fields = keys.map(({ id, name, type }) => ({
      name,
      type,
      sourceId: id,
      transform: { kind: "identity" as const },
    }));
    const files = await writeQuery(session, await rows.query(session), {
      store: target.store,
      environment: target.environment,
      root: target.location,
      configuration: {
        schema: columns,
        spec: { id: 0, fields },
        properties: {},
        layout: { matchBy: "name", writesFieldIds: false, storesPartitionColumns: false, emptyPartitionIsNull: false },
      },
      settings: { dataFolder: "", targetFileSize: PART_BYTES, defaultCompression: "snappy", retry: {} },
      folderOf: (partition) => hiveFolder(keys, partition),
      willWrite,
    });
    return sumBy(files, (file) => file.rows);
  };

  return fillFolder(target, options.overwrite ?? false, (willWrite) =>
    target.engine.withSession(target.signal, (session) =>
      encoding.format === "parquet"
        ? exportParquetParts(session, willWrite)
        : exportTextParts(session, { ...rows, columns }, { target, keys, encoding, options, willWrite }),
    ),
  ).catch((error: unknown) => {
    throw withTargetName(error, target);
  });
}
