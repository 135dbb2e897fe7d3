import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";

export function checkMaintainOption(maintain: unknown): void {
  if (maintain === undefined || typeof maintain === "boolean" || maintain === "compact") return;
  if (typeof maintain !== "object" || maintain === null)
    throw new InputError('maintain must be false, "compact", true or { maxVersions }.');
  checkKeys(maintain, ["maxVersions"], "maintain");
  checkMaxVersions((maintain as { maxVersions?: unknown }).maxVersions);
}

export function checkMaxVersions(maxVersions: unknown): void {
  if (typeof maxVersions === "number" && Number.isSafeInteger(maxVersions) && maxVersions >= 1) return;
  throw new InputError("maxVersions must be a whole number of at least 1: the newest version always stays.");
}
