import { Command } from "commander";
import { formatName } from "../../../model/types/types.js";
import { adoptTable, type AdoptOptions } from "../../../table/adopt/adopt.js";
import { formatOption, jsonOption, keyValue, type Flags } from "../../arguments.js";
import { takeConnection, withConnection } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { count, note, print, printable, withProgress } from "../../terminal.js";

interface AdoptFlags extends Flags, Pick<AdoptOptions, "format" | "partitionSchema" | "mergeOnRead" | "comment"> {
  readonly property?: Record<string, string>;
}

const EXAMPLES = `
Examples:
  varve adopt lake/events
  varve adopt s3://lake/events --format iceberg --partition-schema 'day date, shop string'`;

export const adoptCommand = withConnection(
  new Command("adopt")
    .description("make a table of a folder of Parquet files, copying nothing")
    .argument("<folder>", "the folder or its URL")
    .addOption(jsonOption()),
)
  .addOption(formatOption("--format <format>", "the new table's format (default: delta)"))
  .option("--partition-schema <columns>", "the types of the columns in key=value folders, such as 'day date'")
  .option("--merge-on-read", "mark deleted rows, and do not rewrite their files")
  .option("--comment <text>", "what the table is for")
  .option("--property <key=value>", "a property of the table; can be repeated", keyValue)
  .addHelpText("after", EXAMPLES)
  .action(async (folder: string, flags: AdoptFlags) => {
    const [connection, { json, property: properties, ...definition }] = takeConnection(flags);
    const result = await withProgress((work) =>
      adoptTable(folder, { ...connection, ...definition, properties, ...work }),
    );
    if (json) return print(jsonLine(result));
    const { schema, partitionBy, notes, rowsInserted, filesAdded } = result;
    const types = Object.entries(schema).map(([name, type]) => `${formatName(name)} ${type}`);
    const partitioned = partitionBy.length > 0 ? [`It is partitioned by: ${partitionBy.join(", ")}`] : [];
    for (const line of [`Created the table with the columns: ${types.join(", ")}`, ...partitioned, ...notes])
      note(printable(line));
    await print(
      `Adopted ${count(rowsInserted, "row")} in ${count(filesAdded, "file")}. From now on, write to the folder only ` +
        "as a table: vacuum deletes files that the table does not list.\n",
    );
  });
