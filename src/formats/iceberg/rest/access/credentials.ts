import { cancellable } from "../../../../storage/cancellation.js";
import { StorageError } from "../../../../util/errors.js";
import { warnOf } from "../../../../util/events/warnings.js";
import type { RestClient } from "../client.js";
import type { Settings, StorageCredential } from "../settings.js";

/** What one answer of a catalog says about reaching files. */
export interface Grant {
  readonly config: Settings;
  readonly credentials: readonly StorageCredential[];
  /** When the request was sent, in milliseconds since 1970. */
  readonly askedAt: number;
}

/** Where grants come from: the loads of a table, or one scan plan. */
export interface Issuer {
  latest(): Grant;
  /** Asks the catalog for a new grant, which `latest` then gives. */
  renew(): Promise<void>;
}

/** How long credentials are taken to last where the catalog does not say. */
const ASSUMED_LIFE_MS = 15 * 60_000;

/** The credential with the longest prefix that covers a file or folder. */
export function credentialFor({ credentials }: Grant, location: string): StorageCredential | undefined {
  const plain = (text: string): string => text.replace(/^s3[an]:/i, "s3:");
  let best: StorageCredential | undefined;
  for (const credential of credentials) {
    const isLonger = credential.prefix.length > (best?.prefix.length ?? -1);
    if (isLonger && `${plain(location)}/`.startsWith(plain(credential.prefix))) best = credential;
  }
  return best;
}

/** The settings for a location, with the credentials for it in place of the general ones. */
export function settingsFor(grant: Grant, location: string): Settings {
  const specific = credentialFor(grant, location)?.config ?? {};
  // A session token belongs to one pair of keys.
  const isStale = ([key]: [string, string]): boolean =>
    "s3.access-key-id" in specific && key.startsWith("s3.session-token");
  return { ...Object.fromEntries(Object.entries(grant.config).filter((entry) => !isStale(entry))), ...specific };
}

/** One kind of secret among a grant's settings. */
export interface Secret<T> {
  readonly expiryKey: string;
  pick(config: Settings): T | undefined;
}

/** Gives the latest secret for a location, and asks for a new one once half its life has passed. */
export function renewing<T>(client: RestClient, issuer: Issuer, location: string, secret: Secret<T>) {
  const { environment, events } = client;
  const heldIn = (grant: Grant) => {
    const config = settingsFor(grant, location);
    const [value, stated] = [secret.pick(config), Number(config[secret.expiryKey])];
    const expiresAt = stated || grant.askedAt + ASSUMED_LIFE_MS;
    return value === undefined ? undefined : { value, expiresAt, isStated: stated > 0, askedAt: grant.askedAt };
  };
  let held = heldIn(issuer.latest())!;
  let renewal: Promise<void> | undefined;
  return async (): Promise<{ value: T; expiresAt: number }> => {
    held = heldIn(issuer.latest()) ?? held;
    if (environment.now() > (held.askedAt + held.expiresAt) / 2) {
      // The storage SDK hands one renewal to all its requests, so no call's signal may stop it.
      renewal ??= cancellable(undefined, () => issuer.renew()).finally(() => (renewal = undefined));
      // If the catalog cannot be reached, keep using the old credentials until they expire.
      await renewal.catch((error: unknown) => {
        if (environment.now() >= held.expiresAt) throw error;
        warnOf(events.emit, "CREDENTIALS_NOT_RENEWED", location)(error);
      });
      held = heldIn(issuer.latest()) ?? held;
    }
    if (environment.now() >= held.expiresAt && held.isStated) {
      throw new StorageError("The catalog's credentials for this table's files have expired, and it gave no new ones.");
    }
    return held;
  };
}

/** The function `renewing`, with its client, issuer and location already given. */
export type Renewing = <T>(secret: Secret<T>) => () => Promise<{ value: T; expiresAt: number }>;
