import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, inject, it } from "vitest";
import { openTable, writeTable } from "../../src/index.js";
import { PARQUET_TYPES } from "../support/parquet-types.js";
import { canonical, PythonPeer } from "../support/python.js";
import { tempFolder } from "../support/tables.js";

let pyarrow;
beforeAll(() => {
  pyarrow = new PythonPeer(inject("python"), fileURLToPath(new URL("parquet-types.py", import.meta.url)));
});
afterAll(() => pyarrow?.close());

/** The rows of a new table made from the file. Version 3 of Iceberg has the most types. */
async function load(file) {
  const location = join(tempFolder(), "table");
  await writeTable(location, { file }, { format: "iceberg", properties: { "format-version": 3 } });
  return canonical(await (await openTable(location, { timestamps: "string" })).scan().toArray());
}

const judged = PARQUET_TYPES.filter(({ judges }) => judges.includes("pyarrow"));

it.each(judged.map((entry) => [entry.name, entry]))("pyarrow reads %s as the table of types says", async (_, entry) => {
  expect(await pyarrow.call("read", { file: entry.write() })).toEqual(entry.rows);
});

it("loads the values of columns whose types Arrow keeps only as hints", async () => {
  const file = join(tempFolder(), "hinted.parquet");
  await pyarrow.call("write_hinted", { file });
  const times = { seconds: "1970-01-01T00:00:01Z", day: "1970-01-02", duration: 1500 };
  expect(await load(file)).toEqual([{ dictionary: "a", large: ["a"], pair: [1, 2], wide: "1.5", ...times }]);
});

const CORPUS = process.env.VARVE_PARQUET_TESTING;

/** Files that are damaged on purpose. */
const LEFT_OUT = /corrupt|malformed/;

/** The words of each refusal. */
const REFUSED = {
  "byte_stream_split_extended.gzip.parquet": /column "float16_byte_stream_split" of .*byte_stream_split_extended/,
  "large_string_map.brotli.parquet": /Column "arr.key" of .*large_string_map.* more than 1 GiB/,
};

/** Where pyarrow is no judge, the values that the corpus itself states. */
const STATED = {
  "incorrect_map_schema.parquet": [
    {
      my_map: [
        ["parent", "another"],
        ["name", "report"],
      ],
    },
  ],
  "int96_from_spark.parquet": [
    ...["2024-01-01T20:34:56.123456", "2024-01-01T01:00:00", "9999-12-31T03:00:00", "2024-12-30T23:00:00"],
    ...[null, "+290000-12-30T23:00:00"],
  ].map((a) => ({ a })),
};

describe.skipIf(!CORPUS)("data/ of apache/parquet-testing, in the folder that VARVE_PARQUET_TESTING names", () => {
  const names = (CORPUS ? readdirSync(CORPUS, { recursive: true, encoding: "utf8" }) : []).filter(
    (name) => /\.parquet(\.encrypted)?$/.test(name) && !LEFT_OUT.test(name),
  );

  it.each(names.filter((name) => name.endsWith(".encrypted")))("%s is refused", async (name) => {
    const loading = writeTable(join(tempFolder(), "table"), { file: join(CORPUS, name), fileFormat: "parquet" });
    await expect(loading).rejects.toThrow(`${name} is encrypted`);
  });

  it.each(names.filter((name) => name.endsWith(".parquet")))(
    "%s loads exactly, or is refused by name",
    async (name) => {
      const file = join(CORPUS, name);
      if (REFUSED[name]) return expect(load(file)).rejects.toThrow(REFUSED[name]);
      const texts = (rows) => rows.map((row) => JSON.stringify(row, (_, it) => (Object.is(it, -0) ? "-0" : it))).sort();
      expect(texts(await load(file))).toEqual(texts(STATED[name] ?? (await pyarrow.call("read", { file }))));
    },
  );
});
