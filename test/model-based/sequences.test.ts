import { describe, expect, test } from "vitest";
import { MODES, range } from "../support/tables.js";
import { ALTERATIONS } from "./alterations.js";
import { runSequence } from "./sequence.js";
import { STATEMENTS } from "./statements.js";
import { runsOf, seedOf } from "../support/seeds.js";

const TABLES = MODES.flatMap((mode) => [[], ["region"]].map((partitionBy) => ({ mode, partitionBy })));

/** The seed picks the kind of table too, so any ten in a row cover them all. */
const FIRST = Number(process.env.SEED ?? seedOf(0));
const SEQUENCES = Number(process.env.SEQUENCES ?? runsOf(TABLES.length));
const STEPS = Number(process.env.STEPS ?? 16);
if (![FIRST, SEQUENCES, STEPS].every((it) => Number.isSafeInteger(it) && it >= 0)) {
  throw new Error("SEED, SEQUENCES and STEPS must be whole numbers.");
}

describe("a table agrees with a plain one in memory, at every version", () => {
  const seen = new Set();
  for (const seed of range(FIRST, FIRST + SEQUENCES)) {
    const { mode, partitionBy } = TABLES[seed % TABLES.length];
    test(`seed ${seed}: ${mode.name}${partitionBy.length > 0 ? ", partitioned" : ""}`, async () => {
      for (const kind of await runSequence(mode, partitionBy, seed, STEPS)) seen.add(kind);
    });
  }

  test.runIf(SEQUENCES >= TABLES.length)("and the sequences took every kind of step", () => {
    const kinds = [...Object.keys({ ...STATEMENTS, ...ALTERATIONS }), "transaction", "thrown away", "optimize"];
    expect(kinds.filter((kind) => !seen.has(kind))).toEqual([]);
  });
});
