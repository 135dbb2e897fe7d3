import { describe, expect, it } from "vitest";
import { sql } from "../../src/index.js";
import { canonical } from "../support/python.js";
import { MODES, newTable, ORDERS, orders } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

it.each(MODES)("Spark reads and changes a table that Varve has optimized: $name", async ({ format, properties }) => {
  const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
  for (const from of [0, 6]) await table.append(orders(from, from + 6));
  await spark.run(table, "DELETE FROM $table WHERE id = 0");
  expect(await table.optimize({ zOrderBy: ["id", "amount"] })).toMatchObject({ filesAdded: 3 });
  expect(await spark.ids(table, "customer = 'c1' AND amount > 5")).toEqual(canonical([7n, 10n]));
  await spark.run(table, "DELETE FROM $table WHERE id = 1");
  await expectBothRead(table, orders(2, 12));
});

describe("Spark's change feed agrees with changes", () => {
  const lines = (changes) =>
    canonical(changes)
      .map((row) => JSON.stringify([row._commit_version, row._change_type, row.id, row.amount]))
      .sort();

  it.each([false, true])("on Delta, with deletion vectors %s, whoever wrote", async (masks) => {
    const properties = { "delta.enableChangeDataFeed": true, "delta.enableDeletionVectors": masks };
    const table = await newTable("delta", ORDERS, { properties, partitionBy: ["customer"], timestamps: "string" });
    await table.append(orders(0, 9));
    await table.update({ set: { amount: sql`amount + 1` }, where: "id < 2" });
    await spark.run(table, "UPDATE $table SET amount = 0 WHERE id = 3", "DELETE FROM $table WHERE id = 4");
    await table.optimize();
    await table.merge(
      [
        { id: 5, amount: 5 },
        { id: 20, customer: "c0" },
      ],
      { on: ["id"] },
    );
    await table.delete({ where: "customer = 'c1'" });
    const theirs = await spark.sql(`SELECT * FROM table_changes('${spark.name(table)}', 1)`);
    expect(theirs).toHaveLength(21);
    expect(lines(await table.changes({ from: 0 }).toArray())).toEqual(lines(theirs));
  });

  it("on Iceberg, through its changelog view", async () => {
    const table = await newTable("iceberg", ORDERS, { timestamps: "string" });
    await table.append(orders(0, 6));
    await table.update({ set: { amount: sql`amount + 1` }, where: "id < 2" });
    await spark.run(table, "UPDATE $table SET amount = 0 WHERE id = 3", "DELETE FROM $table WHERE id = 4");
    await table.append(orders(6, 7));
    await table.optimize();
    const theirs = await spark.sql(
      `CALL iceberg.system.create_changelog_view(table => '${spark.name(table)}', changelog_view => 'changelog',
         identifier_columns => array('id'), compute_updates => true)`,
      `SELECT id, amount, CAST(_change_ordinal + 1 AS BIGINT) AS _commit_version,
         replace(replace(lower(_change_type), 'before', 'preimage'), 'after', 'postimage') AS _change_type FROM changelog`,
    );
    expect(theirs).toHaveLength(14);
    expect(lines(await table.changes({ key: ["id"] }).toArray())).toEqual(lines(theirs));
  });
});
