import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTable } from "../../../src/index.js";
import { dropReplication, replicate } from "../../../src/postgres/index.js";
import { MAIN, run, varve } from "../../support/command.js";
import { tempFolder } from "../../support/tables.js";
import { startPostgres } from "../support/postgres.js";
import { startCommand, until, useDatabases } from "./support.js";

const newDatabase = useDatabases();
const T = ["public.t"];
const SIMPLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')";
const leftOf = ({ sql, slot }) =>
  sql("SELECT 1 FROM pg_replication_slots WHERE slot_name = $1 UNION ALL SELECT 1 FROM pg_publication", [slot]);

test("each refusal at the start gives a statement that mends it", async () => {
  const db = await newDatabase(
    "delta",
    `CREATE UNLOGGED TABLE t (v int); INSERT INTO t VALUES (1); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
     ALTER TABLE t FORCE ROW LEVEL SECURITY; CREATE ROLE "The owner"; ALTER TABLE t OWNER TO "The owner";
     CREATE ROLE reader LOGIN PASSWORD 'secret'`,
  );
  const url = Object.assign(new URL(db.url), { username: "reader", password: "secret" }).href;
  const remedies = [];
  for (
    let error;
    (error = await replicate(url, { ...db.options, tables: T, once: true }).then(
      () => {},
      (it) => it,
    ));
  ) {
    expect(await leftOf(db)).toEqual([]);
    expect(error.message).toMatch(/[Rr]un .*;/);
    remedies.push(/[Rr]un (.*;)/.exec(error.message)[1]);
    expect(new Set(remedies).size).toBe(remedies.length);
    await db.sql(remedies.at(-1));
  }
  expect(remedies).toEqual([
    "ALTER ROLE reader REPLICATION;",
    "ALTER TABLE public.t SET LOGGED;",
    'GRANT "The owner" TO reader;',
    "ALTER ROLE reader BYPASSRLS;",
    "ALTER TABLE public.t REPLICA IDENTITY FULL;",
    expect.stringMatching(/^GRANT CREATE ON DATABASE \w+ TO reader;$/),
  ]);
  await db.expectEqual(...T);
});

test("the remedy for a superuser's table does not make the role a superuser", async () => {
  const db = await newDatabase("delta", `${SIMPLE}; CREATE ROLE app LOGIN REPLICATION PASSWORD 'secret'`);
  const url = Object.assign(new URL(db.url), { username: "app", password: "secret" }).href;
  await expect(replicate(url, { ...db.options, tables: T, once: true })).rejects.toThrow(
    "Run ALTER TABLE public.t OWNER TO app;",
  );
});

test("a server without logical decoding is refused", async () => {
  const server = await startPostgres({ wal_level: "replica" });
  onTestFinished(() => server.stop());
  await expect(replicate(server.uriOf("postgres"), { warehouse: tempFolder(), tables: T })).rejects.toThrow(
    "ALTER SYSTEM SET wal_level = logical",
  );
});

test("bad input is refused, and leaves no slot", async () => {
  const db = await newDatabase(
    "delta",
    `${SIMPLE}; CREATE VIEW w AS SELECT 1; CREATE TABLE twins (a int PRIMARY KEY, "A" int);
     CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p DEFAULT;
     CREATE TABLE taken (id int PRIMARY KEY); CREATE TABLE ".." (id int PRIMARY KEY)`,
  );
  await createTable(join(db.options.warehouse, "public/taken"), { schema: { id: "int" } });
  for (const [tables, more, message] of [
    [[], {}, "at least one table"],
    [["t"], {}, "as SCHEMA.TABLE"],
    [["public.T"], {}, 'no table "public.T"'],
    [["public.w"], {}, "not an ordinary table"],
    [["public.twins"], {}, '"A" appears twice in public.twins'],
    [["public.p", "public.p1"], {}, "is a partition of"],
    [["public.taken"], {}, "is not a copy of public.taken"],
    [['public.".."'], {}, "not a name in the warehouse"],
    [T, { slot: 'a"b' }, "A slot's name"],
    [T, { asText: ["public.t.x"] }, 'no column "x"'],
    [T, { recopy: ["public.u"] }, "not among the tables"],
    [T, { warehouse: undefined }, "warehouse folder or a catalog"],
  ])
    await expect(db.once(tables, more)).rejects.toThrow(message);
  expect(await leftOf(db)).toEqual([]);
  await db.sql(`CREATE PUBLICATION ${db.slot} FOR TABLE taken`);
  await expect(db.once(T)).rejects.toThrow("was not made by Varve");
  await expect(dropReplication(db.url, { slot: db.slot })).rejects.toThrow("was not made by Varve");
});

test("a generated column is left out with a notice, and the source can still be updated", async () => {
  const db = await newDatabase("delta", `${SIMPLE}; ALTER TABLE t ADD g int GENERATED ALWAYS AS (id + 1) STORED`);
  const progress = [];
  await db.once(T, { onProgress: (event) => progress.push(event) });
  expect(progress[0]).toEqual({ type: "notice", message: expect.stringContaining("generated columns: g") });
  await db.sql("UPDATE t SET id = 2");
  expect(await db.once(T)).toMatchObject({ rowsCopied: 0, changes: 1 });
  await db.expectEqual(...T);
});

test("a slot that is gone or lost stops it, until it is dropped and the tables are copied afresh", async () => {
  const db = await newDatabase("delta", SIMPLE);
  const limit = async (size) => {
    await db.sql(`ALTER SYSTEM SET max_slot_wal_keep_size = ${size}`);
    await db.sql("SELECT pg_reload_conf()");
  };
  const slotIs = (condition) =>
    db.sql(`SELECT 1 FROM pg_replication_slots WHERE slot_name = '${db.slot}' AND ${condition}`);
  const harms = {
    gone: () => db.sql("SELECT pg_drop_replication_slot($1)", [db.slot]),
    async lost() {
      await limit(0);
      while ((await slotIs("wal_status = 'lost'")).length === 0) await db.sql("SELECT pg_switch_wal(); CHECKPOINT");
      await limit(-1);
    },
  };
  await db.once(T);
  for (const [word, harm] of Object.entries(harms)) {
    await until(async () => expect(await slotIs("active")).toEqual([]));
    await db.sql(`UPDATE t SET v = '${word}'`);
    await harm();
    await expect(db.once(T)).rejects.toThrow(new RegExp(`is ${word}.*--drop`));
    expect(await dropReplication(db.url, { slot: db.slot })).toBe(true);
    expect(await db.once(T)).toMatchObject({ rowsCopied: 1 });
    await db.expectEqual(...T);
  }
});

test("the command reports its lag, keeps a second run out, stops on a signal, verifies and drops", async () => {
  const db = await newDatabase("iceberg", SIMPLE);
  const command = startCommand(db.args(T));
  await until(() => expect(command.progress).toContainEqual({ type: "copied", table: "public.t", rows: 1 }));
  await db.sql("INSERT INTO t VALUES (2)");
  await expect(db.once(T)).rejects.toThrow("Another process is using the slot");
  await until(() => expect(command.progress.find(({ changes }) => changes === 1).lagMs).toBeGreaterThan(0));
  command.child.kill("SIGTERM");
  expect(await command.ended, command.stderr).toEqual([0, null]);

  expect(await varve(...db.args(T), "--verify")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/public\.t is equal: 2 rows, checksum \w{16}/),
  });
  await db.lake.sql("DELETE FROM public.t WHERE id = 1");
  expect(await varve(...db.args(T), "--verify")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("differs"),
  });
  expect(await varve("replicate", db.url, "--slot", db.slot, "--drop")).toMatchObject({ status: 0 });
  expect(await leftOf(db)).toEqual([]);
});

test("the password comes from PGPASSWORD or the password file, and is never shown", async () => {
  const db = await newDatabase("delta", SIMPLE);
  const [{ password, port }, file] = [new URL(db.url), join(tempFolder(), "pgpass")];
  const bare = Object.assign(new URL(db.url), { password: "" }).href;
  const dropWith = (env) =>
    run(process.execPath, [MAIN, "replicate", bare, "--drop"], {
      env: { ...process.env, PGPASSWORD: undefined, PGPASSFILE: file, ...env },
    });
  const connected = { status: 0, stderr: "There is no such slot.\n" };
  expect(await dropWith({})).toMatchObject({ status: 1, stderr: expect.stringContaining("asks for a password") });
  expect(await dropWith({ PGPASSWORD: password })).toMatchObject(connected);
  writeFileSync(file, `127.0.0.1:${port}:*:varve:${password}\n`, { mode: 0o600 });
  expect(await dropWith({})).toMatchObject(connected);
  const error = await dropReplication(db.url.replace(password, "wrong-secret")).catch((it) => it);
  expect(error.message).toContain("password authentication failed");
  expect(error.stack).not.toContain("wrong-secret");
});
