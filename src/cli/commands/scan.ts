import { Option } from "commander";
import { openTable } from "../../table/open.js";
import type { Scan, ScanOptions } from "../../table/scan.js";
import type { At } from "../../table/time-travel.js";
import { atOf, commaList, single, tableCommand, wholeNumber, withAt, type Flags } from "../arguments.js";
import { printGrid } from "../grid.js";
import { jsonLine, rowLine } from "../output.js";
import { count, interruption, note, print, printable, withProgress } from "../terminal.js";

interface ScanFlags extends Flags, At, Pick<ScanOptions, "where" | "columns" | "limit"> {
  readonly count?: boolean;
  readonly output?: string;
  readonly stats?: boolean;
}

export const scanCommand = withAt(
  tableCommand("scan", "print a table's rows, now or as they were", [
    "lake/orders --where 'amount > 100' --columns id,amount --limit 20",
    "lake/orders --version 3 --count",
    "lake/orders --timestamp 2024-01-31 --output january.parquet",
  ]),
)
  .option("--where <sql>", "only the rows that match", single)
  .option("--columns <a,b>", "only these columns", commaList)
  .option("--limit <n>", "at most this many rows", wholeNumber)
  .addOption(new Option("--count", "print only the number of rows").conflicts("output"))
  .option("--output <file>", "write a .parquet, .csv, .tsv, .json or .jsonl file")
  .option("--stats", "say on standard error how many files were read and skipped")
  .action(async (location: string, flags: ScanFlags) => {
    const { where, columns, limit, output, json } = flags;
    const snapshot = await (await openTable(location, { timestamps: "string" })).snapshot(atOf(flags));
    const scan = snapshot.scan({ where, columns, limit, signal: interruption });
    if (output !== undefined) {
      const rows = await withProgress((work) => snapshot.scan({ where, columns, limit, ...work }).toFile(output));
      await print(json ? jsonLine({ file: output, rows }) : `Wrote ${count(rows, "row")} to ${printable(output)}.\n`);
    } else if (flags.count) {
      const rows = await scan.count();
      await print(json ? jsonLine({ count: rows }) : `${rows}\n`);
    } else if (json) {
      await printJsonLines(scan);
    } else {
      await printGrid((await scan.plan()).columns, scan);
    }
    if (flags.stats) {
      const { filesRead, filesSkipped } = await scan.plan();
      note(
        json
          ? JSON.stringify({ filesRead, filesSkipped })
          : `${count(filesRead, "file")} read, ${filesSkipped} skipped.`,
      );
    }
  });

async function printJsonLines(rows: Scan<object>): Promise<void> {
  let text = "";
  for await (const row of rows) {
    text += rowLine(row);
    if (text.length < 65_536) continue;
    await print(text);
    text = "";
  }
  await print(text);
}
