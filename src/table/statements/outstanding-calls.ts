import type { ExportOptions, FolderExportOptions } from "../../engine/export/options.js";
import { nextTurn } from "../../util/promises.js";
import { WatchedPromise } from "../shared/watched-promise.js";
import type { TableContext } from "../shared/context.js";
import { Scan, type ScanOptions, type View } from "../read/scan.js";

interface Failure {
  readonly error: unknown;
  readonly result: WatchedPromise<unknown>;
  /** Whether this is a write that failed after the function had returned, too late for the function to handle it. */
  readonly isTooLate: boolean;
}

/** The calls that a transaction's function has made. A failure that the function did not handle fails the transaction. */
export class OutstandingCalls {
  readonly #running = new Set<Promise<unknown>>();
  readonly #failures: Failure[] = [];
  #hasReturned = false;

  /** Gives the promise to hand to the caller in place of `work`. */
  track<T>(work: Promise<T>, kind: "read" | "write"): Promise<T> {
    const result = WatchedPromise.of(work);
    const ended: Promise<unknown> = work
      .catch((error: unknown) => {
        result.silence();
        this.#failures.push({ error, result, isTooLate: this.#hasReturned && kind === "write" });
      })
      .finally(() => this.#running.delete(ended));
    this.#running.add(ended);
    return result;
  }

  /**
   * Call this when the function has returned. It waits for every call, and throws the first unhandled or late failure.
   */
  async settle(): Promise<void> {
    this.#hasReturned = true;
    while (this.#running.size > 0) {
      await Promise.all(this.#running);
      // Code that was waiting for one of these calls may now make another.
      await nextTurn();
    }
    const failure = this.#failures.find(({ result, isTooLate }) => isTooLate || !result.isHandled);
    if (failure) throw failure.error;
  }
}

type Track = <T>(read: Promise<T>) => Promise<T>;

/** A scan inside a transaction, whose reads are among the transaction's calls. */
export class TrackedScan<Row> extends Scan<Row> {
  readonly #track: Track;

  constructor(context: TableContext, view: () => Promise<View>, options: ScanOptions, track: Track) {
    super(context, view, options);
    this.#track = track;
  }

  override toArray(): Promise<Row[]> {
    return this.#track(super.toArray());
  }

  override count(): Promise<number> {
    return this.#track(super.count());
  }

  override toFile(path: string, options?: ExportOptions): Promise<number> {
    return this.#track(super.toFile(path, options));
  }

  override toFolder(path: string, options?: FolderExportOptions): Promise<number> {
    return this.#track(super.toFolder(path, options));
  }
}
