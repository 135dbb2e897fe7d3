import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** A loopback port that was free a moment ago. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/**
 * Starts a server in a new folder, and waits until `readyAt` answers anything but a 5xx. `args` is a function of that
 * folder. `stop` ends the process and removes the folder.
 */
export async function startServer(command, args, { env = {}, readyAt, seconds = 180 }) {
  const folder = mkdtempSync(join(tmpdir(), "varve-server-"));
  const child = spawn(command, args(folder), { cwd: folder, env: { ...process.env, ...env } });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log = (log + text).slice(-8000)));
  let ended = false;
  const closed = once(child, "close")
    .catch((error) => (log += error.message))
    .then(() => (ended = true));
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
    rmSync(folder, { recursive: true, force: true });
  };
  for (const deadline = Date.now() + seconds * 1000; !ended && Date.now() < deadline; await sleep(100)) {
    const answer = await fetch(readyAt, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    await answer?.body?.cancel();
    if (answer && answer.status < 500) return { folder, stop };
  }
  await stop();
  throw new Error(`${command} did not start:\n${log}`);
}
