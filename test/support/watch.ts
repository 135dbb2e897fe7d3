import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, vi } from "vitest";
import { MAIN } from "./command.js";

/** Starts `varve maintain --watch --json`. `stop` sends it a signal, and gives its exit status. */
export function watch(args, env = {}) {
  const child = spawn(process.execPath, [MAIN, "maintain", "--watch", "--interval", "50ms", "--json", ...args], {
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [lines, closed] = [[], once(child, "close")];
  createInterface({ input: child.stdout }).on("line", (line) => lines.push(JSON.parse(line)));
  return {
    lines,
    prints: (line) =>
      vi.waitFor(() => expect(lines).toContainEqual(expect.objectContaining(line)), { timeout: 120_000 }),
    stop: async (signal) => (child.kill(signal), (await closed)[0]),
  };
}
