import { expect, test } from "vitest";
import { simulate } from "../simulation/simulate.js";
import { seedOf } from "../support/seeds.js";

// A quick sample. `npm run test:schedules` runs the rest of the simulator's tests.
test("200 simulated schedules keep every promise", async () => {
  for (let seed = seedOf(0); seed < seedOf(200); seed++) {
    const { failure } = await simulate(seed);
    expect(failure, `SEED=${seed} SCHEDULES=1 npm run test:simulation`).toBeUndefined();
  }
});
