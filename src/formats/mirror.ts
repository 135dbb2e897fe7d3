import type { DataFile } from "../model/table/data-file.js";
import { InputError } from "../util/errors.js";
import type { Partition, PartitionField } from "../model/table/partitioning.js";
import type { RowMask } from "../model/table/row-mask.js";
import type { ColumnMetrics } from "../model/table/statistics.js";
import type { Schema, Type } from "../model/types/types.js";
import type { Attempt, FormatContext, TableFormat } from "./format.js";
import type { TableSnapshot } from "./snapshot.js";

/** Inside the owner's folder. Both formats' cleanup passes over a folder whose name starts with an underscore. */
export const MIRROR_FOLDER = "_varve_mirror";

/** The part of the seam that writes one format's metadata over files that a table of the other format owns. */
export interface MirrorFormat<Snapshot extends TableSnapshot = TableSnapshot> {
  /** What tells a table of this format from one that was made in its place. */
  identity(state: Snapshot): string;
  /** Whether what `head` records of its files holds under the new configuration. Throws if the mirror cannot take that. */
  keepsFiles(head: Snapshot, configuration: MirrorConfiguration): boolean;
  /** Tries to publish the change directly after `head`, or as the mirror's first version. */
  publish(target: MirrorTarget<Snapshot>, head: Snapshot | undefined, change: MirrorChange): Promise<Attempt>;
}

export interface MirrorTarget<Snapshot extends TableSnapshot = TableSnapshot> extends FormatContext {
  readonly format: TableFormat<Snapshot>;
}

export interface MirrorConfiguration {
  /** With the ids and physical names that find each column in the owner's files. */
  readonly schema: Schema;
  /** What finds a column: its name, its physical name or its id. */
  readonly mapping: "none" | "name" | "id";
  /** Only top-level columns, untransformed. */
  readonly partitioning: readonly PartitionField[];
  /** By field id, the narrower types in which some files hold a column. */
  readonly widened: ReadonlyMap<number, readonly Type[]>;
}

export interface MirrorChange {
  readonly id: string;
  readonly configuration: MirrorConfiguration;
  /** Where the owner stands. */
  readonly properties: Readonly<Record<string, string>>;
  /** A file that is also in `removed` is recorded anew. */
  readonly added: readonly SharedFile[];
  /** The very objects that the head's `files` gave. */
  readonly removed: readonly DataFile[];
  /** Files of the head that hide all the rows that they hid, and more. */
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
