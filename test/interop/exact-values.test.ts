import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Table, tableFromIPC, tableToIPC } from "apache-arrow";
import { afterAll, beforeAll, describe, expect, inject, it } from "vitest";
import { arrowColumns } from "../../src/engine/arrow/arrow-reader.js";
import { openTable, writeTable } from "../../src/index.js";
import { formatType } from "../../src/model/types/types.js";
import { ODD_PATHS, ODD_ROWS, oddlyNamedTable } from "../support/odd-names.js";
import { canonical, PythonPeer } from "../support/python.js";
import { filesIn, tempFolder, WRITERS } from "../support/tables.js";

let peer;
beforeAll(() => {
  peer = new PythonPeer(inject("python"), fileURLToPath(new URL("exact_values.py", import.meta.url)));
});
afterAll(() => peer?.close());

const readExactly = (path) => peer.call("read_exactly", { path });
const dataFiles = (location) => filesIn(location).filter((file) => file.endsWith(".parquet"));

/** Only Iceberg 3 has a type for each of Arrow's that a table can hold. */
const ICEBERG_3 = { format: "iceberg", properties: { "format-version": 3 } };

describe("Arrow data from pyarrow", () => {
  it.each([
    ["whole, by DuckDB", false, 0],
    ["sliced, by the writer in JavaScript", true, 1],
  ])("is written %s, and comes back as Arrow and as Parquet with every value exact", async (_, fixed, start) => {
    const folder = tempFolder();
    const [given, location, returned, exported] = ["in.arrows", "table", "out.arrows", "out.parquet"].map((name) =>
      join(folder, name),
    );
    await peer.call("write_held", { path: given, fixed });
    const expected = (await readExactly(given)).map(([name, values]) => [name, values.slice(start)]);

    const data = tableFromIPC(readFileSync(given)).slice(start);
    // The schema is given, because a table that is made from the data would have no nanoseconds.
    const types = arrowColumns(data).map(({ name, type }) => [
      name,
      formatType(type).replace(/\b(void|byte|short)\b/g, "int"),
    ]);
    await writeTable(location, data, { ...ICEBERG_3, schema: Object.fromEntries(types) });
    expect(await readExactly(dataFiles(location)[0])).toEqual(expected);

    const scan = (await openTable(location)).scan();
    const batches = [];
    for await (const batch of scan.batches()) batches.push(batch);
    writeFileSync(returned, tableToIPC(new Table(batches)));
    expect(await readExactly(returned)).toEqual(expected);

    await scan.toFile(exported);
    expect(await readExactly(exported)).toEqual(expected);
  });

  it("is refused by column where a table cannot hold it", async () => {
    const folder = tempFolder();
    for (const [name, path] of Object.entries(await peer.call("write_not_held", { folder }))) {
      const location = join(folder, "table");
      const error = await writeTable(location, tableFromIPC(readFileSync(path)), ICEBERG_3).catch((failure) => failure);
      expect.soft(`${error.code}: ${error.message}`, name).toMatch(/^(INVALID_INPUT|UNSUPPORTED): .*olumn "culprit/);
      expect(existsSync(location) ? filesIn(location) : [], name).toEqual([]);
    }
  });
});

it.each(Object.keys(WRITERS))(
  "pyarrow finds a table's own names in what the %s writer and an export write",
  async (writer) => {
    const table = await oddlyNamedTable("iceberg", { properties: WRITERS[writer]("iceberg") });
    await table.append(ODD_ROWS);
    const exported = join(tempFolder(), "out.parquet");
    await table.scan().toFile(exported);
    const paths = ODD_PATHS.map((path) => path.join("."));
    for (const path of [dataFiles(table.location)[0], exported])
      expect(await peer.call("read_layout", { path })).toEqual({
        schema: paths,
        chunks: paths,
        rows: canonical(ODD_ROWS),
      });
  },
);
