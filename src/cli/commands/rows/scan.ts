import type { ScanOptions } from "../../../table/read/scan.js";
import type { At } from "../../../table/shared/time-travel.js";
import {
  dialectOption,
  atOf,
  commaList,
  single,
  tableCommand,
  wholeNumber,
  withAt,
  type Flags,
} from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { printRows, withRowOutput, type RowFlags } from "../../rows.js";
import { count, interruption, note } from "../../terminal.js";

interface ScanFlags extends Flags, RowFlags, At, Pick<ScanOptions, "where" | "dialect" | "columns" | "limit"> {
  readonly stats?: boolean;
}

export const scanCommand = withRowOutput(
  withAt(
    tableCommand("scan", "print a table's rows, now or as they were", [
      "lake/orders --where 'amount > 100' --columns id,amount --limit 20",
      "lake/orders --version 3 --count",
      "lake/orders --timestamp 2024-01-31 --output january.parquet",
    ]),
  ),
)
  .option("--where <sql>", "only the rows that match", single)
  .addOption(dialectOption())
  .option("--columns <a,b>", "only these columns", commaList)
  .option("--limit <n>", "at most this many rows", wholeNumber)
  .option("--stats", "say on standard error how many files were read and skipped")
  .action(async (location: string, flags: ScanFlags) => {
    const { where, dialect, columns, limit, json } = flags;
    const [table] = await openTarget(location, flags);
    const snapshot = await table.snapshot({ ...atOf(flags), signal: interruption });
    const scan = await printRows((work) => snapshot.scan({ where, dialect, columns, limit, ...work }), flags);
    if (flags.stats) {
      const { filesRead, filesSkipped } = await scan.plan();
      note(
        json
          ? JSON.stringify({ filesRead, filesSkipped })
          : `${count(filesRead, "file")} read, ${filesSkipped} skipped.`,
      );
    }
  });
