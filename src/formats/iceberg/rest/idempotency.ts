// Idempotency keys: a catalog that offers them carries out at most one of the requests that have the same key.
//
// Invariant: a change that may have been carried out is repeated here only under its first key, and only while the
// catalog promises to remember that key. A repeat can settle an unknown outcome as a success, but never as a failure. A
// catalog does not record a 5xx reply, so a later refusal may be a conflict with the first copy of the request.
//
// Specification: the `Idempotency-Key` parameter and `idempotency-key-lifetime`, in the OpenAPI document.

import type { Connection } from "../../http/connection.js";
import { CatalogError, type Reply } from "../../http/transport.js";

/** Sends the changes to one catalog under idempotency keys. */
export class IdempotentChanges {
  readonly #connection: Connection;
  /** The operations whose outcome is unknown, with the time by `environment.elapsed` at which each key lapses. */
  readonly #inDoubt = new WeakMap<object, { readonly key: string; readonly until: number }>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** `operation` is the same object whenever the caller sends the same change again. */
  async send(operation: object, lifetimeMs: number, send: (key: string) => Promise<Reply>): Promise<Reply> {
    const { environment, attempts } = this.#connection;
    const earlier = this.#inDoubt.get(operation);
    const isResent = earlier !== undefined && environment.elapsed() < earlier.until;
    const { key, until } = isResent ? earlier : { key: this.newKey(), until: environment.elapsed() + lifetimeMs };
    let doubt: CatalogError | undefined;
    for (let round = 1; ; round++) {
      try {
        return await send(key);
      } catch (error) {
        if (!(error instanceof CatalogError && error.outcomeUnknown)) throw doubt ?? error;
        doubt = error;
        this.#inDoubt.set(operation, { key, until });
        // A caller that sends a change again has its own limit on tries.
        if (!error.retryable || isResent || round >= attempts) throw error;
      }
      await this.#connection.pauseInDoubt(round);
      // Half the lifetime is left for the request to arrive in.
      if (environment.elapsed() >= until - lifetimeMs / 2) throw doubt;
    }
  }

  /** A UUID of version 7: the time in milliseconds, and then the random bits of one of version 4. */
  newKey(): string {
    const { environment } = this.#connection;
    const time = Math.floor(environment.now()).toString(16).padStart(12, "0");
    return `${time.slice(0, 8)}-${time.slice(8)}-7${environment.uuid().slice(15)}`;
  }
}

const DURATION = /^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/i;

/** The milliseconds of an ISO 8601 duration in days and smaller units. Zero for any other text. */
export function parseLifetime(text: string): number {
  const [, days = 0, hours = 0, minutes = 0, seconds = 0] = DURATION.exec(text) ?? [];
  return (((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
}
