import { Option } from "commander";
import type { ChangesOptions } from "../../table/read/changes.js";
import { commaList, tableCommand, type Flags } from "../arguments.js";
import { openTarget } from "../connection.js";
import { printRows, withRowOutput, type RowFlags } from "../rows.js";
import { resolveAt } from "../version-argument.js";

type ChangesFlags = Flags & RowFlags & Pick<ChangesOptions, "net" | "key" | "follow"> & { from?: string; to?: string };

export const changesCommand = withRowOutput(
  tableCommand("changes", "print the rows inserted, deleted and updated between two versions", [
    "lake/orders --from 3 --to 5",
    "lake/orders --from before-import --net --key id",
    "lake/orders --from 5 --follow",
  ]),
)
  .option("--from <at>", "the changes after this version, time, tag or branch (default: from the beginning)")
  .option("--to <at>", "up to this one (default: the newest)")
  .option("--net", "one difference between the two versions")
  .option("--key <a,b>", "columns that identify a row, so that updates are told as such", commaList)
  .option("--branch <name>", "the changes on this Iceberg branch")
  .addOption(
    new Option("--follow", "go on as the table grows, printing JSON")
      .conflicts(["to", "count", "output"])
      .implies({ json: true }),
  )
  .action(async (location: string, flags: ChangesFlags) => {
    const { net, key, follow } = flags;
    const [table] = await openTarget(location, flags);
    const at = async (text: string | undefined) => (text === undefined ? undefined : resolveAt(table, text));
    const [from, to] = [await at(flags.from), await at(flags.to)];
    await printRows((work) => table.changes({ from, to, net, key, follow, ...work }), flags);
  });
