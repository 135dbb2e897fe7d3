import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Table as ArrowTable, makeData, makeVector, Utf8, vectorFromArray } from "apache-arrow";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError, openTable, sql, writeTable } from "../../../src/index.js";
import { runsOf, seedOf } from "../../support/seeds.js";
import { filesIn, FORMATS, idsOf, MANY, newTable, racing, range, rowsOf, tempFolder } from "../../support/tables.js";

function fileOf(name, text) {
  const path = join(tempFolder(), name);
  writeFileSync(path, text);
  return path;
}

function collector() {
  const [rows, errors] = [[], []];
  return { rows, errors, onBadRow: (row, error) => void (rows.push(row), errors.push(error)) };
}

const SCHEMA = { id: "int not null", name: "string not null", n: "int", tags: "list<int>" };

/** Each kind of row, and the column that its error names. A source that cannot spell a kind has a good row instead. */
const KINDS = {
  good: { of: (id) => ({ id, name: `a,"\n${id}`, n: 1, tags: [id] }) },
  misfit: { column: "n", of: (id) => ({ id, name: "a", n: 1.5, tags: [] }) },
  deep: { column: /^tags/, of: (id) => ({ id, name: "a", n: 1, tags: [1, 2 ** 40] }) },
  absent: { column: "name", of: (id) => ({ id, name: null, n: 1, tags: null }) },
  negative: { of: (id) => ({ id, name: "a", n: -1, tags: null }) },
  overflow: { of: (id) => ({ id, name: "a", n: 2 ** 30, tags: null }) },
  unknown: { column: "more", of: (id) => ({ id, name: "a", n: 1, tags: null, more: 1 }) },
  broken: { of: (id) => `{${id}` },
};

const cell = (value) =>
  value === null ? "" : `"${(Array.isArray(value) ? `[${value}]` : String(value)).replaceAll('"', '""')}"`;
const csvLine = (row) => (typeof row === "string" ? row : Object.values(row).map(cell).join());
const jsonLine = (row) => (typeof row === "string" ? row : JSON.stringify(row));
const wide = { id: "int", name: "string", n: "double", tags: "list<long>" };
const typed = async (rows) => {
  const table = await newTable("delta", wide);
  await table.append(rows);
  return table.scan();
};
const asTyped = (row) => ({ ...row, tags: row.tags?.map(BigInt) ?? null });
const UNTYPED = ["unknown", "broken"];

/** `original` is what the callback should get, and `lines` how many lines a row takes, after `header` of them. */
const SOURCES = {
  array: { make: (rows) => rows },
  "stream that reuses its object": {
    async *make(rows) {
      const reused = {};
      for (const row of rows) {
        for (const key in reused) delete reused[key];
        yield typeof row === "string" ? row : Object.assign(reused, row);
      }
    },
  },
  arrow: { lacks: UNTYPED, make: async (rows) => (await typed(rows)).batches(), original: asTyped },
  parquet: {
    lacks: UNTYPED,
    async make(rows) {
      const file = join(tempFolder(), "a.parquet");
      await (await typed(rows)).toFile(file);
      return { file };
    },
    original: asTyped,
  },
  csv: {
    make: (rows) => ({
      file: fileOf("a.csv", `id,name,n,tags\r\n${rows.map((row) => `${csvLine(row)}\r\n\r\n`).join("")}`),
    }),
    original: (row) =>
      typeof row === "string" || row.more
        ? csvLine(row)
        : Object.fromEntries(Object.entries(row).map(([key, value]) => [key, value && cell(value).slice(1, -1)])),
    header: 1,
    lines: (row) => csvLine(row).split("\n").length + 1,
  },
  jsonl: {
    make: (rows) => ({ file: fileOf("a.jsonl", rows.map(jsonLine).join("\n\n")) }),
    original: jsonLine,
    header: 0,
    lines: () => 2,
  },
  json: { lacks: ["broken"], make: (rows) => ({ file: fileOf("a.json", JSON.stringify(rows)) }), original: jsonLine },
};

describe.each(FORMATS)("%s", (format) => {
  test.each(Object.entries(SOURCES))("%s: each row is either written or handed over", async (name, source) => {
    const { lacks = [], original = (row) => row, lines } = source;
    // Iceberg has no constraints.
    const unused = [...lacks, ...(format === "iceberg" ? ["negative", "overflow"] : [])];
    const kinds = Object.keys(KINDS).filter((kind) => !unused.includes(kind));
    const shuffled = fc.array(fc.constantFrom("good", ...kinds), { maxLength: 20 });
    const cases = fc.sample(shuffled, { seed: seedOf(18), numRuns: runsOf(1) });
    for (const [index, drawn] of cases.entries()) {
      const chosen = ["good", ...drawn, ...kinds];
      const rows = chosen.map((kind, id) => KINDS[kind].of(id));
      const table = await newTable(format, SCHEMA);
      if (format === "delta") await table.alter({ addConstraints: { positive: "n * n * n > 0" } });
      const { onBadRow, ...got } = collector();
      const write = ["merge", "append", "overwrite"][(index + name.length + FORMATS.indexOf(format)) % 3];
      const result = await table[write](await source.make(rows), {
        onBadRow,
        ...(write === "merge" && { on: ["id"] }),
      });

      const [good, bad] = [true, false].map((is) =>
        range(0, rows.length).filter((id) => (chosen[id] === "good") === is),
      );
      expect(await rowsOf(table)).toEqual(good.map((id) => rows[id]));
      expect(got.rows).toEqual(bad.map((id) => original(rows[id])));
      expect(result).toMatchObject({ rowsInserted: good.length, rowsRejected: bad.length });
      bad.forEach((id, at) => {
        const [error, { column }] = [got.errors[at], KINDS[chosen[id]]];
        expect(error).toBeInstanceOf(InputError);
        if (lines) expect(error.line).toBe(rows.slice(0, id).reduce((sum, row) => sum + lines(row), source.header + 1));
        else expect(error.row).toBe(id + 1);
        if (column && !(name === "csv" && column === "more")) expect(error.column).toMatch(column);
      });
    }
  });

  test("a callback is awaited, and if it throws nothing is committed", async () => {
    const table = await newTable(format, SCHEMA);
    const files = filesIn(table.location);
    const failure = new Error("full");
    const onBadRow = () => new Promise((_, reject) => setTimeout(reject, 1, failure));
    const rows = [KINDS.good.of(1), KINDS.misfit.of(2)];
    await expect(table.append(rows, { onBadRow })).rejects.toBe(failure);
    await expect(table.merge(rows, { on: ["id"], onBadRow })).rejects.toBe(failure);
    expect(filesIn(table.location)).toEqual(files);
    await expect(table.append(rows, { onBadRow: true })).rejects.toThrow("onBadRow must be a function");
  });

  test("a transaction that runs again hands each row over once", async () => {
    const table = await newTable(format, SCHEMA);
    const { onBadRow, rows } = collector();
    const pair = (id) => [KINDS.good.of(id), KINDS.misfit.of(0)];
    const stream = pair(3).values();
    const work = racing(
      async (tx) => {
        await tx.scan().count();
        for (const source of [pair(1), pair(2), stream]) await tx.append(source, { onBadRow });
      },
      () => table.append([KINDS.good.of(9)]),
    );
    expect(await table.transaction(work)).toMatchObject({ rowsInserted: 3, rowsRejected: 3 });
    expect([work.runs, rows.length]).toEqual([2, 3]);
  });

  test("more bad rows than are held in memory come back whole and in order", async () => {
    const table = await newTable(format, SCHEMA);
    const { onBadRow, rows, errors } = collector();
    const kinds = [KINDS.good, KINDS.broken, KINDS.misfit, KINDS.unknown];
    const given = range(0, 3000).map((id) => kinds[id % 4].of(id));
    if (format === "iceberg") given[6].n = new URL("file:///kept");
    const source = SOURCES[format === "delta" ? "csv" : "stream that reuses its object"];
    const result = await table.append(source.make(given), { onBadRow });
    expect(result).toMatchObject({ rowsInserted: 750, rowsRejected: 2250 });
    expect(rows).toEqual(given.filter((_, id) => id % 4 > 0).map(source.original ?? ((row) => row)));
    if (format === "delta") expect(errors[0].cells).toEqual(["{1"]);
    else expect(errors[4]).toMatchObject({ row: 7, column: "n" });
  });

  test.each(["array", "csv", "stream that reuses its object"])(
    "%s: a transaction never writes a row that it has handed over",
    async (name) => {
      const table = await newTable(format, SCHEMA);
      const { onBadRow, rows } = collector();
      const work = racing(
        async (tx) => {
          await tx.scan().count();
          // The last row is another one in the second run, and is then good.
          const given = [KINDS.good.of(1), KINDS.absent.of(2), KINDS.absent.of(3 + work.runs)];
          const source = SOURCES[name].make(given);
          await (name === "csv" ? tx.merge(source, { on: ["id"], onBadRow }) : tx.append(source, { onBadRow }));
        },
        () => table.alter({ makeOptional: ["name"] }),
      );
      expect(await table.transaction(work)).toMatchObject({ rowsInserted: 2, rowsRejected: 1 });
      expect([rows.map(({ id }) => Number(id)), await idsOf(table)]).toEqual([
        [2, 3],
        [1, 4],
      ]);
    },
  );

  test("a merge rejects a row by what it would do, and leaves its target alone", async () => {
    const table = await newTable(format, SCHEMA);
    await table.append([1, 2].map(KINDS.good.of));
    const { onBadRow, rows, errors } = collector();
    const source = [{ id: 1, n: 7 }, { id: 3, n: 7 }, { n: 7 }, { id: 2, name: null }, { id: 4, name: "d" }];
    const result = await table.merge(source, { on: ["id"], onBadRow });
    expect(result).toMatchObject({ rowsUpdated: 1, rowsInserted: 1, rowsRejected: 3 });
    expect(rows[0]).toBe(source[1]);
    expect(errors.map(({ row, column }) => `${row} ${column}`)).toEqual(["2 name", "3 id", "4 name"]);
    expect(await rowsOf(table)).toMatchObject([{ id: 1, n: 7 }, KINDS.good.of(2), { id: 4 }]);

    const twice = [KINDS.misfit.of(5), KINDS.good.of(1), KINDS.good.of(1)];
    await expect(table.merge(twice, { on: ["id"], onBadRow })).rejects.toMatchObject({ row: 3 });
    const failing = { on: ["id"], onBadRow, whenMatched: [{ update: { name: sql`error('mine')` } }] };
    await expect(table.merge([{ id: 1 }], failing)).rejects.toThrow("mine");
  });

  test("the error for a damaged file has that file", async () => {
    const table = await newTable(format, SCHEMA);
    await table.append([KINDS.good.of(1)]);
    const file = filesIn(table.location).find((path) => path.endsWith(".parquet"));
    truncateSync(file, 20);
    await expect(rowsOf(table)).rejects.toMatchObject({ code: "CORRUPT_TABLE", file });
  });

  test("writes that would delete rows because of bad ones are refused", async () => {
    const table = await newTable(format, SCHEMA);
    await table.append([KINDS.good.of(1)]);
    const [{ onBadRow }, bad] = [collector(), [KINDS.misfit.of(1)]];
    const sync = { on: ["id"], whenNotMatchedBySource: [{ delete: true }], onBadRow };
    await expect(table.merge(bad, sync)).rejects.toThrow("onBadRow does not go with whenNotMatchedBySource");
    await expect(table.overwrite(bad, { onBadRow })).rejects.toThrow("Every row of the source is bad");
    expect(await table.append(bad, { onBadRow })).toMatchObject({ committed: false, rowsRejected: 1 });
    expect(await idsOf(table)).toEqual([1]);
  });
});

test("a constraint that a rival adds meanwhile rejects more rows, and repeats none", async () => {
  const table = await newTable("delta", { id: "int", n: "int" });
  const rival = await openTable(table.location);
  const rows = range(0, MANY).map((id) => ({ id, n: id === 5 ? "x" : id % 4000 }));
  const seen = [];
  const onBadRow = async (row) => {
    if (seen.push(row) === 1) await rival.alter({ addConstraints: { positive: "n > 0" } });
  };
  expect(await table.append(rows.values(), { onBadRow })).toMatchObject({ rowsInserted: MANY - 4, rowsRejected: 4 });
  expect(seen).toEqual([5, 0, 4000, 8000].map((id) => rows[id]));
});

test("a row outside an overwrite's filter is bad, and each file counts its own lines", async () => {
  const table = await newTable("delta", { id: "int", "a.b": "string" });
  const file = fileOf("a.csv", 'Title\n\nid,a.b,\n1,"x",,,\n  \n9,x,\n2,"x"y,\n3,x,stray\n');
  const { onBadRow, rows, errors } = collector();
  await table.overwrite({ file: [file, file] }, { where: "id < 5", onBadRow });
  expect(await idsOf(table)).toEqual([1, 1]);
  expect(errors.map(({ line }) => line)).toEqual([6, 7, 8, 6, 7, 8]);
  expect(rows.slice(3)).toEqual([{ id: "9", "a.b": "x" }, '2,"x"y,', { id: "3", "a.b": "x", column3: "stray" }]);
});

test("map keys that clash or do not fit are their row's fault", async () => {
  const from = await newTable("delta", { id: "int", m: "map<string, int>" });
  await from.append([{ 1: 1 }, { 1: 1, "01": 2 }, { x: 1 }].map((m, id) => ({ id, m })));
  for (const name of ["a.parquet", "a.jsonl", "a.csv"]) {
    const [file, { onBadRow, errors }] = [join(tempFolder(), name), collector()];
    await from.scan().toFile(file);
    const table = await newTable("delta", { id: "int", m: "map<int, int>" });
    await table.append({ file }, { onBadRow });
    expect(await idsOf(table)).toEqual([0]);
    expect(errors.map(({ column }) => column)).toEqual(["m", "m.key"]);
  }
});

test("an Arrow value that cannot be read is its row's fault", async () => {
  const text = makeData({ type: new Utf8(), data: Uint8Array.of(97, 255), valueOffsets: Int32Array.of(0, 1, 2) });
  const data = new ArrowTable({ id: vectorFromArray([1, 2]), name: makeVector(text) });
  const table = await newTable("delta", { id: "int", name: "string" });
  await expect(table.append([data.batches[0]])).rejects.toMatchObject({ row: 2, column: "name" });
  const { onBadRow, rows, errors } = collector();
  await table.append([data.batches[0], data.batches[0]], { onBadRow });
  expect(rows).toEqual([2, 2].map((id) => ({ id, name: "\ufffd" })));
  expect(errors.map(({ row }) => row)).toEqual([2, 4]);
});

test.each([
  ["a.csv", "id,name\n1,a\n2\n3,b\n"],
  ["a.jsonl", '{"id":1,"name":"a"}\n7\n{"id":3,"name":"b"}\n'],
  ["a.jsonl", '{"id":1,"name":"a"}\n{"id":\n{"id":3,"name":"b"}\n'],
])("a new table takes its types from the good rows of %s", async (name, text) => {
  const [location, { onBadRow }] = [join(tempFolder(), "table"), collector()];
  expect(await writeTable(location, { file: fileOf(name, text) }, { onBadRow })).toMatchObject({ rowsRejected: 1 });
  expect(await rowsOf(await openTable(location))).toEqual([
    { id: 1n, name: "a" },
    { id: 3n, name: "b" },
  ]);
});

test.each([
  ["a.csv", "id,more\n1,2\n", { column: "more" }],
  ["a.csv", 'id,name\n1,a\n2,"b\n3,c\n', { line: 3 }],
  ["a.csv", 'id,name\n1,"a\n2,b\n3,"c"\n', { line: 2 }],
  ["a.csv", Buffer.from("id,name\n1,\xff\n", "latin1"), {}],
  ["a.json", '[{"id":1},{"id":,{"id":3}]', {}],
  ["absent.csv", undefined, {}],
])("a fault of the whole of %s fails the write", async (name, text, place) => {
  const table = await newTable("delta", { id: "int", name: "string" });
  const [file, { onBadRow, rows }] = [text ? fileOf(name, text) : join(tempFolder(), name), collector()];
  await expect(table.append({ file }, { onBadRow })).rejects.toMatchObject({ file, ...place });
  expect([rows, await idsOf(table)]).toEqual([[], []]);
});

test.each([
  ["a.csv", "id,n\n1,1\n\n2,x\n", { line: 4, column: "n" }],
  ["a.csv", "id,n\n1,1\n2\n", { line: 3 }],
  ["a.csv", "id,n\n1,1\n2,-1\n", { line: 3 }],
  ["a.csv", "n\n1\n", { column: "id" }],
  ["a.jsonl", '{"id":1,"n":1}\n{"id":2,"s":{"b":1}}', { line: 2, column: "s.b" }],
  ["a.jsonl", '{"id":1,"n":1}\n{"id"\n', { line: 2 }],
  ["a.json", '[{"id":1,"n":1},{"n":1}]', { row: 2, column: "id" }],
  ["a.parquet", "no", {}],
])("without onBadRow, the error for %s %j has its place as fields", async (name, text, place) => {
  const table = await newTable("delta", { id: "int not null", n: "int", s: "struct<a: int>" });
  await table.alter({ addConstraints: { positive: "n > 0" } });
  const path = fileOf(name, text);
  const { row, column, file, line, message } = await table.append({ file: path }).catch((error) => error);
  expect({ row, column, file, line }).toEqual({ file: path, ...place });
  expect(message).not.toMatch(/\{"(row|line|column)"/);
});
