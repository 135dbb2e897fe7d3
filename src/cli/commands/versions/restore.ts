import type { At } from "../../../table/shared/time-travel.js";
import { tableCommand, type Flags } from "../../arguments.js";
import { userMetadataOption, type CommitFlags } from "../../flags/commit-flags.js";
import { openTarget } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { count, print, withProgress } from "../../terminal.js";
import { resolveAt, withAtArgument } from "../../flags/version-argument.js";

export const restoreCommand = withAtArgument(
  tableCommand("restore", "bring back the rows and columns of an earlier version, keeping the history", [
    "lake/orders 41",
    "lake/orders 2024-01-31T13:45:00Z",
    "lake/orders before-import",
  ]),
)
  .addOption(userMetadataOption())
  .action(async (location: string, text: string | undefined, flags: Flags & At & Pick<CommitFlags, "userMetadata">) => {
    const [table] = await openTarget(location, flags);
    const at = await resolveAt(table, text, flags);
    const result = await withProgress((work) => table.restore(at, { ...work, userMetadata: flags.userMetadata }));
    const { restoredVersion, version, filesAdded, filesRemoved } = result;
    if (flags.json) return print(jsonLine(result));
    if (!result.committed) return print(`Nothing to change. The table is as it was at version ${restoredVersion}.\n`);
    const files = `${count(filesAdded, "file")} brought back, ${filesRemoved} removed`;
    return print(`Restored version ${restoredVersion}: ${files}. The table is at version ${version}.\n`);
  });
