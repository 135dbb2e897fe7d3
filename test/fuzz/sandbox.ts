import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "rolldown";

/** For one input. The time is that of the processor, so that a busy machine fails nothing. */
export const CAPS = { cpuSeconds: 5, idleSeconds: 30, heapMiB: 512, residentMiB: 1024 };

const POLL_MS = 50;

/** Bundles the child into the folder. The Parquet library stays outside, so that a stack trace tells its code from Varve's. */
export async function prepareSandbox(folder) {
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  mkdirSync(join(folder, "tmp"));
  await build({
    input: "test/fuzz/child.ts",
    platform: "node",
    external: (id) => /^[@a-z]/.test(id) && !/^(test\/|zod|lossless-json|hyparquet-writer|@duckdb\/node-api)/.test(id),
    output: { dir: folder, entryFileNames: "child.mjs", chunkFileNames: "[name]-[hash].mjs", keepNames: true },
  });
}

/** Runs inputs in a child process. A child that passes a cap is killed, and a new one takes the next input. */
export class Sandbox {
  #folder;
  #setup;
  #caps;
  #child;

  constructor(folder, setup, caps = CAPS) {
    [this.#folder, this.#setup, this.#caps] = [folder, setup, caps];
  }

  /** Gives the input's faults, and whether any operation refused it. */
  async run(input) {
    if (!this.#child) await this.#start();
    return this.#ask({ input }, this.#caps);
  }

  async close() {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "close");
  }

  async #start() {
    this.#child = fork(join(this.#folder, "child.mjs"), {
      cwd: this.#setup.lake,
      env: { TMPDIR: join(this.#folder, "tmp") },
      execArgv: [`--max-old-space-size=${this.#caps.heapMiB}`],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#child.on("close", () => (this.#child = undefined));
    const [fault] = (await this.#ask({ setup: this.#setup }, CAPS)).faults;
    if (fault) throw new Error(`The child did not start: ${fault.detail}`);
  }

  async #ask(message, caps) {
    const child = this.#child;
    let [errors, verdict] = ["", undefined];
    const watchdog = watch(child.pid, caps, (reason) => {
      verdict ??= reason;
      child.kill("SIGKILL");
    });
    const collect = (text) => (errors += text);
    let answer, died;
    const outcome = new Promise((settle) => {
      answer = (reply) => verdict ?? settle(reply);
      died = (code, signal) => {
        const kind = verdict ?? (errors.includes("heap out of memory") ? "out of memory" : "crash");
        settle({ faults: [{ kind, detail: `Exit ${signal ?? code}. ${errors.slice(0, 1000)}` }], refused: false });
      };
    });
    child.on("message", answer).on("close", died).stderr.on("data", collect);
    // A message that cannot be sent means that the child has died, which is reported above.
    child.send(message, () => {});
    await outcome;
    clearInterval(watchdog);
    child.off("message", answer).off("close", died).stderr.off("data", collect);
    return outcome;
  }
}

/** Watches from outside, through Linux's /proc, because a process that loops cannot report on itself. */
function watch(pid, caps, exceeded) {
  const start = usageOf(pid).seconds;
  let [latest, idlePolls] = [start, 0];
  return setInterval(() => {
    const { seconds, bytes } = usageOf(pid);
    [latest, idlePolls] = [seconds, seconds > latest ? 0 : idlePolls + 1];
    if (seconds - start > caps.cpuSeconds) exceeded("hang");
    if (idlePolls * POLL_MS > caps.idleSeconds * 1000) exceeded("never settled");
    if (bytes > caps.residentMiB * 2 ** 20) exceeded("out of memory");
  }, POLL_MS);
}

function usageOf(pid) {
  try {
    // Fields 14 and 15 are the user and system time in hundredths of a second, and field 24 is the resident pages.
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    const field = (number) => Number(fields[number - 3]);
    return { seconds: (field(14) + field(15)) / 100, bytes: field(24) * 4096 };
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return { seconds: 0, bytes: 0 };
    throw error;
  }
}
