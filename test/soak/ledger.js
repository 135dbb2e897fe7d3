// A ledger is a file of JSON lines with one writer. A line is with the operating system before the writer goes on, so
// it survives a kill.
import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const pathOf = (run, name) => join(run.folder, `${name}.jsonl`);

export function readLedger(run, name) {
  const text = existsSync(pathOf(run, name)) ? readFileSync(pathOf(run, name), "utf8") : "";
  const wholeLines = text.split("\n").slice(0, -1);
  return wholeLines.map((line) => JSON.parse(line));
}

/** Gives a function that adds an entry. An entry with `ms` acknowledges work that took so long. */
export function openLedger(run, name) {
  const path = pathOf(run, name);
  // A kill can leave half a line.
  if (existsSync(path)) truncateSync(path, readFileSync(path).lastIndexOf("\n") + 1);
  return (entry) => appendFileSync(path, `${JSON.stringify({ at: Date.now(), ...entry })}\n`);
}

export const acknowledged = (run, name) => readLedger(run, name).filter((entry) => "ms" in entry);

/** Ends early, and without an error, when the signal aborts. */
export const pause = (ms, signal) => sleep(Math.max(0, ms), undefined, { signal }).catch(() => {});

/**
 * Calls `work` with the rounds 0, 1, 2 and so on, about once in `everyMs`. A round that a kill cut short may have
 * landed or not, so it is run again, and `work` must make that safe. An acknowledged round is never run again.
 */
export async function runRounds(run, name, { everyMs, signal }, work) {
  const record = openLedger(run, name);
  let round = acknowledged(run, name).length;
  // The first round runs even after the signal, so that no round is left in doubt.
  do {
    const start = Date.now();
    const details = await work(round);
    record({ round: round++, ms: Date.now() - start, ...details });
    // The jitter keeps actors from falling into step.
    await pause(start + everyMs * (0.5 + Math.random()) - Date.now(), signal);
  } while (!signal.aborted);
}
