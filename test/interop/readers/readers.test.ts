import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createTable } from "../../../src/index.js";
import { allTypeRows, allTypes } from "../../support/all-types.js";
import { canonical, pythonEnvironment, PythonPeer } from "../../support/python.js";
import { liveFiles, SAMPLED_IDS, splicedTable } from "../../support/spliced.js";
import { byId, FORMATS, MODES, orders, ORDERS, WRITERS } from "../../support/tables.js";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

let peer, folder;
beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "varve-test-"));
  // They have an environment of their own, since Daft would hold the other peers' pyarrow back.
  peer = new PythonPeer(pythonEnvironment("readers", beside("requirements.txt")), beside("readers.py"));
});
afterAll(async () => {
  await peer?.close();
  rmSync(folder, { recursive: true });
});

const READERS = ["polars", "daft", "duckdb"];
const read = async (reader, { format = null, location }, ids?) =>
  byId(await peer.call("read", { reader, format, location, ids }));
// Polars has no type for a UUID, and gives its bytes.
const asReadBy = (reader) => (row) =>
  reader === "polars" && row.key ? { ...row, key: `0x${row.key.replaceAll("-", "")}` } : row;

const setups = FORMATS.flatMap((format) => Object.keys(WRITERS).map((writer) => [format, writer]));

describe.each(setups)("every type, in %s, from the %s writer", (format, writer) => {
  // A table with a `fixed` column never uses DuckDB's writer.
  const types = Object.fromEntries(
    Object.entries(allTypes(format)).filter(([name]) => writer === "memory" || name !== "digest"),
  );
  // DuckDB's writer gives this decimal 16 bytes, where 9 would do.
  const schema = { ...types, padded: "decimal(20,2)" };
  const rows = allTypeRows(types).map((row, index) => ({
    ...row,
    padded: ["999999999999999999.99", "-0.01", null][index],
  }));
  let table;
  beforeAll(async () => {
    table = await createTable(join(folder, format, writer), {
      format,
      schema,
      timestamps: "string",
      properties: WRITERS[writer](format),
    });
    await table.append(rows);
  });

  it.each(READERS)("is read by %s", async (reader) => {
    expect(await read(reader, table)).toEqual(canonical(rows).map(asReadBy(reader)));
  });
});

describe.each(MODES)("deletes and updates in $name", ({ name, format, properties }) => {
  const rows = orders(0, 30).map((row) => ({ ...row, tags: [`t${row.id}`], counts: new Map([["n", row.id]]) }));
  let table;
  beforeAll(async () => {
    const schema = { ...ORDERS, tags: "list<string>", counts: "map<string, int>" };
    // A Delta table is then read from a checkpoint and a commit.
    const checkpoints = format === "delta" && { "delta.checkpointInterval": 2 };
    const options = { format, schema, partitionBy: ["customer"], properties: { ...properties, ...checkpoints } };
    table = await createTable(join(folder, name.replace(/\W+/g, "-")), options);
    await table.append(rows);
    await table.delete({ where: "id % 5 = 0" });
    await table.update({ set: { amount: "0.00" }, where: "id = 7" });
  });

  // Daft refuses deletion vectors, whoever wrote them.
  it.each(READERS.filter((reader) => reader !== "daft" || !name.includes("vectors")))(
    "are read by %s",
    async (reader) => {
      const left = rows
        .filter(({ id }) => id % 5 !== 0)
        .map((row) => (row.id === 7 ? { ...row, amount: "0.00" } : row));
      expect(await read(reader, table)).toEqual(canonical(left));
    },
  );
});

it.each(FORMATS)("a spliced %s file is read by each", async (format) => {
  const { table, sample } = await splicedTable(format);
  const [file] = await liveFiles(table);
  expect(await read("pyarrow", file, SAMPLED_IDS)).toEqual(canonical(sample));
  for (const reader of READERS)
    expect(await read(reader, table, SAMPLED_IDS), reader).toEqual(canonical(sample).map(asReadBy(reader)));
});
