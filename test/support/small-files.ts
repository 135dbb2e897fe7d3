import { createTable } from "../../src/index.js";
import { range } from "./tables.js";

/** A table of `count` one-row files, which is enough for a compaction to be due. */
export async function tableOfSmallFiles(location, options, count = 14) {
  const table = await createTable(location, { schema: "id int", ...options });
  for (const id of range(0, count)) await table.append([{ id }]);
  return table;
}

export const liveFiles = async (table) => (await table.scan().plan()).filesRead;

export const compactions = async (table) =>
  (await table.history()).filter(({ operation }) => operation === "optimize").length;
