import { describe, expect, it } from "vitest";
import { FORMATS, idsOf, newTable, rowsOf, WRITERS } from "../../support/tables.js";

describe.each(FORMATS)("%s text that starts with U+FEFF", (format) => {
  it.each(Object.keys(WRITERS))("keeps it in the partitions and bounds of the %s writer", async (writer) => {
    const options = { partitionBy: ["kind"], properties: WRITERS[writer](format) };
    const table = await newTable(format, { id: "int", kind: "string", text: "string" }, options);
    const rows = [
      { id: 0, kind: "\ufeffa", text: "\ufeffb" },
      { id: 1, kind: "a", text: "b" },
    ];
    await table.append(rows);
    expect(await rowsOf(table)).toEqual(rows);
    expect(await idsOf(table, "text = '\ufeffb'")).toEqual([0]);
  });
});
