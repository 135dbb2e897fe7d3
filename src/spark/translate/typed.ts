import type { Type } from "../../model/types/types.js";

/** Spark's SQL for a value, which has exactly the type that it would have locally. */
export interface Typed {
  readonly sql: string;
  readonly type: Type;
}
