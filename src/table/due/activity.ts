import type { Environment } from "../../util/environment.js";
import type { WriteResult } from "../shared/options.js";

/** About as many new files or versions as it takes for a task to become due. */
const MANY_CHANGES = 10;
/** This many newly masked rows may have made a file heavily masked. */
const MANY_MASKED_ROWS = 1000;
/** Versions and files also become due by ageing, so after this long any commit triggers a check. */
const LONG_MS = 60_000;

export type Committed = Pick<WriteResult, "filesAdded" | "filesMasked" | "rowsUpdated" | "rowsDeleted"> | "dropped-ref";

/**
 * Counts what a handle has committed since it last checked for due maintenance, so that most commits need no check. It
 * reads nothing from the table, and so may be off by a few commits.
 */
export class Activity {
  readonly #environment: Environment;
  #changes = 0;
  #maskedRows = 0;
  /** A handle that has never checked knows nothing about the table, so its first commit triggers a check. */
  #lookedAt = -Infinity;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  record(commit: Committed): void {
    // Compaction may have been waiting for a branch to go.
    if (commit === "dropped-ref") return void (this.#changes += MANY_CHANGES);
    this.#changes += Math.max(1, commit.filesAdded);
    if (commit.filesMasked > 0) this.#maskedRows += commit.rowsUpdated + commit.rowsDeleted;
  }

  get mayBeDue(): boolean {
    if (this.#changes >= MANY_CHANGES || this.#maskedRows >= MANY_MASKED_ROWS) return true;
    return this.#changes > 0 && this.#environment.elapsed() - this.#lookedAt >= LONG_MS;
  }

  /** Call this as a run of `maintain` starts, so that the commits made during the run count towards the next. */
  reset(): void {
    this.#changes = this.#maskedRows = 0;
    this.#lookedAt = this.#environment.elapsed();
  }
}
