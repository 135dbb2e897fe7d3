// The writers that are not Varve: an application on Postgres, and delta-rs.
import pg from "pg";
import { pause, runRounds } from "./ledger.js";
import { locationOf } from "./tables.js";
import { randomOf, ROLES, SOURCE_KEYS } from "./workload.js";

export async function changeSource(run, signal) {
  const random = randomOf(run.seed, "source");
  const ids = () => Array.from({ length: 3 }, () => random(SOURCE_KEYS));
  const client = new pg.Client(run.sourceUri);
  await client.connect();
  for (let round = 0; !signal.aborted; round++) {
    for (const table of ROLES)
      await client.query(`BEGIN;
        INSERT INTO ${table} SELECT unnest(ARRAY[${ids()}]), 0, 'round ${round}' ON CONFLICT DO NOTHING;
        UPDATE ${table} SET changes = changes + 1 WHERE id IN (${ids()});
        DELETE FROM ${table} WHERE id IN (${ids()});
        ${random(20) === 0 ? "ROLLBACK" : "COMMIT"}`);
    await pause(400, signal);
  }
  await client.end();
}

export const DELTA_RS = "delta-rs";

/** It bypasses the proxy: its own handling of lost replies is not under test. */
export async function appendWithDeltaRs(run, peer, signal) {
  const table = { location: locationOf("delta/events"), s3: run.directS3 };
  await runRounds(run, DELTA_RS, { everyMs: 12_000, signal }, async (round) => {
    const append = () => peer.call("delta_append", { ...table, source: DELTA_RS, round });
    // An expiry may delete the checkpoint that delta-rs was about to read.
    await append().catch(async (error) => {
      console.log(`delta-rs tries once more, after: ${error.message}`);
      const rows = await peer.call("delta_read", table);
      if (!rows.some((row) => row.source === DELTA_RS && row.round === round)) await append();
    });
  });
}
