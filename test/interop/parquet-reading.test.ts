import { describe, expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { tableOf } from "../support/parquet-files.js";
import { formatsWith, PARQUET_TYPES } from "../support/parquet-types.js";
import { canonical } from "../support/python.js";
import { newTable, rowsOf } from "../support/tables.js";
import { typesOf } from "../engine/sources/support.js";

describe.each(PARQUET_TYPES.map((entry, index) => [entry.name, entry, index]))("%s", (_, entry, index) => {
  const { type, schema, rows, refusal, count } = entry;
  const formats = formatsWith(type);
  // Both formats share the reader, so each road takes one of them in turn.
  const formatFor = (road) => formats[(index + road) % formats.length];
  const expectRefusal = async (work, code) => {
    const error = await work.catch((failure) => failure);
    expect(error.code, String(error.message)).toBe(code);
    for (const words of [/other\.parquet/, /column "(v|nested[.\w]*)"/i, refusal]) expect(error.message).toMatch(words);
  };

  it(refusal ? "is refused in a loaded file" : "is loaded exactly", async () => {
    const [format, file] = [formatFor(0), entry.write()];
    const properties = type.endsWith("_ns") ? { "format-version": 3 } : {};
    const table = await newTable(format, schema, { properties });
    if (refusal) return expectRefusal(table.append({ file }), "INVALID_INPUT");
    await table.append({ file });
    expect(canonical(await rowsOf(await openTable(table.location, { timestamps: "string" })))).toEqual(rows);
    expect(await typesOf(file)).toEqual(entry.inferred);
  });

  if (entry.loadOnly) return;
  it(refusal ? "is refused in a table's file" : "is read exactly from a table's file", async () => {
    const table = await tableOf(formatFor(1), schema, entry.write(), { rows: count });
    if (refusal) return expectRefusal(rowsOf(table), "CORRUPT_TABLE");
    expect(canonical(await rowsOf(table))).toEqual(rows);
  });
});
