// The kinds of actor. Each works on the tables of one format, and keeps the ledger `name`.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "../../dist/index.js";
import { replicate } from "../../dist/postgres.js";
import { openLedger, readLedger, runRounds } from "./ledger.js";
import { BANK, nameOf, replicationOf, tablesOf } from "./tables.js";
import { ACCOUNTS, COUNTER, keyedChanges, ROLES, transferOf } from "./workload.js";

const SLOW_JOB_MS = 2000;
/** Together these keep about one core busy. With much more, two cores fall behind and expiry overtakes the actors. */
const EVERY_MS = { keyed: 8000, append: 12_000, transfer: 16_000, slow: 50_000, audit: 12_000, poll: 4000 };

export const ACTORS = { keyed, append, transfer, slow, audit, replicate: copy, vacuum, consume };

/** Only a killed actor repeats a round. The other goes without `txn`, which would hide a commit that Varve doubled. */
const onlyOnce = ({ role, name }, round) => (role === "killed" ? { txn: { appId: name, version: round } } : {});

async function keyed({ run, lake, format, role, name, signal }) {
  const writer = (await lake.open(`${format}/keyed`)).writer({ key: ["id"] });
  await runRounds(run, name, { everyMs: EVERY_MS.keyed, signal }, async (round) => {
    const changes = keyedChanges(run.seed, role, round);
    if (round % 2 === 1) await writer.apply(changes, { from: { [name]: round - 2 }, offsets: { [name]: round } });
    else await Promise.all(changes.map((it) => (it.upsert ? writer.write(it.upsert) : writer.delete(it.delete))));
  });
  await writer.close();
}

async function append({ run, lake, format, role, name, signal }) {
  const table = await lake.open(`${format}/events`);
  const writer = table.writer();
  await runRounds(run, name, { everyMs: EVERY_MS.append, signal }, async (round) => {
    const row = { source: name, round };
    if (role === "steady") await table.append([row]);
    else await writer.apply([{ upsert: row }], { from: { [name]: round - 1 }, offsets: { [name]: round } });
  });
  await writer.close();
}

/** Gives a function that commits the transfer of a round. It first calls `before` with the tables in the transaction. */
async function openBank(actor) {
  const { run, lake, format, name } = actor;
  const paths = BANK[format];
  const owner = paths.length > 1 ? lake.connections[format] : await lake.open(paths[0]);
  return (round, before = undefined) =>
    owner.transaction(
      async (tx) => {
        const tables = paths.length > 1 ? await Promise.all(paths.map((path) => tx.table(nameOf(path)))) : [tx];
        await before?.(tables);
        for (const { id, amount } of transferOf(run.seed, name, round))
          await tables[id % tables.length].update({ set: { balance: sql`balance + ${amount}` }, where: `id = ${id}` });
      },
      onlyOnce(actor, round),
    );
}

async function transfer(actor) {
  const commit = await openBank(actor);
  await runRounds(
    actor.run,
    actor.name,
    { everyMs: EVERY_MS.transfer, signal: actor.signal },
    async (n) => void (await commit(n)),
  );
}

/** Reads every row and then waits, so that any rival's commit defeats it. Even rounds are on the bank. */
async function slow(actor) {
  const { run, lake, format, role, name, signal } = actor;
  const [commitTransfer, table] = [await openBank(actor), await lake.open(`${format}/keyed`)];
  await runRounds(run, name, { everyMs: EVERY_MS.slow, signal }, async (round) => {
    let runs = 0;
    const readAndWait = async (tables) => {
      runs++;
      for (const each of tables) await each.scan().toArray();
      await sleep(SLOW_JOB_MS);
    };
    const count = async (tx) => {
      await readAndWait([tx]);
      await tx.update({ set: { [role]: sql.raw(`${role} + 1`) }, where: `id = ${COUNTER.id}` });
    };
    await (round % 2 === 0 ? commitTransfer(round, readAndWait) : table.transaction(count, onlyOnce(actor, round)));
    return { runs };
  });
}

async function audit({ run, lake, format, name, signal }) {
  const accounts = BANK[format].map((path) => `SELECT * FROM ${nameOf(path)}`).join(" UNION ALL ");
  const expected = { n: ACCOUNTS.length, money: ACCOUNTS.reduce((sum, { balance }) => sum + balance, 0) };
  await runRounds(run, name, { everyMs: EVERY_MS.audit, signal }, async () => {
    const query = `SELECT count(*)::int AS n, sum(balance)::int AS money FROM (${accounts})`;
    assert.deepEqual({ ...(await lake.connections[format].sql(query))[0] }, expected);
  });
}

const unlessFinished = (signal) => (error) => {
  if (error !== signal.reason) throw error;
};

async function copy({ run, lake, format, role, name, signal }) {
  const record = openLedger(run, name);
  const onProgress = (progress) => record(progress.changes > 0 ? { ms: progress.lagMs } : progress);
  const options = { ...replicationOf(run, lake, format, role), onProgress };
  await replicate(run.sourceUri, { ...options, signal }).catch(unlessFinished(signal));
  await replicate(run.sourceUri, { ...options, once: true });
}

/** Background maintenance compacts and expires, but spares every file for an hour. So this vacuums as a cron job would. */
async function vacuum({ run, lake, format, role, name, signal }) {
  const paths = tablesOf(format);
  const olderThan = 1000 * run.retentionSeconds;
  await runRounds(run, name, { everyMs: (2 * olderThan) / paths.length, signal }, async (round) => {
    // The two processes start at different tables.
    const table = await lake.open(paths[(round + 3 * ROLES.indexOf(role)) % paths.length]);
    await table.vacuum({ olderThan, force: true });
  });
}

/** Saves each commit's changes and its cursor in one line. The checks rebuild the table from those. */
async function consume({ run, lake, format, name, signal }) {
  const table = await lake.open(`${format}/keyed`);
  const record = openLedger(run, name);
  let cursor = readLedger(run, name).at(-1)?.cursor;
  const read = async (options) => {
    for await (const commit of table.commits({ cursor, from: run.keyedVersions[format], ...options })) {
      const rows = await commit.changes.toArray();
      const changes = rows.map(({ _change_type: type, id, steady, killed }) => [type, { id, steady, killed }]);
      ({ cursor } = commit);
      record({ version: commit.version, cursor, changes, ms: Date.now() - commit.timestamp });
    }
  };
  await read({ follow: true, pollIntervalMs: EVERY_MS.poll, signal }).catch(unlessFinished(signal));
  await read({});
}
