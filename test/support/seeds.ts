import { randomInt } from "node:crypto";

/** Added to every property test's seed. The slow tier draws a new one for each run, unless `SEED_OFFSET` repeats one. */
const OFFSET = Number(process.env.SEED_OFFSET ?? (process.env.VARVE_SLOW ? randomInt(2 ** 24) : 0));
if (!Number.isSafeInteger(OFFSET)) throw new Error("SEED_OFFSET must be a whole number.");
if (OFFSET !== 0) console.log(`To repeat these property tests, set SEED_OFFSET=${OFFSET}.`);

export const seedOf = (seed) => seed + OFFSET;

/** The slow tier tries ten times as many cases. */
export const runsOf = (runs) => (process.env.VARVE_SLOW ? 10 * runs : runs);
