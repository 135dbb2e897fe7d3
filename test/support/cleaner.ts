import { onTestFinished, vi } from "vitest";
import { PROVIDERS } from "../../src/formats/providers.js";
import { LocalStore } from "../../src/storage/local-store.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { expireUnattended } from "../../src/table/maintenance/expire.js";
import { vacuumUnattended } from "../../src/table/maintenance/vacuum.js";

/** The unattended cleanup of a local table, as another process would run it, whether or not it is due. */
export async function cleanerOf(table) {
  const base = { store: new LocalStore(), environment: systemEnvironment };
  const context = { ...base, format: (await PROVIDERS[table.format].factory()).at(table.location, base) };
  return {
    backlog: (maxVersions?) => context.format.cleanup.backlog(maxVersions),
    expire: (maxVersions?) => expireUnattended(context, { maxVersions }),
    vacuum: () => vacuumUnattended(context, {}),
  };
}

/** Moves the process's clock on. Files keep their real times, and so look that much older. */
export function passTime(milliseconds) {
  const now = Date.now() + milliseconds;
  vi.useFakeTimers({ toFake: ["Date"] });
  vi.setSystemTime(now);
  onTestFinished(() => void vi.useRealTimers());
}
