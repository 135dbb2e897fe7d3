import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { checkBoolean, checkEndpoint, checkSecret, isText } from "../../util/setting-checks.js";

/**
 * Settings for Azure Blob Storage and Data Lake Storage, at `abfss://`, `abfs://` and `az://` locations. Give at most
 * one of `accountKey`, `sasToken`, `credential`, `connectionString` and `anonymous`.
 *
 * With none of them, Varve uses the first that the environment has of a connection string, a SAS token and a key, and
 * otherwise `DefaultAzureCredential`. Where the environment names an account, its settings apply to that account alone.
 */
export interface AzureOptions {
  /**
   * The storage account, for a location that does not name one. The default is `AZURE_STORAGE_ACCOUNT_NAME` or
   * `AZURE_STORAGE_ACCOUNT`.
   */
  readonly accountName?: string;
  /**
   * The URL of the account's Blob service. The default is `AZURE_STORAGE_ENDPOINT`, or else the account's usual URL.
   */
  readonly endpoint?: string;
  /** The storage account's access key. */
  readonly accountKey?: string;
  /** A shared access signature, or a function that returns one. The function is called before each request. */
  readonly sasToken?: string | (() => Promise<string>);
  /** A Microsoft Entra credential, such as any of those in `@azure/identity`. */
  readonly credential?: AzureTokenCredential;
  /** A connection string, which names the account and holds its key or a shared access signature. */
  readonly connectionString?: string;
  /** Set it to true to read a public container without credentials. */
  readonly anonymous?: boolean;
}

/** A source of Microsoft Entra tokens. The credentials of `@azure/identity` have this shape. */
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
  checkBoolean(anonymous, "storage.azure.anonymous");
  const given = SIGN_INS.filter((name) => options[name]);
  if (given.length > 1) throw new InputError(`storage.azure takes one way to sign in, but has ${given.join(" and ")}.`);
}
