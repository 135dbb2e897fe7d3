import { randomUUID } from "node:crypto";
import { getEventListeners } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import * as varve from "../../../src/index.js";
import { Lake } from "../../../src/sql/lake.js";
import { SqlResult } from "../../../src/sql/session/sql-result.js";
import { Scan } from "../../../src/table/read/scan.js";
import { Snapshot } from "../../../src/table/read/snapshot.js";
import { TableTransaction } from "../../../src/table/statements/transaction.js";
import { Table } from "../../../src/table/table.js";
import { TableWriter } from "../../../src/table/writer/writer.js";
import { KEYED } from "../../support/keyed.js";
import { leaf, parquetFile, required } from "../../support/parquet-files.js";
import { FORMATS, ORDERS, orders, tempFolder } from "../../support/tables.js";
import { never, REASON, remoteStorage, watchWarnings } from "./remote.js";

const { adoptTable, checkTable, connect, createTable, openTable, writeTable } = varve;

async function drain(items) {
  for await (const item of items) void item;
}

const inTransaction = (call) => (it, options) => it.table.transaction((tx) => call(tx, options));
const scanned = (use) => (it, options) => use(it.table.scan(options));
const viaSql = (text) => async (it, options) => (await connect({ warehouse: it.root })).sql(text, undefined, options);

/** Each public call that does I/O, by its class and name. A note in brackets tells several uses of one call apart. */
const CALLS = {
  openTable: (it, options) => openTable(it.table.location, options),
  createTable: ({ root, format }, options) => createTable(`${root}/new`, { schema: ORDERS, format, ...options }),
  writeTable: (it, options) => writeTable(it.table.location, orders(5, 6), options),
  checkTable: (it, options) => checkTable(it.table.location, options),
  adoptTable: ({ root, format }, options) => adoptTable(`${root}/files`, { format, ...options }),
  listTables: (it, options) => varve.listTables({ warehouse: it.root, ...options }),
  "Table.addFiles": (it, options) => it.table.addFiles(`${it.root}/files`, options),
  "Table.snapshot": (it, options) => it.table.snapshot(options),
  "Table.describe": (it, options) => it.table.describe(options),
  "Table.history": (it, options) => it.table.history(options),
  "Table.appVersion": (it, options) => it.table.appVersion("app", options),
  "Table.offsets": (it, options) => it.table.offsets(options),
  "Table.check": (it, options) => it.table.check({ deep: true, ...options }),
  "Table.expire": (it, options) => it.table.expire({ olderThan: "0s", keepLast: 1, force: true, ...options }),
  "Table.vacuum": (it, options) => it.table.vacuum(options),
  "Table.optimize": (it, options) => it.table.optimize(options),
  "Table.maintain": (it, options) => it.table.maintain(options),
  "Table.convert": (it, options) => it.table.convert({ to: FORMATS.find((name) => name !== it.format), ...options }),
  "Table.clone": (it, options) => it.table.clone(`${it.table.location}-${randomUUID()}`, { deep: true, ...options }),
  "Table.dropFeature": (it, options) => it.table.dropFeature("checkConstraints", options),
  "Table.restore": (it, options) => it.table.restore({ version: 1 }, options),
  "Table.transaction": (it, options) => it.table.transaction((tx) => tx.append(orders(5, 6)), options),
  "Table.changes": (it, options) => it.table.changes({ from: 1, ...options }).toArray(),
  "Table.commits": async (it, options) => {
    for await (const commit of it.table.commits({ from: 1, ...options })) await drain(commit.changes);
  },
  "Table.scan": scanned(drain),
  "Table.refs": (it, options) => it.table.refs(options),
  "Table.createBranch": (it, options) => it.table.createBranch("new", options),
  "Table.createTag": (it, options) => it.table.createTag("new", options),
  "Table.setRetention": (it, options) => it.table.setRetention("old", { maxRefAgeMs: 1e9, ...options }),
  "Table.dropRef": (it, options) => it.table.dropRef("old", options),
  "Table.fastForward": (it, options) => it.table.fastForward("old", "main", options),
  "Statements.append": (it, options) => it.table.append(orders(5, 6), options),
  "Statements.overwrite": (it, options) => it.table.overwrite(orders(5, 6), options),
  "Statements.update": (it, options) => it.table.update({ set: { customer: "x" }, where: "id = 0", ...options }),
  "Statements.delete": (it, options) => it.table.delete({ where: "id = 0", ...options }),
  "Statements.merge": (it, options) => it.table.merge(orders(3, 5), { on: ["id"], ...options }),
  "Statements.alter": (it, options) => it.table.alter({ setProperties: { a: "b" } }, options),
  "Scan.plan": scanned((scan) => scan.plan()),
  "RowStream.columns": scanned((scan) => scan.columns()),
  "RowStream.count": scanned((scan) => scan.count()),
  "RowStream.toArray": scanned((scan) => scan.toArray()),
  "RowStream.batches": scanned((scan) => drain(scan.batches())),
  "RowStream.toFile": scanned((scan) => scan.toFile(join(tempFolder(), "rows.csv"))),
  "RowStream.toFolder": scanned((scan) => scan.toFolder(join(tempFolder(), "rows"))),
  "Snapshot.scan": (it, options) => it.snapshot.scan(options).toArray(),
  "Snapshot.describe": (it, options) => it.snapshot.describe(options),
  "TableWriter.write": (it, options) => it.table.writer({ maxDelayMs: 0 }).write({ id: 5 }, options),
  "TableWriter.delete": (it, options) => it.table.writer(KEYED).delete({ id: 1 }, options),
  "TableWriter.apply": (it, options) =>
    it.table.writer(KEYED).apply([{ upsert: { id: 1 } }], { offsets: { source: 1 }, ...options }),
  "TableWriter.close": (it, options) => {
    const writer = it.table.writer();
    void writer.write({ id: 5 });
    return writer.close(options);
  },
  "Lake.table": async (it, options) => (await connect({ warehouse: it.root })).table("t", options),
  "Lake.sql [query]": viaSql("SELECT * FROM t, t.history"),
  "Lake.sql [insert]": viaSql("INSERT INTO t (id) VALUES (5)"),
  "Lake.sql [script]": viaSql("BEGIN; INSERT INTO t (id) VALUES (5); COMMIT"),
};

/** The calls that may need no request of their own, or whose requests are not theirs to stop. */
const WAITS = {
  connect: (it, options) => connect({ warehouse: it.root, ...options }),
  "Snapshot.files": (it, options) => it.snapshot.files(options),
  "Snapshot.appVersion": (it, options) => it.snapshot.appVersion("app", options),
  "Table.whenMaintained": (it, options) => it.table.whenMaintained(options),
  "TableWriter.ready": (it, options) => it.table.writer().ready(options),
  "TableWriter.flush": (it, options) => it.table.writer().flush(options),
  "Lake.close": async (it, options) => (await connect({ warehouse: it.root })).close(options),
};

const IN_TRANSACTIONS = {
  "TableTransaction.scan": inTransaction((tx, options) => tx.scan(options).toArray()),
  "TableTransaction.appVersion": inTransaction((tx, options) => tx.appVersion("app", options)),
  "Statements.append [in a transaction]": inTransaction((tx, options) => tx.append(orders(5, 6), options)),
};

/** What does no I/O, reads the rows of another call, or is internal. The last two are tested with the catalogs. */
const EXEMPT = `sql createRuntime Table.branch Table.writer Table.execute
  Statements.track Statements.signalFor RowStream.reading SqlResult.then SqlResult.catch SqlResult.toArray
  TableTransaction.view TableTransaction.execute TableTransaction.track
  TableTransaction.signalFor TableTransaction.expectOneWrite Lake.rowsOf Lake.outcomes Lake.transaction
  registerTable`.split(/\s+/);

const needsRefs = (name) => /Ref|refs|Branch|Tag|Retention|Forward/.test(name);

async function prepare(format) {
  const remote = remoteStorage();
  const table = await createTable(`${remote.root}/t`, { format, schema: ORDERS });
  await table.append(orders(0, 2));
  if (format === "iceberg") await table.createBranch("old");
  await table.append(orders(2, 4));
  const file = parquetFile([required(leaf("id", "int64"))], [[7n]]);
  await table.context.store.put(`${remote.root}/files/a.parquet`, readFileSync(file));
  const start = new Map(remote.files);
  const reset = async () => {
    [remote.files, remote.before] = [new Map(start), undefined];
    const table = await openTable(`${remote.root}/t`);
    const snapshot = await table.snapshot();
    remote.requests = 0;
    return { root: remote.root, format, table, snapshot };
  };
  return { remote, start, reset };
}

it("lists every public function and method", () => {
  const names = new Set();
  const classes = { Lake, Scan, Snapshot, SqlResult, Table, TableTransaction, TableWriter };
  for (const [name, value] of Object.entries({ ...varve, ...classes })) {
    if (typeof value !== "function" || value.prototype instanceof Error || value === varve.Sql) continue;
    if (/^[a-z]/.test(name)) names.add(name);
    else
      for (let owner = value.prototype; owner !== Object.prototype; owner = Object.getPrototypeOf(owner))
        for (const [key, { value: member }] of Object.entries(Object.getOwnPropertyDescriptors(owner)))
          if (typeof member === "function" && key !== "constructor") names.add(`${owner.constructor.name}.${key}`);
  }
  const covered = Object.keys({ ...CALLS, ...WAITS, ...IN_TRANSACTIONS }).map((name) => name.split(" ")[0]);
  expect(names).toContain("Table.history");
  expect([...names].filter((name) => !covered.includes(name) && !EXEMPT.includes(name))).toEqual([]);
});

describe.each(FORMATS)("%s", (format) => {
  const calls = Object.entries(CALLS).filter(([name]) =>
    format === "iceberg" ? name !== "Table.dropFeature" : !needsRefs(name),
  );
  const failureOf = (result) =>
    Promise.resolve(result).then(
      () => "success",
      (error) => error,
    );

  it("sends no request for a signal that has aborted", async () => {
    const { remote, reset } = await prepare(format);
    const options = { signal: AbortSignal.abort(REASON) };
    for (const [name, call] of [...calls, ...Object.entries(WAITS)]) {
      expect(await failureOf(call(await reset(), options)), name).toBe(REASON);
      expect(remote.requests, name).toBe(0);
    }
    for (const [name, call] of Object.entries(IN_TRANSACTIONS))
      expect(await failureOf(call(await reset(), options)), name).toBe(REASON);
  });

  it("aborts a request that hangs", async () => {
    const { remote, reset } = await prepare(format);
    for (const [name, call] of calls) {
      const [subject, controller, held] = [await reset(), new AbortController(), []];
      remote.before = ({ signal }) => {
        held.push(signal);
        setImmediate(() => controller.abort(REASON));
        return never();
      };
      expect(await failureOf(call(subject, { signal: controller.signal })), name).toBe(REASON);
      expect(
        held.map(({ aborted }) => aborted),
        name,
      ).not.toContain(false);
      expect(getEventListeners(controller.signal, "abort"), name).toEqual([]);
    }
  });

  // Trying every request of every call is slow, so the quick run takes one call of each kind of commit.
  const swept = calls.filter(([name]) => process.env.VARVE_SLOW || /append|createTag|optimize|convert/.test(name));

  it.each(swept)(
    "%s succeeds or leaves no trace, whichever request the signal meets",
    { timeout: 60_000 },
    async (name, call) => {
      const { remote, start, reset } = await prepare(format);
      const warnings = watchWarnings();
      for (let step = 1; ; step++) {
        const [subject, controller] = [await reset(), new AbortController()];
        remote.before = () => remote.requests === step && controller.abort(REASON);
        const outcome = await failureOf(call(subject, { signal: controller.signal }));
        remote.before = undefined;
        expect(getEventListeners(controller.signal, "abort")).toEqual([]);
        if (outcome !== "success") expect(outcome, `request ${step}`).toBe(REASON);
        // A keyed writer always gives this advice on such a table.
        expect(
          warnings.filter((code) => code !== "COPY_ON_WRITE"),
          `request ${step}`,
        ).toEqual([]);
        // Delta's expiry is no commit: it deletes the oldest files first, and may stop after any.
        if (outcome === "success" || (name === "Table.expire" && format === "delta")) {
          expect((await checkTable(subject.table.location)).ok).toBe(true);
        } else expect([...remote.files.keys()], `request ${step}`).toEqual([...start.keys()]);
        if (!controller.signal.aborted) return expect([outcome, step > 1]).toEqual(["success", true]);
      }
    },
  );
});
