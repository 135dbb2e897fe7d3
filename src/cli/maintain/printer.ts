import type { LeasedRun } from "../../table/maintenance/background/lease.js";
import type { MaintenanceStep } from "../../table/maintenance/maintain/options.js";
import { messageOf, VarveError } from "../../util/errors.js";
import { jsonLine } from "../output.js";
import { byteSize, count, print, printable, report } from "../terminal.js";
import type { Reporter } from "./rounds.js";

/** Prints what `maintain` did. With `--watch` it prints only what is new: work that was done, and each failure once. */
export class Printer implements Reporter {
  hasFailed = false;
  hasPrinted = false;
  readonly #json: boolean;
  readonly #watch: boolean;
  /** For each table whose last run did no work, a summary of what was printed, so that it is not printed again. */
  readonly #lastSummaries = new Map<string, string>();

  constructor(json: boolean, watch: boolean) {
    this.#json = json;
    this.#watch = watch;
  }

  async ran(table: string, { result, isBusy }: LeasedRun): Promise<void> {
    const { steps } = result;
    this.hasFailed ||= !result.ok;
    const didWork = steps.some((step) => ["done", "partial"].includes(step.outcome) || step.version !== undefined);
    const summary = didWork ? undefined : steps.map(({ task, outcome }) => `${task} ${outcome}`).join();
    if (this.#watch && (isBusy || this.#isRepeat(table, summary) || steps.length === 0)) return;
    this.hasPrinted = true;
    if (this.#json) {
      const plain = steps.map(({ error, ...step }) => ({ ...step, ...(error && { error: plainError(error) }) }));
      return print(jsonLine({ table, ...result, ...(isBusy && { busy: true }), steps: plain }));
    }
    const say = (text: string): Promise<void> => print(`${printable(`${table}: ${text}`)}\n`);
    if (isBusy) return say("another process is maintaining it.");
    if (steps.length === 0) return say("nothing is due.");
    for (const step of steps) {
      if (step.error && step.version !== undefined) await say(textOf({ ...step, outcome: "partial" }, false));
      if (step.outcome === "failed") report("error", `${table}: ${step.task} failed. ${detailOf(step.error)}`);
      else await say(textOf(step, result.dryRun));
    }
  }

  async failed(name: string, error: unknown): Promise<void> {
    this.hasFailed = this.hasPrinted = true;
    const plain = plainError(error);
    if (this.#watch && this.#isRepeat(name, plain.code ?? plain.message)) return;
    if (this.#json) return print(jsonLine({ table: name, ok: false, error: plain }));
    report("error", name === "" ? plain.message : `${name}: ${plain.message}`);
  }

  keepOnly(names: ReadonlySet<string>): void {
    for (const name of this.#lastSummaries.keys()) if (!names.has(name)) this.#lastSummaries.delete(name);
  }

  #isRepeat(name: string, summary: string | undefined): boolean {
    if (summary !== undefined && this.#lastSummaries.get(name) === summary) return true;
    if (summary) this.#lastSummaries.set(name, summary);
    else this.#lastSummaries.delete(name);
    return false;
  }
}

function textOf(step: MaintenanceStep, dryRun: boolean): string {
  const { task, outcome } = step;
  if (outcome === "skipped") return `${task} was skipped. ${detailOf(step.error)}`;
  if (outcome === "due") return `${task} is ${dryRun ? "" : "still "}due: ${step.reason.replace(/\.$/, "")}.`;
  const { filesRemoved, filesAdded = 0, bytesRemoved = 0, bytesAdded = 0, versionsExpired, filesDeleted } = step;
  const effects = [
    filesRemoved &&
      `rewrote ${count(filesRemoved, "file")} (${byteSize(bytesRemoved)}) as ${filesAdded} (${byteSize(bytesAdded)})`,
    versionsExpired && `expired ${count(versionsExpired, "version")}`,
    filesDeleted && `deleted ${count(filesDeleted, "file")} (${byteSize(step.bytesDeleted ?? 0)})`,
  ].filter(Boolean);
  return `${task} is ${outcome === "partial" ? "partly " : ""}done${effects.length > 0 ? ": " : ""}${effects.join(", ")}.`;
}

function detailOf(error: unknown): string {
  return error instanceof VarveError ? error.detail : messageOf(error);
}

function plainError(error: unknown): { readonly code?: string; readonly message: string } {
  return { ...(error instanceof VarveError && { code: error.code }), message: detailOf(error) };
}
