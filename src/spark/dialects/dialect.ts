import type { CommitInfo } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Predicate } from "../../model/table/predicate.js";
import type { Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import type { Layout } from "../../table/due/run-tag.js";
import type { TableContext } from "../../table/shared/context.js";
import type { Job, Settings } from "../connect/job.js";

/** A table that Spark is to work on. */
export interface TablePlace {
  readonly context: TableContext;
  readonly branch?: string | undefined;
  /** The name under which Spark knows the catalog that holds it. */
  readonly sparkCatalog: string | undefined;
}

/** A statement that compacts a table. */
export interface Compaction {
  readonly sql: string;
  /** For a commit that cannot be tagged: given Spark's reply, returns a test for whether a commit could be that one. */
  readonly recognize?: (reply: readonly Datum[]) => ((commit: CommitInfo) => boolean) | undefined;
}

/**
 * The SQL and the settings with which Spark works on the tables of one format. The rest of this layer is the same for
 * both formats.
 */
export interface Dialect {
  /** The table's name in this job's SQL. */
  name(job: Job, place: TablePlace): string;
  /**
   * The clause after the table's name that selects one version. Undefined if Spark would read that version with other
   * columns than Varve does.
   */
  pin(place: TablePlace, state: TableSnapshot): Promise<string | undefined>;
  /** Throws if a write under that name would put files anywhere but in the table that Varve sees. */
  checkTarget(job: Job, name: string, place: TablePlace): Promise<void>;
  /** The settings under which a commit carries an id, which `history` gives as `commitId`. */
  tag(id: string): Settings;
  /** For a statement that succeeded but whose id is in none of the new commits: whether it may have made one. */
  mayHaveCommitted(job: Job, commits: readonly CommitInfo[]): Promise<boolean>;
  /** Whether the commit of an UPDATE or a DELETE says how many rows it changed. */
  readonly countsRows: boolean;
  /** The condition under which an overwrite replaces exactly the rows that match this one. */
  replacing(condition: string, predicate: Predicate, schema: Schema): string;
  compaction(job: Job, name: string, layout: Layout, state: TableSnapshot, condition: string | undefined): Compaction;
}

/** A location as Hadoop writes it. A bare path would be looked up on the cluster's default file system. */
export function hadoopLocation(location: string): string {
  return location.startsWith("/") ? `file:${location}` : location.replace(/^s3:/, "s3a:");
}
