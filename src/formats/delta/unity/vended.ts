import { cancellable } from "../../../storage/cancellation.js";
import { schemeOf } from "../../../storage/location.js";
import type { StorageOptions } from "../../../storage/options.js";
import { StorageError } from "../../../util/errors.js";
import { warnOf } from "../../../util/events/warnings.js";
import { CatalogError, type Reply } from "../../http/transport.js";
import { read } from "./client.js";
import { TABLE } from "./named-table.js";
import { credentials, type StorageCredential } from "./replies.js";
import type { UnityTable } from "./unity-table.js";

/** How long credentials are taken to last where the catalog does not say. */
const ASSUMED_LIFE_MS = 15 * 60_000;
const VERB = "get the storage credentials of";

interface Grant {
  readonly config: StorageCredential["config"];
  readonly askedAt: number;
  readonly expiresAt: number;
}

/** The user's storage options, with credentials that the catalog is asked for on first use. */
export function vendedStorage(table: UnityTable, own: StorageOptions): StorageOptions {
  if (table.named.client.options.vendedCredentials === false) return own;
  const grant = renewing(table);
  if (/^(abfss?|az)$/.test(schemeOf(table.root) ?? "")) {
    const sasToken = async () => (await grant()).config["azure.sas-token"] ?? throwNone();
    return { ...own, azure: { accountName: own.azure?.accountName, endpoint: own.azure?.endpoint, sasToken } };
  }
  if (schemeOf(table.root) === "gs") {
    const accessToken = async () => (await grant()).config["gcs.oauth-token"] ?? throwNone();
    return { ...own, gcs: { endpoint: own.gcs?.endpoint, userProject: own.gcs?.userProject, accessToken } };
  }
  const keys = async () => {
    const { config, expiresAt } = await grant();
    return {
      accessKeyId: config["s3.access-key-id"] ?? throwNone(),
      secretAccessKey: config["s3.secret-access-key"] ?? throwNone(),
      sessionToken: config["s3.session-token"] || undefined,
      expiration: new Date(expiresAt),
    };
  };
  return { ...own, s3: { ...own.s3, credentials: keys } };
}

/** Gives the credentials in hand, and asks for new ones once half their life has passed. */
function renewing(table: UnityTable): () => Promise<Grant> {
  const { environment, events } = table.named.client;
  let held: Grant | undefined;
  let renewal: Promise<Grant> | undefined;
  return async () => {
    if (held && environment.now() <= (held.askedAt + held.expiresAt) / 2) return held;
    // The storage SDK hands one renewal to all its requests, so no call's signal may stop it.
    renewal ??= cancellable(undefined, () => ask(table)).finally(() => (renewal = undefined));
    try {
      return (held = await renewal);
    } catch (error) {
      if (!held || environment.now() >= held.expiresAt) throw error;
      warnOf(events.emit, "CREDENTIALS_NOT_RENEWED", table.root)(error);
      return held;
    }
  };
}

async function ask(table: UnityTable): Promise<Grant> {
  const { environment } = table.named.client;
  const askedAt = environment.now();
  const reply = await (table.isStaged ? askForStaged(table) : askByName(table));
  const { "storage-credentials": given } = read(credentials, reply, table.named.task(VERB));
  // The name may have passed to another table, whose credentials are for another folder.
  const [found] = given
    .filter(({ prefix }) => `${table.root}/`.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  if (!found) throwNone();
  const expiresAt = found["expiration-time-ms"] ?? askedAt + ASSUMED_LIFE_MS;
  if (expiresAt <= environment.now()) throw new StorageError("The catalog gave storage credentials that have expired.");
  return { config: found.config, askedAt, expiresAt };
}

function askForStaged({ named, id }: UnityTable): Promise<Reply> {
  return named.call("GET", VERB, { route: "staging-tables/{table_id}/credentials", path: { table_id: id } });
}

/** A handle may write at any time, so it takes read-only credentials only if it is refused the others. */
function askByName({ named }: UnityTable): Promise<Reply> {
  const askFor = (operation: string) =>
    named.call("GET", VERB, { route: `${TABLE}/credentials`, query: { operation } });
  return askFor("READ_WRITE").catch((error: unknown) => {
    if (error instanceof CatalogError && (error.status === 400 || error.status === 403)) return askFor("READ");
    throw error;
  });
}

function throwNone(): never {
  throw new StorageError(
    "The catalog gave no credentials for this table's files. To use your own, set vendedCredentials to false.",
  );
}
