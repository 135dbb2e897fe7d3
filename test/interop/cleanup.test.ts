import { expect, it } from "vitest";
import { FORMATS, idsOf, newTable, ORDERS, orders } from "../support/tables.js";
import { parquetOf, usePeers } from "./peers.js";

const peers = usePeers();

async function cleaned(format) {
  const table = await newTable(format, ORDERS);
  await table.append(orders(0, 3));
  await table.delete({ where: "id = 0" });
  expect((await table.expire({ olderThan: 0, force: true })).versions).toContain(1);
  expect((await table.vacuum({ olderThan: 0, force: true })).bytes).toBeGreaterThan(0);
  return table;
}

it.each(FORMATS)("the %s peer reads a table that Varve has cleaned up", async (format) => {
  await peers.expectRows(await cleaned(format), orders(1, 3));
});

it("delta-rs extends a table that Varve has cleaned up", async () => {
  const table = await cleaned("delta");
  await peers.call("delta_write", { location: table.location, file: await parquetOf("delta", ORDERS, orders(3, 4)) });
  expect(await idsOf(table)).toEqual([1, 2, 3]);
});
