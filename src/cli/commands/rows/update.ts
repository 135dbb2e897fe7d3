import { InvalidArgumentError } from "commander";
import { sql, type Sql } from "../../../util/sql-fragment.js";
import { dialectOption, single, tableCommand, unquote, type Flags } from "../../arguments.js";
import { withCommit, type CommitFlags } from "../../flags/commit-flags.js";
import { openTarget, withSpark } from "../../connection.js";
import { printResult } from "../../output.js";
import { withProgress } from "../../terminal.js";

export const updateCommand = withSpark(
  withCommit(
    tableCommand("update", "change the rows that match", [
      "lake/orders --set 'amount = amount * 2' --where 'id = 7'",
      "lake/orders --set \"status = 'closed'\" --set 'note = NULL' --where \"day < '2024-01-01'\"",
    ]),
  ),
)
  .requiredOption("--set <column = sql>", "a column's new value; can be repeated", assignment)
  .requiredOption("--where <sql>", "the rows to change; 'true' for all", single)
  .addOption(dialectOption())
  .action(async (location: string, flags: Flags & CommitFlags & { set: Record<string, Sql>; where: string }) => {
    const [table, { json, ...options }] = await openTarget(location, flags);
    await printResult(await withProgress((work) => table.update({ ...options, ...work })), json);
  });

function assignment(text: string, earlier: Record<string, Sql> = {}): Record<string, Sql> {
  const match = /^((?:"[^"]*"|[^="])+)=(.+)$/s.exec(text);
  if (!match) throw new InvalidArgumentError("Write it as 'COLUMN = SQL'.");
  const column = unquote(match[1]!.trim());
  if (Object.hasOwn(earlier, column)) throw new InvalidArgumentError("That column is set twice.");
  return { ...earlier, [column]: sql.raw(match[2]!.trim()) };
}
