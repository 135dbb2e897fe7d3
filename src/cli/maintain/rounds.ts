import { cancellable } from "../../storage/cancellation.js";
import type { MaintenanceLevel } from "../../table/due/due-task.js";
import { assertMayChangeFiles } from "../../table/locate/read-only-mirror.js";
import { LEASE_POLL_MS } from "../../table/maintenance/background/maintainer.js";
import { hasProgressed, underLease, type LeasedRun } from "../../table/maintenance/background/lease.js";
import { maintain } from "../../table/maintenance/maintain/maintain.js";
import { isStuck } from "../../table/maintenance/maintain/options.js";
import type { TableContext } from "../../table/shared/context.js";
import type { Environment } from "../../util/environment.js";
import { isMissingTable } from "../../util/errors.js";
import type { Targets } from "./targets.js";

/** Versions and files also become due by ageing, so even a table that has not changed is looked at this often. */
const AGEING_MS = 10 * 60_000;
const LONGEST_BACK_OFF_MS = 5 * 60_000;
/** How long a single run waits for another process's lease. The lease of a dead process expires sooner than this. */
const LEASE_WAIT_MS = 5000;
/** An open table holds its metadata in memory. The others are opened again in each round. */
const MAX_OPEN_TABLES = 64;

export interface RoundOptions {
  readonly level: MaintenanceLevel;
  readonly dryRun: boolean;
  /** For one round, over all tables. */
  readonly budgetMs: number;
  /** The pause between rounds. Absent if there is only one. */
  readonly intervalMs?: number | undefined;
  readonly signal: AbortSignal;
}

export interface Reporter {
  ran(table: string, run: LeasedRun): Promise<void>;
  /** `name` is a table, a folder or a namespace. It is empty for the catalog itself. */
  failed(name: string, error: unknown): Promise<void>;
  /** Is given the names that still exist, so that the reporter can forget the others. */
  keepOnly(names: ReadonlySet<string>): void;
}

interface Watched {
  context?: TableContext | undefined;
  /** The version that was newest when a run last finished, and when that was. */
  lastFinished?: { readonly version: number | bigint; readonly at: number } | undefined;
  failures: number;
  retryAt: number;
}

/** Maintains the tables in rounds. A failure on one table never keeps the others from their share of the time. */
export class Rounds {
  readonly #targets: Targets;
  readonly #options: RoundOptions;
  readonly #reporter: Reporter;
  readonly #environment: Environment;
  readonly #tables = new Map<string, Watched>();
  readonly #open = new Set<Watched>();

  constructor(targets: Targets, options: RoundOptions, reporter: Reporter, environment: Environment) {
    this.#targets = targets;
    this.#options = options;
    this.#reporter = reporter;
    this.#environment = environment;
  }

  /**
   * Runs one round. Each table gets an equal share of the remaining time, and at least one step. Tables that need more
   * are visited again while there is time. Returns true if work was left because the budget ran out.
   */
  async run(): Promise<boolean> {
    const { budgetMs, intervalMs, signal } = this.#options;
    let names = await this.#search();
    const end = this.#environment.elapsed() + budgetMs;
    const timeLeft = (): number => Math.max(0, end - this.#environment.elapsed());
    for (let waitedMs = 0; ;) {
      const mayWait = intervalMs === undefined && waitedMs < LEASE_WAIT_MS && timeLeft() > 0;
      const [unfinished, busy] = [[] as string[], new Map<string, LeasedRun>()];
      for (const [index, name] of names.entries()) {
        const run = await this.#visit(name, timeLeft() / (names.length - index));
        if (run?.isBusy && mayWait) busy.set(name, run);
        else if (run) await this.#reporter.ran(name, run);
        // With no budget, a run is unfinished only because the table is busy, which it may always be.
        if (run && budgetMs < Infinity && hasMore(run)) unfinished.push(name);
      }
      if (timeLeft() === 0 || unfinished.length + busy.size === 0) {
        for (const [name, run] of busy) await this.#reporter.ran(name, run);
        return unfinished.length > 0;
      }
      if (unfinished.length === 0) {
        await this.#environment.sleep(Math.min(LEASE_POLL_MS, timeLeft()), signal);
        waitedMs += LEASE_POLL_MS;
      }
      names = [...unfinished, ...busy.keys()];
    }
  }

  /** Gives the tables to visit, and forgets those that are gone. */
  async #search(): Promise<string[]> {
    const { signal } = this.#options;
    const [tables, unsearched] = [new Set<string>(), new Set<string>()];
    await cancellable(signal, async () => {
      for await (const found of this.#targets.search((name) => this.#tables.has(name))) {
        signal.throwIfAborted();
        ("error" in found ? unsearched : tables).add(found.name);
        if ("error" in found) await this.#reporter.failed(found.name, found.error);
      }
    });
    for (const name of this.#tables.keys()) if (!tables.has(name)) this.#forget(name);
    this.#reporter.keepOnly(new Set([...tables, ...unsearched]));
    return [...tables];
  }

  /** Maintains one table. Returns undefined if the table was skipped or could not be read. */
  async #visit(name: string, budget: number): Promise<LeasedRun | undefined> {
    const { signal } = this.#options;
    const table = this.#tables.get(name) ?? { failures: 0, retryAt: -Infinity };
    this.#tables.set(name, table);
    if (this.#environment.elapsed() < table.retryAt) return undefined;
    try {
      const run = await cancellable(signal, () => this.#maintain(name, table, budget));
      if (run && isStuck(run.result)) this.#backOff(table);
      else table.failures = 0;
      return run;
    } catch (error) {
      signal.throwIfAborted();
      this.#backOff(table);
      if (isMissingTable(error) && !this.#targets.areNamed) this.#forget(name);
      else await this.#reporter.failed(name, error);
      return undefined;
    }
  }

  async #maintain(name: string, table: Watched, budget: number): Promise<LeasedRun | undefined> {
    const { level, dryRun, signal } = this.#options;
    const at = this.#environment.elapsed();
    if (table.lastFinished && at - table.lastFinished.at >= AGEING_MS) this.#close(table);
    const context = table.context ?? (await this.#targets.open(name));
    if (context.owner !== undefined && !this.#targets.areNamed) return undefined;
    assertMayChangeFiles(context);
    const head = await context.format.load();
    const version = head.snapshotId ?? head.version;
    if (this.#options.intervalMs !== undefined && this.#open.size < MAX_OPEN_TABLES) this.#keepOpen(table, context);
    if (table.lastFinished?.version === version) return undefined;
    // A watch comes back soon, so it can let a few versions gather before it expires them.
    const options = { budget, dryRun, signal, inBatches: this.#options.intervalMs !== undefined };
    const run = await underLease(context, options, (it) => maintain(context, level, it));
    // Only a handle that stays open can watch a dead process's lease lapse.
    if (run.isBusy) this.#keepOpen(table, context);
    table.lastFinished = run.result.ok && (run.result.finished || dryRun) ? { version, at } : undefined;
    return run;
  }

  #backOff(table: Watched): void {
    this.#close(table);
    const pause = (this.#options.intervalMs ?? Infinity) * 2 ** Math.min(table.failures++, 30);
    table.retryAt = this.#environment.elapsed() + Math.min(pause, LONGEST_BACK_OFF_MS);
  }

  #keepOpen(table: Watched, context: TableContext): void {
    table.context = context;
    this.#open.add(table);
  }

  #close(table: Watched): void {
    table.context = table.lastFinished = undefined;
    this.#open.delete(table);
  }

  #forget(name: string): void {
    this.#close(this.#tables.get(name)!);
    this.#tables.delete(name);
  }
}

function hasMore({ result }: LeasedRun): boolean {
  return !isStuck(result) && !(result.ok && result.finished) && hasProgressed(result);
}
