/** Few keys, so that transactions meet. */
const KEYS = [0, 1, 2];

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
  async compact({ other }) {
    await other.compact();
    return {};
  },
  async append({ other, format, random, row }) {
    const inserted = [row(random.pick(KEYS))];
    await other.append(...inserted);
    return { inserted, blind: format === "delta" };
  },
  async redefine({ other, random }) {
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
];

/** Each schedule leaves some things out, so that the rest meet more often. */
export function planOf(random, format, fixed = {}) {
  const some = (table) => Object.keys(table).filter(() => random.chance(0.5));
  const mix = fixed.mix ?? (random.chance(0.25) ? random.pick(MIXES) : undefined);
  const { transactions, foreign } = mix ?? { transactions: some(TRANSACTIONS), foreign: some(FOREIGN) };
  const hasCheckpoints = format === "delta" && (foreign.includes("forgetHistory") || random.chance(0.1));
  return {
    transactions: transactions.length > 0 ? transactions : Object.keys(TRANSACTIONS),
    foreign,
    foreignSteps: mix ? 2 * foreign.length : random.below(Math.min(3, 1 + 2 * foreign.length)),
    machines: 2 + random.below(2),
    writers: mix ? 3 : 2 + random.below(2),
    readers: mix ? 0 : random.below(3),
    levels: random.chance(0.7) ? ["serializable"] : ["serializable", "write-serializable", "snapshot"],
    retry: random.chance(0.8) ? {} : { maxAttempts: 1 + random.below(3) },
    faults: random.pick([0, 0, 0.002, 0.02]),
    commitFaults: random.pick([0, 0.2, 0.6]),
    clockJumps: random.pick([0, 0.3]),
    /** Else the writers race to create the table. */
    firstRows: random.chance(0.85) ? KEYS.filter((key) => key === 0 || random.chance(0.7)) : undefined,
    table: {
      partitionBy: random.pick([[], ["key"]]),
      properties: {
        ...(hasCheckpoints && { "delta.checkpointInterval": String(2 + random.below(2)) }),
        ...(format === "iceberg" && random.chance(0.3) && { "commit.manifest.min-count-to-merge": "2" }),
      },
    },
    ...fixed,
  };
}
