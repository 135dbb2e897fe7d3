import type { CheckResult, Problem } from "../../../table/read/check.js";
import { checkTable } from "../../../table/open.js";
import { tableCommand, type Flags } from "../../arguments.js";
import { stylesFor, type Styles } from "../../colour.js";
import { takeConnection } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { count, print, printable, withProgress } from "../../terminal.js";

const MAX_SHOWN = 50;

export const checkCommand = tableCommand("check", "verify a table's history and files, and say what is damaged", [
  "lake/orders",
  "lake/orders --deep --json",
])
  .option("--deep", "also read the data, and compare it with the recorded statistics")
  .action(async (location: string, flags: Flags & { deep?: boolean }) => {
    const [connection, { deep, json }] = takeConnection(flags);
    const result = await withProgress((options) => checkTable(location, { ...connection, ...options, deep }));
    if (!result.ok) process.exitCode = 1;
    if (json) return print(jsonLine({ ...result, lastGoodSnapshotId: result.lastGoodSnapshotId?.toString() }));
    const styles = stylesFor(process.stdout);
    const lines = result.problems.slice(0, MAX_SHOWN).flatMap((problem) => problemLines(problem, styles));
    const hidden = result.problems.length - MAX_SHOWN;
    if (hidden > 0) lines.push(`And ${hidden} more, which --json lists.`);
    lines.push(styles[result.ok ? "success" : "error"](verdict(result)));
    await print(`${lines.join("\n")}\n`);
  });

function problemLines({ severity, message, remedy, versions }: Problem, styles: Styles): string[] {
  const { from, to } = versions ?? {};
  const reach = versions ? [`  It affects ${from === to ? `version ${from}` : `versions ${from} to ${to}`}.`] : [];
  const label = styles[severity === "damage" ? "error" : "warning"](`${severity}:`);
  return [`${label} ${printable(message)}`, ...reach, `  ${printable(remedy)}`, ""];
}

function verdict({ ok, lastGoodVersion, versionsChecked, filesChecked }: CheckResult): string {
  if (ok) return `No damage in ${count(versionsChecked, "version")} and ${count(filesChecked, "file")}.`;
  const good = lastGoodVersion === undefined ? "No version is whole" : `The last good version is ${lastGoodVersion}`;
  return `The table is damaged. ${good}.`;
}
