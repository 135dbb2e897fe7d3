// The conflict rules. A "winner" is a commit made after the version that a transaction read, and the "loser" is that
// transaction.
//
// Invariant: the loser is committed after a winner only if the winner changed no configuration, no row or application
// version that the loser read, and no file that the loser changes. The loser's isolation level decides which newly
// added rows it may miss.
//
// Race: a winning compaction moves rows that the loser read into new files, and a later winner changes those. So the
// files that winners add are watched along with the files that the loser read.
//
// Specifications: Iceberg, "Optimistic Concurrency" and "Commit Conflict Resolution and Retry". The Delta protocol has
// no general conflict rules. docs/explanation/commits.md describes Varve's.

import type { Commit } from "../formats/format.js";
import type { Change } from "../model/table/change.js";
import type { DataFile } from "../model/table/data-file.js";
import { quoted } from "../util/errors.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { ReadSet } from "./transaction.js";

export interface Conflict {
  readonly rule: RuleName | "history" | "contention";
  readonly version: number;
  /** What the winning version did. */
  readonly reason: string;
}

export type RuleName =
  "definition" | "identity" | "application" | "same-file" | "read-file" | "new-rows" | "appended-rows";

/** The transaction that lost the race. */
interface Loser {
  readonly change: Change;
  readonly reads: ReadSet;
  readonly changesConfiguration: boolean;
  /** The files it read, and those that winners have added since which may match its filters. */
  readonly watched: readonly DataFile[];
}

export interface ConflictRule {
  readonly name: RuleName;
  /** The rule compares whole files. On a merge-on-read table, row-level.ts may then find that no rows conflict. */
  readonly aboutFiles?: true;
  /** Says what the winner did if that forbids committing the loser after it, or gives undefined. */
  check(winner: Commit, loser: Loser): string | undefined;
}

/**
 * The first rule that matches is reported. A winner that matches none is allowed, such as a compaction of files that
 * the loser only read.
 */
export const CONFLICT_RULES: readonly ConflictRule[] = [
  {
    name: "definition",
    check: (winner) => (winner.changesConfiguration ? "changed the table's definition" : undefined),
  },
  {
    // The high-water marks of identity columns are stored in the definition, so a loser that writes the definition
    // would move them back.
    name: "identity",
    check: (winner, { change, changesConfiguration }) =>
      winner.movesHighWaterMark && (change.highWaterMarks || changesConfiguration)
        ? "took the next values of an identity column"
        : undefined,
  },
  {
    name: "application",
    check(winner, { reads }) {
      const appId = winner.appIds.find((id) => reads.appIds.has(id));
      return appId === undefined ? undefined : `set the version of application ${quoted(appId)}`;
    },
  },
  {
    name: "same-file",
    aboutFiles: true,
    check(winner, { change }) {
      const file = change.removed.concat(change.withDeletes.map(({ file }) => file)).find((own) => winner.touches(own));
      return file && `also changed ${file.location}`;
    },
  },
  {
    name: "read-file",
    aboutFiles: true,
    check(winner, { watched, change }) {
      // A compaction leaves out dropped columns, which a restore may bring back.
      const file = winner.changesRows || change.restored ? watched.find((read) => winner.touches(read)) : undefined;
      return file && `changed ${file.location}, which this transaction read`;
    },
  },
  {
    name: "new-rows",
    aboutFiles: true,
    check: (winner, loser) =>
      !winner.blind && loser.change.isolation !== "snapshot" ? addedMatch(winner, loser) : undefined,
  },
  {
    name: "appended-rows",
    aboutFiles: true,
    check(winner, loser) {
      const { isolation } = loser.change;
      const applies =
        isolation === "serializable" || (isolation === "write-serializable" && loser.changesConfiguration);
      return winner.blind && applies ? addedMatch(winner, loser) : undefined;
    },
  },
];

function addedMatch(winner: Commit, { reads }: Loser): string | undefined {
  const file = winner.changesRows ? winner.added.find((added) => mayMatchAny(reads, added)) : undefined;
  return file && `added ${file.location}, which may hold rows that this transaction looked for`;
}

function mayMatchAny({ filters }: ReadSet, file: DataFile): boolean {
  return filters.some((filter) => fileMayMatch(filter, file));
}

/** Checks a transaction against each commit that won the race, oldest first. */
export class ConflictChecker {
  readonly #loser: Loser & { readonly watched: DataFile[] };
  readonly #rules: readonly ConflictRule[];

  constructor(change: Change, reads: ReadSet, changesConfiguration: boolean, rules = CONFLICT_RULES) {
    this.#loser = { change, reads, changesConfiguration, watched: [...reads.files.values()] };
    this.#rules = rules;
  }

  /** False for a blind append, which cannot conflict with any file that a winner added or removed. */
  get asksAboutFiles(): boolean {
    const { change, reads } = this.#loser;
    return reads.filters.length + reads.files.size + change.removed.length + change.withDeletes.length > 0;
  }

  check(winners: readonly Commit[]): Conflict | undefined {
    for (const winner of winners) {
      for (const rule of this.#rules) {
        const reason = rule.check(winner, this.#loser);
        if (reason !== undefined) return { rule: rule.name, version: winner.version, reason };
      }
      // A compaction moves rows that were read into new files, and a later change to those must still be seen.
      for (const file of winner.added) if (mayMatchAny(this.#loser.reads, file)) this.#loser.watched.push(file);
    }
    return undefined;
  }
}

/** Whether the conflict was found by a rule that compares whole files. */
export function isAboutFiles({ rule }: Conflict, rules: readonly ConflictRule[]): boolean {
  return rules.some(({ name, aboutFiles }) => name === rule && aboutFiles);
}
