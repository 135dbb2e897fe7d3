import { it } from "vitest";
import { MODES, newTable, orders, ORDERS } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();

it.each(MODES.filter(({ format, masks }) => format === "iceberg" && masks))(
  "PyIceberg reads an altered table: $name",
  async ({ properties }) => {
    const table = await newTable("iceberg", ORDERS, { partitionBy: ["customer"], properties });
    await table.append(orders(0, 12));
    await table.delete({ where: "id < 2" });
    await table.alter({ renameColumns: { amount: "price" }, addColumns: { note: "string" }, partitionBy: [] });
    await table.update({ set: { note: "seen" }, where: "id = 3" });
    const rows = orders(2, 12).map(({ amount, ...row }) => ({
      ...row,
      price: amount,
      note: row.id === 3 ? "seen" : null,
    }));
    await peers.expectRows(table, rows);
  },
);
