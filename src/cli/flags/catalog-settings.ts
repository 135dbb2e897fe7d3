import type { CatalogOptions } from "../../formats/catalog-options.js";
import { isDatabaseUri } from "../../storage/database/address.js";
import { InputError, quoted } from "../../util/errors.js";

const HEADER = "header.";

const KEYS = [
  "type",
  "warehouse",
  "prefix",
  "token",
  "credential",
  "scope",
  "oauth2-server-uri",
  "rest.sigv4-enabled",
  "rest.signing-name",
  "rest.signing-region",
  "base-location",
  "vended-credentials",
  "local-folder",
];

/** Takes the names that Spark and PyIceberg give these settings, since each service's manual uses them. */
export function catalogOptionsOf(uri: string, settings: Readonly<Record<string, string>>): CatalogOptions {
  if (settings.type === "sql" || isDatabaseUri(uri)) return sqlOptionsOf(uri, settings);
  const unknown = Object.keys(settings).find((key) => !KEYS.includes(key) && !key.startsWith(HEADER));
  if (unknown !== undefined) {
    throw new InputError(`Unknown catalog option ${quoted(unknown)}. They are: ${KEYS.join(", ")}, ${HEADER}NAME.`);
  }
  const namesSigning = "rest.signing-name" in settings || "rest.signing-region" in settings;
  const signs = booleanSetting(settings, "rest.sigv4-enabled") ?? namesSigning;
  // Secrets can also come from the environment, because other users can see the command line.
  const secrets =
    signs || "token" in settings || "credential" in settings
      ? settings
      : { token: process.env.VARVE_CATALOG_TOKEN, credential: process.env.VARVE_CATALOG_CREDENTIAL };
  const { token, credential } = secrets;
  const headers = Object.entries(settings).filter(([key]) => key.startsWith(HEADER));
  return {
    // The library checks it.
    type: settings.type as CatalogOptions["type"],
    uri,
    warehouse: settings.warehouse,
    prefix: settings.prefix,
    token: token || undefined,
    oauth: credential
      ? { ...clientOf(credential), scope: settings.scope, tokenUri: settings["oauth2-server-uri"] }
      : undefined,
    sigv4: signs
      ? {
          service: settings["rest.signing-name"],
          region: settings["rest.signing-region"] ?? process.env.AWS_REGION ?? "",
        }
      : undefined,
    headers: Object.fromEntries(headers.map(([key, value]) => [key.slice(HEADER.length), value])),
    baseLocation: settings["base-location"],
    vendedCredentials: booleanSetting(settings, "vended-credentials"),
    localFolder: settings["local-folder"],
  };
}

function sqlOptionsOf(uri: string, settings: Readonly<Record<string, string>>): CatalogOptions {
  const { type = "sql", warehouse, name, "local-folder": localFolder, "timeout-ms": timeout, ...others } = settings;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new InputError(
      `Unknown catalog option ${quoted(unknown)}. A SQL catalog's are: warehouse, name, local-folder, timeout-ms.`,
    );
  }
  if (type !== "sql") throw new InputError("The address is that of a database, so the catalog's type must be sql.");
  return { type, uri, warehouse, name, localFolder, timeoutMs: timeout === undefined ? undefined : Number(timeout) };
}

function clientOf(credential: string): { clientId?: string; clientSecret: string } {
  const colon = credential.indexOf(":");
  return { clientId: colon < 0 ? undefined : credential.slice(0, colon), clientSecret: credential.slice(colon + 1) };
}

function booleanSetting(settings: Readonly<Record<string, string>>, key: string): boolean | undefined {
  const text = settings[key]?.toLowerCase();
  if (text === undefined || text === "true" || text === "false") return text === undefined ? text : text === "true";
  throw new InputError(`The catalog option ${key} must be true or false.`);
}
