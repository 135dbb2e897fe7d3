import { MASKS } from "../transaction/rows.js";
import { backgroundPlan } from "./background-plan.js";
import { contentionPlan } from "./contention-plan.js";

/** Few keys, so that transactions meet. */
const KEYS = [0, 1, 2];

/** About half of the rows, by a test that statistics cannot judge. */
function half(random) {
  const parity = random.below(2);
  return (row) => Number(row.at(-1)) % 2 === parity;
}

/**
 * What a transaction may do. Each entry makes its choices once and gives the work, which may run many times.
 * `row(key)` makes a row that no other run has.
 */
export const TRANSACTIONS = {
  append(random) {
    const key = random.pick(KEYS);
    return (tx, row) => tx.append(row(key));
  },
  delete(random) {
    const keys = random.pick([[random.pick(KEYS)], [random.pick(KEYS)], undefined]);
    return (tx) => tx.delete(keys);
  },
  overwrite(random) {
    const key = random.pick(KEYS);
    return (tx, row) => tx.overwrite([key], row(key));
  },
  deleteHalf(random) {
    const [keys, where] = [random.pick([[random.pick(KEYS)], undefined]), half(random)];
    return (tx) => tx.delete(keys, where);
  },
  /** Moves rows into, or out of, another transaction's filter. */
  update(random) {
    const [from, to, where] = [random.pick(KEYS), random.pick(KEYS), half(random)];
    return (tx, row) => tx.update([from], where, row(to));
  },
  /** An update or a delete that keeps its results for unchanged files after a conflict. */
  repairing(random) {
    const [keys, where] = [random.pick([[random.pick(KEYS)], undefined, undefined]), half(random)];
    const [newKeys, size] = [random.pick([[], [random.pick(KEYS)]]), 1 + random.below(2)];
    return (tx, row) => tx.repairing(keys, where, () => newKeys.map(row), size);
  },
  /** Alone, after checking rows as a new constraint does, or with rows that need it. */
  alter(random) {
    const [reads, appends, key] = [random.chance(0.5), random.chance(0.5), random.pick(KEYS)];
    return async (tx, row) => {
      if (reads) await tx.read([key]);
      tx.alter(random.uuid());
      if (appends) await tx.append(row(key));
    };
  },
  /** Two of these make write skew. */
  readThenAppend(random) {
    const [read, written] = [random.pick(KEYS), random.pick(KEYS)];
    return async (tx, row) => {
      await tx.read([read]);
      await tx.append(row(written));
    };
  },
  severalStatements(random) {
    const [first, second, third] = [random.pick(KEYS), random.pick(KEYS), random.pick(KEYS)];
    return async (tx, row) => {
      await tx.append(row(first), row(second));
      await tx.delete([second]);
      await tx.read([third]);
    };
  },
  optimize(random) {
    const keys = random.pick([undefined, [random.pick(KEYS)]]);
    return (tx) => tx.optimize(keys);
  },
  /** Many writers load the same few batches. */
  load(random) {
    const [version, key] = [random.below(2), random.pick(KEYS)];
    return async (tx, row) => {
      if (await tx.claim("loader", version)) await tx.append(row(key));
    };
  },
};

/** What another engine may do, in one step. Each gives its effect in rows. */
export const FOREIGN = {
  async compact({ other, random }) {
    await other.compact(random.pick([undefined, [random.pick(KEYS)]]));
    return {};
  },
  async append({ other, format, random, row }) {
    const inserted = [row(random.pick(KEYS))];
    await other.append(...inserted);
    return { inserted, blind: format === "delta" };
  },
  async alter({ other, random }) {
    await other.setProperty("epoch", random.uuid());
    return {};
  },
  async forgetHistory({ other }) {
    await other.forgetHistory();
    return { forgets: true };
  },
};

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
