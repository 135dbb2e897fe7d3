import { describe, it } from "vitest";
import { MODES, newTable, ORDERS, orders, rowsOf } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();
const MAPPED = { delta: { "delta.columnMapping.mode": "name" }, iceberg: {} };

describe.each(MODES)("the other format's peer reads the mirror of $name", ({ format, properties }) => {
  const expectRead = async (table) =>
    peers.expectRows(await table.convert({ to: format === "delta" ? "iceberg" : "delta" }), await rowsOf(table));

  it("with partitions and deletes", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"], properties });
    await table.append([...orders(0, 9), { id: 9, customer: "a b/100%", amount: "1.00" }]);
    await expectRead(table);
    await table.delete({ where: "id = 3" });
    await expectRead(table);
  });

  it("with a renamed column", async () => {
    const table = await newTable(format, ORDERS, { properties: { ...properties, ...MAPPED[format] } });
    await table.append(orders(0, 3));
    await table.alter({ renameColumns: { amount: "total" } });
    await expectRead(table);
    await table.append([{ id: 3, total: "7.00" }]);
    await expectRead(table);
  });
});
