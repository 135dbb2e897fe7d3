// What the tables must hold, worked out from the rounds that the ledgers acknowledge.
import assert from "node:assert/strict";
import { acknowledged } from "./ledger.js";
import { DELTA_RS } from "./other-writers.js";
import { BANK, copyOf } from "./tables.js";
import { ACCOUNTS, COUNTER, keyedChanges, ROLES, transferOf } from "./workload.js";

const roundsOf = (run, name) => acknowledged(run, name).map(({ round }) => round);

/** The rows of each table of a format, by its path. */
export async function expectedRows(run, format, postgresRows) {
  const appenders = [...ROLES.map((role) => `append-${format}-${role}`), ...(format === "delta" ? [DELTA_RS] : [])];
  const tables = {
    [`${format}/keyed`]: expectedKeyed(run, format).rows,
    [`${format}/events`]: appenders.flatMap((source) => roundsOf(run, source).map((round) => ({ source, round }))),
  };
  for (const role of ROLES) tables[copyOf(format, role)] = await postgresRows(run.sourceUri, `TABLE ${role}`);
  const accounts = expectedAccounts(run, format);
  for (const [index, path] of BANK[format].entries())
    tables[path] = accounts.filter(({ id }) => id % BANK[format].length === index);
  return tables;
}

function expectedAccounts(run, format) {
  const accounts = structuredClone(ACCOUNTS);
  const apply = (name, round) => {
    for (const { id, amount } of transferOf(run.seed, name, round)) accounts[id].balance += amount;
  };
  for (const role of ROLES) {
    const [quick, slow] = [`transfer-${format}-${role}`, `slow-${format}-${role}`];
    for (const round of roundsOf(run, quick)) apply(quick, round);
    for (const round of roundsOf(run, slow)) if (round % 2 === 0) apply(slow, round);
  }
  return accounts;
}

/**
 * The keyed table's rows, and every value that each cell has had. The last rows alone would not show a lost change that
 * a later one replaced.
 */
class KeyedHistory {
  #rows = new Map([[COUNTER.id, COUNTER]]);
  #values = new Map();

  get(id) {
    return this.#rows.get(id);
  }

  /** An undefined row deletes. */
  set(id, row) {
    for (const role of ROLES) {
      const [cell, value] = [`${role} of ${id}`, row?.[role] ?? null];
      if (value !== (this.get(id)?.[role] ?? null)) this.#values.set(cell, [...(this.#values.get(cell) ?? []), value]);
    }
    if (row) this.#rows.set(id, row);
    else this.#rows.delete(id);
  }

  get rows() {
    return [...this.#rows.values()];
  }

  get cells() {
    return Array.from(this.#values, ([cell, values]) => ({ cell, values }));
  }
}

/** Each cell has one writer, so the order between the writers does not matter. */
export function expectedKeyed(run, format) {
  const history = new KeyedHistory();
  const upsert = (row) => history.set(row.id, { steady: null, killed: null, ...history.get(row.id), ...row });
  for (const role of ROLES) {
    for (const round of roundsOf(run, `keyed-${format}-${role}`)) {
      for (const change of keyedChanges(run.seed, role, round))
        if (change.upsert) upsert(change.upsert);
        else history.set(change.delete.id, undefined);
    }
    for (const round of roundsOf(run, `slow-${format}-${role}`))
      if (round % 2 === 1) upsert({ id: COUNTER.id, [role]: history.get(COUNTER.id)[role] + 1 });
  }
  return history;
}

/** Replays what a consumer saved. A commit may remove only rows that are there, and add only keys that are not. */
export function consumedKeyed(run, name) {
  const history = new KeyedHistory();
  for (const { version, changes } of acknowledged(run, name)) {
    const changed = new Map();
    for (const [type, row] of changes) {
      const isRemoval = type === "delete" || type === "update_preimage";
      const present = changed.has(row.id) ? changed.get(row.id) : history.get(row.id);
      const message = `Version ${version} has ${type} of ${JSON.stringify(row)} over ${JSON.stringify(present)}.`;
      assert.deepEqual(present, isRemoval ? row : undefined, message);
      changed.set(row.id, isRemoval ? undefined : row);
    }
    for (const [id, row] of changed) history.set(id, row);
  }
  return history;
}
