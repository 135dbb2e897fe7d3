// A call to DuckDB that overruns its trial is interrupted and run again. The interrupt can come just as a statement has
// taken effect, so here every call that may be restarted runs to its end twice.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { QueryQueue } from "../../src/engine/duckdb/query-queue.js";
import { connect, openTable } from "../../src/index.js";
import { filesIn, idsOf, MANY, MODES, newTable, ORDERS, orders, racing, range, tempFolder } from "../support/tables.js";

function runCallsTwice() {
  const run = QueryQueue.prototype.run;
  const spy = vi.spyOn(QueryQueue.prototype, "run").mockImplementation(function (call) {
    const twice = async (turn) => {
      // A stream that is interrupted closes its result.
      (await call.work(turn))?.result?.closeSync();
      return call.work(turn);
    };
    return run.call(this, call.canRestart ? { ...call, work: twice } : call);
  });
  onTestFinished(() => spy.mockRestore());
}

it.each([MODES[1], MODES[2]])("$name: restarting any call repeats no effect", async ({ format, properties }) => {
  runCallsTwice();
  const table = await newTable(format, ORDERS, { properties });
  const file = join(tempFolder(), "more.csv");
  writeFileSync(file, `id,amount\n1,2.00\n${MANY},1.001\n${MANY + 1},1.00\n`);
  const bad = [];

  await table.append(orders(0, MANY));
  expect(filesIn(table.location).filter((path) => path.endsWith(".parquet"))).toHaveLength(1);
  const merged = await table.merge({ file }, { on: ["id"], onBadRow: (row) => bad.push(row.amount) });
  expect([merged, bad]).toMatchObject([{ rowsInserted: 1, rowsUpdated: 1, rowsRejected: 1 }, ["1.001"]]);
  expect(await table.delete({ where: "id % 1000 = 0" })).toMatchObject({ rowsDeleted: MANY / 1000 });

  const ids = [...range(0, MANY).filter((id) => id % 1000 > 0), MANY + 1];
  expect(await idsOf(table)).toEqual(ids);
  const exported = join(dirname(file), "all.parquet");
  expect(await table.scan().toFile(exported)).toBe(ids.length);
  const count = await (await connect()).sql(`SELECT count(*)::INT AS n FROM '${exported}'`);
  expect(count).toEqual([{ n: ids.length }]);
});

it("restarting the search for moved rows takes no more copies of a row than were deleted", async () => {
  runCallsTwice();
  const table = await newTable("delta", ORDERS, { properties: MODES[1].properties });
  await table.append(orders(0, 2));
  const rival = await openTable(table.location);
  const work = racing(
    (tx) => tx.delete({ where: "id = 0" }),
    () => rival.append(orders(0, 1)).then(() => rival.optimize()),
  );
  await table.transaction(work, { isolation: "snapshot" });
  expect([work.runs, await idsOf(table)]).toEqual([1, [0, 1]]);
});

it.skipIf(process.platform === "win32")("a query that reads a pipe is not restarted", async () => {
  runCallsTwice();
  const pipe = join(tempFolder(), "rows.csv");
  execFileSync("mkfifo", [pipe]);
  const options = "auto_detect = false, header = false, columns = {a: 'int'}";
  const query = (await connect()).sql(`SELECT sum(a)::INT AS total FROM read_csv('${pipe}', ${options})`);
  expect((await Promise.all([query, writeFile(pipe, "1\n2\n3\n")]))[0]).toEqual([{ total: 6 }]);
});
