import { Option } from "commander";
import type { ChangesOptions } from "../../table/changes.js";
import { commaList, tableCommand, wholeNumber, type Flags } from "../arguments.js";
import { openTarget } from "../connection.js";
import { printRows, withRowOutput, type RowFlags } from "../rows.js";

export const changesCommand = withRowOutput(
  tableCommand("changes", "print the rows inserted, deleted and updated between two versions", [
    "lake/orders --from 3 --to 5",
    "lake/orders --from 3 --net --key id",
    "lake/orders --from 5 --follow",
  ]),
)
  .option("--from <n>", "the changes after this version (default: from the beginning)", wholeNumber)
  .option("--to <n>", "up to this version (default: the newest)", wholeNumber)
  .option("--net", "one difference between the two versions")
  .option("--key <a,b>", "columns that identify a row, so that updates are told as such", commaList)
  .addOption(
    new Option("--follow", "go on as the table grows, printing JSON")
      .conflicts(["to", "count", "output"])
      .implies({ json: true }),
  )
  .action(async (location: string, flags: Flags & RowFlags & ChangesOptions) => {
    const { from, to, net, key, follow } = flags;
    const [table] = await openTarget(location, flags);
    await printRows((work) => table.changes({ from, to, net, key, follow, ...work }), flags);
  });
