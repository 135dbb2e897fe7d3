import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { tempFolder } from "../support/tables.js";

const WORKER = fileURLToPath(new URL("worker.js", import.meta.url));

/** Resolves with how the process ended and what it was acknowledged. It has to exit by itself. */
export async function work(job, table, id, count, { onCommit = () => undefined, env = {} } = {}) {
  const child = spawn(process.execPath, [WORKER, job, table.location, String(id), String(count)], {
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...process.env, TMPDIR: tempFolder(), ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const acknowledged = [];
  createInterface({ input: child.stdout }).on("line", (line) => onCommit(child, acknowledged.push(Number(line))));
  const [code, signal] = await once(child, "close");
  return { ending: signal ?? code, acknowledged };
}
