import type { VersionSelector } from "./snapshot.js";

/** The kind of a ref. A branch moves forward with each write to it, and a tag stays on one version. */
export type RefType = "branch" | "tag";

/**
 * How long a branch or tag, and its snapshots, are kept by expiry. A limit that is not given comes from the table's
 * properties.
 */
export interface Retention {
  /**
   * Expiry drops the branch or tag once the snapshot that it points to is this old, in milliseconds. The main branch is
   * never dropped.
   */
  readonly maxRefAgeMs?: number;
  /** For a branch, the age in milliseconds at which its snapshots may expire. */
  readonly maxSnapshotAgeMs?: number;
  /** For a branch, the number of its newest snapshots that are kept however old they are. */
  readonly minSnapshotsToKeep?: number;
}

/** Changes to a ref's `Retention`. Set a limit to null to remove it, so that the table's property applies again. */
export type RetentionChanges = { readonly [Key in keyof Retention]?: number | null };

export interface RefInfo extends Retention {
  readonly name: string;
  readonly type: RefType;
  readonly version: number;
  readonly snapshotId: bigint;
  /** When that version was committed, in milliseconds since 1970. */
  readonly timestamp: number;
}

export type RefEdit = { readonly name: string } &
  /**
   * `replace` moves an existing ref and keeps the limits that are not given. If the ref does not exist, it creates it.
   */
  (
    | {
        readonly kind: "create" | "replace";
        readonly type: RefType;
        readonly at?: VersionSelector;
        readonly retention: Retention;
      }
    | { readonly kind: "retain"; readonly retention: RetentionChanges }
    | { readonly kind: "drop" }
    | { readonly kind: "fast-forward"; readonly to: string | bigint }
  );
