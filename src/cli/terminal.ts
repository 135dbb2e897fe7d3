import { once } from "node:events";
import type { WorkOptions } from "../table/shared/options.js";
import { isError } from "../util/built-ins.js";
import { messageOf, VarveError } from "../util/errors.js";
import { forwardAbort } from "../util/abort.js";
import { stylesFor } from "./colour.js";

const controller = new AbortController();

/** The first Ctrl-C stops the work and cleans up. A second ends the process, which is as safe as any crash. */
export const interruption: AbortSignal = controller.signal;
process.once("SIGINT", () => controller.abort(new Error("Interrupted.")));

/** For a command that runs until it is stopped: a signal that aborts on SIGTERM as well as on Ctrl-C. */
export function interruptionOrTermination(): AbortSignal {
  const stop = new AbortController();
  forwardAbort(interruption, stop);
  process.once("SIGTERM", () => stop.abort(new Error("Terminated.")));
  return stop.signal;
}

/** Waits when the reader is behind, so that a long scan does not pile up in memory. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

/** Prints lines that may hold users' text. */
export function printLines(lines: readonly string[]): Promise<void> {
  return print(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** Prints to standard error, for anything that is not a result. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/**
 * Prints an error. One that is neither a `VarveError` nor the signal's reason is a bug in Varve, so its stack is shown.
 */
export function printError(error: unknown, signal: AbortSignal | undefined): void {
  const expected = error instanceof VarveError || (signal?.aborted && error === signal.reason);
  const text = expected || !isError(error) ? messageOf(error) : (error.stack ?? error.message);
  report("error", text);
}

/** Prints a message to standard error after its severity. The message may hold users' text, and several lines. */
export function report(severity: "error" | "warning", message: string): void {
  const label = stylesFor(process.stderr)[severity](`${severity}:`);
  note(`${label} ${message.split("\n").map(printable).join("\n")}`);
}

const ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Escapes the characters that a terminal would obey, or that would reorder the text around them. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (character) => ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A phrase such as "3 rows deleted". Undefined if the amount is zero or unknown. */
export function counted(amount: number | undefined, noun: string, verb: string): string | undefined {
  return amount ? `${count(amount, noun)} ${verb}` : undefined;
}

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/** Progress is shown only for work that has taken longer than this. */
const QUIET_MS = 500;

export const CLEAR_LINE = "\r\x1b[K";

/** Whether standard error is a terminal on which a line of progress can be redrawn. */
export const showsProgress = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

/** Runs work that Ctrl-C can stop, showing how far it is once it has taken a while. */
export async function withProgress<T>(work: (options: WorkOptions) => Promise<T>): Promise<T> {
  if (!showsProgress()) return work({ signal: interruption });
  let next = performance.now() + QUIET_MS;
  let shown = false;
  try {
    return await work({
      signal: interruption,
      onProgress({ phase, rows, fraction }) {
        if (performance.now() < next) return;
        [next, shown] = [performance.now() + 100, true];
        const amount =
          fraction !== undefined ? `${Math.floor(fraction * 100)}%` : rows !== undefined ? count(rows, "row") : "";
        process.stderr.write(`${CLEAR_LINE}${phase} ${amount}`);
      },
    });
  } finally {
    if (shown) process.stderr.write(CLEAR_LINE);
  }
}
