import type { Head } from "../../shared/protocol.js";
import type { Address } from "../parts/address.js";

/** What each view of a table is given. */
export interface ViewProps {
  /** It has `table`, also where the page's own address leaves that out. */
  readonly address: Address;
  /** The table as it was last seen. */
  readonly head: Head;
}

export const AT_HINT = "version, time, tag or branch";
