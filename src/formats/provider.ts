import type { PLAIN_KINDS, Schema, Type } from "../model/types/types.js";
import type { Store } from "../storage/store.js";
import type { Adoption } from "./adoption.js";
import type { Checker } from "./check.js";
import type { NewTable, TableFactory } from "./format.js";
import type { MirrorFormat } from "./mirror.js";
import type { TableSnapshot } from "./snapshot.js";
import type { FormatUpkeep } from "./upkeep.js";

/**
 * All that code above the seam knows of a format, apart from any one table. Every provider is loaded with the library,
 * so a provider imports next to nothing, and loads the large parts of its format on first use.
 */
export interface FormatProvider {
  factory(): Promise<TableFactory>;
  adoption(): Promise<Adoption>;
  checker(): Promise<Checker>;
  mirror(): Promise<MirrorFormat>;
  upkeep(): Promise<FormatUpkeep>;

  /** The name of the folder, inside a table's own, that holds the table's metadata. */
  readonly metadataFolder: string;
  /** How an error message names this format's metadata when none is found. */
  readonly metadataLabel: string;
  /** Whether a folder with entries of these names may hold a table, sound or not. No file is read. */
  mayHoldTable(folder: string, names: readonly string[], store: Store): Promise<boolean>;
  /**
   * For a format whose tables are registered by a metadata file: the current file of the table opened at `location`.
   */
  metadataFileOf?(snapshot: TableSnapshot, location: string): Promise<string>;

  /** The version of a table's first commit that can have rows. */
  readonly firstVersion: number;
  /** The type that a new table takes in place of each type that the format lacks. */
  readonly substituteTypes: Readonly<Partial<Record<Type["kind"], (typeof PLAIN_KINDS)[number]>>>;
  /** Whether the format records the length of a `char` or `varchar` column. */
  readonly limitsText: boolean;
  /** Converts declared columns to this format's form. It throws for a kind of declaration that the format lacks. */
  declare(schema: Schema): Schema;
  /**
   * Converts a new table's definition to this format's form. Iceberg, for example, stores the comment as a property.
   */
  define(table: NewTable): NewTable;
  /** The properties with which a new table gets the protocol and the settings of this one. */
  definingProperties(snapshot: TableSnapshot): Record<string, string>;
  /** Whether the metadata names files by absolute paths, so that the table cannot be written once it is moved. */
  readonly recordsLocation: boolean;
  /** The reserved properties that make an upgrade. It throws for the other format's kind of upgrade. */
  upgrade(formatVersion: number | undefined, features: readonly string[]): [key: string, value: string][];
  /** The properties with which deletes, updates and merges mark rows as deleted, and do not rewrite their files. */
  readonly mergeOnRead: Readonly<Record<string, string>>;
  /** The properties for a copy of a database's table, which must take any column name and frequent deletes. */
  readonly replicaProperties: Readonly<Record<string, string>>;
  /** The property that a new table needs in order to have columns with these names, if it needs one. */
  propertyForNames(schema: Schema): NeededProperty | undefined;
}

export interface NeededProperty {
  readonly key: string;
  readonly value: string;
  /** A sentence for the user, who did not ask for the property. */
  readonly reason: string;
}
