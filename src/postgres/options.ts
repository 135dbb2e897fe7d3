import { parseTableName, type Name } from "../formats/catalog.js";
import type { TableDefinition } from "../table/locate/new-table.js";
import { checkTableOptions } from "../table/locate/locate.js";
import type { SignalOptions, TableOptions } from "../table/shared/options.js";
import { InputError, quoted } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";

/** The options of `dropReplication`. */
export interface DropReplicationOptions extends SignalOptions {
  /** The name of the replication slot, and of its publication. By default `varve`. */
  readonly slot?: string;
}

/** The options of `replicate`. `format` and `properties` apply only to the tables that it has to create. */
export interface ReplicateOptions
  extends
    DropReplicationOptions,
    Pick<TableDefinition, "format" | "properties">,
    Pick<TableOptions, "catalog" | "storage" | "retry" | "runtime"> {
  /**
   * The tables to copy, each as `schema.table`, in the letter case that Postgres stores. The copies get the same names.
   *
   * A new name is copied without the others. A table that is left out of a later run is no longer followed.
   */
  readonly tables: readonly string[];
  /** The folder for the copies. Give this or `catalog`. */
  readonly warehouse?: string | URL;
  /** The background maintenance of the copies, as for a table handle. By default `true`. */
  readonly maintain?: TableOptions["maintain"];
  /** Stops when the copies have all that Postgres had committed at the start, instead of following further changes. */
  readonly once?: boolean;
  /**
   * Catches up as `once` does, and then compares each copy with its source by row count and checksum.
   *
   * The source may go on changing meanwhile. Like a later copy, the comparison briefly takes a second slot.
   */
  readonly verify?: boolean;
  /** Columns to copy as Postgres's own text, each as `schema.table.column`. Give them on every run. */
  readonly asText?: readonly string[];
  /** The names of those `tables` whose copies are to be made again from scratch. */
  readonly recopy?: readonly string[];
  /** The time between commits, in milliseconds. A full batch of changes is committed sooner. By default 500. */
  readonly intervalMs?: number;
  /** Is called as tables are copied and changes are applied. */
  readonly onProgress?: (progress: ReplicationProgress) => void;
}

/** A report of what a replication is doing. It contains no passwords and no rows. */
export type ReplicationProgress =
  | { readonly type: "copying" | "copied"; readonly table: string; readonly rows: number }
  | {
      /** The copies now have every transaction that Postgres committed before `position`. */
      readonly type: "applied";
      /** A position in the write-ahead log, such as `0/16B3748`. */
      readonly position: string;
      /** The number of changes applied since the last `applied` report. It is 0 while the tables are idle. */
      readonly changes: number;
      /** The time from the oldest of those changes being committed in Postgres to its being committed in the copy. */
      readonly lagMs: number;
      /** How much of the write-ahead log was still to be read, as of a few seconds ago. */
      readonly lagBytes: number;
    }
  | { readonly type: "notice" | "reconnecting"; readonly message: string };

/** The comparison of one Postgres table with its copy, both as of the same moment. */
export interface TableComparison {
  readonly table: string;
  /** Whether the row counts and the checksums both agree. */
  readonly equal: boolean;
  readonly source: { readonly rows: number; readonly checksum: string };
  readonly copy: { readonly rows: number; readonly checksum: string };
}

/** What `replicate` did, when `once` or `verify` ended it. */
export interface ReplicateResult {
  /** The number of rows in the tables that were copied whole. */
  readonly rowsCopied: number;
  /** The number of inserts, updates, deletes and truncations that were applied. */
  readonly changes: number;
  /** The copies have all that was committed before this position in the write-ahead log. */
  readonly position: string;
  /** One comparison for each table. Present only with `verify`. */
  readonly comparisons?: readonly TableComparison[];
}

const KEYS = [
  ...["slot", "signal", "format", "properties", "catalog", "storage", "retry", "runtime", "tables", "warehouse"],
  ...["maintain", "once", "verify", "asText", "recopy", "intervalMs", "onProgress"],
];

export function checkOptions(options: ReplicateOptions): void {
  checkKeys(options, KEYS, "replicate");
  const { warehouse, catalog, intervalMs = 10, onProgress } = options;
  checkTableOptions(tableOptionsOf(options));
  if (warehouse === undefined && catalog === undefined)
    throw new InputError("Say where the copies go: give a warehouse folder or a catalog.");
  if (!(typeof intervalMs === "number" && intervalMs >= 10 && intervalMs <= 86_400_000))
    throw new InputError("The interval must be from 10 milliseconds to one day.");
  if (onProgress !== undefined && typeof onProgress !== "function")
    throw new InputError("onProgress must be a function.");
}

export function tableOptionsOf({ catalog, storage, retry, runtime, maintain = true }: ReplicateOptions): TableOptions {
  return { catalog, storage, retry, runtime, maintain };
}

export function slotOf({ slot = "varve" }: DropReplicationOptions): string {
  if (typeof slot === "string" && /^[a-z0-9_]{1,63}$/.test(slot)) return slot;
  throw new InputError("A slot's name is up to 63 lower-case letters, digits and underscores.");
}

/** The distinct names in an option, each of which must have the parts of `pattern`. */
export function namesIn(texts: unknown, option: string, pattern: string): Name[] {
  if (!Array.isArray(texts)) throw new InputError(`${option} must be an array of names, each as ${pattern}.`);
  const names = texts.map((text) => {
    const name = typeof text === "string" ? parseTableName(text) : undefined;
    if (name?.length === pattern.split(".").length) return name;
    throw new InputError(`Write ${quoted(String(text))} as ${pattern}.`);
  });
  return [...new Map(names.map((name) => [JSON.stringify(name), name])).values()];
}
