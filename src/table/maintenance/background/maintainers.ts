import type { Runtime } from "../../../runtime/runtime.js";
import { cancellable } from "../../../storage/cancellation.js";
import { tableKeyOf } from "../../../transaction/table-handle.js";
import { isMissingTable } from "../../../util/errors.js";
import { Queue } from "../../../util/queue.js";
import { warnOf } from "../../../util/events/warnings.js";
import type { Committed } from "../../due/activity.js";
import type { MaintenanceLevel } from "../../due/due-task.js";
import { signalForRequests, withCommitter, type TableContext } from "../../shared/context.js";
import type { MaintainOption } from "../../shared/options.js";
import { isStuck } from "../maintain/options.js";
import { Maintainer, type RunOutcome } from "./maintainer.js";

/** A finished program waits for the run in progress, so runs are short. */
const RUN_MS = 1000;
/** A commit that keeps losing to other processes is left for a later run. */
const RETRY = { totalTimeoutMs: 5000 };

/** The same handle, whose commits lead to maintenance at this level. */
export function withMaintenance(context: TableContext, level: MaintainOption | undefined): TableContext {
  if (!level) return context.onCommit ? { ...context, onCommit: undefined } : context;
  // The caller may change its object later.
  const request = { context: context.main ?? context, level: typeof level === "object" ? { ...level } : level };
  return { ...context, onCommit: (commit) => context.runtime.part(Maintainers).record(request, commit) };
}

interface Request {
  readonly context: TableContext;
  readonly level: MaintenanceLevel;
}

interface Entry {
  readonly maintainer: Maintainer;
  /** The request with the highest level, among the handles that have committed since the last finished run. */
  request: Request;
  isServed: boolean;
}

/** The background maintenance of a runtime: one maintainer for each table that has had a commit lately. */
export class Maintainers {
  readonly #runtime: Runtime;
  readonly #tables = new Map<string, Entry>();
  /** One table at a time, so that maintenance never has more than one of the engine's threads. */
  readonly #runs = new Queue();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  record(request: Request, commit: Committed): void {
    if (this.#runtime.lifetime.signal.aborted) return;
    const entry = this.#tables.get(tableKeyOf(request.context)) ?? this.#start(request);
    if (entry.isServed || versionsKept(request.level) <= versionsKept(entry.request.level)) entry.request = request;
    entry.isServed = false;
    entry.maintainer.record(commit);
  }

  /** As `Table.whenMaintained`. */
  async settle(context: TableContext, signal: AbortSignal | undefined): Promise<void> {
    await this.#tables.get(tableKeyOf(context))?.maintainer.settle(signal);
    this.#runtime.lifetime.checkOpen();
  }

  #start(request: Request): Entry {
    const { environment, lifetime } = this.#runtime;
    const key = tableKeyOf(request.context);
    const maintainer = new Maintainer(environment, lifetime.signal, {
      run: async () => {
        const asked = entry.request;
        const outcome = await this.#runs.run(() => runOnce(asked));
        entry.isServed = outcome === "finished" && entry.request === asked;
        return outcome;
      },
      onEnd: () => this.#tables.delete(key),
    });
    const entry: Entry = { maintainer, request, isServed: false };
    this.#tables.set(key, entry);
    // Start a new asynchronous context, so that the signal of the write that happened to come first cannot stop
    // maintenance.
    lifetime.track(cancellable(undefined, () => maintainer.start()));
    return entry;
  }
}

async function runOnce({ context, level }: Request): Promise<RunOutcome> {
  const { runtime, format, options } = context;
  const { signal } = runtime.lifetime;
  const warn = warnOf(runtime.emit, "MAINTENANCE_FAILED", format.root);
  // A committer of its own keeps maintenance out of the handle's queue.
  const own = withCommitter(
    {
      ...context,
      options: { ...options, retry: RETRY },
      onCommit: undefined,
      betweenWrites: (commit) => runtime.gates.use(format.root, (gate) => gate.between(commit, signal)),
    },
    context.turns,
  );
  try {
    const { maintain } = await import("../maintain/maintain.js");
    const { hasProgressed, underLease } = await import("./lease.js");
    const { result, isBusy } = await cancellable(signalForRequests(context, signal), () =>
      underLease(own, { budget: RUN_MS, signal }, (options) => maintain(own, level, options)),
    );
    if (!result.ok) {
      warn(result.steps.find(({ outcome }) => outcome === "failed")!.error);
      return isStuck(result) ? "failed" : "unfinished";
    }
    if (isBusy) return "busy";
    return result.finished ? "finished" : hasProgressed(result) ? "unfinished" : "failed";
  } catch (error) {
    if (signal.aborted || isMissingTable(error)) return "finished";
    warn(error);
    return "failed";
  }
}

/** Orders the levels: the lower, the further maintenance goes. */
function versionsKept(level: MaintenanceLevel): number {
  return level === "compact" ? Infinity : level === true ? Number.MAX_VALUE : level.maxVersions;
}
