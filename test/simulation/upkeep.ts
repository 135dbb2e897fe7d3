import { PROVIDERS } from "../../src/formats/providers.js";
import { expire } from "../../src/table/maintenance/expire.js";
import { vacuum } from "../../src/table/maintenance/vacuum.js";
import { intercepted } from "../transaction/stores.js";

// A first import takes real time, which the scheduler does not wait for.
await Promise.all(Object.values(PROVIDERS).map((provider) => provider.factory()));

const DAY = 86_400_000;

/** Longer than any writer runs, with the days by which two clocks may differ on top. */
export const RETENTION = 14 * DAY;

/** How long a table lies idle before a schedule with upkeep, so that its files are old by every clock. */
export const IDLE = 2 * RETENTION;

/** The real commands, in the order in which people run them. */
export const UPKEEP = {
  async expire(context, { random, plan, note }) {
    const options = {
      olderThan: random.pick([0, RETENTION]),
      keepLast: 1 + random.below(2),
      force: random.chance(0.7),
    };
    const result = await expire(context, options, plan.retry);
    if (result.versions.length > 0) note(`expired ${result.versions}`, "expired");
    return result;
  },
  async vacuum(context, { note, vacuumed }, options = { olderThan: RETENTION }) {
    const store = intercepted(context.store, ({ method, location, run }) => {
      if (method === "delete") vacuumed.add(location);
      return run();
    });
    const result = await vacuum({ ...context, store }, options);
    if (result.files.some(({ path }) => /^data\/\d/.test(path))) note("vacuumed data files", "vacuumed");
    return result;
  },
};
