// The entry point `varve/postgres`. The rest is loaded on first use, so that the bundle keeps it out of the library's core.

import type { DropReplicationOptions, ReplicateOptions, ReplicateResult } from "./options.js";

/**
 * Copies tables of the Postgres database at `url` into Delta or Iceberg tables, and then applies each change to the
 * copies. Without `once` or `verify`, it runs until its signal aborts, and then rejects with the signal's reason.
 */
export async function replicate(url: string, options: ReplicateOptions): Promise<ReplicateResult> {
  return (await import("./replicate.js")).replicate(url, options);
}

/**
 * Removes the replication slot and its publication, so that Postgres stops keeping its write-ahead log for them. The
 * copies stay. Resolves with false if neither existed.
 */
export async function dropReplication(url: string, options: DropReplicationOptions = {}): Promise<boolean> {
  return (await import("./replicate.js")).dropReplication(url, options);
}

export type {
  DropReplicationOptions,
  ReplicateOptions,
  ReplicateResult,
  ReplicationProgress,
  TableComparison,
} from "./options.js";
