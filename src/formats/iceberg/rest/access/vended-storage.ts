import type { Access, StorageOptions } from "../../../../storage/options.js";
import { Lru } from "../../util/lru.js";
import type { Settings } from "../settings.js";
import type { Loaded, TableSource } from "../table-source.js";
import { azureDelegation, azureHost } from "./azure-settings.js";
import { credentialFor, renewing, settingsFor, type Issuer, type Renewing } from "./credentials.js";
import { gcsOptionsFor } from "./gcs-settings.js";
import { remoteSigner } from "./remote-signer.js";
import { checkMayDelete, s3Delegation, s3Rules } from "./s3-settings.js";

/** How many planned files have their credentials remembered, unless one plan has more. */
const PLANNED_FILES = 20_000;
/** The settings that a client reads anew as it needs them, so that their change needs no new client. */
const RENEWED = /^(s3\.(access-key-id|secret-access-key|session-token|signer\.)|adls\.(sas-)?token|gcs\.oauth2\.)/;

/** Decides how each file of a table is reached: with what the catalog gave for it, or else with the user's options. */
export class VendedStorage {
  readonly #source: TableSource;
  readonly #root: string;
  readonly #table: Issuer;
  /** By location, the latest plan that brought credentials for a file. The oldest come first. */
  readonly #planned = new Map<string, Issuer>();
  #capacity = PLANNED_FILES;

  constructor(source: TableSource, first: Loaded) {
    this.#source = source;
    this.#root = first.version.metadata.location;
    let held = first;
    this.#table = {
      // The name may have passed to a table in another folder, whose credentials are of no use here.
      latest: () => (held = source.latest?.version.metadata.location === this.#root ? source.latest : held),
      renew: async () => void (await source.load(true)),
    };
  }

  /** Records that these files are to be read with the credentials that came with their scan plan. */
  addPlan(locations: readonly string[], plan: Issuer): void {
    this.#capacity = Math.max(this.#capacity, 2 * locations.length);
    for (const location of locations) {
      this.#planned.delete(location);
      if (credentialFor(plan.latest(), location)) this.#planned.set(location, plan);
    }
    for (const oldest of this.#planned.keys()) {
      if (this.#planned.size <= this.#capacity) break;
      this.#planned.delete(oldest);
    }
  }

  /** The storage options for the table. Throws if the catalog asks for something that Varve cannot do. */
  options(own: StorageOptions): StorageOptions {
    const known = new WeakMap<Issuer, Lru<Access>>();
    const accessTo = (file: string, isDelete: boolean): Access => {
      const issuer = this.#planned.get(file) ?? this.#table;
      const credential = credentialFor(issuer.latest(), file);
      const [location, bucket] = [credential ? file : this.#root, file.split("/")[2]];
      const config = settingsFor(issuer.latest(), location);
      // The ticket files in `_varve/`, by which writers take turns, hold no table data. They would pile up if kept.
      if (isDelete && /^s3/i.test(file) && !file.includes("/_varve/")) checkMayDelete(config);
      const key = JSON.stringify([credential?.prefix, bucket, lasting(config)]);
      if (!known.has(issuer)) known.set(issuer, new Lru(64));
      const access = known.get(issuer)!.get(key) ?? this.#access({ issuer, location, bucket, config }, own);
      known.get(issuer)!.set(key, access);
      return access;
    };
    return { ...accessTo(this.#root, false).options, accessTo };
  }

  #access({ issuer, location, bucket, config }: Target, own: StorageOptions): Access {
    const { client, name } = this.#source;
    const isDelegated = client.options.vendedCredentials !== false;
    const renew: Renewing = (secret) => renewing(client, issuer, location, secret);
    const host = azureHost(this.#root) && azureHost(location);
    if (host) {
      const azure = isDelegated && azureDelegation(config, host, own.azure, renew);
      // The user's own credentials serve only the account of the table's folder.
      return azure ? { root: location, options: { ...own, azure } } : { root: this.#root, options: own };
    }
    if (/^gs:/i.test(this.#root)) {
      const gcs = gcsOptionsFor(config, own.gcs, isDelegated ? renew : undefined);
      return { root: this.#root, options: { ...own, gcs } };
    }
    if (!/^s3/i.test(this.#root)) return { root: this.#root, options: own };
    const rules = s3Rules(config, name, bucket, own.s3);
    const delegation = isDelegated && s3Delegation(config, own.s3, renew, remoteSigner(this.#source, own.s3));
    return { root: this.#root, options: { ...own, s3: { ...rules, ...delegation } } };
  }
}

/** Some files that share their credentials and settings. */
interface Target {
  readonly issuer: Issuer;
  /** A location that the credentials cover. */
  readonly location: string;
  readonly bucket: string | undefined;
  readonly config: Settings;
}

/** The settings that a client is built from. For a secret that is renewed, only its name is included. */
function lasting(config: Settings): string[] {
  const entries = Object.entries(config).filter(([key]) => /^(s3|adls|gcs|client)\./.test(key));
  return entries.map(([key, value]) => (RENEWED.test(key) ? key : `${key}=${value}`)).sort();
}
