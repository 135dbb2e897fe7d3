import * as arrow from "apache-arrow";
import { join } from "node:path";
import { expect, it } from "vitest";
import { arrowColumns, readArrow } from "../../../src/engine/arrow/arrow-reader.js";
import { openTable, writeTable } from "../../../src/index.js";
import { BATCH_BYTES } from "../../../src/model/values/batches.js";
import { newTable, tempFolder } from "../../support/tables.js";

// Every Arrow type is tried against pyarrow in the interoperability suite. This is what pyarrow would not make.

const tableOf = (data) => new arrow.Table({ culprit: new arrow.Vector([data]) });
const read = (table) => [...readArrow(table, arrowColumns(table))];
const ints = (...values) => arrow.vectorFromArray(values, new arrow.Int32()).data[0];
const listOf = (...offsets) =>
  arrow.makeData({
    type: new arrow.List(new arrow.Field("item", new arrow.Int32(), true)),
    valueOffsets: offsets,
    child: ints(1, 2),
  });

it.each([
  ["a list that ends past its items", listOf(0, 3)],
  ["a list that ends before it starts", listOf(2, 1)],
  ["text that ends past its bytes", arrow.makeData({ type: new arrow.Utf8(), valueOffsets: [0, 2], data: [97] })],
  ["too few integers", arrow.makeData({ type: new arrow.Int32(), length: 2, data: [1] })],
  ["too few longs", arrow.makeData({ type: new arrow.Int64(), length: 2, data: BigInt64Array.of(1n) })],
  [
    "an index past its dictionary",
    arrow.makeData({
      type: new arrow.Dictionary(new arrow.Int32(), new arrow.Int8()),
      data: Int8Array.of(2),
      dictionary: new arrow.Vector([ints(1, 2)]),
    }),
  ],
])("refuses %s by column", (_, data) => {
  expect(() => read(tableOf(data))).toThrow(
    expect.objectContaining({ code: "INVALID_INPUT", message: expect.stringContaining('"culprit') }),
  );
});

it("ends a batch of large values early", () => {
  const value = new Uint8Array(BATCH_BYTES / 2);
  const batches = read(tableOf(arrow.vectorFromArray(Array(5).fill(value), new arrow.Binary()).data[0]));
  expect(batches.map((batch) => batch.length)).toEqual([2, 2, 1]);
});

it("keeps apart Arrow names that differ only in case", async () => {
  const rows = [{ a: 1, A: 2, s: { x: 3, X: 4 } }];
  const location = join(tempFolder(), "table");
  await writeTable(location, arrow.tableFromJSON(rows), { format: "iceberg" });
  const table = await openTable(location);
  await table.append(table.scan().batches());
  expect(await table.scan().toArray()).toEqual([...rows, ...rows]);
  await expect(writeTable(join(tempFolder(), "table"), arrow.tableFromJSON(rows))).rejects.toThrow(
    "ignores letter case",
  );
  const single = await newTable("iceberg", { a: "double" });
  await expect(single.append(arrow.tableFromJSON([{ a: 1, A: 2 }]))).rejects.toThrow('column "a" twice');
});
