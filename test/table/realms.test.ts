import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { FORMATS, newTable, rowsOf } from "../support/tables.js";

it.each(FORMATS)("%s takes values from another realm, and copies a row that a stream reuses", async (format) => {
  const table = await newTable(format, "id int, at timestamptz, bytes binary, tags map<string, int>");
  const stream = runInNewContext(`(function* () {
    const row = { at: new Date(0), bytes: new Uint8Array(1), tags: new Map() };
    for (const id of [1, 2]) {
      row.id = row.bytes[0] = row.at.setTime(id);
      row.tags.set("n", id);
      yield row;
    }
  })()`);
  await table.append(stream);
  expect(await rowsOf(table)).toEqual(
    [1, 2].map((id) => ({ id, at: new Date(id), bytes: Uint8Array.of(id), tags: new Map([["n", id]]) })),
  );
});
