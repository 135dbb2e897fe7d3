import { PROVIDERS } from "../../src/formats/providers.js";
import { expire, expireUnattended } from "../../src/table/maintenance/expire.js";
import { vacuum, vacuumUnattended } from "../../src/table/maintenance/vacuum.js";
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
  async expire(context, { random, plan, note, released }) {
    const options = {
      olderThan: random.pick([0, RETENTION]),
      keepLast: 1 + random.below(2),
      force: random.chance(0.7),
    };
    const store = intercepted(context.store, ({ method, location, run }) => {
      if (method === "delete" && location.endsWith(".avro")) released.add(location);
      return run();
    });
    const result = await (plan.unattended
      ? expireUnattended({ ...context, store }, { maxVersions: options.keepLast }, plan.retry)
      : expire(context, options, plan.retry));
    if (plan.unattended && result.files.some(({ path }) => path.endsWith(".avro")))
      note("deleted manifests", "deleted manifests");
    if (result.versions.length > 0) note(`expired ${result.versions}`, "expired");
    return result;
  },
  async vacuum(context, { note, vacuumed, plan }, options = { olderThan: RETENTION }) {
    const store = intercepted(context.store, ({ method, location, run }) => {
      if (method === "delete") vacuumed.add(location);
      return run();
    });
    // An Iceberg table's own retention is less than the clocks may jump by.
    const isUnattended = plan.unattended && plan.clockJumps === 0;
    const result = await (isUnattended
      ? vacuumUnattended({ ...context, store }, {})
      : vacuum({ ...context, store }, options));
    if (result.files.some(({ path }) => /^data\/\d/.test(path))) note("vacuumed data files", "vacuumed");
    return result;
  },
};
