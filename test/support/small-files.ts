import { expect } from "vitest";
import { createTable } from "../../src/index.js";
import { newTable, ORDERS, orders, range } from "./tables.js";

/** A table of `count` one-row files, which is enough for a compaction to be due. */
export async function tableOfSmallFiles(location, options, count = 14) {
  const table = await createTable(location, { schema: "id int", ...options });
  for (const id of range(0, count)) await table.append([{ id }]);
  return table;
}

export const liveFiles = async (table) => (await table.scan().plan()).filesRead;

export const compactions = async (table) =>
  (await table.history()).filter(({ operation }) => operation === "optimize").length;

/** `orders(0, count)`, a commit a row, which background maintenance has compacted and expired. */
export async function unattendedTable(format, count) {
  const table = await newTable(format, ORDERS, { maintain: { maxVersions: 3 } });
  for (const row of orders(0, count)) await table.append([row]);
  await table.whenMaintained();
  expect(await liveFiles(table)).toBeLessThan(count / 2);
  await expect(table.snapshot({ version: 1 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  return table;
}
