import { BlobServiceClient, ContainerClient, newPipeline, StorageSharedKeyCredential } from "@azure/storage-blob";
import { InputError, quoted } from "../../util/errors.js";
import { withoutUndefined } from "../../util/objects.js";
import { checkEndpoint } from "../../util/setting-checks.js";
import { obtainCredentials } from "../remote/service.js";
import type { AzureAddress } from "./address.js";
import type { AzureOptions, AzureTokenCredential } from "./options.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import { proxyChooser } from "./proxy.js";
import { requestObserver } from "./request-events.js";

const PUBLIC_CLOUD = "core.windows.net";
/**
 * The only clouds that a location may name. A location can come from a catalog, which must not be able to direct the
 * user's token to a host of its own choosing.
 */
const CLOUDS = [PUBLIC_CLOUD, "core.usgovcloudapi.net", "core.chinacloudapi.cn", "fabric.microsoft.com"];

/** One storage account, with the means to sign requests to it. */
export interface Account {
  holds(address: AzureAddress): boolean;
  /** Creates a client for one request, so that a SAS token can be renewed. The client never retries. */
  container(name: string): Promise<ContainerClient>;
}

type Settings = Omit<AzureOptions, "connectionString"> & { readonly key?: StorageSharedKeyCredential };

/**
 * Opens the account that holds a table. Settings come from the options, then the environment, then Azure's default
 * credential chain.
 */
export function openAccount(
  root: AzureAddress,
  options: AzureOptions,
  events: RequestEvents,
  env = process.env,
): Account {
  const settings = settingsFor(root, options, env);
  const name = root.account ?? settings.accountName;
  if (name === undefined || !/^[a-z0-9-]+$/.test(name)) {
    throw new InputError(
      "The location names no Azure account. Write abfss://container@account.dfs.core.windows.net/path, " +
        "or give storage.azure.accountName or AZURE_STORAGE_ACCOUNT_NAME, in lower-case letters and digits.",
    );
  }
  if (name !== (settings.accountName ?? name)) {
    throw new InputError(`The location is in the account ${name}, but storage.azure is for another.`);
  }
  const cloud = root.cloud ?? PUBLIC_CLOUD;
  if (settings.endpoint === undefined && !CLOUDS.includes(cloud)) {
    throw new InputError(`${quoted(cloud)} is none of Azure's clouds. To use it, give storage.azure.endpoint.`);
  }
  checkEndpoint(settings.endpoint, "The Azure endpoint");
  const endpoint = (settings.endpoint ?? `https://${name}.blob.${cloud}`).replace(/\/$/, "");
  const pipeline = newPipeline(signerOf(name, endpoint, settings), { retryOptions: { maxTries: 1 } });
  pipeline.factories.push(proxyChooser, requestObserver(events));
  const { sasToken = "" } = settings;
  return {
    holds: (address) => (address.account ?? name) === name && (address.cloud ?? cloud) === cloud,
    async container(container) {
      const query = typeof sasToken === "string" ? sasToken : await obtainCredentials("Azure", sasToken);
      return new ContainerClient(`${endpoint}/${container}${query && `?${query.replace(/^\?/, "")}`}`, pipeline);
    },
  };
}

function settingsFor(root: AzureAddress, options: AzureOptions, env: NodeJS.ProcessEnv): Settings {
  const given = expand(options);
  const variable = (...names: string[]): string | undefined =>
    names.map((name) => env[`AZURE_STORAGE_${name}`]).find(Boolean);
  const signs = Boolean(given.key ?? given.accountKey ?? given.sasToken ?? given.credential ?? given.anonymous);
  const connectionString = signs ? undefined : variable("CONNECTION_STRING");
  const ambient = connectionString
    ? expand({ connectionString })
    : { accountName: variable("ACCOUNT_NAME", "ACCOUNT"), endpoint: variable("ENDPOINT") };
  const wanted = root.account ?? given.accountName;
  // The environment's secrets are for the account that it names, and go to no other.
  if (wanted !== undefined && (ambient.accountName ?? wanted) !== wanted) return given;
  const secrets =
    signs || connectionString ? {} : { accountKey: variable("ACCOUNT_KEY", "KEY"), sasToken: variable("SAS_TOKEN") };
  return { ...ambient, ...secrets, ...withoutUndefined(given) };
}

/** Replaces a connection string with the settings that it contains. */
function expand({ connectionString, ...rest }: AzureOptions): Settings {
  if (connectionString === undefined) return rest;
  try {
    const { url, accountName, credential } = BlobServiceClient.fromConnectionString(connectionString);
    const { origin, pathname, search } = new URL(url);
    const parts =
      credential instanceof StorageSharedKeyCredential
        ? { accountName: credential.accountName, key: credential }
        : { accountName: accountName || undefined, sasToken: search };
    return { endpoint: origin + pathname, ...parts, ...withoutUndefined(rest) };
  } catch {
    // The SDK's error is dropped, because it may quote the connection string, which is a secret.
    throw new InputError(
      "The Azure connection string needs DefaultEndpointsProtocol, AccountName, AccountKey and EndpointSuffix or " +
        "BlobEndpoint; or else BlobEndpoint and SharedAccessSignature.",
    );
  }
}

function signerOf(name: string, endpoint: string, settings: Settings): Parameters<typeof newPipeline>[0] {
  if (settings.sasToken || settings.anonymous) return undefined;
  if (settings.key) return settings.key;
  if (settings.accountKey) return new StorageSharedKeyCredential(name, settings.accountKey);
  if (!/^https:/i.test(endpoint)) {
    throw new InputError("An Azure endpoint without https needs an account key or a SAS token: Entra tokens need TLS.");
  }
  let source = settings.credential;
  const credential: AzureTokenCredential = {
    getToken: (...request) =>
      obtainCredentials("Azure", async () => {
        source ??= new (await import("@azure/identity")).DefaultAzureCredential();
        return source.getToken(...request);
      }),
  };
  return credential;
}
