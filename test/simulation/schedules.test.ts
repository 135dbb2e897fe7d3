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

// Too rare in a random mix for every batch to meet it.
test.each([0, 1])("crowded files keep every promise through repeated rebases, from seed %d", async (first) => {
  const mix = { transactions: ["deleteHalf"], foreign: [], masks: true };
  const plan = { mix, writers: 8, machines: 8, faults: 0, retry: {}, firstRows: [0, 0, 1, 1, 2, 2] };
  for (let seed = first; seed < 400; seed += 2) {
    const { failure, seen } = await simulate(seed, { plan });
    expect(failure).toBeUndefined();
    if (seen.has("rebased twice")) return;
  }
  expect.unreachable("No transaction was rebased twice.");
});

// This too is rare in a random mix.
test.each([0, 1])("commits that cleanup leaves in doubt keep every promise, from seed %d", async (first) => {
  const mix = { transactions: ["append"], foreign: ["forgetHistory"], writers: 6 };
  for (let seed = first; seed < 400; seed += 2) {
    const { failure, seen } = await simulate(seed, { plan: { mix, commitFaults: 0.6, foreignSteps: 12 } });
    expect(failure).toBeUndefined();
    if (seen.has("COMMIT_UNKNOWN")) return;
  }
  expect.unreachable("No commit was left in doubt.");
});

const APPENDS = { transactions: ["append"], foreign: ["forgetHistory"], writers: 6 };
const FORGOTTEN = { mix: APPENDS, commitFaults: 0.6, foreignSteps: 12, readers: 6 };
const CLEANED = { ...FORGOTTEN, upkeep: 3 };
const CLEANERS = { upkeep: 5, machines: 5, writers: 2, readers: 0, faults: 0, commitFaults: 0 };

// Each of these races once broke a promise. The seed is one that meets the race. A change to the code's requests can
// move a race to other seeds, so the test goes on through that format's seeds until it has met it.
test.each([
  ["created the table again", 3021, {}],
  ["took a freed name", 1121, {}],
  ["a late request took a freed name", 33, FORGOTTEN],
  ["a late request took a freed name", 80, CLEANED],
  ["landed again after cleanup", 19, FORGOTTEN],
  ["landed again after cleanup", 120, CLEANED],
  ["read a file under a freed name", 29, FORGOTTEN],
  ["read a file under a freed name", 168, CLEANED],
  ["expire was overtaken", 65, CLEANERS],
  ["expire was overtaken", 2, CLEANERS],
  ["vacuum was overtaken", 75, CLEANERS],
  ["vacuum was overtaken", 14, CLEANERS],
])("every promise holds in the race '%s', from seed %d", async (race, first, plan) => {
  for (let seed = first; seed < first + 1000; seed += 2) {
    const { failure, seen } = await simulate(seed, { plan });
    expect(failure, `seed ${seed}`).toBeUndefined();
    if (seen.has(race)) return;
  }
  expect.unreachable("No schedule met the race.");
});
