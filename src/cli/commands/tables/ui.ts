import { Command } from "commander";
import { once } from "node:events";
import { InputError } from "../../../util/errors.js";
import { wholeNumber } from "../../arguments.js";
import { takeConnection, targetArguments, withConnection, type ConnectionFlags } from "../../connection.js";
import { interruption, note, print, printError } from "../../terminal.js";

interface UiFlags extends ConnectionFlags {
  readonly warehouse?: string;
  readonly port?: number;
}

export const uiCommand = withConnection(
  new Command("ui")
    .description("see tables, their history and their health in a browser; it changes nothing")
    .argument("[table]", "a folder or URL, or a name in the --catalog (default: all tables)")
    .option("--warehouse <folder>", "a folder or URL that holds tables, at any depth (default: the working folder)")
    .option("--port <n>", "the port on 127.0.0.1 (default: any free port)", wholeNumber),
)
  .addHelpText(
    "after",
    `\nExamples:
  varve ui lake/orders
  varve ui --warehouse lake --port 4213
  varve ui --catalog http://localhost:8181`,
  )
  .action(async (table: string | undefined, flags: UiFlags) => {
    const [options, { warehouse, port = 0 }] = takeConnection(flags);
    if (warehouse !== undefined && (table ?? flags.catalog) !== undefined)
      throw new InputError("--warehouse goes with neither a table nor --catalog.");
    if (port > 65_535) throw new InputError("--port must be from 0 to 65535.");
    const { serve } = await import("../../../ui/server.js");
    const server = await serve({
      table,
      warehouse: (table ?? flags.catalog) === undefined ? (warehouse ?? ".") : undefined,
      options,
      memoryLimit: flags.memoryLimit,
      port,
      signal: interruption,
      argumentsFor: (target) => targetArguments(target, flags),
      onFault: (error) => printError(error, undefined),
    });
    await print(`${server.address}\n`);
    note("Open that address in a browser. Whoever has it, on this machine, can read the tables. Ctrl-C ends it.");
    if (!interruption.aborted) await Promise.race([once(interruption, "abort"), once(process, "SIGTERM")]);
    await server.close();
  });
