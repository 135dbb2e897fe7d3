// What each round of an actor writes. It depends only on the seed, so the checks can work out what the tables must hold.
import { createHash } from "node:crypto";

export const FORMATS = ["delta", "iceberg"];

/** Each kind of actor runs in two processes. One is never killed, so that a leak has time to show. */
export const ROLES = ["steady", "killed"];

/** A function that gives whole numbers below its argument, in the same order for the same labels. */
export function randomOf(...labels) {
  let count = 0;
  return (limit) => createHash("sha256").update(`${labels} ${count++}`).digest().readUInt32BE() % limit;
}

const [OWN_KEYS, SHARED_KEYS] = [2000, 20];
/** The row of the keyed table in which slow jobs count their commits. */
export const COUNTER = { id: -1, steady: 0, killed: 0 };

/**
 * A keyed writer puts the number of the round in the column that is named after its role. It replaces and deletes rows
 * of its own, and changes one row that the other writer changes too.
 */
export function keyedChanges(seed, role, round) {
  const random = randomOf(seed, "keyed", role, round);
  const first = SHARED_KEYS + ROLES.indexOf(role) * OWN_KEYS;
  const ids = new Set(Array.from({ length: 20 }, () => first + random(OWN_KEYS)));
  const own = (id) =>
    random(4) === 0 ? { delete: { id } } : { upsert: { id, steady: null, killed: null, [role]: round } };
  return [...Array.from(ids, own), { upsert: { id: random(SHARED_KEYS), [role]: round } }];
}

export const ACCOUNTS = Array.from({ length: 40 }, (_, id) => ({ id, balance: 1000 }));

/** Between an even and an odd account, which on Iceberg are in different tables. */
export function transferOf(seed, actor, round) {
  const random = randomOf(seed, actor, round);
  const [even, odd] = [2 * random(ACCOUNTS.length / 2), 2 * random(ACCOUNTS.length / 2) + 1];
  const amount = (1 + random(50)) * (random(2) ? 1 : -1);
  return [
    { id: even, amount },
    { id: odd, amount: -amount },
  ];
}

/** Far more than a run changes, so that a later change seldom hides a lost one. Half are in use at any time. */
export const SOURCE_KEYS = 50_000;
