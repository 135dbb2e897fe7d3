import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { engine, withSession } from "../../../support/runtime.js";
import { bindFilter } from "../../../../src/engine/expression/filter.js";
import { textLiteral } from "../../../../src/engine/sql/sql-text.js";
import { writeCheckpoint } from "../../../../src/formats/delta/commit/checkpoint-writer.js";
import { mayMatchSql } from "../../../../src/formats/delta/checkpoint/data-skipping-sql.js";
import { FileStatistics } from "../../../../src/formats/delta/files/statistics.js";
import { fileMayMatch } from "../../../../src/model/table/pruning.js";
import { parseValue } from "../../../../src/model/values/value-text.js";
import { compareValues } from "../../../../src/model/types/values.js";
import { LocalStore } from "../../../../src/storage/local-store.js";
import { nameOf } from "../../../../src/storage/location.js";
import { range, tempFolder } from "../../../support/tables.js";
import { add, field, filesOf, lake, metaData, protocol, remove } from "../support.js";
import { runsOf, seedOf } from "../../../support/seeds.js";
import { parquetQueries } from "../../../../src/runtime/parquet-queries.js";

const queries = parquetQueries(engine, new LocalStore());

const LONG = "k".repeat(31);
const TIMES = ["2024-03-01T00:00:00", "2024-03-01T00:00:00.000999", "2024-03-01T08:00:00", "1969-12-31T23:59:59.9995"];

/** For each type, values to ask for, and further bounds as sound and unsound writers spell them. */
const SAMPLES = {
  integer: [
    ["-3", "0", "7", "2147483647"],
    ["7.0", "6.5", "1e1", '"7"', '"07"', "2147483648", "true", "[7]"],
  ],
  long: [
    ["-1", "9007199254740992", "9007199254740993"],
    ["9.007199254740993e15", "18446744073709551616", '" 1"'],
  ],
  date: [
    ["1582-10-10", "2024-02-29", "2024-03-01", "9999-12-31"],
    ['"2023-02-29"', '"2024-3-1"', "19783"],
  ],
  timestamp_ntz: [TIMES, ['"2024-03-01T00:00:00.000Z"', '"2024-03-01T00:00:00+08:00"', '"2024-03-01"']],
  timestamp: [
    [...TIMES, "1970-06-01T00:44:30"].map((time) => `${time}Z`),
    ['"2024-03-01T00:00:00.000-08:00"', '"1970-06-01T00:00:00.000-00:44"', '"1970-01-01T00:00:00.000Z"'],
  ],
  string: [
    ["", "7", "a", "b'", "é", "\uffff", "😀", 'q"\\', "n\0l", LONG, `${LONG}a`, `${LONG}aé`, `${LONG}a😀`, `${LONG}b`],
    ["7", '"\\ud83d"', ...["\ufffd", "\x7f", "?\ufffd", "\u{10ffff}"].map((mark) => `"${LONG}a${mark}"`)],
  ],
};

describe.each(Object.entries(SAMPLES))("data skipping on %s", (type, [values, odd]) => {
  test.each(["statistics", "partition values"])("by %s drops only files that pruning drops", async (source) => {
    const name = "a/~'b";
    const isPartition = source === "partition values";
    const bounds = [...values.map((it) => (/integer|long/.test(type) ? it : JSON.stringify(it))), ...odd, "null"];
    const stats = bounds.flatMap((min) =>
      bounds.map((max) => `{"minValues":{"${name}":${min}},"maxValues":{"${name}":${max}}}`),
    );
    const records = isPartition
      ? [...values, null].map((value) => ({ partitionValues: { [name]: value } }))
      : [...stats, stats[0].slice(0, -3), "[]", "", null].map((text) => ({ stats: text }));
    const t = lake();
    const table = metaData({
      fields: [field(name, type), field("n", "long")],
      partitionColumns: isPartition ? [name] : [],
    });
    const features = { readerFeatures: ["timestampNtz"], writerFeatures: ["timestampNtz"] };
    await t.write(0, protocol(3, 7, features), table, ...records.map((record, index) => add(`${index}`, record)));
    const state = await t.format.load();
    const [files, column] = [await filesOf(state), state.configuration.schema[0]];

    const value = fc.constantFrom(...values.map((text) => parseValue(column.type, text)));
    const leaf = fc
      .oneof(
        { weight: 5, arbitrary: fc.record({ op: fc.constantFrom("=", "!=", "<", "<=", ">", ">="), value }) },
        fc.record({
          op: fc.constant("in"),
          values: fc.array(value, { maxLength: 3 }).map((it) => it.sort(compareValues)),
        }),
        fc.record({ op: fc.constantFrom("isNull", "notNull") }),
      )
      .map((it) => ({ ...it, field: column }));
    const joined = (term) => fc.record({ op: fc.constantFrom("and", "or"), terms: fc.array(term, { maxLength: 3 }) });
    const predicates = fc.sample(fc.oneof(leaf, joined(fc.oneof(leaf, leaf, joined(leaf)))), {
      seed: seedOf(1),
      numRuns: runsOf(40),
    });

    const shape = '[{"path":"VARCHAR","stats":"VARCHAR","partitionValues":"MAP(VARCHAR, VARCHAR)"}]';
    const adds = `SELECT unnest(from_json(${textLiteral(JSON.stringify(files.map((it) => it.action.record)))}, '${shape}')) AS add`;
    const conditions = predicates.map((predicate) => mayMatchSql(predicate, state.metadata, queries.sql) ?? "true");
    const verdicts = await withSession(undefined, (session) =>
      session.rows(
        `SELECT ${conditions.join(", ")} FROM (${adds})`,
        conditions.map(() => ({ kind: "boolean" })),
      ),
    );
    const lost = predicates.flatMap((predicate, asked) =>
      files
        .filter((file, index) => !verdicts[index][asked] && fileMayMatch(predicate, file))
        .map((file) => [conditions[asked], file.action.record]),
    );
    expect(lost).toEqual([]);
    expect(verdicts.flat().includes(false)).toBe(true);
  });
});

describe("a large checkpoint", () => {
  const COUNT = 20_010;
  const statsOf = (id) => JSON.stringify({ numRecords: 1, minValues: { id }, maxValues: { id } });
  const deletionVector = { storageType: "i", pathOrInlineDv: "x", sizeInBytes: 1, cardinality: 1 };
  const marked = { stats: statsOf(5), deletionVector, tags: { k: "v" }, baseRowId: 9 };

  async function largeTable(configuration = {}) {
    const t = lake({ store: new LocalStore(), root: tempFolder(), parquetQueries: queries });
    const adds = range(0, COUNT).map((id) => add(`d/f${id}`, id === 5 ? marked : { stats: statsOf(id) }));
    await t.write(
      0,
      protocol(),
      metaData({ configuration }),
      ...adds,
      add("d/a%20b", { stats: statsOf(99) }),
      add("bare"),
    );
    await writeCheckpoint(await t.format.load(), t.clock.now);
    return t;
  }

  /** The plan, and how many files' statistics were looked at in JavaScript. */
  async function plan(state, where) {
    const { predicate } = await withSession(undefined, (session) =>
      bindFilter(session, where, state.configuration.schema),
    );
    const looks = vi.spyOn(FileStatistics.prototype, "column");
    onTestFinished(() => looks.mockRestore());
    looks.mockClear();
    const { files, skipped } = await state.files(predicate);
    return { files, skipped, names: files.map((file) => nameOf(file.location)), looks: looks.mock.calls.length };
  }

  test("is planned from the few files that pass, beside what later commits did", async () => {
    const t = await largeTable();
    const removals = ["d/f4", `${t.at(0).replace(/_delta_log.*/, "")}d/f900`, "d/%61%20b"].map((path) => remove(path));
    await t.write(1, ...removals, add("d/f901", { stats: statsOf(3) }), add("d/f6", { stats: statsOf(902) }));
    const state = await t.open().load();
    const few = await plan(state, "id BETWEEN 3 AND 7");
    expect(few.names).toEqual(["f3", "f5", "f7", "bare", "f901"]);
    expect(few.skipped).toBe(COUNT + 2 - 3 - 5);
    expect(few.files[1].action.record).toMatchObject(marked);
    expect(few.looks).toBeLessThan(20);
    expect((await plan(state, "id > 7")).names).toHaveLength(COUNT - 8 - 2 + 2);

    // With a damaged page, the commits stand in for it.
    const checkpoint = t.at(0, "checkpoint.parquet");
    writeFileSync(checkpoint, readFileSync(checkpoint).fill(0xff, 5000, 200_000));
    expect(await plan(state, "id BETWEEN 3 AND 7")).toMatchObject({ names: few.names, skipped: few.skipped });
  });

  test("keeps the typed statistics of files that have no others", async () => {
    const t = await largeTable({ "delta.checkpoint.writeStatsAsStruct": "true" });
    const checkpoint = textLiteral(t.at(0, "checkpoint.parquet"));
    const stats = "CASE WHEN add.path != 'd/f5' THEN add.stats END";
    const rows = `SELECT * REPLACE (CASE WHEN add IS NOT NULL THEN struct_update(add, stats := ${stats}) END AS add)`;
    await withSession(undefined, (session) => session.run(`COPY (${rows} FROM ${checkpoint}) TO ${checkpoint}`));
    await t.deleteCommits(1);
    const { names, files } = await plan(await t.open().load(), "id = 5");
    expect([names, files[0].rows]).toEqual([["f5", "bare"], 1]);
  });
});
