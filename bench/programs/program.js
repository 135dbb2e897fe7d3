import { readFileSync } from "node:fs";

const TICK_MS = 5;

/** What the benchmark asks of this process. */
export const given = JSON.parse(process.argv[2]);

const figures = {};

/** Runs the job that `given` names, and prints its figures with whatever it returns. */
export async function serve(jobs) {
  const result = await jobs[given.job](given);
  console.log(JSON.stringify({ ...figures, ...result }));
}

/** Measures the part of a job that counts: its time, the longest that a timer had to wait, and the peak memory. */
export async function timed(work) {
  if (given.writers > 1) {
    console.log("ready");
    await new Promise((resolve) => process.stdin.resume().once("end", resolve));
  }
  const start = performance.now();
  let [last, stallMs] = [start, 0];
  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - last - TICK_MS);
    last = performance.now();
  };
  const timer = setInterval(tick, TICK_MS).unref();
  const value = await work();
  tick();
  clearInterval(timer);
  // `maxRSS` would start from the size of the process that started this one.
  const mebibytes = /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024;
  Object.assign(figures, { seconds: (last - start) / 1000, mebibytes }, given.program === "varve" && { stallMs });
  return value;
}

/** The objects that `load-stream` writes. */
export function* events(count) {
  for (let id = 0; id < count; id++) yield { id, note: `note ${id}`, amount: "19.90", placed_at: new Date(id) };
}

/** An answer is rows of text, so that every program spells it alike. */
export const answerOf = (rows) => ({ answer: rows.map((row) => Object.values(row).map(String)) });

/** Times the TPC-H queries. `rowsOf` makes rows of what `query` gave, off the clock. */
export async function runQueries(query, time = timed, rowsOf = (rows) => rows) {
  const texts = JSON.parse(readFileSync(`${given.tpch}/queries.json`, "utf8"));
  const [results, eachMs] = [[], []];
  await time(async () => {
    for (const text of texts) {
      const start = performance.now();
      results.push(await query(text.query));
      eachMs.push(Math.round(performance.now() - start));
    }
  });
  return {
    eachMs,
    ...answerOf(results.flatMap((rows, index) => rowsOf(rows).map((row) => [index, ...Object.values(row)]))),
  };
}

/** The answer to `objectsOut`. */
export function tally(objects) {
  const sum = (pick) => objects.reduce((total, row) => total + pick(row), 0);
  return answerOf([[objects.length, sum(({ id }) => Number(id)), sum(({ note }) => note.length)]]);
}
