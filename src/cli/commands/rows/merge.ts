import { commaList, tableCommand, type Flags } from "../../arguments.js";
import { BAD_ROWS_FLAG, withBadRows, type BadRowFlags } from "../../bad-rows-file.js";
import { withCommit, type CommitFlags } from "../../flags/commit-flags.js";
import { openTarget, withSpark } from "../../connection.js";
import { takeFiles, withFiles, type FileFlags } from "../../flags/file-flags.js";
import { printResult } from "../../output.js";

interface MergeFlags extends Flags, CommitFlags, FileFlags, BadRowFlags {
  readonly on?: string[];
}

export const mergeCommand = withFiles(
  withSpark(
    withCommit(
      tableCommand("merge", "update the rows whose keys are in the files, and insert the rest", [
        "lake/customers export.csv --on id",
        "lake/prices prices.parquet --on product,day",
      ]),
    ),
  ),
)
  .option("--on <a,b>", "the key columns (default: the table's identifier fields)", commaList)
  .option("--merge-schema", "add the files' new columns to the table")
  .option(...BAD_ROWS_FLAG)
  .action(async (location: string, files: string[], flags: MergeFlags) => {
    const [source, rest] = takeFiles(files, flags);
    const [table, { json, badRows, ...options }] = await openTarget(location, rest);
    if (!flags.on && !table.opened.identifierFields) {
      mergeCommand.error("error: the table has no identifier fields, so give the key, such as --on id");
    }
    await printResult(await withBadRows(badRows, source, (work) => table.merge(source, { ...options, ...work })), json);
  });
