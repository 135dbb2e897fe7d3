import { inspect } from "node:util";
import { expect } from "vitest";
import { openTable } from "../../src/index.js";
import { ALTERATIONS } from "./alterations.js";
import { randomFilter } from "./filters.js";
import { canonical } from "./model.js";
import { STATEMENTS } from "./statements.js";

/**
 * What may happen next, and how often. A step does one thing to `world.table`, checks what the call returns, and leaves
 * `world.model` as the table must now be. `world.versions` has the model of each version that must still be readable.
 */
export const STEPS = {
  statement: { weight: 8, run: (world) => perform(world, world.table, STATEMENTS) },
  alter: { weight: 5, run: (world) => perform(world, world.table, ALTERATIONS) },
  transaction: { weight: 3, run: transaction },
  scan: { weight: 2, run: (world) => scan(world, world.table) },
  restore: { weight: 2, run: restore },
  optimize: { weight: 2, run: optimize },
  changes: { weight: 2, run: changes },
  reopen: { weight: 1, run: async (world) => (world.table = await openTable(world.table.location)) },
};

export async function perform(world, target, kinds) {
  const [kind, draw] = world.random.pick(Object.entries(kinds));
  const drawn = draw(world.random, world.model, world);
  if (!drawn) return;
  const {
    call: [method, ...args],
    counts = {},
    columns = world.model.columns,
    rows = world.model.rows,
  } = drawn;
  world.note(`${method} ${inspect(args, { depth: 6, breakLength: Infinity, compact: true })}`, kind);
  expect(await target[method](...args)).toMatchObject(counts);
  world.model = { columns, rows };
}

async function scan(world, target) {
  const { where, holds } = randomFilter(world.random, world.model);
  world.note(`scan ${inspect(where, { breakLength: Infinity })}`);
  expect(canonical(await target.scan({ where }).toArray())).toEqual(canonical(world.model.rows.filter(holds)));
}

async function restore(world) {
  const [version, model] = world.random.pick([...world.versions]);
  world.note(`restore ${version}`, "restore");
  expect(await world.table.restore({ version })).toMatchObject({ restoredVersion: version });
  world.model = model;
}

async function optimize(world) {
  world.note("optimize", "optimize");
  const { version: before } = await world.table.snapshot();
  await world.table.optimize();
  // It may commit more than once, and each of its versions has the same rows.
  for (const { version } of (await world.table.history()).reverse())
    if (version > before && !world.versions.has(version)) world.versions.set(version, world.model);
}

/** The net changes since some version with the same columns turn its rows into today's. */
async function changes(world) {
  const [from, model] =
    world.random.pick([...world.versions].filter(([, { columns }]) => columns === world.model.columns)) ?? [];
  if (!model) return;
  world.note(`changes from ${from}`);
  const [came, gone] = [[], []];
  for (const change of await world.table.changes({ from, net: true }).toArray()) {
    const row = Object.fromEntries(Object.entries(change).filter(([name]) => !/^_c(hange|ommit)_/.test(name)));
    (/insert|postimage/.test(change._change_type) ? came : gone).push(row);
  }
  expect(canonical([...model.rows, ...came])).toEqual(canonical([...world.model.rows, ...gone]));
}

async function transaction(world) {
  const { random, table, model } = world;
  const change = random.chance(0.25) ? new Error("A change of mind") : undefined;
  world.note("begin");
  const work = async (tx) => {
    for (let left = 2 + random.below(2); left > 0; left--) {
      await perform(world, tx, random.chance(0.2) ? ALTERATIONS : STATEMENTS);
    }
    await scan(world, tx);
    if (change) throw change;
  };
  await table.transaction(work).catch((error) => {
    if (error !== change) throw error;
    world.model = model;
  });
  world.note(change ? "throw away" : "commit", change ? "thrown away" : "transaction");
}
