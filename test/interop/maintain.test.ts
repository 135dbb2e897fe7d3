import { expect, it } from "vitest";
import { FORMATS, ORDERS, orders, rowsOf } from "../support/tables.js";
import { unattendedTable } from "../support/small-files.js";
import { parquetOf, usePeers } from "./peers.js";

const peers = usePeers();

it.each(FORMATS)("the %s peer reads a table that has maintained itself", async (format) => {
  await peers.expectRows(await unattendedTable(format, 45), orders(0, 45));
});

it("delta-rs writes to a table that has maintained itself, and maintenance goes on", async () => {
  const table = await unattendedTable("delta", 45);
  await peers.call("delta_write", { location: table.location, file: await parquetOf("delta", ORDERS, orders(45, 46)) });
  await peers.call("delta_delete", { location: table.location, where: "id = 0" });
  for (const row of orders(46, 60)) await table.append([row]);
  await table.whenMaintained();
  expect(await rowsOf(table)).toHaveLength(59);
  await peers.expectRows(table, orders(1, 60));
});
