import { join } from "node:path";
import { it } from "vitest";
import { openTable, writeTable } from "../../src/index.js";
import { fileOf } from "../engine/sources/support.js";
import { tempFolder } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();

it("delta-rs reads a table that took column mapping for the names in a file", async () => {
  const root = join(tempFolder(), "table");
  await writeTable(root, { file: fileOf("a.csv", "id,Amount (USD)\n1,19.90\n2,5.25\n") });
  await peers.expectRows(await openTable(root), [
    { id: 1n, "Amount (USD)": 19.9 },
    { id: 2n, "Amount (USD)": 5.25 },
  ]);
});
