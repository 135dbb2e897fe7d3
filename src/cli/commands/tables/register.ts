import { registerTable } from "../../../table/register.js";
import { tableCommand, type Flags } from "../../arguments.js";
import { takeConnection } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { interruption, print, printable } from "../../terminal.js";

export const registerCommand = tableCommand("register", "give an existing Iceberg table a name in a catalog", [
  "sales.orders lake/orders --catalog sqlite:lake/catalog.db",
])
  .argument("<location>", "the table's folder, or its current metadata file")
  .action(async (name: string, location: string, flags: Flags) => {
    const [{ catalog, ...options }, { json }] = takeConnection(flags);
    if (!catalog) return registerCommand.error("error: give the --catalog in which to register the table");
    const table = await registerTable(name, location, { ...options, catalog, signal: interruption });
    if (json) return print(jsonLine({ name, location: table.location }));
    await print(
      `${printable(`Registered ${table.location} as ${name}.`)} From now on, write to it only by that name.\n`,
    );
  });
