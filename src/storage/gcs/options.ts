import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { checkBoolean, checkEndpoint, checkSecret, isText } from "../../util/setting-checks.js";

/**
 * Settings for Google Cloud Storage, at `gs://` locations. Give at most one of `keyFile`, `credentials`, `authClient`,
 * `accessToken` and `anonymous`. Without any, Google's Application Default Credentials are used.
 */
export interface GcsOptions {
  /** The server's URL. The default is `STORAGE_EMULATOR_HOST`, or else Google's own. */
  readonly endpoint?: string;
  /** The project that is billed for a Requester Pays bucket. */
  readonly userProject?: string;
  /** The path of a file of credentials, such as a service account's key. */
  readonly keyFile?: string;
  /** The parsed JSON of a credentials file, in place of `keyFile`. */
  readonly credentials?: object;
  /** A `GoogleAuth`, or any client of `google-auth-library`. */
  readonly authClient?: GoogleAuthClient;
  /** An OAuth 2.0 access token, or a function that returns one. The function is called before each request. */
  readonly accessToken?: string | (() => Promise<string>);
  /** Set it to true to read a public bucket, or to use an emulator, without credentials. */
  readonly anonymous?: boolean;
}

/** A source of Google access tokens. The clients of `google-auth-library` have this shape. */
export interface GoogleAuthClient {
  getAccessToken(): Promise<string | null | undefined | { token?: string | null }>;
}

export const SIGN_INS = ["keyFile", "credentials", "authClient", "accessToken", "anonymous"] as const;

/** Validates the options. Error messages never quote a value, because it may be a secret. */
export function checkGcsOptions(options: GcsOptions): void {
  checkKeys(options, ["endpoint", "userProject", ...SIGN_INS], "storage.gcs");
  const { endpoint, userProject, keyFile, credentials, authClient, accessToken, anonymous = false } = options;
  checkEndpoint(endpoint, "storage.gcs.endpoint");
  if (userProject !== undefined && !isText(userProject))
    throw new InputError("storage.gcs.userProject must be a project's id.");
  // A key that was given in place of its path would be quoted by the failure to open that file.
  if (keyFile !== undefined && (!isText(keyFile) || /^\s*\{|PRIVATE KEY/.test(keyFile)))
    throw new InputError("storage.gcs.keyFile must be a path. Give the key itself, parsed, as credentials.");
  if (credentials !== undefined && (typeof credentials !== "object" || credentials === null))
    throw new InputError("storage.gcs.credentials must be an object: a file of credentials, parsed.");
  if (authClient !== undefined && typeof authClient?.getAccessToken !== "function")
    throw new InputError("storage.gcs.authClient must have a getAccessToken method, as Google's clients do.");
  checkSecret(accessToken, "storage.gcs.accessToken");
  checkBoolean(anonymous, "storage.gcs.anonymous");
  const given = SIGN_INS.filter((name) => options[name]);
  if (given.length > 1) throw new InputError(`storage.gcs takes one way to sign in, but has ${given.join(" and ")}.`);
}
