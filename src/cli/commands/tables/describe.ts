import { Option } from "commander";
import type { At } from "../../../table/shared/time-travel.js";
import { atOf, tableCommand, withAt, type Flags } from "../../arguments.js";
import { openTarget, targetArguments } from "../../connection.js";
import { printGrid } from "../../grid.js";
import { jsonLine } from "../../output.js";
import { schemaCode } from "../../schema-code.js";
import { byteSize, interruption, print, printable } from "../../terminal.js";

export const describeCommand = withAt(
  tableCommand("describe", "show a table's schema, partitioning, properties, size and the maintenance that is due", [
    "lake/orders",
    "lake/orders --version 3 --json",
    "lake/orders --typescript > orders-schema.ts",
  ]),
)
  .addOption(new Option("--typescript", "print only the schema, as code for openTable").conflicts("json"))
  .action(async (location: string, flags: Flags & At & { readonly typescript?: boolean }) => {
    const [handle] = await openTarget(location, flags);
    const at = { ...atOf(flags), signal: interruption };
    if (flags.typescript) return print(schemaCode((await handle.snapshot(at)).fields));
    const table = await handle.describe(at);
    if (flags.json) return print(jsonLine(table));
    const facts: Record<string, string | undefined> = {
      Location: table.location,
      Comment: table.comment,
      Id: table.id,
      Format: `${table.format} (${table.protocol})`,
      Features: table.features.join(", "),
      Version: `${table.version}, committed ${table.timestamp.toISOString()}`,
      Snapshot: table.snapshotId?.toString(),
      Oldest: `version ${table.oldestVersion}`,
      Rows: table.rows?.toLocaleString("en"),
      Files: `${table.files.toLocaleString("en")} (${byteSize(table.bytes)})`,
      Metadata:
        table.metadataFiles === undefined
          ? undefined
          : `${table.metadataFiles.toLocaleString("en")} files (${byteSize(table.metadataBytes!)})`,
      Partitioning: table.partitionBy.join(", "),
      Clustering: table.clusterBy?.join(", "),
      "Sort order": table.sortBy?.join(", "),
      Identifiers: table.identifierFields?.join(", "),
    };
    await print(
      Object.entries(facts)
        .flatMap(([name, fact]) => (fact ? `${name.padEnd(14)}${printable(fact)}\n` : []))
        .join(""),
    );
    // A task that has a command of its own is shown with that command. Any other is shown with `varve maintain`.
    const others = table.due.filter(({ task }) => !table.upkeep.some((it) => it.task === task));
    for (const { task, reason } of [...table.upkeep, ...others.map(({ reason }) => ({ task: "maintain", reason }))]) {
      await print(`${"Due".padEnd(14)}${reason}: varve ${task} ${printable(targetArguments(location, flags))}\n`);
    }
    await printPairs("column", "type", { ...table.schema, ...table.declarations });
    await printPairs("column", "comment", table.columnComments ?? {});
    await printPairs("property", "value", table.properties);
  });

async function printPairs(key: string, value: string, record: Readonly<Record<string, string>>): Promise<void> {
  const rows = Object.entries(record).map(([name, text]) => ({ [key]: name, [value]: text }));
  if (rows.length === 0) return;
  await print("\n");
  await printGrid([key, value], rows);
}
