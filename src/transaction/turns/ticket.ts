import { onAbort } from "../../util/abort.js";
import { toUtf8 } from "../../util/bytes.js";
import type { Claim } from "./claim.js";
import { MAX_LEASE_MS, RENEW_MS } from "./rules.js";
import type { TicketFolder, TicketJson } from "./ticket-folder.js";

/** What tickets need of a runtime's `Lifetime`. */
export interface TicketLifetime {
  readonly signal: AbortSignal;
  track(work: Promise<unknown>): void;
}

/** How long a write waits for the removal of its ticket. One that stays behind lapses. */
const RELEASE_MS = 2000;

/** A ticket of this process. It is renewed until it is released, its time is up, or its runtime closes. */
export class Ticket {
  readonly name: string;
  readonly #folder: TicketFolder;
  readonly #lifetime: TicketLifetime | undefined;
  readonly #stop = new AbortController();
  #json: TicketJson;
  /** Writes go one at a time, so that none arrives after the delete. */
  #writes: Promise<unknown> = Promise.resolve();
  #releasing: Promise<void> | undefined;

  /** Takes a ticket that sorts after those in the folder's last listing. Undefined if the store refuses it. */
  static async take(folder: TicketFolder, claim: Claim, lifetime?: TicketLifetime): Promise<Ticket | undefined> {
    if (lifetime?.signal.aborted) return undefined;
    const ticket = new Ticket(folder, claim, lifetime);
    const stopListening = onAbort(lifetime?.signal, () => void ticket.release());
    onAbort(ticket.#stop.signal, stopListening);
    if (!(await ticket.#write())) return ticket.release().then(() => undefined);
    void ticket.#renew();
    return ticket;
  }

  private constructor(folder: TicketFolder, claim: Claim, lifetime: TicketLifetime | undefined) {
    this.name = folder.nextName();
    this.#folder = folder;
    this.#lifetime = lifetime;
    this.#json = { claim, leaseMs: 0, renewal: 0 };
  }

  get isReleased(): boolean {
    return this.#stop.signal.aborted;
  }

  get claim(): Claim {
    return this.#json.claim;
  }

  async restate(claim: Claim): Promise<void> {
    this.#json = { ...this.#json, claim };
    await this.#write();
  }

  releaseAfter(milliseconds: number): void {
    this.#folder.context.environment.sleep(milliseconds, this.#stop.signal, { ref: false }).then(
      () => this.release(),
      () => undefined,
    );
  }

  /** It never throws. */
  release(): Promise<void> {
    if (this.#releasing) return this.#releasing;
    const { store, environment } = this.#folder.context;
    const done = new AbortController();
    const deleted = this.#writes.then(() => store.delete(this.#folder.locationOf(this.name))).catch(this.#folder.warn);
    const timeUp = environment.sleep(RELEASE_MS, done.signal).catch(() => undefined);
    this.#releasing = Promise.race([deleted, timeUp]).then(() => done.abort());
    this.#lifetime?.track(this.#releasing);
    this.#stop.abort();
    return this.#releasing;
  }

  async #renew(): Promise<void> {
    const { environment } = this.#folder.context;
    for (;;) {
      const before = environment.elapsed();
      await environment.sleep(RENEW_MS, this.#stop.signal, { ref: false }).catch(() => undefined);
      if (this.isReleased) return;
      // Work that blocks the event loop also delays the renewals, and would always outlast the usual lease. So the
      // lease grows, but only by the delay, because others wait for all of it if this process is killed.
      const delayMs = environment.elapsed() - before - RENEW_MS;
      const leaseMs = Math.min(Math.floor(this.#folder.rules.leaseMs + delayMs), MAX_LEASE_MS);
      if (leaseMs > this.#json.leaseMs) this.#json = { ...this.#json, leaseMs };
      await this.#write();
    }
  }

  #write(): Promise<boolean> {
    const written = this.#writes.then(async () => {
      if (this.isReleased) return false;
      this.#json = { ...this.#json, renewal: this.#json.renewal + 1 };
      const bytes = toUtf8(JSON.stringify(this.#json));
      await this.#folder.context.store.put(this.#folder.locationOf(this.name), bytes, { hint: true });
      return true;
    });
    return (this.#writes = written.catch((error: unknown) => this.#folder.warn(error) ?? false));
  }
}
