import { isDate } from "./built-ins.js";
import { InputError, quoted } from "./errors.js";

/**
 * Refuses unknown options. Ignoring a mistake such as `{ filter: ... }` for `{ where: ... }` would select every row.
 */
export function checkKeys(options: unknown, known: readonly string[], owner: string): void {
  if (!isOptions(options)) {
    throw new InputError(`The options of ${owner} must be an object, with any of: ${known.join(", ")}.`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new InputError(`Unknown option ${quoted(unknown)} for ${owner}. The options are: ${known.join(", ")}.`);
  }
}

export function isOptions(options: unknown): options is object {
  return typeof options === "object" && options !== null && !Array.isArray(options) && !isDate(options);
}
