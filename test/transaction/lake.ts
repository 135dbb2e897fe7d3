import { MemoryStore } from "../../src/storage/memory-store.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { Committer } from "../../src/transaction/committer.js";
import { otherEngine, FACTORIES } from "./other-engine.js";
import { draftOf, ROOT, Rows } from "./rows.js";
import { intercepted } from "./stores.js";

export const FORMATS = Object.keys(FACTORIES);

/** A table in memory with a file for each list of rows, and a clock that only sleeping moves. */
export async function newLake(name, { files = [["1:a"], ["2:a"]], partitionBy = [], properties = {} } = {}) {
  const clock = { elapsed: 0, pauses: [], random: 0.5 };
  const environment = {
    ...systemEnvironment,
    now: () => 1_700_000_000_000 + clock.elapsed,
    elapsed: () => clock.elapsed,
    random: () => clock.random,
    async sleep(milliseconds) {
      clock.pauses.push(milliseconds);
      clock.elapsed += milliseconds;
    },
  };
  const store = new MemoryStore(environment.now);
  const rows = new Rows(store);

  /** A new handle, whose calls to the store go through `around`. */
  function open(around = ({ run }) => run()) {
    const context = { store: intercepted(store, around), environment };
    const format = FACTORIES[name].at(ROOT, context);
    const committer = new Committer(format, context);
    const run = (work, options = {}) =>
      committer.run((it) => work(rows.statements(it, context.store, format)), {
        deletedRowsOf: rows.allDeleted,
        findRows: rows.findRows,
        ...options,
      });
    return { format, run, append: (row, options = {}) => run((tx) => tx.append(row), options) };
  }

  const creator = open();
  const start = async () => draftOf(creator.format, { partitionBy, properties });
  const fill = async (tx) => {
    for (const file of files) await tx.append(...file);
  };
  const { commitResult } = await creator.run(fill, { start });
  return {
    ...{ clock, store, open },
    /** The version that created the table. */
    first: commitResult.version,
    other: otherEngine(name, { store, environment }, rows),
    files: () => store.locations.sort(),
    version: async () => (await open().format.load()).version,
    /** As a new reader finds them. It fails if a data file is missing. */
    async rows(at?) {
      const state = await open().format.load(at);
      const missing = (await state.files({ op: "opaque" })).files.find((it) => !store.locations.includes(it.location));
      if (missing) throw new Error(`${missing.location} was deleted.`);
      return rows.of(state);
    },
  };
}

/** For `open`: gives each of the first commit points to the next of these, and lets every other call through. */
export function atCommits(...faults) {
  return (call) => (call.method === "create" && faults.length > 0 ? faults.shift()(call) : call.run());
}

/** For `atCommits`: something happens just before the call arrives. */
export const after = (rival) => async (call) => {
  await rival();
  return call.run();
};

/** On Delta, so that `forgetHistory` leaves only the newest version, as it does on Iceberg. */
export const checkpointed = (name) => (name === "delta" ? { properties: { "delta.checkpointInterval": "1" } } : {});
