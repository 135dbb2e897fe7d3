import type { At } from "../../../table/shared/time-travel.js";
import { tableCommand, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { byteSize, count, print, printable, withProgress } from "../../terminal.js";
import { resolveAt, withAtArgument } from "../../flags/version-argument.js";

export const cloneCommand = withAtArgument(
  tableCommand("clone", "make a new table from one version of a table", [
    "lake/orders lake/orders-test",
    "lake/orders s3://backup/orders 41 --deep",
  ]).argument("<target>", "the new table's folder or URL"),
)
  .option("--deep", "copy the data files; by default the clone reads its source's")
  .action(async (location: string, target: string, text: string | undefined, flags: Flags & At & { deep?: true }) => {
    const [table, { deep, json }] = await openTarget(location, flags);
    const at = await resolveAt(table, text, flags);
    const result = await withProgress((work) => table.clone(target, { ...at, deep, ...work }));
    if (json) return print(jsonLine(result));
    const { sourceVersion, rows, filesAdded, bytesCopied } = result;
    const files = deep
      ? `Copied ${byteSize(bytesCopied)}.`
      : "The files stay the source's: its vacuum can delete them.";
    const what = `${count(rows, "row")} in ${count(filesAdded, "file")}`;
    return print(`Cloned version ${sourceVersion} to ${printable(result.location)}: ${what}. ${files}\n`);
  });
