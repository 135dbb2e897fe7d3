// Starts a small append on the version that its handle saw last, so that on a remote store the load of the table, the
// upload of the data files and the writing of the manifests share one round trip.
//
// Invariant: the caller cannot tell an early start from one that loaded first. Nothing is published before the load has
// answered and every upload has ended, and no result or error is given that the loaded version might not have given.
//
// Race: others may have committed since the handle last looked. If that could matter to the work, the run is thrown away
// and the caller starts again in the usual way, with its rows read anew. That costs no attempt.

import type { Commit, PreparedCommit, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { settleAll } from "../util/promises.js";

/** The conflict rules, applied to the run's change. `check` gives the first conflict. */
interface ConflictChecker {
  readonly asksAboutFiles: boolean;
  check(winners: readonly Commit[]): object | undefined;
}

/** Thrown when a run started early on a version that turned out to be too old. Nothing was committed. */
class OutdatedStart extends Error {}

/** Runs a write that may start early. If its early start was out of date, runs it again in the usual way. */
export function startingEarly<T>(write: (mayStartEarly: boolean) => Promise<T>): Promise<T> {
  return write(true).catch((error: unknown) => {
    if (error instanceof OutdatedStart) return write(false);
    throw error;
  });
}

export class EarlyStart {
  readonly base: TableSnapshot;
  /** Set once the loaded version has shown that the early start made no difference. */
  isAccepted = false;
  readonly #format: TableFormat;
  readonly #uploads: Promise<void>[] = [];
  #loading: Promise<TableSnapshot> | undefined;

  constructor(format: TableFormat, base: TableSnapshot) {
    this.#format = format;
    this.base = base;
  }

  /** Lets the work continue while a data file is being uploaded. The commit waits for the upload. */
  readonly deferUpload = (upload: Promise<void>): void => {
    // `uploaded` reports a failure; until then it must not count as unhandled.
    upload.catch(() => undefined);
    this.#uploads.push(upload);
  };

  async uploaded(): Promise<void> {
    await settleAll(this.#uploads);
  }

  /** Call this after the work and before the first attempt. If it throws, none of its requests is still in progress. */
  async finish(checker: ConflictChecker, prepared: PreparedCommit): Promise<void> {
    const accept = async (): Promise<void> => {
      await this.checkBase(checker);
      this.isAccepted = true;
    };
    await settleAll([accept(), this.uploaded(), this.#stage(prepared)]);
  }

  /** Loads the table, and throws unless the work would have done the same on the newest version. */
  async checkBase(checker: ConflictChecker): Promise<void> {
    const head = await this.#load();
    if (head === this.base) return;
    if (head.configuration !== this.base.configuration) throw new OutdatedStart();
    const winners = await this.#format.commitsBetween(this.base, head, { files: checker.asksAboutFiles });
    if (!winners || checker.check(winners)) throw new OutdatedStart();
  }

  /** Runs the work. If that fails or changes nothing, its outcome is kept only if its base is the newest version. */
  async guard<T>(run: () => Promise<T>): Promise<T> {
    try {
      return await run();
    } finally {
      if (!this.isAccepted) await this.requireNewest();
    }
  }

  async requireNewest(): Promise<void> {
    if ((await this.#load()) !== this.base) throw new OutdatedStart();
  }

  /** If the base has expired, its manifests may be gone. The attempt then writes its own, on the version that was loaded. */
  async #stage(prepared: PreparedCommit): Promise<void> {
    await prepared.stage?.(this.base).catch(async (error: unknown) => {
      if ((await this.#load()) === this.base) throw error;
    });
  }

  #load(): Promise<TableSnapshot> {
    return (this.#loading ??= this.#format.load());
  }
}
