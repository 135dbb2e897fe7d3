import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, createTable, openTable, sql, StorageError } from "../../../src/index.js";
import { atNextCommit, overtake, overtakeEach } from "../../support/commit-point.js";
import { listen } from "../../support/events.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, range, rowsOf } from "../../support/tables.js";

const TARGET_SIZE = { delta: "delta.targetFileSize", iceberg: "write.target-file-size-bytes" };
const rows = (from, to) => range(from, to).map((id) => ({ id, part: Math.floor(id / 10), n: 0 }));
const dataFiles = ({ location }) => filesIn(location).filter((file) => /part-[^/]*\.parquet$/.test(file));
const BUMP = { set: { n: sql`n + 1` }, where: "id % 2 = 0" };

/** Four files of ten rows. `race` tells what became of the files that a statement wrote before its rival won. */
async function fourFiles(format, options: object = { partitionBy: ["part"] }) {
  const rival = await newTable(format, "id int, part int, n int", options);
  for (const start of [0, 10, 20, 30]) await rival.append(rows(start, start + 10));
  const { runtime, take } = listen();
  const table = await openTable(rival.location, { runtime });
  const lake = await connect({ warehouse: dirname(table.location), runtime });
  async function race(statement, winner) {
    const before = dataFiles(table);
    let written;
    overtake(() => ((written = dataFiles(table).filter((file) => !before.includes(file))), winner()));
    const result = await statement();
    const kept = dataFiles(table).filter((file) => written.includes(file)).length;
    return { result, written: written.length, kept, next: take("conflict").map(({ next }) => next) };
  }
  return { table, rival, race, run: (text) => lake.sql(text).toArray() };
}

describe.each(MODES)("$name", ({ format, properties }) => {
  it("an update keeps what it wrote for the partitions that the winner left alone", async () => {
    const { table, rival, race } = await fourFiles(format, { partitionBy: ["part"], properties });
    const outcome = await race(
      () => table.update(BUMP),
      () => rival.update({ set: { n: 5 }, where: "id = 12" }),
    );
    expect(outcome).toMatchObject({ written: 4, kept: 3, next: ["repair"], result: { rowsUpdated: 20, attempts: 2 } });
    expect((await rowsOf(table)).map(({ n }) => n)).toEqual(range(0, 40).map((id) => (id === 12 ? 6 : 1 - (id % 2))));
  });
});

describe.each(FORMATS)("%s", (format) => {
  it("without partitions, a delete keeps the full files whose rows the winner left alone", async () => {
    const { table, rival, race } = await fourFiles(format, { properties: { [TARGET_SIZE[format]]: 100 } });
    const outcome = await race(
      () => table.delete({ where: "id % 2 = 0" }),
      () => rival.delete({ where: "id IN (12, 13)" }),
    );
    expect(outcome).toMatchObject({ written: 4, kept: 3, result: { rowsDeleted: 19 } });
    expect(await idsOf(table)).toEqual(range(0, 40).filter((id) => id % 2 === 1 && id !== 13));
  });

  it("small files become one, and a file that others keep changing is then set apart", async () => {
    const { table, rival } = await fourFiles(format, {});
    const seen = [];
    const hit = (id) => () => (seen.push(dataFiles(table)), rival.delete({ where: `id = ${id}` }));
    overtakeEach(hit(1), hit(3), hit(5));
    expect(await table.update(BUMP)).toMatchObject({ rowsUpdated: 20, filesAdded: 2, attempts: 4 });
    // From the second round on there is also the file that the rival has just written.
    const fresh = seen.map((files, round) => files.filter((file) => !seen[round - 1]?.includes(file)).length);
    expect(fresh).toEqual([4 + 1, 1 + 2, 1 + 1]);
  });

  it("rows that swap partitions are not lost", async () => {
    const { table, rival, race } = await fourFiles(format);
    const outcome = await race(
      () => table.update({ set: { part: sql`3 - part` } }),
      () => rival.delete({ where: "id = 0" }),
    );
    expect(outcome).toMatchObject({ kept: 0 });
    expect(await rowsOf(table)).toEqual(rows(1, 40).map((row) => ({ ...row, part: 3 - row.part })));
  });

  it.each([
    ["a random value", { set: { n: sql`CAST(random() * 9 AS INT)` } }],
    ["a filter on the clock", { ...BUMP, where: "id < year(current_date)" }],
  ])("%s runs again whole", async (_, update) => {
    const { table, rival, race } = await fourFiles(format);
    const outcome = await race(
      () => table.update(update),
      () => rival.append(rows(40, 41)),
    );
    expect(outcome).toMatchObject({ written: 4, kept: 0, next: ["rerun"] });
  });

  it("a change of definition runs again whole, also behind a winner that only appended", async () => {
    const { table, rival, race } = await fourFiles(format);
    const outcome = await race(
      () => table.update(BUMP),
      async () => (await rival.append(rows(40, 41)), rival.alter({ addColumns: { note: "string" } })),
    );
    expect(outcome).toMatchObject({ written: 4, kept: 0, result: { rowsUpdated: 21 } });
  });

  it("a restore runs again whole", async () => {
    const { table, rival, race } = await fourFiles(format);
    const { version } = await rival.snapshot();
    await rival.delete({ where: "id = 2 OR part = 3" });
    const outcome = await race(
      () => table.update(BUMP),
      () => rival.restore({ version }),
    );
    expect(outcome).toMatchObject({ written: 3, kept: 0 });
    expect(await rowsOf(table)).toEqual(rows(0, 40).map((row) => ({ ...row, n: 1 - (row.id % 2) })));
  });

  it.each([1, 2])("a txn of version %i keeps no file if a winner claimed version 1", async (version) => {
    const { table, rival, race } = await fourFiles(format);
    const txn = { appId: "job", version: 1 };
    const outcome = await race(
      () => table.update({ ...BUMP, txn: { ...txn, version } }),
      async () => (await rival.append(rows(40, 41)), rival.append(rows(41, 42), { txn })),
    );
    expect(outcome).toMatchObject({ written: 4, kept: 0, result: { skipped: version === 1 } });
  });

  it("SQL is repaired while its subqueries on other tables give the same answer", async () => {
    const { table, rival, race, run } = await fourFiles(format);
    const step = await createTable(`${dirname(table.location)}/step`, { format, schema: "n int" });
    await step.append([{ n: 1 }]);
    const update = () => run('UPDATE "table" SET n = n + (FROM step) WHERE id % 10 NOT IN (FROM range(1, 9))');
    expect(await race(update, () => rival.delete({ where: "id = 0" }))).toMatchObject({ kept: 3, next: ["repair"] });
    const both = async () => (await step.overwrite([{ n: 10 }]), rival.delete({ where: "id = 1" }));
    expect(await race(update, both)).toMatchObject({ written: 4, kept: 0 });
    expect(await idsOf(table, "n = 11")).toEqual([9, 10, 19, 20, 29, 30, 39]);
  });

  it("SQL with a subquery on its own table runs again whole", async () => {
    const { table, rival, race, run } = await fourFiles(format);
    const outcome = await race(
      () => run('UPDATE "table" SET n = (WITH own AS (FROM "table") SELECT max(id) FROM own)'),
      () => rival.append(rows(40, 41)),
    );
    expect(outcome).toMatchObject({ kept: 0, next: ["rerun"] });
    expect(await idsOf(table, "n = 40")).toEqual(range(0, 41));
  });

  it("the files that were kept for a repair are deleted if the write gives up or is cancelled", async () => {
    const { table, rival } = await fourFiles(format);
    overtake(() => rival.append(rows(40, 41)));
    await expect(table.update({ ...BUMP, retry: { maxAttempts: 1 } })).rejects.toMatchObject({ code: "CONFLICT" });
    expect(dataFiles(table)).toHaveLength(5);

    const controller = new AbortController();
    const phases = [];
    const onProgress = ({ phase }) => {
      if (phase === "scanning" && phases.includes("committing")) controller.abort(new Error("stop"));
      phases.push(phase);
    };
    overtake(() => rival.append(rows(42, 43)));
    await expect(table.update({ ...BUMP, signal: controller.signal, onProgress })).rejects.toThrow("stop");
    expect(dataFiles(table)).toHaveLength(6);
  });

  it("a repaired commit whose reply is lost keeps its files", async () => {
    const { table, rival } = await fourFiles(format);
    atNextCommit(async (write) => {
      await rival.append(rows(40, 41));
      return write().finally(() =>
        atNextCommit(async (again) => {
          await again();
          throw new StorageError("the connection was reset");
        }),
      );
    });
    expect(await table.update(BUMP)).toMatchObject({ rowsUpdated: 21 });
    expect(await idsOf(table, "n = 1")).toHaveLength(21);
  });
});

it("an update under a constraint on the clock runs again whole, and one under a plain constraint is repaired", async () => {
  const { table, rival, race } = await fourFiles("delta");
  const bump = (id) =>
    race(
      () => table.update(BUMP),
      () => rival.delete({ where: `id = ${id}` }),
    );
  await table.alter({ addConstraints: { small: "n < 9" } });
  expect(await bump(1)).toMatchObject({ kept: 3, next: ["repair"] });
  await table.alter({ addConstraints: { past: "n < year(current_date())" } });
  expect(await bump(3)).toMatchObject({ kept: 0, next: ["rerun"] });
});

it("files that a delete drops whole are in the change feed whether or not the repair has other matches", async () => {
  const properties = { "delta.enableChangeDataFeed": true };
  const { table, rival, race } = await fourFiles("delta", { partitionBy: ["part"], properties });
  const deletedBy = async (where, winner) => {
    const { result, kept } = await race(() => table.delete({ where }), winner);
    const changes = await table.changes({ from: result.version - 1 }).toArray();
    return [kept, changes.map(({ id }) => id).sort((a, b) => a - b)];
  };
  expect(await deletedBy("id < 11", () => rival.delete({ where: "id = 10" }))).toEqual([0, range(0, 10)]);
  const straddling = [50, 59].map((id) => ({ id, part: 5, n: 0 }));
  expect(await deletedBy("id >= 30 AND id <= 50", () => rival.append(straddling))).toEqual([0, [...range(30, 40), 50]]);
});
