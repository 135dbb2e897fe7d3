// The soak test: `SOAK_MINUTES=30 SEED=1 npm run test:soak`. Every kind of writer and reader runs at once, in both
// formats, on MinIO behind a faulty proxy, while processes are killed. The seed fixes the work, but not its timing.
// It needs two cores to itself, or maintenance falls behind and expiry overtakes the consumers.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runChecks } from "./checks.js";
import { judgeGrowth, takeSamples } from "./flatness.js";
import { appendWithDeltaRs, changeSource } from "./other-writers.js";
import { cpuTimes, printActivity, printLatency } from "./report.js";
import { startServers } from "./servers.js";
import { Supervisor } from "./supervisor.js";
import { createTables, openLake } from "./tables.js";

const minutes = Number(process.env.SOAK_MINUTES ?? 30);
const seed = Number(process.env.SEED ?? randomInt(2 ** 24));
if (!(minutes >= 4)) throw new Error("SOAK_MINUTES must be at least 4, or nothing has time to expire.");
if (!Number.isSafeInteger(seed)) throw new Error("SEED must be a whole number.");

const folder = mkdtempSync(join(tmpdir(), "varve-soak-"));
console.log(`Soaking for ${minutes} minutes with SEED=${seed}. Ledgers and logs are in ${folder}.`);

const failures = [];
let isEnding = false;
function fail(message) {
  // Whatever still runs fails as its server stops.
  if (isEnding) return;
  failures.push(message);
  console.log(`FAILED: ${message}`);
}

/** What to stop at the end, in reverse order. */
const cleanups = [];
const interrupted = new Promise((_, reject) => {
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => reject(new Error(`Stopped by ${name}.`)));
  process.on("uncaughtException", reject);
});

async function soak(servers) {
  // No write or consumer may fall further behind than this. The first third of the run must outlast it.
  const retentionSeconds = Math.round(Math.min(12 * minutes, 120));
  const run = { seed, folder, retentionSeconds, ...servers.addresses };
  const lake = await openLake(run, run.directS3);
  run.keyedVersions = await createTables(run, lake);

  const supervisor = new Supervisor(run, fail);
  cleanups.push(() => supervisor.stop());
  const period = { start: Date.now(), length: minutes * 60_000 };
  const cpuAtStart = cpuTimes();
  const signal = AbortSignal.timeout(Math.round(period.length));
  const tasks = [
    takeSamples({ run, lake, servers, supervisor }, period, signal),
    supervisor.killAtRandom(signal),
    changeSource(run, signal),
    appendWithDeltaRs(run, servers.peer, signal),
  ];
  await Promise.all(tasks.map((task) => task.catch((error) => fail(error.stack))));
  await supervisor.finish();

  printActivity(run, { kills: supervisor.kills, faults: servers.faults, cpuAtStart });
  printLatency(run, period);
  judgeGrowth(run, period, fail);
  await runChecks({ run, lake, servers, period }, fail);
}

const starting = startServers(seed, cleanups);
const overdue = sleep((minutes + 10) * 60_000).then(() => Promise.reject(new Error("The run did not end.")));
await Promise.race([starting.then(soak), interrupted, overdue]).catch((error) => fail(error.stack));
isEnding = true;
await starting.catch(() => {});
while (cleanups.length > 0) await cleanups.pop()();

rmSync(failures.length > 0 ? join(folder, "scratch") : folder, { recursive: true, force: true, maxRetries: 3 });
console.log(failures.length > 0 ? `The soak failed, with SEED=${seed}. See ${folder}.` : "The soak passed.");
process.exit(failures.length > 0 ? 1 : 0);
