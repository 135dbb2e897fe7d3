import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, inject, it } from "vitest";
import { connect, openTable, writeTable } from "../../src/index.js";
import { KEYED_ROWS, keyedExport } from "../support/exports.js";
import { PythonPeer } from "../support/python.js";
import { byId, rowsOf, tempFolder } from "../support/tables.js";

let peer;
beforeAll(() => {
  peer = new PythonPeer(inject("python"), fileURLToPath(new URL("exports.py", import.meta.url)));
});
afterAll(() => peer?.close());

it("pyarrow reads every value from the names of an export's folders", async () => {
  expect(byId(await peer.call("read_folder", { path: await keyedExport() }))).toEqual(KEYED_ROWS);
});

it("openpyxl reads an exported workbook, in which text is still text", async () => {
  const path = join(tempFolder(), "out.xlsx");
  const cells = {
    "'=1+1'": "s =1+1",
    "'007'": "s 007",
    "' _x000D_' || chr(13) || chr(1)": "s  _x000D_\r\x01",
    "[1, 2]": "s [1,2]",
    "1234567890123456": "s 1234567890123456",
    "12.50": "n 12.5",
    "0.1::DOUBLE + 0.2": "n 0.30000000000000004",
    true: "b True",
    "DATE '1900-03-01'": "d 1900-03-01 00:00:00",
    "TIMESTAMPTZ '2024-02-29 14:14:15.678+01'": "d 2024-02-29 13:14:15.678000",
    "TIME '08:30:00'": "d 08:30:00",
  };
  const select = Object.keys(cells).map((sql, index) => `${sql} AS "=${index}"`);
  await (await connect()).sql(`COPY (SELECT ${select.join(", ")}) TO '${path}' (INEXACT_AS_TEXT)`);
  const header = select.map((_, index) => `s =${index}`);
  expect(await peer.call("read_workbook", { path })).toEqual([header, Object.values(cells)]);
});

describe.each(["openpyxl", "xlsxwriter"])("a workbook from %s", (writer) => {
  async function load(options) {
    const [path, location] = [join(tempFolder(), "in.xlsx"), join(tempFolder(), "table")];
    await peer.call(`write_${writer}`, { path, is_1904: false, formula: null, ...options });
    await writeTable(location, { file: path });
    return rowsOf(await openTable(location, { timestamps: "string" }));
  }

  it.each([false, true])("loads exactly (1904: %s)", async (is_1904) => {
    const times = { day: "2024-02-29", at: "2024-02-29T13:14:15.678", clock: "08:30:00", span: "36:00:00" };
    expect(await load({ is_1904 })).toEqual([{ id: 1n, name: "Zoë 😀", ...times, share: 0.125, paid: true }]);
  });

  it("is refused if a formula was never computed", async () => {
    await expect(load({ formula: "=1+1" })).rejects.toThrow("cell A4 has a formula with no saved value");
  });
});
