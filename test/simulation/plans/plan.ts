import { MASKS } from "../../transaction/rows.js";
import { backgroundPlan } from "./background.js";
import { contentionPlan } from "./contention.js";
import { FOREIGN, KEYS, TRANSACTIONS } from "../workload.js";

/** Faults that take three commits in one order are rare in a random mix, so these are drawn more often. */
export const MIXES = [
  { transactions: ["readThenAppend", "delete"], foreign: ["compact"] },
  { transactions: ["readThenAppend", "overwrite"], foreign: ["append", "forgetHistory"] },
  { transactions: ["deleteHalf", "update", "readThenAppend"], foreign: [], masks: true },
  { transactions: ["deleteHalf", "update", "readThenAppend"], foreign: ["compact"], masks: true },
  { transactions: ["deleteHalf"], foreign: [], masks: true, writers: 5 },
  { transactions: ["deleteHalf", "optimize", "readThenAppend"], foreign: [], masks: true },
  { transactions: ["repairing", "append", "deleteHalf"], foreign: [], writers: 4 },
  { transactions: ["deleteHalf", "update", "append"], foreign: [], masks: true, compactions: 2 },
  { transactions: ["update"], foreign: [], masks: true, writers: 2, compactions: 1 },
];

/** Each schedule leaves some things out, so that the rest meet more often. */
export function planOf(random, format, fixed) {
  const isContention = fixed ? fixed.contention : random.chance(0.01);
  const plan = ordinaryPlan(random, format, fixed);
  if (isContention) return { ...plan, ...contentionPlan(random, fixed) };
  if (fixed ? fixed.maintain : random.chance(0.03)) return backgroundPlan(random, plan, fixed);
  return fixed ? plan : { ...plan, aborts: random.chance(0.1), ...cleanupPlan(random, format, plan) };
}

function cleanupPlan(random, format, { upkeep, transactions, foreign }) {
  if (upkeep === 0) return {};
  const mayRestore = format === "delta" && ![...transactions, ...foreign].includes("alter");
  return { unattended: random.chance(0.4), restores: mayRestore ? random.below(3) : 0 };
}

function ordinaryPlan(random, format, fixed = {}) {
  const some = (table) => Object.keys(table).filter(() => random.chance(0.5));
  const mix = fixed.mix ?? (random.chance(0.25) ? random.pick(MIXES) : undefined);
  const { transactions, foreign } = mix ?? { transactions: some(TRANSACTIONS), foreign: some(FOREIGN) };
  const hasCheckpoints = format === "delta" && (foreign.includes("forgetHistory") || random.chance(0.1));
  const masks =
    mix?.masks || random.chance(0.35) ? (fixed.masks ?? random.pick(Object.keys(MASKS[format]))) : undefined;
  const keys = KEYS.filter((key) => key === 0 || random.chance(0.7));
  const compactions = mix ? (mix.compactions ?? 0) : Number(random.chance(0.2));
  const upkeep = fixed.upkeep ?? (!mix && random.chance(0.08) ? 1 + random.below(2) : 0);
  return {
    masks,
    /** How many times someone expires and vacuums. */
    upkeep,
    /** Whether they do it as `maintain` does, keeping only one or two versions. */
    unattended: false,
    /** Only for Delta with no change of definition: the model has no place for a version or definition that goes back. */
    restores: 0,
    transactions: transactions.length > 0 ? transactions : Object.keys(TRANSACTIONS),
    foreign,
    foreignSteps: mix ? 2 * foreign.length : random.below(Math.min(3, 1 + 2 * foreign.length)),
    machines: 2 + random.below(2),
    writers: mix ? (mix.writers ?? 3) : 2 + random.below(2),
    compactions,
    readers: mix ? 0 : random.below(3),
    levels: random.chance(0.7) ? ["serializable"] : ["serializable", "write-serializable", "snapshot"],
    retry: random.chance(0.8) ? {} : { maxAttempts: 1 + random.below(3) },
    faults: random.pick([0, 0, 0.002, 0.02]),
    commitFaults: random.pick([0, 0.2, 0.6]),
    clockJumps: random.pick([0, 0.3]),
    /** How often requests stall, as a share of the usual rate. */
    stalls: 1,
    /** Few of these schedules last for the real patience, so some ask for a turn at their first loss. */
    patienceMs: random.chance(0.15) ? 0 : undefined,
    /** Else the writers race to create the table. */
    firstRows:
      random.chance(0.85) || upkeep
        ? keys.flatMap((key) => Array(masks ? (compactions ? 4 : 2) : 1).fill(key))
        : undefined,
    table: {
      partitionBy: random.pick([[], ["key"]]),
      properties: {
        ...MASKS[format][masks],
        // A tombstone must outlast the days by which two clocks may differ.
        ...(format === "delta" && { "delta.deletedFileRetentionDuration": "interval 14 days" }),
        ...(hasCheckpoints && { "delta.checkpointInterval": String(2 + random.below(2)) }),
        ...(format === "iceberg" && random.chance(0.3) && { "commit.manifest.min-count-to-merge": "2" }),
      },
    },
    ...fixed,
  };
}
