import { CorruptTableError, InputError } from "../../util/errors.js";
import type { TableContext } from "../shared/context.js";

/**
 * The error to throw for a failed read of a version. If the newest version does not need the missing data file, the
 * table is not corrupt: the version was vacuumed. A missing metadata file that the history still names is corruption.
 */
export async function explainMissingFile(
  context: TableContext,
  version: number,
  reading: "metadata" | "data",
  error: unknown,
): Promise<unknown> {
  if (!(error instanceof CorruptTableError && "missing" in error && error.missing === true)) return error;
  try {
    const { version: newest } = await context.format.load();
    if (version >= newest) return error;
    const {
      ok,
      lastGoodVersion = -1,
      oldestVersion = -1,
    } = await (await import("./check.js")).checkVersions(context, {});
    if (lastGoodVersion < newest || oldestVersion <= version || (reading === "metadata" && !ok)) return error;
    return new InputError(
      `Version ${version} can no longer be read: files of it have been vacuumed or deleted. ` +
        `The oldest version that can be read is ${oldestVersion}.`,
      { code: "VERSION_NOT_FOUND", cause: error },
    );
  } catch {
    return error;
  }
}
