import type { Name } from "../formats/catalog.js";
import type { Warehouse } from "../sql/session/warehouse.js";
import type { ReplicateOptions } from "./options.js";

/** One call of `replicate`, with what its sessions pass on to each other. Losing any of it costs no row. */
export interface Job {
  readonly url: string;
  readonly options: ReplicateOptions;
  readonly slot: string;
  readonly names: readonly Name[];
  readonly asText: readonly Name[];
  readonly warehouse: Warehouse;
  /** The tables that the caller wants copied afresh, until that has begun. */
  readonly recopy: Set<string>;
  /** Tables whose changes did not fit their shape. They are copied afresh unless the catalog shows why. */
  readonly suspects: Set<string>;
  /** Whether a session has got hold of the slot. Until then, a failure to connect is taken for a mistake. */
  hasStarted: boolean;
  /** The sessions that have failed since the copies last moved on. */
  failures: number;
  rowsCopied: number;
  changes: number;
}
