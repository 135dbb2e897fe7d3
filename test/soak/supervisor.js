// Starts the actors' processes, kills some, and starts again any that ends.
import { fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ACTORS } from "./actors.js";
import { pause } from "./ledger.js";
import { randomOf, ROLES } from "./workload.js";

const MEAN_KILL_INTERVAL_MS = 18_000;
/** About as many as two commits make. */
const MOST_REQUESTS_BEFORE_KILL = 30;
const FINISH_MS = 120_000;
/** A process that fails this often is not started again. */
const MAX_CRASHES = 3;

export class Supervisor {
  kills = 0;
  #run;
  #fail;
  #actors;
  #isStopped = false;

  constructor(run, fail) {
    this.#run = run;
    this.#fail = fail;
    this.#actors = Object.keys(ACTORS).flatMap((kind) => ROLES.map((role) => ({ kind, role })));
    for (const actor of this.#actors) actor.ended = this.#keepRunning(actor);
  }

  async #keepRunning(actor) {
    const { kind, role } = actor;
    for (let crashes = 0; crashes < MAX_CRASHES && !this.#isStopped; await sleep(500)) {
      const logFile = join(this.#run.folder, `${kind}-${role}-${crashes}.log`);
      const log = openSync(logFile, "w");
      const child = fork(new URL("actor.js", import.meta.url), [kind, role, JSON.stringify(this.#run)], {
        execArgv: ["--expose-gc"],
        env: { ...process.env, NODE_EXTRA_CA_CERTS: "" },
        stdio: ["ignore", log, log, "ipc"],
      });
      closeSync(log);
      actor.child = child;
      if (actor.isFinishing) tell(child, "finish");
      const [status, signal] = await once(child, "exit");
      if (status === 0 && actor.isFinishing) return;
      if (this.#isStopped || signal === "SIGINT") continue;
      if (signal === "SIGKILL" && role === "killed") {
        this.kills++;
        continue;
      }
      crashes++;
      this.#fail(`${kind}-${role} ended with ${signal ?? status}:\n${readFileSync(logFile, "utf8").slice(0, 2500)}`);
    }
  }

  /** An actor is idle most of the time. So that a kill falls within its work, it kills itself at one of its next requests. */
  async killAtRandom(signal) {
    const random = randomOf(this.#run.seed, "kills");
    const victims = this.#actors.filter(({ role }) => role === "killed");
    for (;;) {
      await pause(random(2 * MEAN_KILL_INTERVAL_MS), signal);
      if (signal.aborted) return;
      tell(victims[random(victims.length)].child, { killAtRequest: 1 + random(MOST_REQUESTS_BEFORE_KILL) });
    }
  }

  /** `[kind, process.memoryUsage()]` of each process that is never killed, just after a garbage collection. */
  async memoryUsage() {
    const usages = [];
    for (const { kind, role, child } of this.#actors) {
      if (role !== "steady" || !child.connected) continue;
      tell(child, "measure");
      const [usage] = await once(child, "message", { signal: AbortSignal.timeout(10_000) }).catch(() => []);
      if (usage) usages.push([kind, usage]);
    }
    return usages;
  }

  /** Lets every actor end its round. The consumers come last, so that they see every commit. */
  async finish() {
    for (const isConsumer of [false, true]) {
      const actors = this.#actors.filter(({ kind }) => (kind === "consume") === isConsumer);
      await Promise.all(actors.map((actor) => this.#finish(actor)));
    }
  }

  async #finish(actor) {
    actor.isFinishing = true;
    tell(actor.child, "finish");
    const isLate = await Promise.race([actor.ended, sleep(FINISH_MS, true)]);
    if (isLate) this.#fail(`${actor.kind}-${actor.role} is starved or stuck: it did not end in ${FINISH_MS / 1000} s.`);
  }

  async stop() {
    this.#isStopped = true;
    for (const { child } of this.#actors) child.kill("SIGKILL");
    await Promise.all(this.#actors.map(({ ended }) => ended));
  }
}

/** The process may have just ended, which is handled where its exit is. */
const tell = (child, message) => child.send(message, () => {});
