// `rival.js TABLE ROWS`: adds 1 to the customer of one order after another, until its standard input ends.
import { setTimeout as sleep } from "node:timers/promises";
import { openTable, sql } from "varve";

const EVERY_MS = 20;
/** The first commits load the engine, and are not timed. */
const REHEARSALS = 3;

const [table, rows] = [await openTable(process.argv[2]), Number(process.argv[3])];
let [rivalCommits, rivalWaitMs] = [0, 0];
process.stdin.resume();
while (!process.stdin.readableEnded) {
  const start = performance.now();
  await table.update({ set: { customer_id: sql`customer_id + 1` }, where: `id = ${(rivalCommits * 7919) % rows}` });
  const tookMs = performance.now() - start;
  if (++rivalCommits > REHEARSALS) rivalWaitMs = Math.max(rivalWaitMs, tookMs);
  if (rivalCommits === REHEARSALS) console.log("ready");
  await sleep(Math.max(0, EVERY_MS - tookMs));
}
console.log(JSON.stringify({ rivalCommits, rivalWaitMs }));
