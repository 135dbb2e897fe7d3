import type { Command } from "commander";
import type { TableDefinition } from "../../table/locate/new-table.js";
import { commaList, formatOption, keyValue } from "../arguments.js";

/** The flags that define a new table, which `create` and `write` share. */
export interface NewTableFlags extends Omit<TableDefinition, "properties"> {
  readonly schema?: string;
  readonly property?: Record<string, string>;
}

/** Adds the `NewTableFlags` to a command. */
export function withNewTable(command: Command): Command {
  return command
    .option("--schema <columns>", "for a new table, such as 'id long not null, amount decimal(12,2)'")
    .addOption(formatOption("--format <format>", "for a new table (default: delta)"))
    .option("--partition-by <columns>", "for a new table; on Iceberg also day(c), bucket(n, c) and the like", commaList)
    .option("--cluster-by <columns>", "for a new Delta table: the columns by which optimize clusters it", commaList)
    .option("--sort-by <columns>", "for a new Iceberg table: its sort order, such as 'day(at), id desc'", commaList)
    .option("--identifier-fields <columns>", "for a new Iceberg table: the default key of merge", commaList)
    .option("--merge-on-read", "for a new table: mark deleted rows, and do not rewrite their files")
    .option("--comment <text>", "what a new table is for")
    .option("--property <key=value>", "a property of a new table; can be repeated", keyValue);
}

/** Splits a command's flags into the library's options for a new table and the rest. */
export function takeNewTable<F extends NewTableFlags>(
  flags: F,
): [TableDefinition & Pick<NewTableFlags, "schema">, Omit<F, keyof NewTableFlags>] {
  const {
    schema,
    format,
    partitionBy,
    clusterBy,
    sortBy,
    identifierFields,
    mergeOnRead,
    comment,
    property: properties,
    ...rest
  } = flags;
  return [{ schema, format, partitionBy, clusterBy, sortBy, identifierFields, mergeOnRead, comment, properties }, rest];
}
