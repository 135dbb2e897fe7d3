import type { Environment } from "../environment.js";
import { summaryOf } from "./error-summary.js";
import type { Emit, MaintenanceEvent } from "./events.js";

type Details = Omit<MaintenanceEvent, "type" | "table" | "task" | "outcome" | "durationMs" | "error">;

interface Task<T> extends Pick<MaintenanceEvent, "table" | "task"> {
  readonly signal?: AbortSignal | undefined;
  readonly detailsOf: (result: T) => Details;
}

/** Runs a maintenance task, and reports how it ended. */
export async function reportMaintenance<T>(
  { environment, emit }: { readonly environment: Environment; readonly emit?: Emit },
  { table, task, signal, detailsOf }: Task<T>,
  work: () => Promise<T>,
): Promise<T> {
  const start = environment.elapsed();
  const report = (rest: Details & Pick<MaintenanceEvent, "outcome" | "error">): void =>
    emit?.({ type: "maintenance", table, task, durationMs: environment.elapsed() - start, ...rest });
  const result = await work().catch((error: unknown) => {
    report(signal?.aborted ? { outcome: "cancelled" } : { outcome: "failed", error: summaryOf(error) });
    throw error;
  });
  report({ outcome: "ok", ...detailsOf(result) });
  return result;
}
