// Keeps the processes that maintain one table from repeating each other's work.
//
// Invariant: a process does only what it found due while it held the table's lease. Safety does not rest on the lease:
// two runs at once only waste work, because each commit goes through the conflict rules.
//
// Race: another process can finish the work between the first check and the taking of the lease, so the run checks
// again.

import { isOptions } from "../../../util/known-keys.js";
import type { TableContext } from "../../shared/context.js";
import { maintainTable } from "../maintain/maintain.js";
import { budgetOf, type MaintainOptions, type MaintainResult } from "../maintain/options.js";
import { LEASE_POLL_MS } from "./maintainer.js";

export interface LeasedRun {
  readonly result: MaintainResult;
  /** Another process holds the lease, so the steps were left to it. */
  readonly isBusy: boolean;
}

/**
 * Calls `run`, which is `maintain` at some level, under the table's lease. It does not wait for the lease, and writes
 * nothing if nothing is due.
 */
export async function underLease(
  { turns }: TableContext,
  options: MaintainOptions,
  run: (options: MaintainOptions) => Promise<MaintainResult>,
): Promise<LeasedRun> {
  if (options.dryRun !== undefined && options.dryRun !== false) return { result: await run(options), isBusy: false };
  const lookOnce = async (): Promise<MaintainResult> => ({
    ...(await run({ ...options, dryRun: true })),
    dryRun: false,
  });
  let look = await lookOnce();
  // The holder of the lease may have expired the version that was being looked at.
  if (look.steps.some(({ error }) => error?.code === "VERSION_NOT_FOUND")) look = await lookOnce();
  if (!look.steps.some(({ outcome }) => outcome === "due")) return { result: look, isBusy: false };
  const lease = await turns.tryLease("maintenance", options.signal);
  if (!lease) return { result: look, isBusy: true };
  try {
    return { result: await run(options), isBusy: false };
  } finally {
    await lease.release();
  }
}

/** False if all that the run tried lost to other writers. Another run at once would then only get in their way. */
export function hasProgressed({ steps }: MaintainResult): boolean {
  return steps.some(({ outcome, version }) => outcome === "done" || version !== undefined);
}

/** `table.maintain`. It waits for the lease for as long as its budget lasts. */
export async function maintainUnderLease(context: TableContext, options: MaintainOptions): Promise<MaintainResult> {
  if (!isOptions(options)) return maintainTable(context, options);
  const { environment } = context;
  const end = environment.elapsed() + budgetOf(options.budget);
  const timeLeft = (): number => Math.max(0, end - environment.elapsed());
  for (let { budget } = options; ; budget = timeLeft()) {
    const { result, isBusy } = await underLease(context, { ...options, budget }, (it) => maintainTable(context, it));
    if (!isBusy || timeLeft() === 0) return result;
    await environment.sleep(Math.min(LEASE_POLL_MS, timeLeft()), options.signal);
  }
}
