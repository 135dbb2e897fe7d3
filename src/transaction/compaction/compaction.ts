// The commits of a compaction. Groups of files are rewritten outside any transaction, so that the long work holds no
// turn. A short transaction then compares each group with the newest version, and commits those that still hold.
//
// Invariant: every file that was written is either committed or deleted.
//
// Race: a commit of unknown outcome may have added the files, or may yet do so. After one, nothing is deleted.

import type { FormatContext, TableFormat } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { RetryOptions } from "../../model/table/configuration.js";
import { sizeOf, type DataFile, type NewFile } from "../../model/table/data-file.js";
import { ALL_ROWS, type Predicate } from "../../model/table/predicate.js";
import { resumeCancelling } from "../../storage/cancellation.js";
import { CommitUnknownError, ConflictError } from "../../util/errors.js";
import { warnOf } from "../../util/events/warnings.js";
import { CommitEvents } from "../commit-events.js";
import { expiredUnder, onNewest } from "../expired-base.js";
import { LostGroups, type FileGroup } from "./lost-groups.js";
import type { RowAccess } from "../moved-rows.js";
import { PendingGroups, type Pending } from "./pending-groups.js";
import { checkRetryOptions, Retries } from "../retries.js";
import type { Transaction } from "../transaction.js";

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
  /** Whether the other groups go on after this one could not be rewritten. By default the failure ends the job. */
  readonly skipsFailed?: ((group: Group, error: unknown) => boolean) | undefined;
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

/** A compaction that is stopped loses its uncommitted work, so a large one makes several commits. */
const BYTES_PER_COMMIT = 2 ** 30;
const GROUPS_PER_COMMIT = 200;

export class Compaction<Group extends FileGroup> {
  /** The attempts of all commits, plus one for each round in which every group had to be discarded. */
  attempts = 0;
  readonly #context: FormatContext & { readonly format: TableFormat };
  readonly #job: CompactionJob<Group>;
  readonly #lost: LostGroups;
  readonly #pending: PendingGroups<Group>;
  /** Each group is compacted only once, or writes to a busy table could keep this going for ever. */
  readonly #done = new Set<string>();
  /** The uncommitted files that may exist. */
  readonly #written = new Set<string>();
  #plan: GroupPlan<Group> = { groups: [], mergesMetadata: false };

  constructor(context: FormatContext & { readonly format: TableFormat }, job: CompactionJob<Group>) {
    checkRetryOptions(job.retry);
    this.#context = context;
    this.#job = job;
    this.#pending = new PendingGroups(context.format, job);
    const newRetries = () => new Retries(context.environment, new CommitEvents(context, context.format.root));
    this.#lost = new LostGroups(newRetries, job.maxTurnMs);
  }

  /** Returns the last version on which it planned. */
  async run(): Promise<TableSnapshot> {
    try {
      for (;;) {
        resumeCancelling(this.#job.signal);
        const { state, contended } = await onNewest(this.#context.format, async (state) => {
          // If the version expired during an earlier try, that try's groups are planned again. Drop them, or they would
          // be committed twice.
          for (const pending of this.#pending.all) this.#pending.delete(pending);
          return { state, contended: await this.#rewriteSome(state) };
        });
        if (this.#pending.size === 0 && contended === undefined) return await this.#finish(state);
        if (this.#pending.size === 0) await this.#commit(contended);
        while (this.#pending.size > 0) await this.#commit();
      }
    } finally {
      await this.#deleteAllBut([]);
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
   * Rewrites as many groups as fit in one commit. It skips the groups that need a turn, and returns the key of the
   * first of those. With `inTurn`, it rewrites only the group with that key, if that group still needs a turn.
   */
  async #rewriteSome(state: TableSnapshot, inTurn?: string): Promise<string | undefined> {
    const { environment } = this.#context;
    this.#plan = await this.#job.plan(state);
    let [bytes, contended] = [0, undefined as string | undefined];
    for (const planned of this.#plan.groups) {
      const next = this.#done.has(planned.key) ? undefined : this.#lost.next(planned);
      if (!next || (inTurn ?? planned.key) !== planned.key) continue;
      if (this.#pending.size >= GROUPS_PER_COMMIT || bytes >= BYTES_PER_COMMIT || this.#job.shouldStop?.()) break;
      if (next.isInTurn) contended ??= planned.key;
      if (next.isInTurn !== (inTurn !== undefined)) continue;
      const [group, start] = [{ ...planned, files: next.files }, environment.elapsed()];
      const outputs = await this.#rewrite(state, group);
      if (!outputs) continue;
      this.#pending.add(group, { base: state, inputs: group.files, outputs }, environment.elapsed() - start);
      bytes += sizeOf(group.files);
    }
    return contended;
  }

  /** Undefined if the group failed, and is left as it is. */
  async #rewrite(state: TableSnapshot, group: Group): Promise<NewFile[] | undefined> {
    try {
      return await this.#job.rewrite(state, group, (location) => this.#written.add(location));
    } catch (error) {
      if ((await expiredUnder(this.#context.format, state, error)) || !this.#job.skipsFailed?.(group, error))
        throw error;
      this.#done.add(group.key);
      return undefined;
    }
  }

  /**
   * Commits the pending groups that are ready, unless all have been discarded. With `inTurn`, each run of the
   * transaction may also rewrite the group with that key.
   */
  async #commit(inTurn?: string): Promise<void> {
    let ready: Pending<Group>[] = [];
    let runs = 0;
    const attempts = await this.#job
      .commit(async (transaction) => {
        const { retry } = transaction.begin("optimize");
        runs++;
        ready = await this.#pending.readyOn(transaction.base, this.#plan.predicate ?? ALL_ROWS, (pending, rule) => {
          const { events, attempts } = this.#noteLoss(pending, retry);
          // From the second run on, the committer has reported the conflict.
          if (runs === 1) events.lost("optimize", { rule }, attempts);
        });
        await this.#deleteAllBut(this.#pending.all);
        if (ready.length === 0 && inTurn !== undefined) {
          await this.#rewriteSome(transaction.base, inTurn);
          ready = this.#pending.all;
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

  #noteLoss({ group, hot, durationMs }: Pending<Group>, limits: RetryOptions | undefined): Retries {
    const quiet = group.files.map((file) => file.location).filter((location) => !hot.has(location));
    const loss = { quiet, durationMs, isOrdered: this.#job.isOrdered(group) };
    return this.#lost.add(group.key, loss, [this.#job.retry, limits]);
  }

  /** A failed delete does not fail the compaction: vacuum removes the orphan file later. */
  async #deleteAllBut(groups: readonly Pending<Group>[]): Promise<void> {
    const { store, emit, format } = this.#context;
    const kept = new Set(groups.flatMap(({ rewrite }) => rewrite.outputs.map((file) => file.location)));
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
