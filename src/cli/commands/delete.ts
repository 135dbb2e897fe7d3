import { single, tableCommand, type Flags } from "../arguments.js";
import { branchOption, type BranchFlag } from "../branch-flag.js";
import { openTarget, withSpark } from "../connection.js";
import { printResult } from "../output.js";
import { withProgress } from "../terminal.js";

export const deleteCommand = withSpark(
  tableCommand("delete", "delete the rows that match", ["lake/orders --where 'amount < 1'"]),
)
  .requiredOption("--where <sql>", "the rows to delete; 'true' for all", single)
  .addOption(branchOption())
  .action(async (location: string, flags: Flags & BranchFlag & { where: string }) => {
    const [table, { where, json }] = await openTarget(location, flags);
    await printResult(await withProgress((work) => table.delete({ where, ...work })), json);
  });
