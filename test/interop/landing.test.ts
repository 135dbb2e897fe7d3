import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { fillFolder } from "../support/folders.js";
import { idsOf, newTable } from "../support/tables.js";
import { deleteCommitsBefore, parquetOf, usePeers } from "./peers.js";

const peers = usePeers();

async function loadedOnce(format) {
  const table = await newTable(format, "id long");
  const source = { file: await fillFolder({ "1.csv": "id\n1\n" }), onlyNew: true };
  await table.append(source);
  return { source, location: table.location, file: await parquetOf(format, "id long", [{ id: 2 }]) };
}

it("the record of loaded files survives delta-rs's commit, checkpoint and full vacuum", async () => {
  const { source, location, file } = await loadedOnce("delta");
  await peers.call("delta_write", { location, file });
  await peers.call("delta_checkpoint", { location });
  deleteCommitsBefore(location, 2);
  await peers.call("delta_vacuum", { location });
  const table = await openTable(location);
  expect([(await table.append(source)).filesSkipped, await idsOf(table)]).toEqual([1, [1, 2]]);
});

it("the record of loaded files survives PyIceberg's commit and expiry", async () => {
  const { source, location, file } = await loadedOnce("iceberg");
  await peers.call("iceberg_register", { location, metadata: `${location}/metadata/v2.metadata.json` });
  await peers.call("iceberg_write", { location, file });
  await peers.call("iceberg_expire", { location });
  const catalog = { type: "sql", uri: `sqlite:${location}.db`, name: "test" };
  const table = await openTable("test.table", { catalog });
  expect([(await table.append(source)).filesSkipped, await idsOf(table)]).toEqual([1, [1, 2]]);
});
