// The groups of a compaction that are rewritten and not yet committed.
//
// Invariant: the groups that `readyOn` gives hold the same live rows as their inputs do in the version it was asked
// about. The conflict rules guard the time from that version to the commit.
//
// Race: one group that is written to all the time would defeat every commit that it is part of. So the groups that no
// writer has touched go first, by themselves.

import type { TableFormat } from "../../formats/format.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { byLocation } from "../../model/table/data-file.js";
import type { Predicate } from "../../model/table/predicate.js";
import { expiredUnder } from "../expired-base.js";
import { carryOver, inputChangesOf, type InputChanges, type Rewrite } from "./carry-over.js";
import { MAX_LOSSES, type FileGroup } from "./lost-groups.js";
import type { RowAccess } from "../moved-rows.js";

export interface Pending<Group> {
  readonly group: Group;
  readonly durationMs: number;
  rewrite: Rewrite;
  /** The locations of the inputs that writers have changed. */
  readonly hot: Set<string>;
  /** How often deletes were carried over. */
  carries: number;
}

/** The conflict rule by which a rewrite was discarded. */
export type LostBy = "same-file" | "definition" | "history";

export class PendingGroups<Group extends FileGroup> {
  readonly #format: TableFormat;
  readonly #access: RowAccess;
  readonly #groups = new Set<Pending<Group>>();

  constructor(format: TableFormat, access: RowAccess) {
    this.#format = format;
    this.#access = access;
  }

  get all(): Pending<Group>[] {
    return [...this.#groups];
  }

  get size(): number {
    return this.#groups.size;
  }

  add(group: Group, rewrite: Rewrite, durationMs: number): void {
    this.#groups.add({ group, rewrite, durationMs, hot: new Set(), carries: 0 });
  }

  delete(pending: Pending<Group>): void {
    this.#groups.delete(pending);
  }

  /**
   * Returns the groups to commit next, brought up to date with `head`. A group that cannot be brought up to date is
   * discarded, and passed to `onLost`. `predicate` is the one that the groups' files were listed with.
   */
  async readyOn(
    head: TableSnapshot,
    predicate: Predicate,
    onLost: (pending: Pending<Group>, rule: LostBy) => void,
  ): Promise<Pending<Group>[]> {
    const { mergeOnRead } = head.writeSettings("optimize");
    const discard = (pending: Pending<Group>, rule: LostBy): void => {
      this.delete(pending);
      onLost(pending, rule);
    };

    const touched = new Map<Pending<Group>, InputChanges>();
    for await (const [pending, changes] of this.#inputChanges(head, predicate)) {
      if (typeof changes === "string") discard(pending, changes);
      else if (changes.changed.length === 0)
        pending.rewrite = { ...pending.rewrite, base: head, inputs: changes.inputs };
      else {
        for (const file of changes.changed) pending.hot.add(file.location);
        if (mergeOnRead && pending.carries < MAX_LOSSES) touched.set(pending, changes);
        else discard(pending, "same-file");
      }
    }
    const untouched = this.all.filter(({ hot }) => hot.size === 0);
    if (untouched.length > 0) return untouched;

    for (const [pending, changes] of touched) {
      const carried = await this.#unlessExpired(pending, carryOver(pending.rewrite, changes, head, this.#access));
      pending.carries++;
      if (typeof carried === "object") pending.rewrite = carried;
      else discard(pending, carried ?? "same-file");
    }
    return this.all;
  }

  /** How each group that is behind `head` differs there, or the rule by which it cannot be compared. */
  async *#inputChanges(
    head: TableSnapshot,
    predicate: Predicate,
  ): AsyncGenerator<[Pending<Group>, InputChanges | LostBy]> {
    const behind = this.all.filter(({ rewrite }) => rewrite.base !== head);
    if (behind.length === 0) return;
    const live = byLocation((await head.files(predicate)).files);
    for (const base of new Set(behind.map(({ rewrite }) => rewrite.base))) {
      const winners = await this.#format.commitsBetween(base, head, { files: false });
      const lostBy = !winners ? "history" : winners.some((it) => it.changesConfiguration) ? "definition" : undefined;
      for (const pending of behind.filter(({ rewrite }) => rewrite.base === base))
        yield [
          pending,
          lostBy ?? (await this.#unlessExpired(pending, inputChangesOf(pending.rewrite, live, this.#access))),
        ];
    }
  }

  /** A comparison reads files of the version that the group was rewritten from, which may be expired and vacuumed. */
  async #unlessExpired<T>({ rewrite }: Pending<Group>, comparison: Promise<T>): Promise<T | "history"> {
    try {
      return await comparison;
    } catch (error) {
      if (await expiredUnder(this.#format, rewrite.base, error)) return "history";
      throw error;
    }
  }
}
