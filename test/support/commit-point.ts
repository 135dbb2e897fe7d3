import { onTestFinished, vi } from "vitest";
import { StorageError } from "../../src/index.js";
import { LocalStore } from "../../src/storage/local-store.js";
import { Turn } from "../../src/transaction/turns/turn.js";

/** Runs `around` in place of the next write of a commit file, by any handle. Its argument does that write. */
export function atNextCommit(around) {
  const spy = vi.spyOn(LocalStore.prototype, "create").mockImplementation(function (this: LocalStore, location, bytes) {
    spy.mockRestore();
    return around(() => this.create(location, bytes));
  });
  onTestFinished(() => spy.mockRestore());
}

/** The rival takes the place that the next commit aims at. */
export const overtake = (rival) => atNextCommit(async (write) => (await rival(), write()));

/** The next commit lands, `meanwhile` runs, and only then does the writer hear of a failure. */
export const loseReply = (meanwhile?) =>
  atNextCommit(async (write) => {
    await write();
    await meanwhile?.();
    throw new StorageError("the connection was reset");
  });

/** As `overtake`, with one rival for each of the next attempts. As other engines do, the rivals ignore turns. */
export function overtakeEach(rival?, ...later) {
  if (!rival) return;
  atNextCommit(async (write) => {
    const giveWay = vi.spyOn(Turn.prototype, "giveWay").mockResolvedValue(false);
    await rival().finally(() => giveWay.mockRestore());
    return write().finally(() => overtakeEach(...later));
  });
}
