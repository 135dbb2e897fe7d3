// Samples memory and files through the run, and compares its last third with its middle third. The first is warm-up.
import { openLedger, pause, readLedger } from "./ledger.js";
import { TABLES } from "./tables.js";

/**
 * A mean may grow by this share, plus this much. Growth in step with time would be two thirds. Memory has room for an
 * Iceberg handle's cache of manifests, which at this pace takes longer than the run to reach its 32 MiB.
 */
const BOUNDS = {
  "RSS, MiB": { share: 0.15, plus: 30 },
  "heap, MiB": { share: 0.15, plus: 10 },
  "live files": { share: 0.25, plus: 10 },
  objects: { share: 0.25, plus: 40 },
};

/** The entries whose time `at` lies in the third 0, 1 or 2 of the period. */
export const inThird = (entries, { start, length }, third) =>
  entries.filter(({ at }) => Math.floor((3 * (at - start)) / length) === third);

export async function takeSamples({ run, lake, servers, supervisor }, period, signal) {
  const tables = await Promise.all(TABLES.map(lake.open));
  const record = openLedger(run, "samples");
  const add = (measure, of, value) => record({ measure, of, value });
  for (let minute = 1; !signal.aborted; await pause(Math.max(15_000, period.length / 60), signal)) {
    for (const [kind, { rss, heapUsed }] of await supervisor.memoryUsage()) {
      add("RSS, MiB", kind, rss / 2 ** 20);
      add("heap, MiB", kind, heapUsed / 2 ** 20);
    }
    for (const [index, path] of TABLES.entries()) {
      add("live files", path, (await tables[index].scan().plan()).filesRead);
      add("objects", path, (await servers.keysUnder(path)).length);
    }
    if (Date.now() - period.start >= minute * 60_000) console.log(`Minute ${minute++}: ${supervisor.kills} kills.`);
  }
}

export function judgeGrowth(run, period, fail) {
  const samples = readLedger(run, "samples");
  const table = {};
  for (const [measure, { share, plus }] of Object.entries(BOUNDS)) {
    const measured = samples.filter((sample) => sample.measure === measure);
    for (const of of new Set(measured.map((sample) => sample.of))) {
      const own = measured.filter((sample) => sample.of === of);
      const [middle, last] = [1, 2].map((third) => meanOf(inThird(own, period, third)));
      const bound = middle * (1 + share) + plus;
      const text = `${middle.toFixed(0)} → ${last.toFixed(0)} (${bound.toFixed(0)})`;
      table[of] = { ...table[of], [measure]: text };
      // This also fails if a third has no sample.
      if (!(last <= bound)) fail(`${of} grew beyond its bound in ${measure}: ${text}`);
    }
  }
  console.log("Means of the middle third → the last third (bound):");
  console.table(table);
}

const meanOf = (samples) => samples.reduce((sum, { value }) => sum + value, 0) / samples.length;
