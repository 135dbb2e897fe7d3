import { setTimeout as sleep } from "node:timers/promises";
import { InputError, quoted } from "../../util/errors.js";
import { formatLsn, parseLsn } from "./lsn.js";
import { memberships } from "./publication.js";
import { Unavailable, type Connection } from "./server.js";

export const START_OVER = "Run with --drop, and then start again: every table is copied afresh.";

/** The server takes a moment to notice that a client has gone. */
const [TRIES, PAUSE_MS] = [100, 30];

async function isSoonTrue(connection: Connection, condition: string, values: unknown[]): Promise<boolean> {
  for (let tries = 0; tries < TRIES; tries++) {
    if ((await connection.query(`SELECT 1 WHERE ${condition}`, values)).length > 0) return true;
    await sleep(PAUSE_MS);
  }
  return false;
}

/** Keeps any other run from the slot and the publication, for as long as the connection lasts. */
export async function lockSlot(connection: Connection, slot: string): Promise<void> {
  const isIdle = "NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active)";
  const isOurs =
    (await isSoonTrue(connection, "pg_try_advisory_lock(hashtextextended($1, 0))", [`varve replicate ${slot}`])) &&
    (await isSoonTrue(connection, isIdle, [slot]));
  if (isOurs) return;
  throw new Unavailable(`Another process is using the slot ${quoted(slot)}. Stop it, or choose another with --slot.`);
}

async function findSlot(connection: Connection, slot: string): Promise<{ status: string | null } | undefined> {
  const [found] = await connection.query<{ status: string | null; isOurs: boolean | null }>(
    `SELECT wal_status AS status, database = current_database() AND plugin = 'pgoutput' AS "isOurs"
     FROM pg_replication_slots WHERE slot_name = $1`,
    [slot],
  );
  if (!found || found.isOurs) return found;
  throw new InputError(`The slot ${quoted(slot)} serves another database or program. Choose another with --slot.`);
}

/** Whether the slot exists. It throws if the slot is of no use. */
export async function checkSlot(connection: Connection, slot: string): Promise<boolean> {
  const found = await findSlot(connection, slot);
  if (found?.status !== "lost") return found !== undefined;
  throw new InputError(
    `The slot ${quoted(slot)} is lost: Postgres has removed changes that it had not sent, ` +
      `as it does beyond max_slot_wal_keep_size. ${START_OVER}`,
  );
}

export async function dropSlot(connection: Connection, slot: string): Promise<boolean> {
  await lockSlot(connection, slot);
  const [members, found] = [await memberships(connection, slot), await findSlot(connection, slot)];
  if (found) await connection.query("SELECT pg_drop_replication_slot($1)", [slot]);
  if (members) await connection.query(`DROP PUBLICATION "${slot}"`);
  return found !== undefined || members !== undefined;
}

/**
 * Returns a position after every commit so far. It writes a record there, which flushes the log, so the slot is sure to
 * reach the position.
 */
export function markPosition(connection: Connection): Promise<number> {
  return positionOf(connection, "pg_logical_emit_message(true, 'varve', '')");
}

export function flushedPosition(connection: Connection): Promise<number> {
  return positionOf(connection, "pg_current_wal_flush_lsn()");
}

async function positionOf(connection: Connection, call: string): Promise<number> {
  return parseLsn((await connection.query<{ lsn: string }>(`SELECT ${call}::text AS lsn`))[0]!.lsn);
}

/**
 * Gives the server time to read a confirmation before the connection ends. If the confirmation is lost, the server only
 * keeps some log for longer.
 */
export async function whenConfirmed(connection: Connection, slot: string, position: number): Promise<void> {
  const condition = "EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND confirmed_flush_lsn >= $2)";
  await isSoonTrue(connection, condition, [slot, formatLsn(position)]);
}
