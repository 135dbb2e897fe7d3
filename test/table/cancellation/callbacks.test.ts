import { EventEmitter } from "node:events";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connect } from "../../../src/index.js";
import { idsOf, newTable, ORDERS, orders } from "../../support/tables.js";

it("takes no index or event for options, when a method is passed as a callback", async () => {
  const table = await newTable("iceberg", ORDERS);
  const [writer, lake] = [table.writer(), await connect({ warehouse: join(table.location, "..") })];
  await Promise.all(orders(0, 2).map(writer.write.bind(writer)));
  await table.createTag("old");
  await Promise.all(["old"].map(table.dropRef.bind(table)));
  const snapshot = await table.snapshot();
  const versionsOf = (owner) => Promise.all(["a", "b"].map(owner.appVersion.bind(owner)));
  const versions = [await versionsOf(table), await versionsOf(snapshot), (await table.transaction(versionsOf)).value];
  expect(versions.flat()).toEqual(Array(6).fill(undefined));
  expect(await Promise.all(['"table"'].map(lake.table.bind(lake)))).toMatchObject([{ location: table.location }]);

  const [emitter, results] = [new EventEmitter(), []];
  const methods = [
    [table, "refs"],
    [snapshot, "describe"],
    [writer, "ready"],
    [writer, "flush"],
    [writer, "close"],
    [lake, "close"],
  ];
  for (const [owner, name] of methods) emitter.on("stop", (...given) => results.push(owner[name](...given)));
  for (const event of ["SIGTERM", null, { code: 1 }]) emitter.emit("stop", event);
  expect((await Promise.all(results))[0]).toMatchObject([{ name: "main" }]);
  expect(await idsOf(table)).toEqual([0, 1]);
});
