import { readFileSync } from "node:fs";
import { parquetMetadata } from "hyparquet";
import { describe, expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { literal } from "../../../src/engine/sql/sql-text.js";
import { transformSql } from "../../../src/engine/sql/transform-sql.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";
import { walkFields } from "../../../src/model/types/schema.js";
import { applyTransform } from "../../../src/model/table/transforms.js";
import { isPrimitiveField } from "../../../src/model/types/types.js";
import { parseValue } from "../../../src/model/values/value-text.js";
import { tupleKey } from "../../../src/model/types/values.js";
import { findTable } from "../../../src/table/locate/locate.js";
import { PARTITIONINGS, randomBatches, randomSchema } from "../../support/random-rows.js";
import { filesIn, FORMATS, newTable, WRITERS } from "../../support/tables.js";
import { seedOf } from "../../support/seeds.js";

describe.each(FORMATS)("the two writers of %s files", (format) => {
  it.each(PARTITIONINGS[format].map((terms, seed) => [terms, seedOf(seed)]))(
    "record the same partitions and statistics, partitioned by %j",
    async (partitionBy, seed) => {
      const shape = partitionBy.length > 0 ? { count: 1, size: 20 } : { count: 8, size: 4 };
      // DuckDB leaves out the bounds of some longer values, which is safe.
      const batches = randomBatches(format, partitionBy, { seed, ...shape, maxBytes: 256 });
      const [memory, duckdb] = await Promise.all(
        [
          ["varve", WRITERS.memory],
          ["DuckDB", WRITERS.duckdb],
        ].map(async ([writer, properties]) => {
          const table = await newTable(format, randomSchema(format), { partitionBy, properties: properties(format) });
          for (const batch of batches) await table.append(batch);
          expect(writersOf(table)).toEqual([writer]);
          return recordedFiles(table);
        }),
      );
      expect(memory.length).toBeGreaterThan(1);
      expect(duckdb).toEqual(memory);
    },
  );
});

/** The programs that the data files' footers name. */
function writersOf({ location }) {
  const files = filesIn(location).filter((path) => path.endsWith(".parquet"));
  const footers = files.map((path) => parquetMetadata(new Uint8Array(readFileSync(path)).buffer));
  return [...new Set(footers.map((footer) => footer.created_by.split(" ")[0]))];
}

async function recordedFiles({ location }) {
  const state = await (await findTable(location, {})).format.load();
  const fields = [...walkFields(state.configuration.schema)].map(({ field }) => field).filter(isPrimitiveField);
  const { files } = await state.files(ALL_ROWS);
  const described = files.flatMap((file) =>
    fields.map((field) => {
      const { lower = "none", upper = "none", mayHaveNull, mayHaveValue, mayHaveNaN } = file.statistics(field);
      const facts = [lower, upper, mayHaveNull, mayHaveValue, mayHaveNaN];
      return `from id ${file.statistics(fields[0]).lower}, ${file.rows} rows in ${tupleKey(file.partition)}: ${field.name} ${tupleKey(facts)}`;
    }),
  );
  return described.sort();
}

describe("partition transforms, in JavaScript and in SQL", () => {
  async function expectBoth(transform, spelled, text, resultType, expected) {
    const { type } = parseSchema({ column: spelled })[0];
    const value = parseValue(type, text);
    const query = `SELECT ${transformSql(transform, type, literal(type, value))}`;
    const [[inSql]] = await withSession(undefined, (session) => session.rows(query, [resultType ?? type]));
    expect([applyTransform(transform, type, value), inSql]).toEqual([expected, expected]);
  }

  it.each([
    ["int", "34", 2017239379],
    ["long", "34", 2017239379],
    ["decimal(4,2)", "14.20", -500754589],
    ["date", "2017-11-16", -653330422],
    ["time", "22:31:08", -662762989],
    ["timestamp", "2017-11-16T22:31:08", -2047944441],
    ["timestamp", "2017-11-16T22:31:08.000001", -1207196810],
    ["timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810],
    ["timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810],
    ["timestamptz_ns", "2017-11-16T14:31:08.000001001-08:00", -1207196810],
    ["string", "iceberg", 1210000089],
    ["uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340],
    ["fixed(4)", "00010203", -188683207],
    ["binary", "00010203", -188683207],
  ])("hash %s %s as the specification does", (type, text, hash) => {
    const count = 2 ** 31 - 1;
    return expectBoth({ kind: "bucket", count }, type, text, { kind: "int" }, (hash & count) % count);
  });

  it("hash the decimal -1.28 as the one byte 0x80", () => {
    const bucket = { kind: "bucket", count: 2 ** 31 - 1 };
    const expected = applyTransform(bucket, { kind: "binary" }, Uint8Array.of(0x80));
    return expectBoth(bucket, "decimal(6,2)", "-1.28", { kind: "int" }, expected);
  });

  it.each(["year", "month", "day", "hour"])("put the last moment before 1970 in %s -1", async (kind) => {
    const result = { kind: kind === "day" ? "date" : "int" };
    await expectBoth({ kind }, "timestamptz", "1969-12-31T23:59:59.999999Z", result, -1);
    await expectBoth({ kind }, "timestamp_ns", "1969-12-31T23:59:59.999999999", result, -1);
    await expectBoth({ kind }, "timestamptz_ns", "1969-12-31T23:59:59.999999999Z", result, -1);
  });

  it.each([
    ["int", "-1", 10, -10],
    ["long", "1", 10, 0n],
    ["decimal(4,2)", "10.65", 50, 1050n],
    ["decimal(38,38)", `-0.${"1".repeat(38)}`, 10, -BigInt(`${"1".repeat(36)}20`)],
    ["string", "e\u0301🧊x", 1, "e"],
    ["binary", "0102030405", 3, Uint8Array.of(1, 2, 3)],
  ])("truncate %s %s to a width of %i", (type, text, width, expected) =>
    expectBoth({ kind: "truncate", width }, type, text, undefined, expected),
  );
});
