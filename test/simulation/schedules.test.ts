import { expect, test } from "vitest";
import { seedOf } from "../support/seeds.js";
import { formatOf, simulate } from "./simulate.js";

const BATCH = 1000;

/** What each of the usual batches must have met in each format, or the simulation has gone soft. */
const SITUATIONS = [
  ...["refused", "dropped", "lost reply", "late", "twice", "crash before", "crash after", "other fault"],
  ...["compact", "append", "alter", "forgetHistory", "ran again", "repaired", "CONFLICT", "STORAGE"],
  ...["redefined", "rebased", "joined vectors", "emptied a file together"],
  ...["carried deletes over", "committed some groups first", "discarded a rewrite", "followed its rows"],
  ...["optimized", "expired", "vacuumed", "refused a loss"],
  ...["committed in its turn", "ABORTED", "committed after its signal"],
  ...["background optimize", "background expire", "background vacuum"],
];

for (const first of [seedOf(0), seedOf(BATCH)]) {
  const end = first + BATCH;
  test(`schedules ${first} to ${end - 1} keep every promise`, { timeout: 600_000 }, async () => {
    const met = { delta: new Set(), iceberg: new Set() };
    for (let seed = first; seed < end; seed++) {
      const { failure, trace, seen } = await simulate(seed);
      if (failure) {
        const replay = `SEED=${seed} SCHEDULES=1 npm run test:simulation`;
        throw new Error(`${failure.message}\nReplay: ${replay}\n${trace.join("\n")}`, { cause: failure });
      }
      for (const situation of seen) met[formatOf(seed)].add(situation);
    }
    // The rarest situation comes about twice in a thousand schedules, so a batch of other seeds may lack it by chance.
    if (seedOf(0) !== 0) return;
    for (const seen of Object.values(met)) expect(SITUATIONS.filter((it) => !seen.has(it))).toEqual([]);
    expect(met.iceberg).toContain("joined position deletes");
  });
}
