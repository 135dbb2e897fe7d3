import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { connect, createTable, sql } from "../../../src/index.js";
import { ORDERS, orders, rowsOf, tempFolder } from "../../support/tables.js";

const effect = ({ version, committed, rowsInserted, rowsUpdated, rowsDeleted }) =>
  `version ${version}, ${committed}: +${rowsInserted} ~${rowsUpdated} -${rowsDeleted}`;

/** One of each heavy operation. Gives all that the program saw, and which engine made each commit. */
async function program(format, properties, spark) {
  const warehouse = tempFolder();
  const table = await createTable(join(warehouse, "orders"), { format, schema: ORDERS, properties });
  const file = join(warehouse, "more rows.csv");
  writeFileSync(file, 'amount,ID,customer\n1.5,10,"a ""b"", c\\"\n,11,""\n,,\n3,12,\n');
  await table.append(orders(0, 10));
  const reader = await table.snapshot();

  const lake = await connect({ warehouse, spark });
  try {
    const handle = await lake.table("orders");
    const writes = [
      await handle.append({ file }),
      await handle.update({ set: { amount: sql`amount * 2` }, where: sql`customer = ${"c1"}` }),
      await handle.merge([{ id: 2, amount: "7.25" }, { id: 3, customer: null }, ...orders(20, 22)], { on: ["id"] }),
      await handle.delete({ where: "id % 4 = 1" }),
      await handle.append(orders(30, 32)),
    ];
    const { version, committed } = await handle.optimize();
    const totals = await lake.sql("SELECT customer, count(*) AS n, sum(amount) FROM orders GROUP BY ALL ORDER BY 1");
    expect(await rowsOf(reader)).toEqual(orders(0, 10).map((row) => ({ ...row, id: BigInt(row.id) })));
    expect((await table.check({ deep: true })).problems).toEqual([]);
    return {
      seen: { writes: writes.map(effect), version, committed, totals, rows: await rowsOf(table) },
      engines: (await table.history({ limit: 6 }))
        .reverse()
        .map(({ engine }) => /spark|varve/i.exec(engine)[0].toLowerCase()),
    };
  } finally {
    await lake.close();
  }
}

/** The program sees and leaves the same with Spark as without, and Spark has done all but the small append. */
export async function expectSameProgram(format, properties, spark) {
  const local = await program(format, properties, undefined);
  const remote = await program(format, properties, spark);
  expect(remote.seen).toEqual(local.seen);
  expect(local.seen.rows).toHaveLength(13);
  expect(remote.engines).toEqual(["spark", "spark", "spark", "spark", "varve", "spark"]);
}
