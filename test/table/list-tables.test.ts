import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect, createRuntime, createTable, listTables, openTable } from "../../src/index.js";
import { MODES, newTable, orders, ORDERS, tempFolder } from "../support/tables.js";

test("listTables finds the tables of both formats at any depth, and refuses a folder that is not there", async () => {
  const warehouse = tempFolder();
  await createTable(join(warehouse, "b"), { schema: ORDERS });
  await createTable(join(warehouse, "a", "deep"), { format: "iceberg", schema: ORDERS });
  mkdirSync(join(warehouse, "empty"));
  expect(await listTables({ warehouse })).toEqual(
    ["a/deep", "b"].map((name) => ({ name, location: join(warehouse, name) })),
  );
  await expect(listTables({ warehouse: join(warehouse, "c") })).rejects.toThrow("There is no such folder.");
  await expect(listTables({})).rejects.toThrow("Give one of warehouse and catalog.");
});

test.each(MODES)("a snapshot gives its files and their masked rows: $name", async ({ format, properties, masks }) => {
  const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
  await table.append([...orders(0, 1), ...orders(3, 4), { id: 9 }]);
  await table.delete({ where: "id = 0" });
  const files = await (await table.snapshot()).files();
  expect(files.map(({ partition, rows, rowsMasked }) => [partition.customer, rows, rowsMasked]).sort()).toEqual([
    [null, 1, 0],
    masks ? ["c0", 2, 1] : ["c0", 1, 0],
  ]);
});

test("queries open only the allowed paths", async () => {
  const [allowed, other] = [await newTable("delta", ORDERS), await newTable("delta", ORDERS)];
  for (const table of [allowed, other]) await table.append(orders(0, 2));
  // Its name only begins like the allowed folder's.
  writeFileSync(`${allowed.location}.csv`, "a\n1\n");
  const runtime = createRuntime({ allowedPaths: [allowed.location] });
  onTestFinished(() => runtime.close());
  expect(await (await openTable(allowed.location, { runtime })).scan({ where: "id = 1" }).count()).toBe(1);
  await expect((await openTable(other.location, { runtime })).scan().toArray()).rejects.toThrow(/allowedPaths/);
  for (const path of [`${allowed.location}.csv`, `${allowed.location}/../table.csv`])
    await expect((await connect({ runtime })).sql(`FROM read_csv('${path}')`)).rejects.toThrow(/allowedPaths/);
  expect(() => createRuntime({ allowedPaths: "lake" })).toThrow("allowedPaths must be an array of paths.");
});
