import { checkKeys } from "../../util/known-keys.js";
import type { CommitInfo, TableFormat } from "../../formats/format.js";
import { InputError } from "../../util/errors.js";
import type { SignalOptions } from "../shared/options.js";

/** One commit in a table's history. A field is absent if the commit's writer did not record it. */
export interface HistoryEntry extends Omit<CommitInfo, "timestamp"> {
  readonly timestamp: Date;
}

/** How much of the history to read. */
export interface HistoryOptions extends SignalOptions {
  /** How many of the newest commits to give. By default all that are retained. */
  readonly limit?: number;
}

export async function readHistory(format: TableFormat, options: HistoryOptions): Promise<HistoryEntry[]> {
  checkKeys(options, ["limit", "signal"], "history");
  const { limit = Number.MAX_SAFE_INTEGER } = options;
  if (!(Number.isSafeInteger(limit) && limit >= 1))
    throw new InputError("The limit must be a whole number of at least 1.");
  const entries: HistoryEntry[] = [];
  for await (const info of format.history()) {
    const known = Object.fromEntries(
      Object.entries(info).filter(([, value]) => value !== undefined),
    ) as unknown as CommitInfo;
    if (entries.push({ ...known, timestamp: new Date(info.timestamp) }) === limit) break;
  }
  return entries;
}
