import { expect, it } from "vitest";
import { FORMATS, newTable, ORDERS, orders } from "../support/tables.js";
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
