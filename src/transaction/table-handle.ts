import type { FormatContext, TableFormat } from "../formats/format.js";
import type { Queue } from "../util/queue.js";
import type { ConflictRule } from "./conflicts.js";
import type { DeletedRowsOf, FindRows } from "./moved-rows.js";
import type { REPAIR_RULES } from "./repair.js";
import type { LostTry } from "./turns/turn.js";
import type { Turns } from "./turns/turns.js";

/** What the writes through one handle on a table share. */
export interface TableHandle {
  readonly format: TableFormat;
  /** Without `turns`, writes neither take turns nor give way to them. */
  readonly context: FormatContext & { readonly turns?: Turns };
  readonly rules: readonly ConflictRule[];
  readonly repairRules: typeof REPAIR_RULES;
  readonly queue: Queue;
  /**
   * Set after a conflict has ended work that cannot run again. The next such work is assumed to be the caller's retry
   * of it.
   */
  lostTry: LostTry | undefined;
}

/** A table as one write uses it. */
export interface WriteTable {
  readonly handle: TableHandle;
  /** Loads the deleted rows of files, for row-level conflict checks. Without it, only whole files are compared. */
  readonly deletedRowsOf?: DeletedRowsOf;
  /** Finds the rows that a compaction moved. Without it, work that deleted one of them runs again. */
  readonly findRows?: FindRows;
}

/** Tells tables apart, and puts them in order. Two tables of a catalog may share a folder. */
export function tableKeyOf({ format }: Pick<TableHandle, "format">): string {
  return JSON.stringify([format.root, format.catalogName]);
}
