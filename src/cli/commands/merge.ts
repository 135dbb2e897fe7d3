import { commaList, tableCommand, type Flags } from "../arguments.js";
import { branchOption, type BranchFlag } from "../branch-flag.js";
import { openTarget, withSpark } from "../connection.js";
import { takeFiles, withFiles, type FileFlags } from "../file-flags.js";
import { printResult } from "../output.js";
import { withProgress } from "../terminal.js";

export const mergeCommand = withFiles(
  withSpark(
    tableCommand("merge", "update the rows whose keys are in the files, and insert the rest", [
      "lake/customers export.csv --on id",
      "lake/prices prices.parquet --on product,day",
    ]),
  ),
)
  .requiredOption("--on <a,b>", "the key columns", commaList)
  .option("--merge-schema", "add the files' new columns to the table")
  .addOption(branchOption())
  .action(async (location: string, files: string[], flags: Flags & BranchFlag & FileFlags & { on: string[] }) => {
    const [source, rest] = takeFiles(files, flags);
    const [table, { json, ...options }] = await openTarget(location, rest);
    await printResult(await withProgress((work) => table.merge(source, { ...options, ...work })), json);
  });
