import { expect, it, onTestFinished } from "vitest";
import { createTable } from "../../../src/index.js";
import { startCatalog } from "../../stores/support/rest-catalog.js";
import { idsOf, ORDERS, orders, tempFolder } from "../../support/tables.js";
import { judge } from "../spark.js";
import { ADDRESS, lakeAt } from "./lakes.js";

it("a catalog's table is written through the same catalog on Spark, and never by its path", async () => {
  const localFolder = tempFolder();
  const server = await startCatalog({ warehouse: `file:${localFolder}` });
  onTestFinished(server.stop);
  const elsewhere = tempFolder();
  await (await createTable(`${elsewhere}/n/t`, { format: "iceberg", schema: ORDERS })).append(orders(0, 3));
  await judge.call("add_catalog", { name: "same", settings: { type: "rest", uri: server.uri } });
  await judge.call("add_catalog", { name: "other", settings: { type: "hadoop", warehouse: elsewhere } });
  const lakeWith = (options) => lakeAt(undefined, { catalog: { uri: server.uri, localFolder }, ...options });
  const local = await lakeWith({});
  await local.sql("CREATE NAMESPACE n; CREATE TABLE n.t (id bigint); INSERT INTO n.t VALUES (0), (1), (2)");

  const deleteThrough = async (sparkCatalog) =>
    (await lakeWith({ spark: ADDRESS, sparkCatalog })).sql("DELETE FROM n.t WHERE id = 1");
  await expect(deleteThrough(undefined)).rejects.toThrow("Give sparkCatalog");
  await expect(deleteThrough("other")).rejects.toThrow(`Spark would write to file://${elsewhere}/n/t`);
  expect(await deleteThrough("same")).toMatchObject([{ version: 2, rowsDeleted: 1n }]);
  expect(await idsOf(await local.table("n.t"))).toEqual([0, 2]);
  const remote = await lakeWith({ spark: ADDRESS, sparkCatalog: "same" });
  expect(await remote.sql("SELECT sum(id) AS total FROM n.t")).toEqual([{ total: 2n }]);
});
