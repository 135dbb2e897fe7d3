// A folder of tickets, as one handle sees it. A ticket's name is one more than the highest number in the folder, and a
// random id that breaks ties (Lamport's bakery), so names sort in the order of asking and are never used twice.
//
// Invariant: nothing here fails a write, and no ticket holds a writer back unless its owner keeps changing it.
//
// Race: an owner can die at any moment, and no two clocks agree. So a ticket lapses when this process has seen it stay
// unchanged for its lease, measured by this process's monotonic clock. The file's modification time can make it lapse
// sooner, but only when it is first seen. If its owner is in fact alive, it writes the ticket again, and the ticket
// counts from then on.

import type { FormatContext } from "../../formats/format.js";
import { cancellable, CancelledError } from "../../storage/cancellation.js";
import { joinLocation } from "../../storage/location.js";
import { fromUtf8 } from "../../util/bytes.js";
import { warnOf } from "../../util/events/warnings.js";
import type { Claim } from "./claim.js";
import { LOCAL_PACE, MAX_LEASE_MS, REMOTE_PACE, type Pace, type TurnRules } from "./rules.js";

/** What a ticket's file holds. */
export interface TicketJson {
  readonly claim: Claim;
  readonly leaseMs: number;
  /** Counts the writes of the file, so that each changes it. */
  readonly renewal: number;
}

export interface LiveTicket {
  readonly name: string;
  readonly claim: Claim;
}

interface Sighting {
  readonly text: string;
  /** Undefined if the file is not a whole ticket. */
  readonly json: TicketJson | undefined;
  /** When this text was first read, and last looked for. */
  readonly since: number;
  checkedAt: number;
  hasLapsed: boolean;
}

const DIGITS = 12;
const TICKET = /^\d{12}-[\da-f-]{36}\.json$/;
/** What a local store leaves when it is killed while it writes a ticket. */
const DRAFT = /^\.\d{12}-[\da-f-]{36}\.json\..*\.tmp$/;
const MAX_BYTES = 2 ** 18;

export class TicketFolder {
  readonly context: FormatContext;
  readonly rules: TurnRules;
  readonly pace: Pace;
  /** The table's folder. */
  readonly root: string;
  readonly #location: string;
  readonly #sightings = new Map<string, Sighting>();
  /** The last listing. */
  #names: readonly string[] = [];
  #lookedAt = -Infinity;
  #looking: Promise<void> | undefined;
  #users = 0;
  #unused: AbortController | undefined;
  #hasWarned = false;

  constructor(root: string, folder: string, context: FormatContext, rules: TurnRules) {
    this.root = root;
    this.#location = joinLocation(root, folder);
    this.context = context;
    this.rules = rules;
    this.pace = context.store.isRemote ? REMOTE_PACE : LOCAL_PACE;
  }

  /** The tickets in the last listing whose owners seem to be alive. */
  get live(): LiveTicket[] {
    return this.#names.flatMap((name) => {
      const sighting = this.#sightings.get(name);
      return sighting?.json && !sighting.hasLapsed ? { name, claim: sighting.json.claim } : [];
    });
  }

  /** Whether the last listing shows a ticket that is alive or has not been read yet. */
  get mayHaveLive(): boolean {
    return this.#names.some((name) => TICKET.test(name) && !this.#sightings.get(name)?.hasLapsed);
  }

  /** A name that sorts after every ticket in the last listing. */
  nextName(): string {
    const last = this.#names.findLast((name) => TICKET.test(name))?.slice(0, DIGITS) ?? 0;
    const number = Math.min(Number(last) + 1, 10 ** DIGITS - 1);
    return `${String(number).padStart(DIGITS, "0")}-${this.context.environment.uuid()}.json`;
  }

  locationOf(name: string): string {
    return joinLocation(this.#location, name);
  }

  /**
   * Marks the folder as in use until the returned function is called. A listing that nobody needs is aborted, so that
   * it does not keep a program alive.
   */
  use(): () => void {
    this.#users++;
    return () => void (--this.#users === 0 && this.#unused?.abort());
  }

  /** Lists and reads the tickets, unless that is under way or began less than `maxAgeMs` ago. It never throws. */
  look(maxAgeMs: number): Promise<void> {
    const now = this.context.environment.elapsed();
    if (this.#looking || now - this.#lookedAt < maxAgeMs) return this.#looking ?? Promise.resolve();
    this.#lookedAt = now;
    // The look serves every write of the handle, so the signal of the write that began it must not stop it.
    return (this.#looking = cancellable(undefined, () => this.#list())
      .catch(this.warn)
      .finally(() => (this.#looking = undefined)));
  }

  /** As `look`, but always with a listing that begins after this call. */
  async lookAfresh(): Promise<void> {
    await this.#looking;
    await this.look(0);
  }

  /** Only the first failure is reported, since a store that refuses tickets does so at every write. */
  readonly warn = (error: unknown): undefined => {
    if (this.#hasWarned || error instanceof CancelledError) return;
    this.#hasWarned = true;
    warnOf(this.context.emit, "TURNS_UNAVAILABLE", this.root)(error);
  };

  async #list(): Promise<void> {
    const { store, environment } = this.context;
    const unused = (this.#unused = store.isRemote ? new AbortController() : undefined);
    const listing = cancellable(unused?.signal, () => store.list(this.#location));
    const listed = await listing.catch((error: unknown) => (unused?.signal.aborted ? undefined : this.warn(error)));
    this.#names = listed?.filter((name) => TICKET.test(name) || DRAFT.test(name)) ?? this.#names;
    await Promise.all(this.#names.map((name) => this.#check(name)));
    for (const [name, { checkedAt }] of this.#sightings) {
      if (environment.elapsed() - checkedAt > MAX_LEASE_MS) this.#sightings.delete(name);
    }
  }

  async #check(name: string): Promise<void> {
    const { store, environment } = this.context;
    const [location, before, start] = [this.locationOf(name), this.#sightings.get(name), environment.elapsed()];
    if (before && start - before.checkedAt < this.pace.lookMs) return;
    const [bytes, info] = await Promise.all([
      store.read(location, { offset: 0, length: MAX_BYTES }).catch(this.warn),
      before ? undefined : store.stat(location).catch(this.warn),
    ]);
    // A file that is listed but cannot be read counts as unchanged, so it lapses too.
    const text = bytes ? textOf(bytes) : (before?.text ?? "");
    const json = TICKET.test(name) ? parse(text) : undefined;
    const sighting =
      text === before?.text ? before : { text, json, since: environment.elapsed(), checkedAt: start, hasLapsed: false };
    sighting.checkedAt = start;
    this.#sightings.set(name, sighting);

    const leaseMs = Math.max(this.rules.leaseMs, Math.min(json?.leaseMs ?? 0, MAX_LEASE_MS));
    const isStale = info !== undefined && environment.now() - info.modifiedAt > leaseMs + this.rules.staleMs;
    if (sighting.hasLapsed || !(isStale || start - sighting.since >= leaseMs)) return;
    sighting.hasLapsed = true;
    await store.delete(location).catch(this.warn);
  }
}

function textOf(bytes: Uint8Array): string {
  try {
    return fromUtf8(bytes);
  } catch {
    return "";
  }
}

function parse(text: string): TicketJson | undefined {
  try {
    const json = JSON.parse(text) as TicketJson;
    return json.claim && typeof json.leaseMs === "number" ? json : undefined;
  } catch {
    return undefined;
  }
}
