import { single, tableCommand, type Flags } from "../arguments.js";
import { branchOption, openBranch, type BranchFlag } from "../branch-flag.js";
import { printResult } from "../output.js";
import { withProgress } from "../terminal.js";

export const deleteCommand = tableCommand("delete", "delete the rows that match", ["lake/orders --where 'amount < 1'"])
  .requiredOption("--where <sql>", "the rows to delete; 'true' for all", single)
  .addOption(branchOption())
  .action(async (location: string, { where, json, branch }: Flags & BranchFlag & { where: string }) => {
    const table = await openBranch(location, branch);
    await printResult(await withProgress((work) => table.delete({ where, ...work })), json);
  });
