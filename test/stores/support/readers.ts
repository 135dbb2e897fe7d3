import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, inject } from "vitest";
import { createTable } from "../../../src/index.js";
import { PythonPeer } from "../../support/python.js";
import { byId, ORDERS, orders, tempFolder } from "../../support/tables.js";

/** Starts delta-rs and PyIceberg for the tests of one file. */
export function useReaders() {
  let peer;
  beforeAll(() => {
    peer = new PythonPeer(inject("python"), fileURLToPath(new URL("readers.py", import.meta.url)));
  });
  afterAll(() => peer?.close());
  const call = (name, args) => peer.call(name, args);

  /** The rows that the format's peer reads from `files`: `[path in the table, bytes]`, fetched without Varve. */
  async function readCopy({ format, location: original }, files) {
    const location = tempFolder();
    for await (const [path, bytes] of files) {
      mkdirSync(dirname(join(location, path)), { recursive: true });
      writeFileSync(join(location, path), bytes);
    }
    return byId(await call(`${format}_read`, format === "delta" ? { location } : { location, original }));
  }
  return { call, readCopy };
}

/** A table with partition values that need escaping, and a rewritten file. Gives it with its rows. */
export async function tableToRead(location, format, storage) {
  const table = await createTable(location, { format, schema: ORDERS, partitionBy: ["customer"], storage });
  const rows = orders(0, 4).map((row) => ({ ...row, customer: ["a/b c:d", "é+%;"][row.id % 2] }));
  await table.append(rows);
  await table.delete({ where: "id = 0" });
  return { table, rows: rows.slice(1) };
}
