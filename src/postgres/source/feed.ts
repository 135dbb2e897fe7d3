// The stream of a slot. See "Streaming Replication Protocol" in the manual of Postgres.
//
// Invariant: the server is told exactly the end of the last confirmed batch. It never again sends a transaction that
// commits before that position, and the next one may commit at the very position, so one byte more could lose it.

import type { Duplex } from "node:stream";
import copyStreams from "pg-copy-streams";
import type { ScratchSpace } from "../../storage/scratch.js";
import { onAbort, untilAborted } from "../../util/abort.js";
import { Batcher, type ChangeBatch, type FollowedTable } from "./batcher.js";
import { readLsn } from "./lsn.js";
import { EPOCH_MS } from "./pgoutput.js";
import { Unavailable, type Connection, type Server } from "./server.js";

const [DATA, KEEPALIVE] = ["w".charCodeAt(0), "k".charCodeAt(0)];
const DATA_HEADER_BYTES = 25;
const STATUS_INTERVAL_MS = 1000;
/** How many pings in a row may go unanswered. Even a busy server answers within half of its `wal_sender_timeout`. */
const MAX_UNANSWERED = 90;

export interface FeedOptions {
  readonly slot: string;
  readonly tables: readonly FollowedTable[];
  /** The first batch reaches at least this position. */
  readonly first: number;
  /** The last batch ends exactly here. */
  readonly end: number;
}

/** Gathers the next batch while the last is being committed, and stops reading when that one is full. */
export class Feed {
  readonly #server: Server;
  readonly #stream: Duplex;
  readonly #batcher: Batcher;
  readonly #timer: NodeJS.Timeout;
  readonly #first: number;
  #confirmed = 0;
  #unanswered = 0;
  #taken: ChangeBatch | undefined;
  /** Tells a waiting `next` that the batch is between transactions. */
  #onBoundary: (() => void) | undefined;

  static async start(server: Server, scratch: ScratchSpace, options: FeedOptions): Promise<Feed> {
    return new Feed(server, await server.connect({ replication: true }), scratch, options);
  }

  private constructor(server: Server, connection: Connection, scratch: ScratchSpace, options: FeedOptions) {
    const { slot, tables, first, end } = options;
    this.#server = server;
    this.#batcher = new Batcher(scratch, tables, end);
    this.#first = Math.max(first, 1);
    const start = `START_REPLICATION SLOT "${slot}" LOGICAL 0/0 (proto_version '1', publication_names '"${slot}"')`;
    const framing = { alignOnCopyDataFrame: true, readableObjectMode: true, readableHighWaterMark: 16 };
    this.#stream = connection.open(copyStreams.both(start, framing));
    this.#stream.on("data", (frame: Buffer) => this.#receive(frame));
    this.#stream.on("error", (error) => server.fail(server.explain(error)));
    this.#stream.on("end", () => server.fail(new Unavailable("Postgres has ended the stream of changes.")));
    onAbort(server.signal, () => this.#stream.destroy());
    this.#timer = setInterval(() => this.#ping(), STATUS_INTERVAL_MS);
  }

  /** Resolves with the next batch after `delayMs`, or sooner if it is full. The batch may have no changes. */
  async next(delayMs: number): Promise<ChangeBatch> {
    let [isDue, timer]: [boolean, NodeJS.Timeout?] = [delayMs <= 0];
    const ready = new Promise<ChangeBatch>((resolve) => {
      const takeIfReady = (): void => {
        if (!this.#isWhole || !(isDue || this.#batcher.isFull)) return;
        clearTimeout(timer);
        this.#onBoundary = undefined;
        this.#taken = this.#batcher.take();
        this.#stream.resume();
        resolve(this.#taken);
      };
      const becomeDue = (): void => {
        isDue = true;
        takeIfReady();
      };
      if (!isDue && delayMs < Infinity) timer = setTimeout(becomeDue, delayMs);
      this.#onBoundary = takeIfReady;
      takeIfReady();
    });
    return untilAborted(ready, this.#server.signal).finally(() => clearTimeout(timer));
  }

  /** Call this only when the batch is durable in every copy. */
  async confirm(batch: ChangeBatch): Promise<void> {
    this.#confirmed = batch.end;
    this.#sendStatus(false);
    await discard(batch);
    this.#taken = undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#stream.destroy();
    for (const batch of [this.#taken, this.#batcher.take()]) if (batch) await discard(batch);
  }

  get #isWhole(): boolean {
    return (this.#batcher.end ?? 0) >= this.#first;
  }

  #receive(frame: Buffer): void {
    // After a failure a change may be missing from the batch, which must then never become whole.
    if (this.#stream.destroyed) return;
    this.#unanswered = 0;
    try {
      if (frame[0] === DATA) this.#batcher.add(frame.subarray(DATA_HEADER_BYTES));
      else if (frame[0] === KEEPALIVE) this.#batcher.reach(readLsn(frame, 1));
    } catch (error) {
      return this.#server.fail(error);
    }
    if (!this.#isWhole) return;
    if (this.#batcher.isFull) this.#stream.pause();
    this.#onBoundary?.();
  }

  /** The answer says how far the server has read, which moves the slot on while the tables are idle. */
  #ping(): void {
    if (!this.#stream.isPaused() && ++this.#unanswered > MAX_UNANSWERED)
      this.#server.fail(new Unavailable("Postgres has stopped answering."));
    this.#sendStatus(true);
  }

  #sendStatus(wantsAnswer: boolean): void {
    if (this.#stream.destroyed) return;
    const status = Buffer.alloc(34);
    status.write("r");
    // The positions that are written, flushed and applied.
    for (const at of [1, 9, 17]) status.writeBigUInt64BE(BigInt(this.#confirmed), at);
    status.writeBigInt64BE(BigInt(Date.now() - EPOCH_MS) * 1000n, 25);
    status[33] = Number(wantsAnswer);
    this.#stream.write(status);
  }
}

async function discard({ spools }: ChangeBatch): Promise<void> {
  for (const spool of spools.values()) await spool.discard();
}
