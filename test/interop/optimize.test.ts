import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { overtake } from "../support/commit-point.js";
import { FORMATS, MODES, newTable, ORDERS, orders, racing } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();

it.each(FORMATS)("the %s peer reads a table that Varve has merged into and optimized", async (format) => {
  const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
  await table.append(orders(0, 6));
  await table.merge(orders(3, 9), { on: ["id"] });
  await table.append(orders(9, 12));
  expect(await table.optimize({ sortBy: ["amount desc"] })).toMatchObject({ filesAdded: 3 });
  await peers.expectRows(table, orders(0, 12));
});

it.each(MODES.filter(({ masks }) => masks))(
  "the peer reads deletes that a compaction carried over, and those that followed one: $name",
  async ({ format, properties }) => {
    const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
    for (const from of [0, 9]) await table.append(orders(from, from + 9));
    const rival = await openTable(table.location);
    overtake(() => rival.delete({ where: "id < 3" }));
    await table.optimize({ sortBy: ["id desc"] });
    await peers.expectRows(table, orders(3, 18));

    const work = racing(
      (tx) => tx.delete({ where: "id >= 16" }),
      () => rival.optimize(),
    );
    await table.transaction(work);
    expect([work.runs, (await table.history())[1]]).toMatchObject([1, { operation: "optimize", filesRemoved: 3 }]);
    await peers.expectRows(table, orders(3, 16));
  },
);
