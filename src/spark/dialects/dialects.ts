import { refuse } from "../translate/text.js";
import { delta } from "./delta.js";
import type { Dialect, TablePlace } from "./dialect.js";
import { iceberg } from "./iceberg.js";

const DIALECTS = { delta, iceberg };

/** The dialect of a table's format. */
export function dialectOf({ context }: TablePlace): Dialect {
  // Spark would read a stale mirror without noticing, because only Varve compares a mirror with its owner.
  if (context.owner !== undefined) refuse("Work on a mirror", `Name its owner, ${context.owner}.`);
  return DIALECTS[context.format.name];
}
