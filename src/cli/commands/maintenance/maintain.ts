import { Command, Option } from "commander";
import { runtimeOf } from "../../../runtime/runtime.js";
import { budgetOf, levelOf } from "../../../table/maintenance/maintain/options.js";
import { InputError } from "../../../util/errors.js";
import { jsonOption, wholeNumber, type Flags } from "../../arguments.js";
import { takeConnection, withConnection } from "../../connection.js";
import { Printer } from "../../maintain/printer.js";
import { Rounds } from "../../maintain/rounds.js";
import { targetsOf } from "../../maintain/targets.js";
import { duration } from "../../flags/retry-flags.js";
import { interruption, interruptionOrTermination, note } from "../../terminal.js";

const WATCH = { intervalMs: 10_000, budget: "30s" };
/** The shortest and longest interval. Node's timers overflow at about 25 days. */
const INTERVAL_MS = [10, 86_400_000] as const;

interface MaintainFlags extends Flags {
  readonly warehouse?: string;
  readonly watch?: boolean;
  readonly interval?: number;
  readonly budget?: string;
  readonly maxVersions?: number;
  readonly compactOnly?: boolean;
  readonly dryRun?: boolean;
}

export const maintainCommand = withConnection(
  new Command("maintain")
    .description("compact, expire and vacuum, each only where it is due")
    .argument("[tables...]", "folders or URLs, or names in the --warehouse or --catalog (default: all of its tables)")
    .addOption(jsonOption())
    .option("--warehouse <folder>", "a folder or URL that holds tables, at any depth")
    .option("--watch", "keep running until Ctrl-C or SIGTERM")
    .option("--interval <duration>", "with --watch, the pause between rounds (default: 10s)", duration)
    .option("--budget <duration>", "the time for all tables together (default: no limit; with --watch, 30s a round)")
    .option("--max-versions <n>", "also expire all but this many versions, however young", wholeNumber)
    .addOption(new Option("--compact-only", "only compact; do not expire or vacuum").conflicts("maxVersions"))
    .option("--dry-run", "say what is due, and change nothing"),
)
  .addHelpText(
    "after",
    `\nExamples:
  varve maintain lake/orders --dry-run
  varve maintain --warehouse lake --budget 5m
  varve maintain --catalog http://localhost:8181 --watch --max-versions 500`,
  )
  .action(async (tables: string[], flags: MaintainFlags) => {
    const [options, { json = false, watch = false, dryRun = false, ...rest }] = takeConnection(flags);
    const { warehouse, interval, budget, maxVersions, compactOnly } = rest;
    checkInterval(interval, watch);
    const level = levelOf({ compactOnly, maxVersions });
    const intervalMs = watch ? (interval ?? WATCH.intervalMs) : undefined;
    const budgetMs = budgetOf(budget ?? (watch ? WATCH.budget : undefined));

    const signal = interruptionOrTermination();
    const { environment } = runtimeOf(options);
    const printer = new Printer(json, watch);
    const targets = targetsOf(tables, warehouse, options);
    const rounds = new Rounds(targets, { level, dryRun, budgetMs, intervalMs, signal }, printer, environment);
    try {
      let hasMore = await rounds.run();
      while (intervalMs !== undefined) {
        await environment.sleep(hasMore ? 0 : intervalMs, signal);
        hasMore = await rounds.run();
      }
      signal.throwIfAborted();
    } catch (error) {
      // A signal is the normal end of a watch.
      if (signal.aborted && watch) return;
      if (!signal.aborted || interruption.aborted) throw error;
      process.exitCode = 143;
      return;
    }
    if (!printer.hasPrinted) note("There is no table to maintain.");
    if (printer.hasFailed) process.exitCode = 1;
  });

function checkInterval(interval: number | undefined, watch: boolean): void {
  if (interval === undefined) return;
  if (!watch) throw new InputError("--interval goes with --watch.");
  if (interval < INTERVAL_MS[0] || interval > INTERVAL_MS[1])
    throw new InputError("--interval must be from 10ms to 1d.");
}
