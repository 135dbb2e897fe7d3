import { readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Lake } from "../sql/lake.js";
import { endsInTransaction } from "../sql/session/script.js";
import { isComplete } from "../sql/tokens/tokens.js";
import type { RowFlags } from "./rows.js";
import { runScript } from "./script.js";
import { note, printError, report } from "./terminal.js";

const HISTORY_LINES = 1000;

/** Reads statements until Ctrl-D. Ctrl-C stops the running statement, or clears the one being typed. */
export async function prompt(lake: Lake, flags: RowFlags): Promise<void> {
  const file = process.env.VARVE_HISTORY ?? join(homedir(), ".varve_history");
  let history = (await readFile(file, "utf8").catch(() => "")).split("\n").filter(Boolean).reverse();
  const lines = createInterface({ input: process.stdin, output: process.stderr, history, historySize: HISTORY_LINES });
  let text = "";
  let running: AbortController | undefined;
  let closed = false;
  let [entered, taken, discardUpTo] = [0, 0, 0];
  const ask = (): void => {
    lines.setPrompt(text ? "   ...> " : lake.inTransaction ? "varve*> " : "varve> ");
    if (!closed) lines.prompt();
  };
  lines.on("history", (latest) => (history = latest));
  lines.on("line", () => entered++);
  lines.on("close", () => (closed = true));
  lines.on("SIGINT", () => {
    if (running) return running.abort(new Error("Interrupted."));
    text = "";
    lines.write("", { ctrl: true, name: "e" });
    lines.write("", { ctrl: true, name: "u" });
    ask();
  });

  note("End a statement with a semicolon. Try SHOW TABLES; Ctrl-D leaves.");
  ask();
  for await (const line of lines) {
    if (text === "" && /^\s*(exit|quit|\\q);?\s*$/i.test(line)) break;
    if (++taken > discardUpTo) text += `${line}\n`;
    if (isComplete(text, lake.dialect)) {
      running = new AbortController();
      await runScript(lake, text, flags, running.signal).catch((error: unknown) => {
        printError(error, running?.signal);
        // A user who pasted a whole transaction has not seen this error yet, so the pasted COMMIT must not run.
        if (entered === taken || !(lake.inTransaction || endsInTransaction(text, [], lake.dialect))) return;
        discardUpTo = entered;
        report("warning", "The lines that were entered before this error appeared are not run.");
      });
      [text, running] = ["", undefined];
    }
    ask();
  }
  lines.close();
  if (lake.inTransaction) report("warning", "The open transaction was rolled back.");
  // Statements can contain data, so only the user may read the file. A failure to save it is ignored.
  await writeFile(file, `${history.toReversed().join("\n")}\n`, { mode: 0o600 }).catch(() => undefined);
}
