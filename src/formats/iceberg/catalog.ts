import type { Attempt } from "../format.js";
import type { TableMetadata } from "./metadata.js";
import type { Requirement, Update } from "./updates.js";

/** Whatever knows which metadata file of one table is current, and can swap it for another. */
export interface Catalog {
  /** The current metadata, as the same object while that is unchanged. Undefined when there is no table. */
  load(): Promise<MetadataVersion | undefined>;
  /** Throws, with the reason, unless a commit can follow this version. */
  checkWritable(version: MetadataVersion): void;
  /** Publishes the edit directly after `base`, which is undefined for a new table. It throws as `attempt` does. */
  commit(base: MetadataVersion | undefined, edit: Edit): Promise<Outcome>;
}

export interface MetadataVersion {
  /** The metadata file. */
  readonly location: string;
  readonly metadata: TableMetadata;
}

export interface Edit {
  /** `Change.id`. */
  readonly commitId: string;
  readonly timestamp: number;
  readonly requirements: readonly Requirement[];
  readonly updates: readonly Update[];
}

export type Outcome =
  { readonly outcome: "committed"; readonly version: MetadataVersion } | Exclude<Attempt, { outcome: "committed" }>;
