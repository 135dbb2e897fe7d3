import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { checkEndpoint, checkSecret, isText } from "../../util/setting-checks.js";

/** For `abfss://`, `abfs://` and `az://`. Give at most one way to sign in. */
export interface AzureOptions {
  /** For a location that names no account. By default `AZURE_STORAGE_ACCOUNT_NAME` or `AZURE_STORAGE_ACCOUNT`. */
  readonly accountName?: string;
  /** The account's Blob service. By default `AZURE_STORAGE_ENDPOINT`, or Microsoft's for the account. */
  readonly endpoint?: string;
  readonly accountKey?: string;
  /** A function is called before each request, so that it can renew the token. */
  readonly sasToken?: string | (() => Promise<string>);
  /** Any credential of `@azure/identity`. */
  readonly credential?: AzureTokenCredential;
  readonly connectionString?: string;
  /** Reads a public container with no credentials. */
  readonly anonymous?: boolean;
}

/** Gives Microsoft Entra tokens. */
export interface AzureTokenCredential {
  getToken(scopes: string | string[]): Promise<{ token: string; expiresOnTimestamp: number } | null>;
}

const SIGN_INS = ["accountKey", "sasToken", "credential", "connectionString", "anonymous"] as const;

/** Validates the options. Error messages never quote a value, because it may be a secret. */
export function checkAzureOptions(options: AzureOptions): void {
  checkKeys(options, ["accountName", "endpoint", ...SIGN_INS], "storage.azure");
  const { accountName, endpoint, accountKey, sasToken, credential, connectionString, anonymous = false } = options;
  for (const [name, value] of Object.entries({ accountName, accountKey, connectionString })) {
    if (value !== undefined && !isText(value)) throw new InputError(`storage.azure.${name} must be text.`);
  }
  checkEndpoint(endpoint, "storage.azure.endpoint");
  checkSecret(sasToken, "storage.azure.sasToken");
  if (credential !== undefined && typeof credential?.getToken !== "function")
    throw new InputError("storage.azure.credential must have a getToken method, as those of @azure/identity do.");
  if (typeof anonymous !== "boolean") throw new InputError("storage.azure.anonymous must be true or false.");
  const given = SIGN_INS.filter((name) => options[name]);
  if (given.length > 1) throw new InputError(`storage.azure takes one way to sign in, but has ${given.join(" and ")}.`);
}
