// One session with the server: check, copy what has no position, then follow. After any failure a new one starts.
//
// Invariant: a copy holds exactly the source transactions that committed before its position, and the position is stored
// in the same commit as the rows. The slot is confirmed only up to what every copy has durably.
//
// Race: the process dies between a commit and its confirmation, or between the commits of two tables. The slot then sends
// those transactions again, and each copy skips the ones before its own position.

import type { Staging } from "../engine/sources/staging.js";
import type { Job } from "./job.js";
import { checksumOf, checksumOfCopy, type Checksum } from "./lake/checksum.js";
import { commitSteps, commitsAtOnce, type Step } from "./lake/commit-steps.js";
import type { Replica } from "./lake/replica.js";
import type { ReplicateResult, ReplicationProgress } from "./options.js";
import { changeOf, prepare } from "./prepare.js";
import { ShapeChanged } from "./shape/shape.js";
import { describeTables } from "./source/describe.js";
import { Feed } from "./source/feed.js";
import { formatLsn } from "./source/lsn.js";
import { memberships } from "./source/publication.js";
import { Server, type Connection } from "./source/server.js";
import { flushedPosition, markPosition, whenConfirmed } from "./source/slot.js";
import { Snapshot } from "./source/snapshot.js";

const DEFAULT_INTERVAL_MS = 500;
/** Postgres sends nothing when a table's definition changes, so its catalog is read this often. */
const POLL_MS = 3000;

export async function runSession(job: Job): Promise<ReplicateResult> {
  const server = new Server(job.url, [job.options.signal, job.warehouse.runtime.lifetime.signal]);
  const replicas: Replica[] = [];
  try {
    const control = await server.connect();
    const plan = await prepare(job, control, server.signal);
    replicas.push(...plan.replicas);
    return await new Session(job, server, control, replicas).run(plan.toCopy, plan.hasSlot);
  } finally {
    server.close();
    for (const replica of replicas) replica.close();
  }
}

class Session {
  readonly #job: Job;
  readonly #server: Server;
  readonly #control: Connection;
  readonly #replicas: readonly Replica[];
  /** The rows that have been copied from a snapshot, and are not yet committed. */
  readonly #staged = new Map<Replica, Staging>();
  #isAtomic = false;

  constructor(job: Job, server: Server, control: Connection, replicas: readonly Replica[]) {
    this.#job = job;
    this.#server = server;
    this.#control = control;
    this.#replicas = replicas;
  }

  async run(toCopy: readonly Replica[], hasSlot: boolean): Promise<ReplicateResult> {
    const job = this.#job;
    try {
      this.#isAtomic = await commitsAtOnce(this.#replicas);
      const copiedAt = toCopy.length > 0 ? await this.#copy(toCopy, hasSlot) : 0;
      const expected = job.options.verify ? await this.#checksums() : undefined;
      const end = expected?.position ?? (job.options.once ? await markPosition(this.#control) : Infinity);
      await this.#follow(copiedAt, end);
      const result = { rowsCopied: job.rowsCopied, changes: job.changes, position: formatLsn(end) };
      if (!expected) return result;
      const comparisons = [];
      for (const [replica, source] of expected.sums) {
        const copy = await checksumOfCopy(replica, job.options.signal);
        const equal = source.rows === copy.rows && source.checksum === copy.checksum;
        comparisons.push({ table: replica.source.name, equal, source, copy });
      }
      return { ...result, comparisons };
    } finally {
      for (const staging of this.#staged.values()) await staging.dispose();
    }
  }

  /**
   * Copies the tables from a snapshot, and returns its position. If all tables are committed together, the rows are
   * only staged here. They are committed with the first batch of changes, which brings the other tables to that
   * position.
   */
  async #copy(replicas: readonly Replica[], hasSlot: boolean): Promise<number> {
    const snapshot = await this.#snapshot(replicas, hasSlot ? undefined : this.#job.slot);
    for (const replica of replicas) {
      const table = replica.source.name;
      const onRows = (rows: number): void => this.#report({ type: "copying", table, rows });
      onRows(0);
      this.#staged.set(replica, await replica.stage(snapshot.rows(replica.source), this.#server.signal, onRows));
      if (!this.#isAtomic) await this.#commit([{ replica }], snapshot.position);
    }
    snapshot.close();
    return snapshot.position;
  }

  async #checksums(): Promise<{ position: number; sums: Map<Replica, Checksum> }> {
    const snapshot = await this.#snapshot(this.#replicas, undefined);
    const sums = new Map<Replica, Checksum>();
    for (const replica of this.#replicas) sums.set(replica, await checksumOf(snapshot.rows(replica.source)));
    snapshot.close();
    return { position: snapshot.position, sums };
  }

  async #snapshot(replicas: readonly Replica[], newSlot: string | undefined): Promise<Snapshot> {
    const sources = replicas.map(({ source }) => source);
    const snapshot = await Snapshot.take(this.#server, newSlot, sources);
    // A table that was rewritten after the snapshot and before its lock would look empty.
    const now = await describeTables(this.#control, this.#job.names, this.#job.asText);
    const shapes = new Map(now.map(({ oid, shape }) => [oid, JSON.stringify(shape)]));
    if (sources.some(({ oid, shape }) => shapes.get(oid) !== JSON.stringify(shape))) throw new ShapeChanged();
    return snapshot;
  }

  async #follow(copiedAt: number, end: number): Promise<void> {
    const { slot, options, warehouse } = this.#job;
    const { environment, scratch } = warehouse.runtime;
    const tables = this.#replicas.map(({ source, shape, position }) => ({ source, shape, from: position ?? copiedAt }));
    const intervalMs = end === Infinity ? (options.intervalMs ?? DEFAULT_INTERVAL_MS) : Infinity;
    const feed = await Feed.start(this.#server, scratch, { slot, tables, first: copiedAt, end });
    let [polledAt, takenAt, head] = [-Infinity, environment.elapsed(), 0];
    try {
      for (;;) {
        const batch = await feed.next(takenAt + intervalMs - environment.elapsed());
        takenAt = environment.elapsed();
        if (takenAt - polledAt >= POLL_MS) [polledAt, head] = [takenAt, await this.#poll()];
        const steps = this.#replicas.map((replica) => ({ replica, spool: batch.spools.get(replica.source.oid) }));
        await this.#commit(steps, batch.end);
        await feed.confirm(batch);
        this.#job.changes += batch.changes;
        this.#job.failures = 0;
        const lagMs = Math.max(0, Math.round(environment.now() - (batch.oldestCommit ?? Infinity)));
        const lagBytes = Math.max(0, head - batch.end);
        this.#report({ type: "applied", position: formatLsn(batch.end), changes: batch.changes, lagMs, lagBytes });
        if (batch.end >= end) return await whenConfirmed(this.#control, slot, end);
      }
    } finally {
      await feed.close();
    }
  }

  /** Ends the session if a table or the publication has changed. Gives the end of the server's log. */
  async #poll(): Promise<number> {
    const now = await describeTables(this.#control, this.#job.names, this.#job.asText);
    const members = await memberships(this.#control, this.#job.slot);
    for (const [index, replica] of this.#replicas.entries()) {
      if (members?.get(now[index]!.oid) !== replica.membership) throw new ShapeChanged();
      const change = await changeOf(this.#control, replica, now[index]!);
      if (!change) continue;
      if (!change.refreshed) throw new ShapeChanged();
      if (!this.#staged.has(replica)) await replica.grow(change.refreshed, this.#server.signal);
    }
    return flushedPosition(this.#control);
  }

  async #commit(wanted: readonly Step[], position: number): Promise<void> {
    const steps = wanted
      .map((step) => ({ ...step, copy: this.#staged.get(step.replica) }))
      .filter(({ copy, spool }) => copy ?? spool);
    const copied = await commitSteps(steps, position, this.#isAtomic, this.#server.signal);
    for (const [replica, rows] of copied) {
      await this.#staged.get(replica)!.dispose();
      this.#staged.delete(replica);
      this.#job.rowsCopied += rows;
      this.#report({ type: "copied", table: replica.source.name, rows });
    }
  }

  #report(progress: ReplicationProgress): void {
    this.#job.options.onProgress?.(progress);
  }
}
