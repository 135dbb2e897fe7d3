import type { VersionSelector } from "./snapshot.js";

/** A branch moves with its writes. A tag stays on one version. */
export type RefType = "branch" | "tag";

/** What expiry must keep. Whatever is absent follows the table's properties. */
export interface Retention {
  /** The ref itself is dropped once its snapshot is this old. The main branch never is. */
  readonly maxRefAgeMs?: number;
  /** Only for a branch: its snapshots may expire once they are this old. */
  readonly maxSnapshotAgeMs?: number;
  /** Only for a branch: this many of its snapshots stay, however old. */
  readonly minSnapshotsToKeep?: number;
}

/** Null gives a limit back to the table's properties. */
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
  /** To replace a ref moves it, and keeps the limits that are not given. One that is not there is created. */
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
