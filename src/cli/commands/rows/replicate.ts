import { Command, Option } from "commander";
import { dropReplication, replicate, type ReplicateOptions } from "../../../postgres/index.js";
import { InputError } from "../../../util/errors.js";
import { formatOption, jsonOption, keyValue, repeated, wholeNumber, type Flags } from "../../arguments.js";
import { takeConnection, withConnection } from "../../connection.js";
import { progressPrinter, printReplicationResult } from "../../replication-output.js";
import { duration } from "../../flags/retry-flags.js";
import { interruption, interruptionOrTermination, note } from "../../terminal.js";

interface ReplicateFlags
  extends Flags, Pick<ReplicateOptions, "format" | "slot" | "once" | "verify" | "asText" | "recopy"> {
  readonly warehouse?: string;
  readonly table?: string[];
  readonly property?: Record<string, string>;
  readonly interval?: number;
  readonly maxVersions?: number;
  readonly drop?: boolean;
}

export const replicateCommand = withConnection(
  new Command("replicate")
    .description("copy tables of a Postgres database, and keep the copies equal to them")
    .argument("<database>", "postgres://USER@HOST/DATABASE; the password may be in ~/.pgpass or PGPASSWORD")
    .option(
      "--table <schema.table...>",
      "the tables to copy; name them all on every run, or the rest stop following",
      repeated,
    )
    .option("--warehouse <folder>", "a folder or URL for the copies")
    .addOption(formatOption("--format <format>", "for new tables (default: delta)"))
    .option("--property <key=value>", "a property of new tables; can be repeated", keyValue)
    .option("--slot <name>", "the name of the replication slot and the publication (default: varve)")
    .option("--once", "catch up, and exit")
    .option("--verify", "catch up, compare counts and checksums with the source, and exit")
    .addOption(new Option("--drop", "remove the slot and the publication, and exit").conflicts(["once", "verify"]))
    .option("--as-text <schema.table.column>", "copy this column as text; can be repeated", repeated)
    .option("--recopy <schema.table>", "copy this table again from the start; can be repeated", repeated)
    .option("--interval <duration>", "the time between commits (default: 500ms)", duration)
    .option("--max-versions <n>", "expire all but this many versions of each copy, however young", wholeNumber)
    .addOption(jsonOption()),
)
  .addHelpText(
    "after",
    `\nExamples:
  varve replicate postgres://app@localhost/shop --warehouse lake --table public.orders public.customers
  varve replicate postgres://app@localhost/shop --warehouse lake --table public.orders public.customers --verify
  varve replicate postgres://app@localhost/shop --drop`,
  )
  .action(async (url: string, flags: ReplicateFlags) => {
    const [{ catalog, retry, runtime }, rest] = takeConnection(flags);
    const { json = false, drop, table: tables, property: properties, interval, maxVersions, ...others } = rest;
    if (drop) {
      const wasThere = await dropReplication(url, { slot: flags.slot, signal: interruption });
      return note(wasThere ? "Removed the slot and the publication. The copies stay." : "There is no such slot.");
    }
    if (!tables) throw new InputError("Name the tables to copy, with --table SCHEMA.TABLE.");

    const signal = interruptionOrTermination();
    const maintain = maxVersions === undefined || { maxVersions };
    const options = { ...others, catalog, retry, runtime, tables, properties, maintain, intervalMs: interval };
    try {
      const result = await replicate(url, { ...options, signal, onProgress: progressPrinter(json) });
      await printReplicationResult(result, json);
      if (result.comparisons?.some(({ equal }) => !equal)) process.exitCode = 1;
    } catch (error) {
      if (error !== signal.reason) throw error;
      // Without --once or --verify, a signal is the normal way to end the command.
      if (flags.once || flags.verify) process.exitCode = interruption.aborted ? 130 : 143;
      note("Stopped. The slot stays, and Postgres keeps its log for it until the next run or --drop.");
      await runtime?.close();
    }
  });
