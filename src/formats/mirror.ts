import type { DataFile } from "../model/table/data-file.js";
import type { FileLayout, TableConfiguration } from "../model/table/configuration.js";
import { InputError } from "../util/errors.js";
import type { Partition, PartitionField } from "../model/table/partitioning.js";
import type { RowMask } from "../model/table/row-mask.js";
import type { ColumnMetrics } from "../model/table/statistics.js";
import type { Schema, Type } from "../model/types/types.js";
import type { Attempt, FormatContext, TableFormat } from "./format.js";
import type { TableSnapshot } from "./snapshot.js";

/** The mirror's folder inside the owning table's. Both formats' cleanup skips folders that start with an underscore. */
export const MIRROR_FOLDER = "_varve_mirror";

/** The part of the seam that writes one format's metadata over files that a table of the other format owns. */
export interface MirrorFormat<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Describes the owner in this format, or throws if it cannot. `before` is the mirror's configuration so far. */
  translate(owner: TableConfiguration, files: OwnerFiles, before: TableConfiguration | undefined): Translation;
  /** Whether the file records in `head` stay valid under the new configuration. Throws if the mirror cannot use it. */
  keepsFiles(head: Snapshot, configuration: MirrorConfiguration): boolean;
  /** Tries to publish the change directly after `head`, or as the mirror's first version. */
  publish(target: MirrorTarget<Snapshot>, head: Snapshot | undefined, change: MirrorChange): Promise<Attempt>;
  /** A line of Python that opens the mirror. The path and the URL are string literals. */
  pythonToOpen(path: string, url: string): string;
}

export interface MirrorTarget<Snapshot extends TableSnapshot = TableSnapshot> extends FormatContext {
  readonly format: TableFormat<Snapshot>;
}

export interface MirrorConfiguration {
  /** With the ids and physical names that find each column in the owner's files. */
  readonly schema: Schema;
  /** How a column is matched in a data file: by its name, its physical name or its field id. */
  readonly mapping: "none" | "name" | "id";
  /** Only top-level columns, untransformed. */
  readonly partitioning: readonly PartitionField[];
  /** By field id, the narrower types in which some files hold a column. */
  readonly widened: ReadonlyMap<number, readonly Type[]>;
}

/** How a table is to look in the other format. */
export interface Translation extends MirrorConfiguration {
  /** The owner's fields that have a place in `schema`, in the same order. */
  readonly carried: Schema;
  /** Sentences for the user on what could not be carried over unchanged. */
  readonly notes: readonly string[];
}

/** The owner's live data files, and what their footers show. */
export interface OwnerFiles {
  readonly files: readonly DataFile[];
  readonly shapes: readonly FileSchema[];
  /**
   * Throws unless both formats read every stored column as its field's type. Returns, by field id, the narrower stored
   * types that need type promotion.
   */
  checkStoredTypes(schema: Schema, partitioned: readonly number[]): Map<number, Type[]>;
}

/** What the files with the same columns and partition spec hold, as their owner reads them. */
export interface FileSchema {
  /** The first of those files. */
  readonly file: DataFile;
  readonly hasIds: boolean;
  /** The column in the files, by the owner's field id. */
  readonly stored: ReadonlyMap<number, { readonly name: string; readonly id: number | undefined }>;
  /** The first column for which the mirror's readers would take other values from the files than the owner's do. */
  misreadColumn(
    owner: Schema,
    mirror: Schema,
    partitioned: readonly number[],
    matching: Pick<FileLayout, "matchBy" | "nameMapping">,
  ): string | undefined;
}

export interface MirrorChange {
  readonly id: string;
  readonly configuration: MirrorConfiguration;
  /** Table properties, which record the owner's version that the mirror has reached. */
  readonly properties: Readonly<Record<string, string>>;
  /** A file that is also in `removed` is recorded anew. */
  readonly added: readonly SharedFile[];
  /** These must be the same objects that the head's `files` returned. */
  readonly removed: readonly DataFile[];
  /** Files of the head that keep all their deleted rows, and gain more. */
  readonly withDeletes: readonly {
    readonly file: DataFile;
    readonly shared: SharedFile;
    readonly newlyDeleted: RowMask;
  }[];
}

/** One of the owner's data files, in the mirror's terms. */
export interface SharedFile {
  readonly location: string;
  readonly size: number;
  readonly rows: number;
  readonly partition: Partition;
  /** By the mirror's field ids. Bounds enclose the values and need not occur, and an absent count is unknown. */
  readonly metrics: ReadonlyMap<number, Partial<ColumnMetrics>>;
  readonly allDeleted: RowMask;
}

export function cannotFollow(reason: string): InputError {
  return new InputError(
    `The mirror cannot follow its owner: ${reason}. ` +
      `Delete the folder ${MIRROR_FOLDER}, which holds no data file, and convert again.`,
  );
}
