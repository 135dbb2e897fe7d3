import type { Name } from "../formats/catalog.js";
import type { Warehouse } from "../sql/session/warehouse.js";
import type { ReplicateOptions } from "./options.js";

/** The state of one call of `replicate`, which each session passes on to the next. No row depends on it. */
export interface Job {
  readonly url: string;
  readonly options: ReplicateOptions;
  readonly slot: string;
  readonly names: readonly Name[];
  readonly asText: readonly Name[];
  readonly warehouse: Warehouse;
  /** The tables that the caller asked to copy again. The first session that starts clears it. */
  readonly recopy: Set<string>;
  /**
   * Tables whose changes did not match their stored shape. Each is copied again, unless Postgres's catalog shows that
   * it has only gained columns or partitions.
   */
  readonly suspects: Set<string>;
  /** Whether a session has locked the slot and prepared the tables. Until then, a failure to connect is not retried. */
  hasStarted: boolean;
  /** The number of sessions that have failed since the last batch was applied. */
  failures: number;
  rowsCopied: number;
  changes: number;
}
