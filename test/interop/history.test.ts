import { describe, it } from "vitest";
import { MODES, newTable, ORDERS, orders } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();

describe("the peers read", () => {
  it.each(MODES)("a restored table on $name", async ({ format, properties }) => {
    const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
    await table.append(orders(0, 10));
    await table.delete({ where: "id = 9" });
    await table.alter({ addColumns: { note: "string" }, ...(format === "iceberg" && { partitionBy: ["note"] }) });
    await table.append([{ id: 10, note: "new" }]);
    await table.delete({ where: "id IN (0, 1)" });
    await table.restore({ version: 2 });
    await peers.expectRows(table, orders(0, 9));
    await table.append(orders(9, 10));
    await peers.expectRows(table, orders(0, 10));
  });

  it("a table with branches and tags, before and after a publication", async () => {
    const table = await newTable("iceberg", ORDERS);
    await table.append(orders(0, 3));
    await table.createTag("start", { maxRefAgeMs: 1000 });
    await table.createBranch("audit", { minSnapshotsToKeep: 2, maxSnapshotAgeMs: 1000 });
    await table.branch("audit").append(orders(3, 5));
    await peers.expectRows(table, orders(0, 3));
    await peers.expectRows(table, orders(0, 5), { ref: "audit" });
    await table.fastForward("main", "audit");
    await peers.expectRows(table, orders(0, 5));
    await peers.expectRows(table, orders(0, 3), { ref: "start" });
  });
});
