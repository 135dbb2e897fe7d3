import { setTimeout } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { checkTable, connect, openTable, sql } from "../../src/index.js";
import { listen } from "../support/events.js";
import { FORMATS, idsOf, newTable, rowsOf } from "../support/tables.js";
import { starved, ticketsOf, untilTicket } from "../support/turns.js";
import { work } from "./work.js";

const ACCOUNTS = { id: "int not null", balance: "int" };

/** Runs a job in one process while another appends every 20 ms, and stops that one when the job has ended or printed. */
async function pestered(table, job, count, onLine = (_child) => void _child) {
  let rival, started;
  const isBusy = new Promise((resolve) => (started = resolve));
  const rivalRun = work("pester", table, 1, 1e6, { onCommit: (child) => started((rival = child)) });
  await isBusy;
  const onCommit = (child) => (rival.kill("SIGKILL"), onLine(child));
  const run = await work(job, table, 0, count, { onCommit });
  rival.kill("SIGKILL");
  expect(await idsOf(table)).toEqual(expect.arrayContaining((await rivalRun).acknowledged));
  return run;
}

describe.each(FORMATS)("%s, between processes", (format) => {
  it.each([
    ["waits for a second", "think", 3],
    ["blocks its event loop for longer than a lease", "spin", 4],
  ])("a transaction that %s gets through", async (_, job, mostRuns) => {
    const table = await newTable(format, ACCOUNTS);
    expect((await pestered(table, job, 1)).ending).toBe(0);
    const [{ balance: runs }] = await rowsOf(table, { where: "id = -1" });
    expect([runs > 1, runs <= mostRuns, await ticketsOf(table)]).toEqual([true, true, []]);
  });

  it("the ticket of a killed holder disturbs no maintenance, and lapses", async () => {
    const { location } = await newTable(format, ACCOUNTS);
    const { runtime, take } = listen();
    const table = await openTable(location, { runtime });
    expect((await pestered(table, "hang", 2, (child) => child.kill("SIGKILL"))).ending).toBe("SIGKILL");
    const tickets = await ticketsOf(table);
    expect(tickets).not.toEqual([]);
    expect((await checkTable(location)).ok).toBe(true);
    await table.vacuum({ olderThan: 0, force: true });
    expect(await ticketsOf(table)).toEqual(tickets);

    await table.append([{ id: 1 }]);
    await table.append([{ id: 2 }]);
    expect([take("wait").map(({ reason }) => reason), await ticketsOf(table)]).toEqual([["turn"], []]);
  });
});

it("a turn does not keep a program alive", async () => {
  const table = await newTable("delta", ACCOUNTS);
  // Node's status for a program that ends with its top-level await unsettled.
  expect((await pestered(table, "hang", 1)).ending).toBe(13);
  expect(await ticketsOf(table)).toHaveLength(1);
});

describe.each(FORMATS)("%s, between runtimes", (format) => {
  async function pair() {
    const table = await newTable(format, ACCOUNTS);
    await table.append([{ id: 1, balance: 0 }]);
    await table.append([{ id: 2, balance: 0 }]);
    const { runtime, take } = listen();
    const gaveWay = () => take("wait").some(({ reason }) => reason === "turn");
    return { table, rival: await openTable(table.location, { runtime }), gaveWay };
  }

  it.each(
    Object.entries({
      update: (table) => table.update({ set: { balance: sql`id` }, where: "id > 0" }),
      delete: (table) => table.delete({ where: "id > 1" }),
      overwrite: (table) => table.overwrite([{ id: 3 }]),
      merge: (table) => table.merge([{ id: 3 }], { on: ["id"], whenNotMatchedBySource: [{ delete: true }] }),
      // No change to an Iceberg table's definition reads its rows.
      ...(format === "delta" && { alter: (table) => table.alter({ addConstraints: { positive: "id > 0" } }) }),
      restore: (table) => table.restore({ version: 1 }),
    }),
  )("%s gets a turn", async (_, write) => {
    const { table, rival, gaveWay } = await pair();
    const { result } = await starved(table, rival, () => write(table));
    expect([result.committed, gaveWay(), await ticketsOf(table)]).toEqual([true, true, []]);
  });

  it("a SQL transaction waits before it starts, and a writer before it commits", async () => {
    const { table, rival, gaveWay } = await pair();
    const lake = await connect({});
    const holding = table.transaction(async (tx) => {
      await tx.update({ set: { balance: sql`balance + 1` }, where: "id > 0" });
      if ((await ticketsOf(table)).length === 0) await rival.append([{ id: 5 }]);
      await setTimeout(1000);
    });
    await untilTicket(table);
    const script = `BEGIN; UPDATE '${table.location}' SET balance = balance * 10 WHERE id = 1; COMMIT`;
    await Promise.all([holding, lake.sql(script), rival.writer().write({ id: 6 })]);
    expect([gaveWay(), await rowsOf(table, { where: "id = 1" })]).toEqual([true, [{ id: 1, balance: 10 }]]);
  });
});

describe("Iceberg", () => {
  it("a turn on a branch holds back that branch only", async () => {
    const table = await newTable("iceberg", ACCOUNTS);
    await table.append([{ id: 1 }]);
    await table.createBranch("audit");
    const { runtime, take } = listen();
    const [main, branch] = [await openTable(table.location, { runtime }), table.branch("audit")];
    const overwriting = starved(branch, table.branch("audit"), () => branch.overwrite([{ id: 2 }]));
    await untilTicket(table);
    await main.append([{ id: 3 }]);
    expect([(await overwriting).result.committed, take("wait")]).toEqual([true, []]);
  });

  it("a tag that loses every race for the metadata file gets a turn", async () => {
    const table = await newTable("iceberg", ACCOUNTS);
    await table.append([{ id: 1 }]);
    const rival = await openTable(table.location);
    const { store } = table.context;
    const [create, appends] = [store.create.bind(store), []];
    vi.spyOn(store, "create").mockImplementation(async (...args) => {
      appends.push(rival.append([{ id: 2 }]));
      const hasTurn = (await ticketsOf(table)).length > 0;
      await (hasTurn ? Promise.race([appends.at(-1), setTimeout(500)]) : appends.at(-1));
      return create(...args);
    });
    await table.createTag("v1");
    await Promise.all(appends);
    expect([appends.length > 6, (await table.refs()).map(({ name }) => name)]).toEqual([true, ["main", "v1"]]);
  });
});
