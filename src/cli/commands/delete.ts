import { openTable } from "../../table/open.js";
import { single, tableCommand, type Flags } from "../arguments.js";
import { printResult } from "../output.js";
import { withProgress } from "../terminal.js";

export const deleteCommand = tableCommand("delete", "delete the rows that match", ["lake/orders --where 'amount < 1'"])
  .requiredOption("--where <sql>", "the rows to delete; 'true' for all", single)
  .action(async (location: string, { where, json }: Flags & { where: string }) => {
    const table = await openTable(location);
    await printResult(await withProgress((work) => table.delete({ where, ...work })), json);
  });
