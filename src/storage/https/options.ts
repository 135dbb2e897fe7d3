import { checkKeys } from "../../util/known-keys.js";
import { checkBoolean } from "../../util/setting-checks.js";

/** Settings for reading tables from a web server, at `https://` locations. */
export interface HttpsOptions {
  /**
   * Whether the status 403 means that a file does not exist. A bucket that may be read but not listed answers in that
   * way. The default is true only if `VARVE_HTTPS_FORBIDDEN_IS_MISSING` is `true`.
   */
  readonly forbiddenIsMissing?: boolean;
}

export function checkHttpsOptions(options: HttpsOptions): void {
  checkKeys(options, ["forbiddenIsMissing"], "storage.https");
  checkBoolean(options.forbiddenIsMissing ?? false, "storage.https.forbiddenIsMissing");
}
