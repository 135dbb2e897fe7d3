/** Few keys, so that transactions meet. */
export const KEYS = [0, 1, 2];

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

/** Transactions that a plan has only if it names them, because they leave no rows for the others to meet on. */
export const NAMED_ONLY = {
  replaceTable(random) {
    const [partitionBy, keys] = [random.pick([[], ["key"]]), random.pick([[], [random.pick(KEYS)]])];
    return (tx, row) => tx.replaceTable(random.uuid(), partitionBy, ...keys.map(row));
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
