import { single, tableCommand, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { printResult } from "../../output.js";
import { withProgress } from "../../terminal.js";

export const addFilesCommand = tableCommand("add-files", "add Parquet files to a table, copying nothing", [
  "lake/events exports/2024",
])
  .argument("<paths...>", "files or folders, or their URLs")
  .option("--glob <pattern>", "which files of a folder to add, such as '*.parquet'", single)
  .action(async (location: string, paths: string[], { glob, ...flags }: Flags & { readonly glob?: string }) => {
    const [table, { json }] = await openTarget(location, flags);
    await printResult(await withProgress((work) => table.addFiles(paths, { glob, ...work })), json);
  });
