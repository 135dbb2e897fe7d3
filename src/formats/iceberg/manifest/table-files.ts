import type { Store } from "../../../storage/store.js";
import type { AvroFiles } from "../avro/files.js";
import type { ResolvedMetadata } from "../metadata/resolved-metadata.js";
import type { SnapshotJson } from "../metadata/metadata.js";

/** What it takes to read the files of one version of a table. */
export interface TableFiles {
  readonly store: Store;
  /** Takes the failures that are not thrown. */
  readonly warn?: (code: "ORPHAN_NOT_DELETED" | "METADATA_IGNORED", error: unknown) => void;
  readonly avro: AvroFiles;
  readonly resolved: ResolvedMetadata;
  /** All the snapshots in the metadata. Their summaries show which engine wrote a manifest. */
  readonly snapshots: readonly SnapshotJson[];
}
