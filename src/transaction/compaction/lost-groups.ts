import type { RetryOptions } from "../../model/table/configuration.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { Retries } from "../retries.js";

/** Files that a compaction rewrites together. */
export interface FileGroup {
  /** Once a group has been committed, later groups with its key are ignored. That is what ends a compaction. */
  readonly key: string;
  /** As the snapshot listed them: files of one partition, or of older partition specs. */
  readonly files: readonly DataFile[];
}

/** A rewrite of a group that had to be discarded. */
export interface Loss {
  /** The locations of its inputs that no writer changed. */
  readonly quiet: readonly string[];
  readonly durationMs: number;
  /** Whether the rewrite orders rows, which does less good if files are left out. */
  readonly isOrdered: boolean;
}

/**
 * How to try a group next. With `isInTurn` it is rewritten inside its transaction, which may make other writers wait.
 */
export interface Try {
  readonly files: readonly DataFile[];
  readonly isInTurn: boolean;
}

/** One conflict may be bad luck, so a group is tried this many times with all its files. */
const PLAIN_TRIES = 2;
/** A sort that takes less than this may make other writers wait, rather than leave out the files that they change. */
const SHORT_MS = 1000;
/** After this many losses the group has already had a turn, which did not help. */
export const MAX_LOSSES = 16;

/** Decides how to try again the groups whose rewrites were discarded, so that a compaction ends on a busy table. */
export class LostGroups {
  readonly #groups = new Map<string, Loss & { readonly retries: Retries; readonly mayRetry: boolean }>();
  readonly #newRetries: () => Retries;
  readonly #maxTurnMs: number;

  constructor(newRetries: () => Retries, maxTurnMs = Infinity) {
    this.#newRetries = newRetries;
    this.#maxTurnMs = maxTurnMs;
  }

  /** The attempts of a group that has used up its retries, if there is one. */
  get exhaustedAfter(): number | undefined {
    return [...this.#groups.values()].find(({ mayRetry }) => !mayRetry)?.retries.attempts;
  }

  /** Gives the group's retries, which have counted this loss. */
  add(key: string, loss: Loss, limits: readonly (RetryOptions | undefined)[]): Retries {
    const retries = this.#groups.get(key)?.retries ?? this.#newRetries();
    retries.configure(...limits);
    retries.attempts++;
    this.#groups.set(key, { ...loss, retries, mayRetry: retries.mayRetry() });
    return retries;
  }

  /** Undefined if the group is to be left as it is. */
  next({ key, files }: FileGroup): Try | undefined {
    const lost = this.#groups.get(key);
    if (lost?.mayRetry === false) return undefined;
    if (!lost) return { files, isInTurn: false };

    const { attempts } = lost.retries;
    const mayTakeTurn = lost.durationMs < this.#maxTurnMs;
    // A transaction gets a turn only after it has lost. So a group that is likely to need one makes its last ordinary
    // try inside the transaction.
    if (attempts < PLAIN_TRIES) return { files, isInTurn: mayTakeTurn && lost.quiet.length === 0 };

    const wantsAll = lost.isOrdered && lost.durationMs < SHORT_MS && mayTakeTurn && attempts < MAX_LOSSES;
    const locations = new Set(lost.quiet);
    const quiet = files.filter((file) => locations.has(file.location));
    if (wantsAll || quiet.length === 0) return mayTakeTurn ? { files, isInTurn: true } : undefined;
    if (quiet.length === 1 && quiet[0]!.deletes.length === 0 && !lost.isOrdered) return undefined;
    // Each further loss leaves out at least one more file.
    return { files: quiet, isInTurn: mayTakeTurn && attempts > PLAIN_TRIES };
  }
}
