import { expect, test } from "vitest";
import { simulate } from "./simulate.js";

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
  ["created the table again", 7, { ...FORGOTTEN, firstRows: undefined }],
  ["took a freed name", 3, FORGOTTEN],
  ["a late request took a freed name", 33, FORGOTTEN],
  ["a late request took a freed name", 198, CLEANED],
  ["landed again after cleanup", 77, FORGOTTEN],
  ["landed again after cleanup", 336, CLEANED],
  ["read a file under a freed name", 101, FORGOTTEN],
  ["read a file under a freed name", 530, CLEANED],
  ["expire was overtaken", 197, CLEANERS],
  ["expire was overtaken", 12, CLEANERS],
  ["vacuum was overtaken", 529, CLEANERS],
  ["vacuum was overtaken", 50, CLEANERS],
])("every promise holds in the race '%s', from seed %d", async (race, first, plan) => {
  for (let seed = first; seed < first + 1000; seed += 2) {
    const { failure, seen } = await simulate(seed, { plan });
    expect(failure, `seed ${seed}`).toBeUndefined();
    if (seen.has(race)) return;
  }
  expect.unreachable("No schedule met the race.");
});

// A handle at the first checkpoint once took the newer hint to be that checkpoint's, and did not read it.
test("on S3, the loss of a version is refused also when the one before it has a checkpoint", async () => {
  const table = { properties: { "delta.checkpointInterval": "1" } };
  const plan = { mix: { transactions: ["append"], foreign: [] }, faults: 0, commitFaults: 0, firstRows: [0], table };
  // These seeds are Delta on S3, and end with the loss.
  for (let seed = 10; seed < 300; seed += 30) {
    const { failure, seen } = await simulate(seed, { plan });
    expect(failure, `seed ${seed}`).toBeUndefined();
    expect(seen).toContain("refused a loss");
  }
});
