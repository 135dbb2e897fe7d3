// The commits of a compaction. Groups of files are rewritten outside any transaction, so that the long work holds no
// turn. A short transaction then compares each group with the newest version, and commits those that still hold.
//
// Invariant: every file that was written is either committed or deleted, except after a commit of unknown outcome.
// carry-over.ts keeps the rows right, and the conflict rules guard the time between the comparison and the commit.
//
// Race: one group that is written to all the time would defeat every commit that it is part of. So the groups that no
// writer has touched are committed first, by themselves.

import type { FormatContext, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { RetryOptions } from "../model/table/configuration.js";
import type { DataFile, NewFile } from "../model/table/data-file.js";
import { ALL_ROWS, type Predicate } from "../model/table/predicate.js";
import { resumeCancelling } from "../storage/cancellation.js";
import { CommitUnknownError, ConflictError } from "../util/errors.js";
import { warnOf } from "../util/warnings.js";
import { carryOver, driftOf, type Drift, type Rewrite } from "./carry-over.js";
import { CommitEvents } from "./commit-events.js";
import { HOPELESS_LOSSES, LostGroups, type FileGroup } from "./lost-groups.js";
import type { RowAccess } from "./moved-rows.js";
import { checkRetryOptions, Retries } from "./retries.js";
import type { Transaction } from "./transaction.js";

export interface GroupPlan<Group> {
  /** In the order in which to rewrite them. No file is in two groups. */
  readonly groups: readonly Group[];
  /** The predicate that the files were listed with. By default, all rows. */
  readonly predicate?: Predicate;
  /** The filter as the user wrote it, for the history. */
  readonly filter?: string;
  /** Whether to make a commit that only merges metadata files, if there is no group to rewrite. */
  readonly mergesMetadata: boolean;
}

/** What a compaction needs from the engine and from its caller. */
export interface CompactionJob<Group> extends RowAccess {
  plan(state: TableSnapshot): Promise<GroupPlan<Group>>;
  rewrite(state: TableSnapshot, group: Group, willWrite: (location: string) => void): Promise<NewFile[]>;
  isOrdered(group: Group): boolean;
  /** Runs the work through the table's `Committer`, and gives the attempts that it took. */
  commit(work: (transaction: Transaction) => Promise<Replacement>): Promise<number>;
  readonly shouldStop?: (() => boolean) | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly retry?: RetryOptions | undefined;
  readonly maxTurnMs?: number | undefined;
}

export interface Replacement {
  readonly added: readonly NewFile[];
  readonly removed: readonly DataFile[];
}

/** A group that is rewritten and not yet committed. */
interface Pending<Group> {
  readonly group: Group;
  readonly durationMs: number;
  rewrite: Rewrite;
  /** The inputs that writers have changed since, and how often that was carried over. */
  readonly hot: Set<string>;
  carries: number;
}

/** Stopping a compaction costs the work of one commit, so a large one is several. */
const BYTES_PER_COMMIT = 2 ** 30;
const GROUPS_PER_COMMIT = 200;

export class Compaction<Group extends FileGroup> {
  /** The attempts of all commits, and the rounds in which every group was found to have lost. */
  attempts = 0;
  readonly #context: FormatContext & { readonly format: TableFormat };
  readonly #job: CompactionJob<Group>;
  readonly #lost: LostGroups;
  readonly #pending = new Set<Pending<Group>>();
  /** Each group is compacted only once, or writes to a busy table could keep this going for ever. */
  readonly #done = new Set<string>();
  /** The uncommitted files that may exist. */
  readonly #written = new Set<string>();
  #plan: GroupPlan<Group> = { groups: [], mergesMetadata: false };

  constructor(context: FormatContext & { readonly format: TableFormat }, job: CompactionJob<Group>) {
    checkRetryOptions(job.retry);
    this.#context = context;
    this.#job = job;
    const newRetries = () => new Retries(context.environment, new CommitEvents(context, context.format.root));
    this.#lost = new LostGroups(newRetries, job.maxTurnMs);
  }

  /** Gives the last version that it planned on. */
  async run(): Promise<TableSnapshot> {
    try {
      for (;;) {
        resumeCancelling(this.#job.signal);
        const state = await this.#context.format.load();
        const contended = await this.#rewriteSome(state);
        if (this.#pending.size === 0 && contended === undefined) return await this.#finish(state);
        if (this.#pending.size === 0) await this.#commit(contended);
        while (this.#pending.size > 0) await this.#commit();
      }
    } finally {
      this.#pending.clear();
      await this.#deleteDiscarded();
    }
  }

  async #finish(state: TableSnapshot): Promise<TableSnapshot> {
    const attempts = this.#lost.exhaustedAfter;
    if (attempts !== undefined) throw gaveUp(attempts, this.#done.size > 0);
    if (this.#plan.mergesMetadata && !this.#job.shouldStop?.()) {
      this.attempts += await this.#job.commit((transaction) => {
        transaction.begin("optimize");
        return Promise.resolve(this.#record(transaction, []));
      });
    }
    return state;
  }

  /**
   * Rewrites as many groups as fit in one commit, and gives the key of one that must wait for a turn. With `inTurn`, it
   * rewrites only the group with that key.
   */
  async #rewriteSome(state: TableSnapshot, inTurn?: string): Promise<string | undefined> {
    const { environment } = this.#context;
    this.#plan = await this.#job.plan(state);
    let [bytes, contended] = [0, undefined as string | undefined];
    for (const planned of this.#plan.groups) {
      const next = this.#done.has(planned.key) ? undefined : this.#lost.next(planned);
      if (!next || (inTurn ?? planned.key) !== planned.key) continue;
      if (this.#pending.size >= GROUPS_PER_COMMIT || bytes >= BYTES_PER_COMMIT || this.#job.shouldStop?.()) break;
      if (next.isInTurn && inTurn === undefined) {
        contended ??= planned.key;
        continue;
      }
      const [group, start] = [{ ...planned, files: next.files }, environment.elapsed()];
      const outputs = await this.#job.rewrite(state, group, (location) => this.#written.add(location));
      const rewrite = { base: state, inputs: group.files, outputs };
      this.#pending.add({ group, rewrite, durationMs: environment.elapsed() - start, hot: new Set(), carries: 0 });
      bytes += group.files.reduce((total, file) => total + file.size, 0);
    }
    return contended;
  }

  /** Commits some of the pending groups, unless all have lost. With `inTurn`, each run may rewrite that group. */
  async #commit(inTurn?: string): Promise<void> {
    let ready: Pending<Group>[] = [];
    let runs = 0;
    const attempts = await this.#job
      .commit(async (transaction) => {
        transaction.begin("optimize");
        // From the second run on, the committer has reported the conflict.
        ready = await this.#catchUp(transaction.base, runs++ === 0);
        await this.#deleteDiscarded();
        if (ready.length === 0 && inTurn !== undefined) {
          await this.#rewriteSome(transaction.base, inTurn);
          ready = [...this.#pending];
        }
        return ready.length > 0 ? this.#record(transaction, ready) : { added: [], removed: [] };
      })
      .catch((error: unknown) => {
        if (error instanceof CommitUnknownError) this.#written.clear();
        throw error;
      });
    this.attempts += inTurn === undefined ? Math.max(attempts, 1) : attempts;
    for (const pending of ready) {
      this.#pending.delete(pending);
      this.#done.add(pending.group.key);
      for (const file of pending.rewrite.outputs) this.#written.delete(file.location);
    }
  }

  #record(transaction: Transaction, ready: readonly Pending<Group>[]): Replacement {
    const added = ready.flatMap(({ rewrite }) => rewrite.outputs);
    const removed = ready.flatMap(({ rewrite }) => rewrite.inputs);
    // No read is recorded: a compaction depends on no rows, only on its files staying unchanged.
    transaction.record({ operation: "optimize", filter: this.#plan.filter, added, removed });
    return { added, removed };
  }

  /** Gives the groups to commit, restated on `head`, and discards those that cannot be. */
  async #catchUp(head: TableSnapshot, reportsLosses: boolean): Promise<Pending<Group>[]> {
    const settings = head.writeSettings("optimize");
    const discard = (pending: Pending<Group>, rule: "same-file" | "definition" | "history"): void => {
      const { group, hot, durationMs } = pending;
      const quiet = group.files.map((file) => file.location).filter((location) => !hot.has(location));
      const loss = { quiet, durationMs, isOrdered: this.#job.isOrdered(group) };
      const { events, attempts } = this.#lost.add(group.key, loss, [this.#job.retry, settings.retry]);
      if (reportsLosses) events.lost("optimize", { rule }, attempts);
      this.#pending.delete(pending);
    };

    const touched = new Map<Pending<Group>, Drift>();
    for (const [pending, drift] of await this.#drifts(head)) {
      if (typeof drift === "string") discard(pending, drift);
      else if (drift.changed.length === 0) pending.rewrite = { ...pending.rewrite, base: head, inputs: drift.inputs };
      else {
        for (const file of drift.changed) pending.hot.add(file.location);
        if (settings.mergeOnRead && pending.carries < HOPELESS_LOSSES) touched.set(pending, drift);
        else discard(pending, "same-file");
      }
    }
    const untouched = [...this.#pending].filter(({ hot }) => hot.size === 0);
    if (untouched.length > 0) return untouched;

    for (const [pending, drift] of touched) {
      const carried = await carryOver(pending.rewrite, drift, head, this.#job);
      pending.carries++;
      if (carried) pending.rewrite = carried;
      else discard(pending, "same-file");
    }
    return [...this.#pending];
  }

  /** How each pending group differs on `head`, or the rule by which no comparison holds. Groups on `head` are left out. */
  async #drifts(head: TableSnapshot): Promise<Map<Pending<Group>, Drift | "definition" | "history">> {
    const drifts = new Map<Pending<Group>, Drift | "definition" | "history">();
    const behind = [...this.#pending].filter(({ rewrite }) => rewrite.base !== head);
    if (behind.length === 0) return drifts;
    const { files } = await head.files(this.#plan.predicate ?? ALL_ROWS);
    const live = new Map(files.map((file) => [file.location, file]));
    for (const base of new Set(behind.map(({ rewrite }) => rewrite.base))) {
      const winners = await this.#context.format.commitsBetween(base, head, { files: false });
      const broken = !winners ? "history" : winners.some((it) => it.changesConfiguration) ? "definition" : undefined;
      for (const pending of behind.filter(({ rewrite }) => rewrite.base === base))
        drifts.set(pending, broken ?? (await driftOf(pending.rewrite, live, this.#job)));
    }
    return drifts;
  }

  /** A failed delete does not fail the compaction: vacuum removes the orphan file later. */
  async #deleteDiscarded(): Promise<void> {
    const { store, emit, format } = this.#context;
    const kept = new Set([...this.#pending].flatMap(({ rewrite }) => rewrite.outputs.map((file) => file.location)));
    for (const location of [...this.#written].filter((it) => !kept.has(it))) {
      this.#written.delete(location);
      await store.delete(location).catch(warnOf(emit, "ORPHAN_NOT_DELETED", format.root));
    }
  }
}

function gaveUp(attempts: number, hasCommitted: boolean): ConflictError {
  return new ConflictError(
    `Gave up after ${attempts} attempt${attempts === 1 ? "" : "s"}: other writers changed files while they were being ` +
      `compacted. ${hasCommitted ? "The other files were compacted." : "Nothing was committed."} Try again, or allow more retries.`,
  );
}
