import type { Command } from "commander";
import type { CleanedFile, CleanupOptions, CleanupResult } from "../../../table/maintenance/deleter.js";
import type { ExpireOptions } from "../../../table/maintenance/expire.js";
import { sumBy } from "../../../util/collections.js";
import { tableCommand, wholeNumber, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { jsonLine } from "../../output.js";
import { byteSize, count, print, printable, withProgress } from "../../terminal.js";

export const expireCommand = cleanupCommand("expire", "remove old versions from a table's history", [
  "lake/orders --dry-run",
  "lake/orders --older-than 7d --keep-last 10",
])
  .option("--keep-last <n>", "how many of the newest versions stay, however old", wholeNumber)
  .option("--force", "on Delta, write a checkpoint if more of the log can then be deleted")
  .action(async (location: string, flags: Flags & ExpireOptions) => {
    const [table, { json, ...options }] = await openTarget(location, flags);
    const result = await withProgress((work) => table.expire({ ...options, ...work }));
    if (json) return print(jsonLine(result));
    const { dryRun, versions, refs, files, released } = result;
    if (dryRun) await printFiles([...files, ...released]);
    const span = versions.length > 1 ? `${versions[0]} to ${versions.at(-1)}` : versions[0];
    const lines = [
      versions.length > 0 && `${dryRun ? "Would expire" : "Expired"} ${count(versions.length, "version")}: ${span}.`,
      refs.length > 0 && `${dryRun ? "Would drop" : "Dropped"} the aged refs ${printable(refs.join(", "))}.`,
      files.length > 0 && deletions(result),
      released.length > 0 && `That leaves ${amount(released)} for vacuum to delete.`,
    ];
    await print(`${lines.filter(Boolean).join("\n") || "Nothing to expire."}\n`);
  });

export const vacuumCommand = cleanupCommand("vacuum", "delete the files that no retained version needs", [
  "lake/orders --dry-run",
  "lake/orders --older-than 0s --force",
])
  .option("--force", "allow an age below the table's retention; no one else may be using the table")
  .action(async (location: string, flags: Flags & CleanupOptions) => {
    const [table, { json, ...options }] = await openTarget(location, flags);
    const result = await withProgress((work) => table.vacuum({ ...options, ...work }));
    if (json) return print(jsonLine(result));
    if (result.dryRun) await printFiles(result.files);
    await print(`${result.files.length > 0 ? deletions(result) : "Nothing to delete."}\n`);
    if (result.staleMirror) await print(`${printable(result.staleMirror.message)}\n`);
  });

function cleanupCommand(name: string, description: string, examples: readonly string[]): Command {
  return tableCommand(name, description, examples)
    .option("--older-than <age>", "an age such as 7d, 12h or 0s (default: the table's retention)")
    .option("--dry-run", "list the files and bytes, and change nothing");
}

async function printFiles(files: readonly CleanedFile[]): Promise<void> {
  for (const { path, bytes } of files) await print(`${byteSize(bytes).padStart(10)}  ${printable(path)}\n`);
}

function deletions({ dryRun, files }: CleanupResult): string {
  return `${dryRun ? "Would delete" : "Deleted"} ${amount(files)}.`;
}

function amount(files: readonly CleanedFile[]): string {
  return `${count(files.length, "file")} (${byteSize(sumBy(files, (file) => file.bytes))})`;
}
