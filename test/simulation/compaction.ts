import { deepEqual } from "node:assert";
import { Compaction } from "../../src/transaction/compaction/compaction.js";
import { record, transact } from "./calls.js";

/** Runs the real compaction. Each of its commits is a call of its own for the checks, and so is the whole. */
export function compact(world, handle) {
  const { random, plan, seen, sabotage } = world;
  const { machine, format } = handle;
  const { store, environment } = machine;
  const job = world.rows.compaction(store, { isOrdered: random.chance(0.8) });
  const [written, committed] = [[], []];
  let replacement;

  async function rewrite(state, group, willWrite) {
    const files = await job.rewrite(state, group, (location) => (written.push(location), willWrite(location)));
    await environment.sleep(random.fraction() * random.pick([50, 400, 800]));
    return files;
  }

  async function commit(work) {
    const { result, error } = await transact(world, handle, "commit of a compaction", async (tx) => {
      replacement = await work(tx.transaction);
    });
    if (error) throw error;
    committed.push(...replacement.added.map((file) => file.location));
    if (replacement.added.some((file) => file.deletedRows)) seen.add("carried deletes over");
    const isLeft = (location) => !committed.includes(location) && world.store.locations.includes(location);
    if (result.change && written.some(isLeft)) seen.add("committed some groups first");
    return result.attempts;
  }

  return record(world, machine, "compaction", async () => {
    const whole = { ...job, rewrite, commit, retry: plan.retry };
    await new Compaction({ store, environment, format }, { ...whole, ...sabotage.compaction?.(whole) }).run();
    if (written.length > committed.length) seen.add("discarded a rewrite");
    if (machine.faults > 0 || plan.upkeep) return {};
    const left = written.filter((location) => world.store.locations.includes(location));
    deepEqual(left.sort(), committed.sort(), "A compaction left other files than it committed.");
    return {};
  });
}
