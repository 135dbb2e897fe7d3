#!/usr/bin/env node
import { Command } from "commander";

import { VARVE_VERSION } from "../util/version.js";
import { COMMANDS } from "./commands.js";
import { interruption, printError, report } from "./terminal.js";

const program = new Command("varve")
  .description("Read and write Delta Lake and Apache Iceberg tables.")
  // Otherwise `scan TABLE --version 3` would print Varve's own version.
  .enablePositionalOptions()
  .version(VARVE_VERSION)
  .addHelpText("after", "\nTo list the tables in a folder: varve sql --warehouse FOLDER 'SHOW TABLES'")
  // Commander's messages quote the arguments as they were given.
  .configureOutput({ outputError: (text) => report("error", text.replace(/^error: /, "").trimEnd()) })
  .showSuggestionAfterError();
for (const command of COMMANDS) program.addCommand(command.copyInheritedSettings(program));

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader, such as `head`, has all that it wants.
  if (error.code === "EPIPE") process.exit(0);
  report("error", `Cannot write the output: ${error.message}`);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  printError(error, interruption);
  process.exitCode = interruption.aborted && error === interruption.reason ? 130 : 1;
}
