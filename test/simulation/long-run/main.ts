// Runs many schedules on every core, and lists the seeds that fail. `npm run test:simulation` starts it.
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";

const FIRST = Number(process.env.SEED ?? 0);
const COUNT = Number(process.env.SCHEDULES ?? 100_000);
const WORKERS = Number(process.env.WORKERS ?? availableParallelism());
if (![FIRST, COUNT, WORKERS].every(Number.isSafeInteger) || COUNT < 1 || WORKERS < 1)
  throw new Error("SEED, SCHEDULES and WORKERS must be whole numbers.");

const BATCH = 250;
/** A schedule that spins never returns to its scheduler, so only this process can end it. */
const BATCH_LIMIT_MS = 600_000;
const REPORT_MS = 10_000;

const failed = [];
const met = new Map();
let [next, done, cpuSeconds] = [FIRST, 0, 0];

const reporting = setInterval(report, REPORT_MS);
await Promise.all(Array.from({ length: WORKERS }, runBatches));
clearInterval(reporting);
if (COUNT > 1) {
  console.log("Schedules that met each situation:");
  for (const [situation, count] of [...met].sort()) console.log(`${String(count).padStart(9)} ${situation}`);
}
report();
if (failed.length > 0) {
  console.log(`Failing seeds: ${failed.sort((a, b) => a - b).join(" ")}`);
  console.log(`For a trace: SEED=${failed[0]} SCHEDULES=1 npm run test:simulation`);
  process.exitCode = 1;
}

async function runBatches() {
  let worker;
  while (next < FIRST + COUNT) {
    const batch = { first: next, end: Math.min(next + BATCH, FIRST + COUNT), withTrace: COUNT === 1 };
    next = batch.end;
    worker ??= start();
    worker.process.send(batch);
    const limit = setTimeout(() => worker.process.kill("SIGKILL"), BATCH_LIMIT_MS);
    const [result] = await Promise.race([once(worker.process, "message"), worker.exit]);
    clearTimeout(limit);
    if (result?.failures) {
      add(result);
      done += batch.end - batch.first;
    } else {
      console.log(
        `A worker died or hung among seeds ${batch.first} to ${batch.end - 1}, which are not counted as run.`,
      );
      process.exitCode = 1;
      worker = undefined;
    }
  }
  worker?.process.disconnect();
}

function start() {
  const process = fork(new URL("worker.js", import.meta.url));
  return { process, exit: once(process, "exit") };
}

function add({ failures, situations, seconds }) {
  cpuSeconds += seconds;
  for (const [situation, count] of situations) met.set(situation, (met.get(situation) ?? 0) + count);
  for (const { seed, text } of failures) {
    failed.push(seed);
    console.log(`Seed ${seed}: ${text}`);
  }
}

function report() {
  const speed = done > 0 ? `, ${Math.round(done / cpuSeconds)} per CPU second` : "";
  console.log(`${done} of ${COUNT} schedules in ${Math.round(process.uptime())} s${speed}, ${failed.length} failed`);
}
