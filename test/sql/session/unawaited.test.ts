import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, createTable } from "../../../src/index.js";
import { MAIN } from "../../support/command.js";
import { FORMATS, idsOf, tempFolder } from "../../support/tables.js";

const BAD = "INSERT INTO t VALUES ('x')";
const FAILING_QUERY = "SELECT CAST('x' || id AS INT) FROM t";
const NOT_AWAITED = /Nothing of this transaction was committed/;

async function warehouse(format) {
  const folder = tempFolder();
  const table = await createTable(join(folder, "t"), { format, schema: { id: "int" } });
  await table.append([{ id: 1 }, { id: 2 }]);
  const lake = await connect({ warehouse: folder });
  const start = (...statements) => statements.map((statement) => lake.sql(statement));
  return { folder, table, lake, start };
}

describe.each(FORMATS)("SQL on %s that is not awaited", (format) => {
  it.each([
    ["a write", ["BEGIN", "DELETE FROM t", BAD, "INSERT INTO t VALUES (3)"]],
    ["a statement that cannot be parsed", ["BEGIN", "DELETE FROM t", "INSERT INTO t VALUES ('"]],
    ["a query that nobody reads", ["BEGIN", "DELETE FROM t", "SELECT nothing FROM t"]],
    ["BEGIN itself", ["BEGIN SOON", "DELETE FROM t"]],
    ["the script that began the transaction", [`BEGIN; ${BAD}`, "DELETE FROM t"]],
  ])("commits nothing after the failure of %s", async (_, statements) => {
    const { table, lake, start } = await warehouse(format);
    start(...statements);
    await expect(lake.sql("COMMIT").toArray()).rejects.toThrow(NOT_AWAITED);
    expect([lake.inTransaction, await idsOf(table)]).toEqual([false, [1, 2]]);
    await lake.sql("INSERT INTO t VALUES (4)");
    await lake.close();
    expect(await idsOf(table)).toEqual([1, 2, 4]);
  });

  it.each([BAD, FAILING_QUERY])("commits nothing when COMMIT is sent together with %s", async (failing) => {
    const { table, start } = await warehouse(format);
    const outcomes = await Promise.allSettled(start("BEGIN", "DELETE FROM t WHERE id = 1", failing, "COMMIT"));
    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected", "rejected"]);
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  it("commits after a failure that the caller has received, however late", async () => {
    const { table, lake, start } = await warehouse(format);
    const [, , bad] = start("BEGIN", "DELETE FROM t WHERE id = 1", BAD);
    await lake.sql("INSERT INTO t VALUES (3)");
    await bad.catch(() => undefined);
    await lake.sql("COMMIT");
    await lake.close();
    expect(await idsOf(table)).toEqual([2, 3]);
  });

  it("runs a query in the middle of a script, and stops at its failure", async () => {
    const { table, lake } = await warehouse(format);
    await expect(lake.sql(`BEGIN; DELETE FROM t WHERE id = 1; ${FAILING_QUERY}; COMMIT`).toArray()).rejects.toThrow(
      /x2/,
    );
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  it("has its failure reported by close, once, unless it was rolled back", async () => {
    const { table, lake, start } = await warehouse(format);
    start("BEGIN", BAD, "ROLLBACK");
    await lake.close();
    start(`BEGIN; ${BAD}; COMMIT`, "INSERT INTO t VALUES (3)");
    await expect(lake.close()).rejects.toThrow(/does not fit/);
    await lake.close();
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });
});

it("does not run the rest of a transaction that was pasted at the prompt, after a failure", async () => {
  const { folder, table } = await warehouse("delta");
  const asTerminal = "data:text/javascript,process.stdin.isTTY=true";
  const { stderr } = spawnSync(process.execPath, ["--import", asTerminal, MAIN, "sql", "--warehouse", folder], {
    input: `BEGIN;\nDELETE FROM t;\n${BAD};\nCOMMIT;\n`,
    env: { ...process.env, VARVE_HISTORY: join(folder, "history") },
  });
  expect(String(stderr)).toMatch(/does not fit.*are not run.*rolled back/s);
  expect(await idsOf(table)).toEqual([1, 2]);
});
