import { dialectOption, single, tableCommand, type Flags } from "../../arguments.js";
import { withCommit, type CommitFlags } from "../../flags/commit-flags.js";
import { openTarget, withSpark } from "../../connection.js";
import { printResult } from "../../output.js";
import { withProgress } from "../../terminal.js";

export const deleteCommand = withSpark(
  withCommit(tableCommand("delete", "delete the rows that match", ["lake/orders --where 'amount < 1'"])),
)
  .requiredOption("--where <sql>", "the rows to delete; 'true' for all", single)
  .addOption(dialectOption())
  .action(async (location: string, flags: Flags & CommitFlags & { where: string }) => {
    const [table, { json, ...options }] = await openTarget(location, flags);
    await printResult(await withProgress((work) => table.delete({ ...options, ...work })), json);
  });
