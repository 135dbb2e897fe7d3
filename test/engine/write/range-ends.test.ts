import { describe, expect, it } from "vitest";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { findTable } from "../../../src/table/locate/locate.js";
import { FORMATS, newTable, rowsOf, WRITERS } from "../../support/tables.js";

const LAST = 2n ** 63n - 1n;
const LAST_MICROSECOND = "+294247-01-10T04:00:54.775807";

async function recordedFiles({ location }) {
  const state = await (await findTable(location, {})).format.load();
  const column = state.configuration.schema[1];
  return (await state.files(ALL_ROWS)).files.map((file) => ({ ...file.statistics(column), partition: file.partition }));
}

describe.each(Object.keys(WRITERS))("the ends of a range, through the %s writer", (writer) => {
  const tableOf = (format, type, partitionBy = []) =>
    newTable(
      format,
      { id: "int", at: type },
      { partitionBy, properties: { ...WRITERS[writer](format), ...(format === "iceberg" && { "format-version": 3 }) } },
    );

  it.each([
    ["timestamp", LAST_MICROSECOND, LAST, 106_751_991],
    ["timestamp_ns", "2262-04-11T23:47:16.854775807", LAST, 106_751],
    ["timestamp_ns", "1677-09-21T00:12:43.145224193", -LAST, -106_752],
  ])("the %s %s, which DuckDB takes for infinity, has its bounds and its day", async (type, at, ticks, day) => {
    const table = await tableOf("iceberg", type, ["day(at)"]);
    await table.append([{ id: 1, at }]);
    expect(await recordedFiles(table)).toMatchObject([{ lower: ticks, upper: ticks, partition: [day] }]);
    expect(await rowsOf(table)).toEqual([{ id: 1, at }]);
  });

  it.each(FORMATS)("the first hours of microseconds are refused by column in %s", async (format) => {
    const table = await tableOf(format, "timestamp");
    await expect(table.append([{ id: 1, at: "-290308-12-21T23:59:59.999999" }])).rejects.toThrow(/column "at"/);
    const rows = [{ id: 1, at: "-290308-12-22T00:00:00" }];
    await table.append(rows);
    expect(await rowsOf(table)).toEqual(rows);
  });

  it("an hour that does not fit 32 bits is refused", async () => {
    const table = await tableOf("iceberg", "timestamp", ["hour(at)"]);
    await expect(table.append([{ id: 1, at: LAST_MICROSECOND }])).rejects.toThrow(/too far from 1970 for .* partition/);
  });
});
