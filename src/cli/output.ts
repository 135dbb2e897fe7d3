import { toJson } from "../model/values/row-text.js";
import type { WriteResult } from "../table/shared/options.js";
import { describeChanged } from "../table/statements/new-files/new-files.js";
import { count, counted, print, printable, report } from "./terminal.js";

/** Snapshot ids are text, since most readers of JSON would round them. */
export function jsonLine(record: object): string {
  const ids = Object.entries(record).filter(([key, id]) => /^(s|parentS)napshotId$/.test(key) && id !== undefined);
  return rowLine({ ...record, ...Object.fromEntries(ids.map(([key, id]) => [key, String(id)])) });
}

/** JSON allows some control characters unescaped, and a terminal would obey them. */
export function rowLine(row: object): string {
  return `${printable(toJson(row))}\n`;
}

/** Prints the result of a write. A result with no version is that of a statement in an open transaction. */
export function printResult(result: Partial<WriteResult>, json: boolean | undefined): Promise<void> {
  if (result.changedFiles?.length) report("warning", describeChanged(result.changedFiles));
  if (json) return print(jsonLine(result));
  if (result.skipped)
    return print(`Skipped: this write was committed before. The table is at version ${result.version}.\n`);
  const rejected = result.rowsRejected ? `: ${count(result.rowsRejected, "row")} rejected` : "";
  const skipped = result.filesSkipped ? `: ${count(result.filesSkipped, "file")} skipped` : "";
  if (result.committed === false)
    return print(`Nothing to change${rejected || skipped}. The table is at version ${result.version}.\n`);
  const effects = [
    counted(result.rowsInserted, "row", "inserted"),
    counted(result.rowsUpdated, "row", "updated"),
    counted(result.rowsDeleted, "row", "deleted"),
    counted(result.rowsRejected, "row", "rejected"),
    counted(result.loadedFiles?.length, "file", "loaded"),
    counted(result.filesSkipped, "file", "skipped"),
    counted(result.filesAdded, "file", "added"),
    counted(result.filesRemoved, "file", "removed"),
    counted(result.filesMasked, "file", "masked"),
  ].filter(Boolean);
  const done = result.committed ? `Committed version ${result.version}` : "Not yet committed";
  return print(`${done}${effects.length > 0 ? `: ${effects.join(", ")}` : ""}.\n`);
}
