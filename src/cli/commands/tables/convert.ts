import type { FormatName } from "../../../formats/format.js";
import { formatOption, tableCommand, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { count, print, printLines, withProgress } from "../../terminal.js";

export const convertCommand = tableCommand("convert", "mirror a table in the other format, copying no data", [
  "lake/orders --to iceberg",
])
  .addOption(formatOption("--to <format>", "the mirror's format").makeOptionMandatory())
  .action(async (location: string, flags: Flags & { to: FormatName }) => {
    const [table, { to, json }] = await openTarget(location, flags);
    const result = await withProgress((work) => table.convert({ to, ...work }));
    if (json) return print(jsonLine(result));
    const { ownerVersion, filesAdded, filesRemoved, filesMasked, open } = result;
    const lines = [
      result.committed
        ? `Mirrored version ${ownerVersion} as ${to}: ${count(filesAdded, "file")} added, ` +
          `${filesRemoved} removed, ${filesMasked} masked.`
        : `Nothing new. The mirror shows version ${ownerVersion}.`,
      ...result.notes,
      "",
      `The mirror is read-only, and lies in ${result.location}. To open it:`,
      `  Varve   ${open.varve}`,
      `  Spark   ${open.spark}`,
      `  Python  ${open.python}`,
    ];
    await printLines(lines);
  });
