// A short run through what Varve does best. The tables are made in a temporary folder, which is removed at the end.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { connect, createTable, openTable, sql } from "varve";

const schema = { id: "long not null", balance: "decimal(12,2)" };
const heading = (text) => console.log(`\n${text}`);
const say = (text) => console.log(`   ${text}`);

async function takeSingleRows(accounts) {
  const writer = accounts.writer({ key: ["id"], maintain: false });
  const start = performance.now();
  const commits = new Set();
  const caller = async (_, id) => {
    for (let balance = 1; balance <= 20; balance++) commits.add((await writer.write({ id, balance })).version);
  };
  await Promise.all(Array.from({ length: 2000 }, caller));
  await writer.close();
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  say(`${accounts.format}: durable in ${seconds} s and ${commits.size} commits, ${await accounts.scan().count()} rows`);
}

async function sendBatchTwice(accounts) {
  for (const attempt of ["first", "second"]) {
    const writer = accounts.writer();
    const { skipped } = await writer.apply([{ upsert: { id: 2000, balance: 20 } }], { offsets: { payments: 1 } });
    await writer.close();
    say(`The ${attempt} time it is ${skipped ? "skipped" : "applied"}.`);
  }
}

async function raceSlowAgainstQuick(accounts) {
  const rival = await openTable(accounts.location);
  const addOne = { set: { balance: sql`balance + 1` }, where: "id = 1" };
  let [quick, runs, isDone] = [0, 0, false];
  const racing = (async () => {
    for (; !isDone; quick++) await rival.update(addOne);
  })();
  await accounts.transaction(async (tx) => {
    runs++;
    await tx.update(addOne);
    await setTimeout(500);
  });
  isDone = true;
  await racing;
  const [{ balance }] = await accounts.scan({ where: "id = 1" }).toArray();
  say(`It committed on run ${runs}, beside ${quick} quick updates. No update is lost: 20 + ${quick} + 1 = ${balance}`);
}

async function undoMistake(accounts) {
  const { version } = await accounts.snapshot();
  await accounts.delete({ where: "id >= 500" });
  say(`The delete removed ${await accounts.changes({ from: version }).count()} rows.`);
  await accounts.restore({ version });
  say(`After a restore there are ${await accounts.scan().count()} rows again.`);
}

async function transferBetweenTables(folder) {
  const bank = await connect({ catalog: { type: "sql", uri: `sqlite:${join(folder, "catalog.db")}` } });
  await bank.sql(
    `CREATE TABLE bank.checking AS SELECT 100 AS balance; CREATE TABLE bank.savings AS SELECT 0 AS balance`,
  );
  await bank.sql(`
    BEGIN;
    UPDATE bank.checking SET balance = balance - 30;
    UPDATE bank.savings SET balance = balance + 30;
    COMMIT`);
  const [row] = await bank.sql(
    "SELECT c.balance AS checking, s.balance AS savings FROM bank.checking c, bank.savings s",
  );
  say(`Checking has ${row.checking} and savings has ${row.savings}.`);
  await bank.close();
}

async function maintain(accounts) {
  const { steps } = await accounts.maintain({ maxVersions: 5 });
  for (const { task, reason } of steps) say(`${accounts.format}: ${task} (${reason})`);
}

const folder = await mkdtemp(join(tmpdir(), "varve-tour-"));
try {
  const delta = await createTable(join(folder, "delta"), { format: "delta", schema, mergeOnRead: true });
  const iceberg = await createTable(join(folder, "iceberg"), { format: "iceberg", schema, mergeOnRead: true });

  heading("1. 2,000 callers each update their own row 20 times, with the same code in both formats.");
  for (const accounts of [delta, iceberg]) await takeSingleRows(accounts);

  heading("2. A batch from a stream is sent twice, as after a crash.");
  await sendBatchTwice(delta);

  heading("3. A value that does not fit is refused, and never rounded.");
  await delta.append([{ id: 2001, balance: "1.005" }]).catch((error) => say(error.detail));

  heading("4. A slow transaction races a writer that keeps changing the same row, and gets its turn.");
  await raceSlowAgainstQuick(delta);

  heading("5. A mistake can be seen, and undone.");
  await undoMistake(iceberg);

  heading("6. One SQL query joins the two formats.");
  const lake = await connect({ warehouse: folder });
  const [{ same }] = await lake.sql("SELECT count(*) AS same FROM delta JOIN iceberg USING (id, balance)");
  say(`${same} accounts have the same balance in both.`);

  heading("7. One commit changes two tables, in a catalog that is just a SQLite file.");
  await transferBetweenTables(join(folder, "catalog"));

  heading("8. Maintenance does what is due. It can also run in the background.");
  for (const accounts of [delta, iceberg]) await maintain(accounts);

  heading("Next, try docs/tutorial.md.");
} finally {
  await rm(folder, { recursive: true });
}
