import { describe, expect, it } from "vitest";
import { newTable, range } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();
const rows = (ids) => ids.map((id) => ({ id, n: 0 }));

describe("delta-rs reads Varve's", () => {
  it.each([
    ["deletion vectors", { "delta.enableDeletionVectors": true }],
    ["mapped columns", { "delta.columnMapping.mode": "name" }],
  ])("%s after a delete, an update and a merge", async (_, properties) => {
    const table = await newTable("delta", { id: "int", n: "int" }, { properties });
    await table.append(rows(range(0, 5)));
    await table.delete({ where: "id = 0" });
    await table.update({ set: { n: 1 }, where: "id = 1" });
    await table.merge([{ id: 2, n: 2 }], { on: ["id"] });
    await peers.expectRows(table, [{ id: 1, n: 1 }, { id: 2, n: 2 }, ...rows([3, 4])]);
  });

  it("change data feed", async () => {
    const properties = { "delta.enableChangeDataFeed": true };
    const table = await newTable("delta", { id: "int", n: "int" }, { properties });
    await table.append(rows(range(0, 3)));
    await table.delete({ where: "id = 0" });
    await table.update({ set: { n: 1 }, where: "id = 1" });
    const changes = await peers.call("delta_changes", { location: table.location, version: 2 });
    expect(changes.map((row) => `${row._commit_version} ${row._change_type} ${row.id} ${row.n}`).sort()).toEqual([
      "2 delete 0 0",
      "3 update_postimage 1 1",
      "3 update_preimage 1 0",
    ]);
  });
});
