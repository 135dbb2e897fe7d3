import { Option } from "commander";
import type { ChangesOptions } from "../../../table/read/feed/changes.js";
import type { CommitsOptions } from "../../../table/read/feed/commits.js";
import type { Table } from "../../../table/table.js";
import { InputError } from "../../../util/errors.js";
import { dialectOption, commaList, single, tableCommand, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { readCursor, saveCursor } from "../../cursor-file.js";
import { rowLine } from "../../output.js";
import { printJsonLines, printRows, withRowOutput, type RowFlags } from "../../rows.js";
import { interruption, print } from "../../terminal.js";
import { resolveAt } from "../../flags/version-argument.js";

interface ChangesFlags
  extends
    Flags,
    RowFlags,
    Pick<ChangesOptions, "net" | "key" | "follow">,
    Pick<CommitsOptions, "where" | "dialect" | "columns"> {
  readonly from?: string;
  readonly to?: string;
  readonly cursorFile?: string;
  readonly fromNow?: boolean;
  readonly markCommits?: boolean;
}

const CURSOR_FLAGS = { fromNow: "--from-now", where: "--where", columns: "--columns", markCommits: "--mark-commits" };

export const changesCommand = withRowOutput(
  tableCommand("changes", "print the rows inserted, deleted and updated between two versions", [
    "lake/orders --from 3 --to 5",
    "lake/orders --from before-import --net --key id",
    "lake/orders --from 5 --follow",
    "lake/orders --cursor-file orders.cursor --follow",
  ]),
)
  .option("--from <at>", "the changes after this version, time, tag or branch (default: from the beginning)")
  .option("--to <at>", "the changes up to this version, time, tag or branch (default: the newest)")
  .option("--net", "print only the net difference between the two versions")
  .option("--key <a,b>", "columns that identify a row, so that updates are reported as updates", commaList)
  .option("--branch <name>", "the changes on this Iceberg branch")
  .addOption(
    new Option("--follow", "keep printing new changes as JSON")
      .conflicts(["to", "count", "output"])
      .implies({ json: true }),
  )
  .addOption(
    new Option("--cursor-file <file>", "resume where the last run stopped, as JSON; the first run prints every row")
      .conflicts(["to", "net", "key", "count", "output"])
      .implies({ json: true }),
  )
  .addOption(
    new Option("--from-now", "with --cursor-file: on the first run, skip the rows that exist already").conflicts(
      "from",
    ),
  )
  .option("--where <sql>", "with --cursor-file: only the rows that match", single)
  .addOption(dialectOption())
  .option("--columns <a,b>", "with --cursor-file: only these columns", commaList)
  .option("--mark-commits", "with --cursor-file: end each commit with a line that gives its schema")
  .action(async (location: string, flags: ChangesFlags) => {
    const { net, key, follow, cursorFile } = flags;
    const stray = Object.entries(CURSOR_FLAGS).find(([name]) => name in flags);
    if (stray && cursorFile === undefined) throw new InputError(`${stray[1]} needs --cursor-file.`);
    const [table] = await openTarget(location, flags);
    if (cursorFile !== undefined) return printCommits(table, cursorFile, flags);
    const at = async (text: string | undefined) => (text === undefined ? undefined : resolveAt(table, text));
    const [from, to] = [await at(flags.from), await at(flags.to)];
    await printRows((work) => table.changes({ from, to, net, key, follow, ...work }), flags);
  });

async function printCommits(table: Table, cursorFile: string, flags: ChangesFlags): Promise<void> {
  const { where, dialect, columns, follow } = flags;
  const cursor = await readCursor(cursorFile);
  const from = flags.fromNow ? "now" : flags.from === undefined ? "rows" : await resolveAt(table, flags.from);
  for await (const commit of table.commits({ cursor, from, where, dialect, columns, follow, signal: interruption })) {
    await printJsonLines(commit.changes);
    if (flags.markCommits) {
      const { version, timestamp, schema, columnIds } = commit;
      await print(
        rowLine({ _change_type: "commit", _commit_version: version, _commit_timestamp: timestamp, schema, columnIds }),
      );
    }
    await saveCursor(cursorFile, commit.cursor);
  }
}
