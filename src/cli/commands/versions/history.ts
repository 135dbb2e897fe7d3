import type { HistoryEntry } from "../../../table/read/history.js";
import { tableCommand, wholeNumber, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { printGrid } from "../../grid.js";
import { jsonLine } from "../../output.js";
import { interruption, print } from "../../terminal.js";

export const historyCommand = tableCommand("history", "list a table's commits, newest first", [
  "lake/orders --limit 10",
])
  .option("--limit <n>", "only the newest commits", wholeNumber)
  .option("--branch <name>", "the commits of this Iceberg branch")
  .action(async (location: string, flags: Flags & { limit?: number }) => {
    const [table, { limit, json }] = await openTarget(location, flags);
    const entries = await table.history({ limit, signal: interruption });
    if (json) return print(entries.map(jsonLine).join(""));
    const rows = entries.map(timelineRow);
    const names = [
      "version",
      "timestamp",
      "operation",
      "rows",
      "files",
      "snapshot",
      "branch",
      "filter",
      "metadata",
    ] as const;
    await printGrid(
      names.filter((name, index) => index < 3 || rows.some((row) => row[name] !== undefined)),
      rows,
    );
  });

function timelineRow(entry: HistoryEntry): Record<string, unknown> {
  const signed = (...amounts: [string, number | undefined][]): string | undefined =>
    amounts.flatMap(([sign, amount]) => (amount ? sign + amount.toLocaleString("en") : [])).join(" ") || undefined;
  return {
    ...entry,
    operation: entry.restoredVersion === undefined ? entry.operation : `restore to ${entry.restoredVersion}`,
    rows: signed(["+", entry.rowsInserted], ["~", entry.rowsUpdated], ["-", entry.rowsDeleted]),
    files: signed(["+", entry.filesAdded], ["-", entry.filesRemoved]),
    snapshot: entry.snapshotId,
    metadata: typeof entry.userMetadata === "object" ? JSON.stringify(entry.userMetadata) : entry.userMetadata,
  };
}
