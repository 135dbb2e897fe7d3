import type { Target } from "../../engine/export/target.js";
import type { Runtime } from "../../runtime/runtime.js";
import { isHttps } from "../../storage/location.js";
import type { StorageOptions } from "../../storage/options.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { isText } from "../../util/setting-checks.js";

export function exportTarget(
  name: string,
  runtime: Runtime,
  storage: StorageOptions | undefined,
  signal: AbortSignal | undefined,
): Target {
  if (!isText(name) || name.includes("\0")) throw new InputError("The target of an export must be a path or a URL.");
  if (isHttps(name)) throw new UnsupportedError("An export cannot go to an https URL, which is read-only.");
  const location = resolveLocation(name);
  const { engine, environment } = runtime;
  return { name, location, store: runtime.openStore(location, storage), engine, environment, signal };
}
