import { InputError } from "../../util/errors.js";
import type { SparkAddress } from "./address.js";
import type { Job } from "./job.js";
import type { Engine } from "../../engine/duckdb/engine.js";
import { forwardAbort } from "../../util/abort.js";

/** A Spark Connect server. Nothing is loaded, and no connection is made, until there is work. */
export class SparkServer {
  readonly catalog: string | undefined;
  readonly #address: SparkAddress;
  readonly #engine: Engine;
  /** Each job that holds a session, and what stops it. */
  readonly #jobs = new Map<Job, { readonly controller: AbortController; readonly stopForwarding: () => void }>();

  constructor(address: SparkAddress, catalog: string | undefined, engine: Engine) {
    this.#engine = engine;
    this.#address = address;
    this.catalog = catalog;
  }

  /** Does work in a session of its own. */
  async run<T>(signal: AbortSignal | undefined, work: (job: Job) => Promise<T>): Promise<T> {
    const job = await this.#start(signal);
    try {
      return await work(job);
    } finally {
      await this.#end(job);
    }
  }

  /** As `run`. The session lasts until the reader has finished, or stops. */
  async *stream<T>(signal: AbortSignal | undefined, work: (job: Job) => AsyncIterable<T>): AsyncGenerator<T> {
    const job = await this.#start(signal);
    try {
      yield* work(job);
    } catch (error) {
      job.signal.throwIfAborted();
      throw error;
    } finally {
      await this.#end(job);
    }
  }

  /** Stops the work that still runs, such as a result that was left half read, and frees its sessions. */
  async close(): Promise<void> {
    for (const { controller } of this.#jobs.values()) controller.abort(new InputError("The connection was closed."));
    await Promise.all(Array.from(this.#jobs.keys(), (job) => this.#end(job)));
  }

  async #start(signal: AbortSignal | undefined): Promise<Job> {
    const { Job } = await import("./job.js");
    signal?.throwIfAborted();
    const controller = new AbortController();
    const job = new Job(this.#address, this.#engine, controller.signal);
    this.#jobs.set(job, { controller, stopForwarding: forwardAbort(signal, controller) });
    return job;
  }

  async #end(job: Job): Promise<void> {
    this.#jobs.get(job)?.stopForwarding();
    await job.release();
    this.#jobs.delete(job);
  }
}
