import { CorruptTableError, InputError } from "../../util/errors.js";
import { checkVersions } from "./check.js";
import type { TableContext } from "../shared/context.js";

/**
 * The error to throw for a failed read of a version. A missing file is no damage to the table if the newest version
 * does without it. A missing metadata file is, while the history still names it.
 */
export async function explainLoss(
  context: TableContext,
  version: number,
  reading: "metadata" | "data",
  error: unknown,
): Promise<unknown> {
  if (!(error instanceof CorruptTableError && "missing" in error && error.missing === true)) return error;
  try {
    const { version: newest } = await context.format.load();
    if (version >= newest) return error;
    const { ok, lastGoodVersion = -1, oldestVersion = -1 } = await checkVersions(context, {});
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
