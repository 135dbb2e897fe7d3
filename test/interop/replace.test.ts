import { it } from "vitest";
import { writeTable } from "../../src/index.js";
import { MODES, newTable, ORDERS, orders } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();

it.each(MODES)("the peers read a replaced table and its old version on $name", async ({ format, properties }) => {
  const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
  await table.append(orders(0, 10));
  const { version } = await table.delete({ where: "id = 9" });
  const rows = [{ id: 1, amount: "text", region: "north" }];
  const schema = "id int, amount string, region string";
  await writeTable(table.location, rows, { mode: "replace", schema, partitionBy: ["region"], properties });
  await peers.expectRows(table, rows);
  await peers.expectRows(table, orders(0, 9), { version });
});
