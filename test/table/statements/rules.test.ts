import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyToFiles } from "../../../src/engine/write/duckdb-writer.js";
import { withMetadata } from "../../support/column-metadata.js";
import { withSession } from "../../support/runtime.js";
import { pathList } from "../../../src/engine/sql/sql-text.js";
import { openTable, sql, UnsupportedError } from "../../../src/index.js";
import { findTable } from "../../../src/table/locate/locate.js";
import { filesIn, idsOf, newTable, ORDERS, orders, racing, range, rowsOf, tempFolder } from "../../support/tables.js";

const POSITIVE = { addConstraints: { positive: "amount > 0" } };

test("a constraint holds for every kind of write, and null breaks it", async () => {
  const table = await newTable("delta", ORDERS);
  await table.append(orders(1, 3));
  await table.alter(POSITIVE);
  const files = filesIn(table.location);
  const bad = [{ id: 1, amount: -1 }];
  for (const write of [
    () => table.append(bad),
    () => table.overwrite(bad, { where: "id = 1" }),
    () => table.update({ set: { amount: -1 }, where: "id = 1" }),
    () => table.merge(bad, { on: ["id"] }),
    () => table.writer().write(bad[0]),
  ]) {
    await expect(write()).rejects.toThrow(/row with id = 1, amount = -1.00 breaks .*"positive": amount > 0/);
  }
  await expect(table.append([{ id: 5 }])).rejects.toThrow("amount = null breaks");
  expect(filesIn(table.location)).toEqual(files);
  await table.append(orders(3, 4));
  await table.alter({ dropConstraints: ["positive"] });
  await table.append([{ id: 4, amount: -1 }]);
  expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
});

test("a new constraint is checked against the live rows only", async () => {
  const table = await newTable("delta", ORDERS, { properties: { "delta.enableDeletionVectors": true } });
  await table.append([...orders(1, 3), { id: 3, amount: 0 }]);
  await expect(table.alter(POSITIVE)).rejects.toThrow("id = 3, amount = 0.00 breaks");
  await expect(table.alter({ addConstraints: { odd: "amount" } })).rejects.toThrow("a check on decimal");
  await table.delete({ where: "id = 3" });
  expect((await table.alter(POSITIVE)).committed).toBe(true);
});

test.each(["serializable", "write-serializable"])(
  "under %s, a new constraint sees a row that a rival appends meanwhile",
  async (isolation) => {
    const table = await newTable("delta", ORDERS);
    const rival = await openTable(table.location);
    const work = racing(
      (tx) => tx.alter(POSITIVE),
      () => rival.append([{ id: 9, amount: -1 }]),
    );
    await expect(table.transaction(work, { isolation })).rejects.toThrow("id = 9, amount = -1.00 breaks");
  },
);

test("an invariant is a constraint", async () => {
  const invariant = JSON.stringify({ expression: { expression: "id < 3" } });
  const table = await withMetadata({ id: "int" }, { id: { "delta.invariants": invariant } });
  await table.append([{ id: 2 }]);
  await expect(table.append([{ id: 3 }])).rejects.toThrow(/id = 3 breaks .*invariant/);
});

test("a generated column is computed where it is left out, and checked where it is given", async () => {
  const table = await withMetadata(
    { id: "int", ts: "timestamptz", day: "date not null" },
    { day: { "delta.generationExpression": "CAST(ts AS DATE)" } },
    { partitionBy: ["day"] },
  );
  const ts = new Date(-1);
  await table.append([
    { id: 1, ts },
    { id: 2, ts, day: "1969-12-31" },
  ]);
  await table.writer().write({ id: 3, ts });
  await table.update({ set: { ts: sql`ts + INTERVAL 1 DAY` }, where: "id = 2" });
  await table.merge([{ id: 4, ts: new Date(0) }], { on: ["id"] });
  expect((await rowsOf(table)).map(({ day }) => day)).toEqual(["1969-12-31", "1970-01-01", "1969-12-31", "1970-01-01"]);
  await expect(table.append([{ id: 5, ts, day: "2000-01-01" }])).rejects.toThrow('breaks the generated column "day"');
  const errors = [];
  await table.append([{ id: 5, ts, day: "2000-01-01" }], { onBadRow: (_, error) => errors.push(error) });
  expect(errors).toMatchObject([{ row: 1, column: "day" }]);
  await expect(table.append([{ id: 5 }])).rejects.toThrow("NOT NULL");
});

test("a default fills what is left out, and never a null", async () => {
  const table = await withMetadata(
    { id: "int", state: "string", n: "long not null", seen: "timestamptz" },
    {
      state: { CURRENT_DEFAULT: '"new"' },
      n: { CURRENT_DEFAULT: "1 + 1" },
      seen: { CURRENT_DEFAULT: "current_timestamp()" },
    },
  );
  const file = join(tempFolder(), "ids.csv");
  writeFileSync(file, "id\n3\n");
  await table.append([{ id: 1 }, { id: 2, state: null }]);
  await table.append({ file });
  await table.merge([{ id: 4 }], { on: ["id"] });
  await table.writer().write({ id: 5, n: 2 });
  await table.writer().write({ id: 6, state: null });
  const rows = await rowsOf(table);
  expect(rows.map(({ state }) => state)).toEqual(["new", null, "new", "new", "new", null]);
  expect(rows.every(({ n, seen }) => n === 2n && seen instanceof Date)).toBe(true);
  expect(rows[0].seen).toEqual(rows[1].seen);
});

test("an expression that cannot be matched refuses the write before any file", async () => {
  const table = await withMetadata({ id: "int", h: "int" }, { h: { "delta.generationExpression": "bit_count(id)" } });
  const files = filesIn(table.location);
  const error = await table.append([{ id: 1 }]).catch((failure) => failure);
  expect(error).toBeInstanceOf(UnsupportedError);
  expect(error.message).toMatch(/generated column "h".*function "bit_count"/);
  expect(filesIn(table.location)).toEqual(files);
});

test.each([[[]], [["p"]]])(
  "every file follows Iceberg's sort order, partitioned by %j",
  async (partitionBy) => {
    const properties = { "write.target-file-size-bytes": 200_000 };
    const { location } = await newTable(
      "iceberg",
      { id: "long", p: "int", s: { v: "int" } },
      { partitionBy, properties },
    );
    const folder = join(location, "metadata");
    const path = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith(".metadata.json")),
    );
    const fields = [
      { "source-id": 4, transform: "truncate[10]", direction: "desc", "null-order": "nulls-first" },
      { "source-id": 1, transform: "identity", direction: "asc", "null-order": "nulls-last" },
    ];
    const order = { "sort-orders": [{ "order-id": 1, fields }], "default-sort-order-id": 1 };
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...order }));

    const table = await openTable(location);
    await table.append(
      range(0, 260_000).map((n) => ({ id: (n * 7919) % 260_000, p: n % 2, s: n % 97 ? { v: n % 1009 } : null })),
    );
    const files = filesIn(location).filter((name) => name.endsWith(".parquet"));
    const [counts] = await withSession(undefined, (session) =>
      session.json(
        `SELECT count(*)::INT AS rows, count(*) FILTER (place <> file_row_number)::INT AS misplaced FROM (
        SELECT file_row_number, row_number() OVER (PARTITION BY filename ORDER BY s.v // 10 DESC NULLS FIRST, id) - 1 AS place
        FROM read_parquet(${pathList(files)}, hive_partitioning = false))`,
      ),
    );
    expect(files.length).toBeGreaterThan(1);
    expect(counts).toEqual({ rows: 260_000, misplaced: 0 });
    await table.append([]);
    await table.delete({ where: "id % 2 >= 0" });
    expect(await table.scan().count()).toBe(0);
    expect(filesIn(location).filter((name) => name.endsWith(".parquet"))).toEqual(files);
  },
  60_000,
);

test("a file is marked sorted only where that is certain", async () => {
  const { location } = await newTable("iceberg", { x: "double", u: "uuid" });
  const { store, environment, format } = await findTable(location, {});
  const state = await format.load();
  const write = (query, sourceId, kind = "identity") => {
    const sortOrder = [{ sourceId, transform: { kind }, descending: false, nullsFirst: true }];
    const settings = { ...state.writeSettings("append"), sortOrder };
    const destination = {
      store,
      environment,
      root: location,
      configuration: state.configuration,
      settings,
      willWrite() {},
    };
    return withSession(undefined, (session) => copyToFiles(session, query, destination));
  };
  const rows = "SELECT unnest(['nan', '0', '-0', NULL, '-1']::DOUBLE[]) AS x, uuid() AS u";
  const [file] = await write(rows, 1);
  expect(file.sortedBy).toHaveLength(1);
  const stored = await withSession(undefined, (session) =>
    session.rows(`SELECT x FROM read_parquet(${pathList([file.location])})`, [{ kind: "double" }]),
  );
  expect(stored.flat()).toEqual([null, -1, -0, 0, NaN]);
  for (const key of [[2], [99], [1, "unknown"]]) expect((await write(rows, ...key))[0].sortedBy).toBeUndefined();
  expect(await write(`${rows} LIMIT 0`, 1)).toEqual([]);
});

test("a column that a rule reads keeps its name until the rule is dropped", async () => {
  const table = await newTable("delta", ORDERS, { properties: { "delta.columnMapping.mode": "name" } });
  await table.alter(POSITIVE);
  await expect(table.alter({ renameColumns: { amount: "total" } })).rejects.toThrow("positive");
  await table.alter({
    dropConstraints: ["positive"],
    renameColumns: { amount: "total" },
    addConstraints: { positive: "total > 0" },
  });
  await expect(table.append([{ id: 1, total: 0 }])).rejects.toThrow("total = 0.00 breaks");
});
