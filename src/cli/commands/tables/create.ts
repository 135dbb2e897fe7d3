import { createAndExplain } from "../../../table/create-and-explain.js";
import { tableCommand, type Flags } from "../../arguments.js";
import { takeConnection } from "../../connection.js";
import { takeNewTable, withNewTable, type NewTableFlags } from "../../flags/new-table-flags.js";
import { jsonLine } from "../../output.js";
import { interruption, note, print, printable, report } from "../../terminal.js";

export const createCommand = withNewTable(
  tableCommand("create", "create an empty table", [
    "lake/orders --schema 'id long not null, amount decimal(12,2), day date' --partition-by day",
    "lake/events --schema 'at timestamptz, tags list<string>' --format iceberg --partition-by 'day(at)'",
    "lake/people --schema '\"Full name\" string, address struct<city: string, zip: int>' --if-not-exists",
  ]),
)
  .option("--if-not-exists", "succeed, and change nothing, if the table is there already")
  .action(async (location: string, flags: Flags & NewTableFlags & { ifNotExists?: boolean }) => {
    const [{ schema, ...definition }, { ifNotExists, json }] = takeNewTable(flags);
    if (schema === undefined)
      return createCommand.error("error: give the columns, such as --schema 'id long not null, name string'");
    const [connection] = takeConnection(flags);
    const options = { ...connection, ...definition, schema, ifNotExists };
    const { table, created, notes, warning } = await createAndExplain(location, { ...options, signal: interruption });
    for (const line of notes) note(printable(line));
    if (warning) report("warning", warning);
    if (json) return print(jsonLine({ created, location: table.location, format: table.format }));
    const subject = `${table.format} table ${printable(location)}`;
    await print(created ? `Created the ${subject}.\n` : `Nothing to create. The ${subject} exists already.\n`);
  });
