import { refuse } from "../text.js";
import { delta } from "./delta.js";
import type { Dialect, Place } from "./dialect.js";
import { iceberg } from "./iceberg.js";

const DIALECTS = { delta, iceberg };

/** The dialect of a table's format. */
export function dialectOf({ context }: Place): Dialect {
  // Only Varve can tell that a mirror is stale.
  if (context.owner !== undefined) refuse("Work on a mirror", `Name its owner, ${context.owner}.`);
  return DIALECTS[context.format.name];
}
