import { checkKeys } from "../../util/known-keys.js";
import { checkBoolean } from "../../util/setting-checks.js";

/**
 * Settings for reading tables from a web server, at `https://` locations.
 *
 * Varve sends no credentials, and the table's metadata can name only files on the table's own server. A server that
 * ignores ranges can serve files of up to 64 MiB.
 */
export interface HttpsOptions {
  /**
   * Whether the status 403 means that a file does not exist. A bucket that may be read but not listed answers in that
   * way. The default is true only if `VARVE_HTTPS_FORBIDDEN_IS_MISSING` is `true`.
   *
   * Set it only if the server says 403 for no other reason. Otherwise an old version could be taken for the newest.
   */
  readonly forbiddenIsMissing?: boolean;
}

export function checkHttpsOptions(options: HttpsOptions): void {
  checkKeys(options, ["forbiddenIsMissing"], "storage.https");
  checkBoolean(options.forbiddenIsMissing ?? false, "storage.https.forbiddenIsMissing");
}
