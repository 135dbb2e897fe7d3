import { Option } from "commander";
import type { FileOptions } from "../../../engine/sources/file/file-options.js";
import { InputError } from "../../../util/errors.js";
import { formatName, formatType } from "../../../model/types/types.js";
import { refuseOnSpark, type SparkOptions } from "../../../spark/executor.js";
import type { Choices, WriteTableOptions } from "../../../table/load-definition.js";
import { previewWrite } from "../../../table/preview-write.js";
import type { WriteResult } from "../../../table/shared/options.js";
import { writeAndExplain } from "../../../table/write-table.js";
import { dialectOption, single, tableCommand, type Flags } from "../../arguments.js";
import { BAD_ROWS_FLAG, withBadRows, type BadRowFlags } from "../../bad-rows-file.js";
import { withCommit, type CommitFlags } from "../../flags/commit-flags.js";
import { openTarget, takeConnection, withSpark } from "../../connection.js";
import { takeFiles, withFiles, type FileFlags } from "../../flags/file-flags.js";
import { takeNewTable, withNewTable, type NewTableFlags } from "../../flags/new-table-flags.js";
import { printResult } from "../../output.js";
import { note, printable, withProgress } from "../../terminal.js";
import { printPreview } from "../../write-preview.js";

interface WriteFlags
  extends
    Flags,
    CommitFlags,
    FileFlags,
    BadRowFlags,
    NewTableFlags,
    SparkOptions,
    Pick<WriteTableOptions, "mode" | "where" | "dialect" | "mergeSchema" | "rescue"> {
  readonly dryRun?: boolean;
}

export const writeCommand = withFiles(
  withSpark(
    withCommit(
      withNewTable(
        tableCommand("write", "load files into a table, creating it if need be", [
          "lake/orders orders.csv",
          "lake/orders *.parquet --format iceberg --partition-by 'day(placed_at)'",
          "lake/orders fixed.csv --mode overwrite --where \"day = '2024-01-31'\"",
          "lake/orders - --file-format csv --date-format DD/MM/YYYY < export.txt",
        ]),
      ),
    ),
  ),
)
  .addOption(
    new Option("--mode <mode>", "what to do with the existing rows; replace also replaces the columns")
      .choices(["append", "overwrite", "replace"])
      .default("append"),
  )
  .option("--where <sql>", "overwrite only the rows that match", single)
  .addOption(dialectOption())
  .option("--merge-schema", "add the columns that the files have and the table lacks")
  .option("--rescue <column>", "keep JSON values that fit no column in this variant or string column", single)
  .option(...BAD_ROWS_FLAG)
  .option("--dry-run", "show the columns, the files and the first error, and write nothing")
  .action(async (table: string, files: string[], flags: WriteFlags) => {
    const [source, rest] = takeFiles(files, flags);
    if ((flags.spark ?? flags.sparkCatalog) !== undefined)
      return printResult(await load(table, source, flags), flags.json);
    const [definition, others] = takeNewTable(rest);
    const [connection, { json, badRows, dryRun, ...options }] = takeConnection(others);
    if (dryRun) {
      const onBadRow = badRows === undefined ? undefined : () => undefined;
      const settings = { ...connection, ...definition, ...options, onBadRow };
      return printPreview(await withProgress((work) => previewWrite(table, source, { ...settings, ...work })), json);
    }
    const { result, choices } = await withBadRows(badRows, source, (work) =>
      writeAndExplain(table, source, { ...connection, ...definition, ...options, ...work }),
    );
    if (choices) printChoices(choices, flags.mode === "replace" ? "Defined" : "Created");
    await printResult(result, json);
  });

/** The types are written as `--schema` takes them, so that the user can change one and load the files again. */
function printChoices({ schema, notes }: Choices, verb: string): void {
  // Schedulers take any text on standard error for trouble, so a script hears only of a load that leaves doubt.
  if (notes.length === 0 && !process.stderr.isTTY) return;
  const columns = schema?.map(({ name, type }) => `${formatName(name)} ${formatType(type)}`);
  const lines = columns ? [`${verb} the table with the columns: ${columns.join(", ")}`, ...notes] : notes;
  for (const line of lines) note(printable(line));
}

/** Spark could not create the table in the same commit as its rows, so it loads only into one that exists. */
async function load(location: string, source: FileOptions, flags: WriteFlags): Promise<WriteResult> {
  const { mode, where, dialect, mergeSchema, rescue, txn, isolation, userMetadata } = flags;
  if (Object.values(takeNewTable(flags)[0]).some((flag) => flag !== undefined))
    refuseOnSpark("Creating a table", "Create it first, with varve create.");
  if (mode === "replace") refuseOnSpark("--mode replace");
  if (flags.badRows !== undefined) refuseOnSpark("--bad-rows");
  if (flags.dryRun) refuseOnSpark("--dry-run");
  if (mode === "append" && where !== undefined) throw new InputError("A filter goes with the mode overwrite.");
  const [table] = await openTarget(location, flags);
  return withProgress((work) =>
    mode === "append"
      ? table.append(source, { mergeSchema, rescue, txn, isolation, userMetadata, ...work })
      : table.overwrite(source, { where, dialect, mergeSchema, rescue, txn, isolation, userMetadata, ...work }),
  );
}
