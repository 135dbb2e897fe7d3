import type { ReplicateResult, ReplicationProgress } from "../postgres/options.js";
import { byteSize, count, note, print, printable, report } from "./terminal.js";

/** How often a line says how far a copy or the changes have come. */
const REPORT_MS = 5000;

/**
 * Returns a listener that prints the progress of a replication: a line every few seconds, or with `json` every commit.
 */
export function progressPrinter(json: boolean): (progress: ReplicationProgress) => void {
  let [next, changes, lagMs, isQuiet] = [0, 0, 0, false];
  const isDue = (): boolean => {
    if (performance.now() < next) return false;
    next = performance.now() + REPORT_MS;
    return true;
  };
  return (progress) => {
    const isFirst = progress.type === "copying" && progress.rows === 0;
    if (progress.type === "copying" && !isDue() && !isFirst) return;
    if (progress.type === "applied" && progress.changes === 0 && isQuiet) return;
    if (json) {
      isQuiet = progress.type === "applied" && progress.changes === 0;
      return void process.stdout.write(`${JSON.stringify(progress)}\n`);
    }
    isQuiet = false;
    switch (progress.type) {
      case "copying":
        return note(
          `Copying ${printable(progress.table)}${isFirst ? "." : `: ${count(progress.rows, "row")} so far.`}`,
        );
      case "copied":
        next = 0;
        return note(`Copied ${count(progress.rows, "row")} of ${printable(progress.table)}.`);
      case "notice":
        return report("warning", progress.message);
      case "reconnecting":
        return report("warning", `${progress.message} Trying again.`);
      case "applied": {
        changes += progress.changes;
        lagMs = Math.max(lagMs, progress.lagMs);
        if (!isDue()) return;
        const lag = `${(lagMs / 1000).toFixed(1)} s and ${byteSize(progress.lagBytes)} behind`;
        isQuiet = changes === 0 && progress.lagBytes === 0;
        note(`At ${progress.position}: ${isQuiet ? "up to date" : `applied ${count(changes, "change")}, ${lag}`}.`);
        [changes, lagMs] = [0, 0];
      }
    }
  };
}

export async function printReplicationResult(result: ReplicateResult, json: boolean): Promise<void> {
  if (json) return print(`${JSON.stringify({ type: "done", ...result })}\n`);
  const { position, rowsCopied, changes, comparisons = [] } = result;
  await print(`Caught up to ${position}: copied ${count(rowsCopied, "row")}, applied ${count(changes, "change")}.\n`);
  for (const { table, equal, source, copy } of comparisons) {
    const [theirs, ours] = [source, copy].map(({ rows, checksum }) => `${count(rows, "row")}, checksum ${checksum}`);
    const verdict = equal
      ? `is equal: ${theirs}`
      : `differs. Postgres has ${theirs}; the copy has ${ours}. Run once with --recopy ${table}`;
    await print(`${printable(`${table} ${verdict}`)}.\n`);
  }
}
