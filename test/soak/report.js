// The figures that are printed and not judged.
import { cpus } from "node:os";
import { ACTORS } from "./actors.js";
import { inThird } from "./flatness.js";
import { acknowledged, readLedger } from "./ledger.js";
import { FORMATS, ROLES } from "./workload.js";

const KINDS = Object.keys(ACTORS);

/** Varve's maintenance events and warnings, from every process. */
export const eventsOf = (run) =>
  KINDS.flatMap((kind) => ROLES.flatMap((role) => readLedger(run, `events-${kind}-${role}`)));

const workOf = (run, kind, format) => ROLES.flatMap((role) => acknowledged(run, `${kind}-${format}-${role}`));

export function cpuTimes() {
  const times = cpus().flatMap((cpu) => Object.entries(cpu.times));
  const sum = (some) => some.reduce((total, [, ms]) => total + ms, 0);
  return { all: sum(times), idle: sum(times.filter(([state]) => state === "idle")) };
}

export function printActivity(run, { kills, faults, cpuAtStart }) {
  const { all, idle } = cpuTimes();
  const idlePercent = Math.round((100 * (idle - cpuAtStart.idle)) / (all - cpuAtStart.all));
  console.log(`The CPUs were ${idlePercent}% idle. On a busy machine, maintenance and consumers fall behind.`);
  const events = {};
  for (const { task, outcome, code, error } of eventsOf(run)) {
    const name = [task, outcome, code, error?.code ?? error?.name].filter(Boolean).join(" ");
    events[name] = (events[name] ?? 0) + 1;
  }
  const slowJobs = FORMATS.flatMap((format) => workOf(run, "slow", format));
  const most = (field) => Math.max(...slowJobs.map((job) => job[field]));
  console.log({ kills, faults, events });
  console.log(`${slowJobs.length} slow jobs committed, in at most ${most("runs")} runs and ${most("ms")} ms.`);
}

/** For `replicate` and `consume` it is the lag. */
export function printLatency(run, period) {
  const table = {};
  for (const kind of KINDS) {
    for (const format of FORMATS) {
      const work = workOf(run, kind, format);
      const thirds = [1, 2].map((third) => inThird(work, period, third).toSorted((a, b) => a.ms - b.ms));
      const percentile = (share) => thirds.map((it) => it[Math.floor(share * it.length)]?.ms.toFixed(0)).join(" → ");
      table[`${kind} ${format}`] = { count: work.length, p50: percentile(0.5), p99: percentile(0.99) };
    }
  }
  console.log("Latency in ms, of the middle third → the last third:");
  console.table(table);
}
