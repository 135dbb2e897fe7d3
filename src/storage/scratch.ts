import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import { StorageError } from "../util/errors.js";
import { reasonOf } from "./disk.js";

let folder: string | undefined;
let paths = 0;

/** A new path in this process's private temporary folder, which is removed when the process exits. */
export function scratchPath(extension = ""): string {
  if (folder === undefined) {
    try {
      folder = mkdtempSync(join(tmpdir(), "varve-"));
    } catch (cause) {
      throw new StorageError(
        `Cannot make a temporary folder in ${tmpdir()}: ${reasonOf(cause)}. Set TMPDIR to another.`,
        { cause },
      );
    }
    const made = folder;
    process.once("exit", () => rmSync(made, { recursive: true, force: true }));
  }
  return join(folder, `${paths++}${extension}`);
}

/** Whether the text has the path of a scratch file. The folder's name is random, so a user's data cannot have it. */
export function mentionsScratch(text: string): boolean {
  return folder !== undefined && text.includes(folder + sep);
}
