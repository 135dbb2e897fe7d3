import type { Command } from "commander";
import { InputError } from "../util/errors.js";
import { executorOf, type SparkOptions } from "../spark/executor.js";
import { withoutPassword } from "../storage/database/address.js";
import { openTable } from "../table/open.js";
import type { TableOptions } from "../table/shared/options.js";
import type { Table } from "../table/table.js";
import { catalogOptionsOf } from "./flags/catalog-settings.js";
import { retryOf, type RetryFlags } from "./flags/retry-flags.js";
import { readCount, readMemoryLimit } from "../runtime/limits.js";
import { createRuntime, runtimeOf } from "../runtime/runtime.js";
import { interruption } from "./terminal.js";
import { printEvents, printUniFormWarnings } from "./verbose.js";

/** The flags that say how tables are reached. Every command has them, but only those that commit retry. */
export interface ConnectionFlags extends RetryFlags {
  readonly verbose?: boolean;
  readonly memoryLimit?: string;
  readonly threads?: string;
  readonly catalog?: string;
  readonly catalogOption?: readonly string[];
}

/** Adds the `ConnectionFlags` to a command. */
export function withConnection(command: Command): Command {
  return command
    .option("--catalog <url>", "sqlite:PATH, postgres://... or a service's URL; its tables are named NAMESPACE.TABLE")
    .option(
      "--catalog-option <key=value>",
      "a setting of the catalog, such as warehouse=NAME; can be repeated",
      // The value is split later, because commander's error message would quote it, and it may be a secret.
      (text, earlier: string[] = []) => [...earlier, text],
    )
    .option(
      "--memory-limit <size>",
      "the memory for queries, such as 512MiB; larger work spills to disk (default: half of all)",
    )
    .option("--threads <n>", "the threads for queries (default: one for each CPU)")
    .option("--verbose", "print each commit, conflict, request, query and warning to standard error");
}

/** Adds `--spark` to a command that can hand its work over. */
export function withSpark(command: Command): Command {
  return command
    .option("--spark <address>", "run on a Spark Connect server, such as sc://host:15002")
    .option("--spark-catalog <name>", "the name under which that server knows the --catalog");
}

/** Adds the token from `VARVE_SPARK_TOKEN`. That keeps it off the command line, which other users can see. */
export function sparkOptionsOf({ spark, sparkCatalog }: SparkOptions): SparkOptions {
  const token = process.env.VARVE_SPARK_TOKEN;
  if (spark === undefined || !token || /;token=/i.test(spark)) return { spark, sparkCatalog };
  return {
    spark: `${spark}${/^sc:\/\/[^/]*$/i.test(spark) ? "/" : ""};token=${encodeURIComponent(token)}`,
    sparkCatalog,
  };
}

/** Splits a command's flags into the options of a table handle and the rest, and obeys `--verbose`. Call it once. */
export function takeConnection<F extends ConnectionFlags>(flags: F): [TableOptions, Omit<F, keyof ConnectionFlags>] {
  const {
    verbose,
    memoryLimit,
    threads,
    catalog,
    catalogOption,
    retryMaxAttempts,
    retryMinInterval,
    retryMaxInterval,
    retryTotalTimeout,
    ...rest
  } = flags;
  if (verbose) printEvents();
  else printUniFormWarnings();
  if (catalogOption && catalog === undefined) throw new InputError("--catalog-option goes with --catalog.");
  if (catalog !== undefined && !catalog.includes(":"))
    throw new InputError("Write --catalog as sqlite:PATH, postgres://USER@HOST/DATABASE or a service's URL.");
  const settings = Object.fromEntries((catalogOption ?? []).map(settingOf));
  const options: TableOptions = {
    timestamps: "string",
    runtime: createRuntime({
      memoryLimit: readMemoryLimit(memoryLimit, "--memory-limit"),
      threads: readCount(threads, "--threads"),
    }),
    retry: retryOf({ retryMaxAttempts, retryMinInterval, retryMaxInterval, retryTotalTimeout }),
    ...(catalog !== undefined && { catalog: catalogOptionsOf(catalog, settings) }),
  };
  return [options, rest];
}

/** Opens the table that a command names, on its `--branch` if it has one. Also gives the flags that are left. */
export async function openTarget<F extends ConnectionFlags & SparkOptions & { readonly branch?: string }>(
  location: string,
  flags: F,
): Promise<[Table, Omit<Omit<F, keyof ConnectionFlags>, "branch" | keyof SparkOptions>]> {
  const [options, { branch, spark, sparkCatalog, ...rest }] = takeConnection(flags);
  const executor = executorOf(sparkOptionsOf({ spark, sparkCatalog }), runtimeOf(options).engine);
  const opened = await openTable(location, { ...options, signal: interruption });
  const table = executor ? await executor.handleOn(opened) : opened;
  return [branch === undefined ? table : table.branch(branch), rest];
}

/** How another command names this table, quoted for a shell and without a password. */
export function targetArguments(table: string, { catalog }: ConnectionFlags): string {
  return [table, ...(catalog === undefined ? [] : ["--catalog", withoutPassword(catalog)])].map(shellWord).join(" ");
}

function shellWord(text: string): string {
  return /^[\w./:@+=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function settingOf(text: string): [string, string] {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InputError("Write --catalog-option as KEY=VALUE.");
  return [text.slice(0, equals).trim(), text.slice(equals + 1)];
}
