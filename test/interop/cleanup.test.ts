import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { cleanerOf, passTime } from "../support/cleaner.js";
import { FORMATS, idsOf, newTable, ORDERS, orders } from "../support/tables.js";
import { parquetOf, usePeers } from "./peers.js";

const peers = usePeers();

async function cleaned(format) {
  const table = await newTable(format, ORDERS);
  await table.append(orders(0, 3));
  await table.delete({ where: "id = 0" });
  expect((await table.expire({ olderThan: 0, force: true })).versions).toContain(1);
  expect((await table.vacuum({ olderThan: 0, force: true })).bytes).toBeGreaterThan(0);
  return table;
}

it.each(FORMATS)("the %s peer reads a table that Varve has cleaned up", async (format) => {
  await peers.expectRows(await cleaned(format), orders(1, 3));
});

it("delta-rs extends a table that Varve has cleaned up", async () => {
  const table = await cleaned("delta");
  await peers.call("delta_write", { location: table.location, file: await parquetOf("delta", ORDERS, orders(3, 4)) });
  expect(await idsOf(table)).toEqual([1, 2, 3]);
});

it.each(FORMATS)("the %s peer reads and extends a table whose young versions have expired", async (format) => {
  const properties = format === "delta" ? {} : { "write.metadata.previous-versions-max": 1 };
  const table = await newTable(format, ORDERS, { properties });
  for (let id = 0; id < 4; id++) await table.append(orders(id, id + 1));
  const cleaner = await cleanerOf(table);
  expect((await cleaner.expire(2)).versions).toContain(2);
  passTime(61_000);
  await cleaner.expire(2);
  await peers.expectRows(table, orders(0, 4));

  const { location } = table;
  const file = await parquetOf(format, ORDERS, orders(4, 5));
  if (format === "iceberg") {
    await peers.call("iceberg_register", { location, metadata: join(location, "metadata/v6.metadata.json") });
  }
  const written = await peers.call(`${format}_write`, { location, file });
  expect(await idsOf(await openTable(format === "delta" ? location : written))).toEqual([0, 1, 2, 3, 4]);
});

it("delta-rs reads and writes beside the announcement of a vacuum", async () => {
  const table = await cleaned("delta");
  writeFileSync(join(table.location, "_delta_log", `_varve_vacuum.${randomUUID()}`), "gone.parquet");
  await peers.call("delta_write", { location: table.location, file: await parquetOf("delta", ORDERS, orders(3, 4)) });
  await peers.expectRows(table, orders(1, 4));
});
