import { refuse } from "../translate/text.js";
import { delta } from "./delta.js";
import type { Dialect, TablePlace } from "./dialect.js";
import { iceberg } from "./iceberg.js";

const DIALECTS = { delta, iceberg };

/** The dialect of a table's format. */
export function dialectOf({ context }: TablePlace): Dialect {
  // Only Varve can tell that a mirror is stale.
  if (context.owner !== undefined) refuse("Work on a mirror", `Name its owner, ${context.owner}.`);
  return DIALECTS[context.format.name];
}
