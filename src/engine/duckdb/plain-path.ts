import { symlink } from "node:fs/promises";
import { basename, sep } from "node:path";
import { StorageError } from "../../util/errors.js";
import { reasonOf } from "../../storage/disk.js";
import type { ScratchSpace } from "../../storage/scratch.js";

/**
 * A path that DuckDB can open. DuckDB treats a backslash as a separator on every system, so a file with one in its path
 * is opened through a symbolic link.
 */
export async function plainPath(path: string, scratch: ScratchSpace): Promise<string> {
  if (sep === "\\" || !path.includes("\\")) return path;
  const link = scratch.newPath(`-${basename(path).replaceAll("\\", "_").slice(-80)}`);
  await symlink(path, link).catch((cause: unknown) => {
    throw new StorageError(`Cannot link to ${path}: ${reasonOf(cause)}.`, { file: path, cause });
  });
  return link;
}
