import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createTable, sql } from "../../../src/index.js";
import { FORMATS } from "../../support/tables.js";
import { bothLakes } from "./lakes.js";

const SCHEMA = {
  id: "int",
  n: "long",
  d: "decimal(9,3)",
  x: "double",
  f: "float",
  s: "string",
  b: "boolean",
  day: "date",
  ts: "timestamp",
  tz: "timestamptz",
  at: { "a.b": "int", name: "string" },
  tags: ["string"],
};

const COLUMNS = {
  n: [7n, -7n, 0n, 2n ** 53n + 1n, 1n, 5n, -1n],
  d: ["2.500", "-2.500", "0.000", "1.005", "999999.999", "-0.001", "3.500"],
  x: [2.5, -2.5, 0, NaN, Infinity, -0, 1.005],
  f: [0.1, NaN, -0, 16777216, -3.5, 0, 1],
  s: ["a\\b", "A_b%", "", " é\u00a0", "😀x", "it's ${env:HOME}", "\uffff\n"],
  b: [true, false, true, false, true, false, true],
  day: ["2024-01-31", "2024-02-29", "1969-12-31", "1500-03-01", "2021-01-03", "2024-12-30", "1970-01-01"],
  ts: ["2024-01-31T23:59:59.999999", "1969-12-31T23:59:59.5", "2024-03-10T02:30:00", "1500-03-01T00:00:00"],
  tz: ["2024-01-31T23:30:00-02:00", "1969-12-31T23:59:59.000001Z", "2024-01-31T00:00:00Z"],
  at: [{ "a.b": 1, name: "x" }, {}, { "a.b": -1 }],
  tags: [["a", null], [], ["b"]],
};

/** The last row is all nulls. */
const ROWS = Array.from({ length: 8 }, (_, id) => ({
  id,
  ...Object.fromEntries(Object.entries(COLUMNS).map(([name, values]) => [name, values[id] ?? null])),
}));

const lines = (text) => text.trim().split(/\s*[;\n]\s*/);

const VALUES = lines(String.raw`
  n / 2; n // 2; n % 3; -n; n / 0; id / x; x / 0; x % 0; x % 2; f / 3; d / 3; d * d; d + 1; d - n; d % 2; d * 1.5; f * 2
  f + n; x + d; id + 1e2; abs(d); abs(x); round(d); round(d, 2); round(x); round(x, 2); round(n); floor(d); ceil(d)
  floor(x); floor(id); sqrt(abs(x)); isnan(x); greatest(n, id); least(x, 1); greatest(s, 'b')
  d::int; d::decimal(9,2); d::double; n::double; n::varchar; d::varchar; b::int; n::boolean; b::varchar; f::double
  (id + 0.5::double)::int; (id / 8)::decimal(5,2); (id / 3)::decimal(9,4); id::varchar::int; day::varchar; ts::varchar
  ts::date; tz::date; day::timestamptz; tz::timestamp
  s || 'x'; s || id; concat(s, NULL, id); concat_ws('-', s, NULL, 'z'); length(s); length(tags); upper(s); lower(s)
  trim(s); ltrim(s, ' a'); rtrim(s); substring(s, 2); substring(s, 1, 1); left(s, 1); right(s, 2); replace(s, '\', '/')
  replace(s, '', 'x'); md5(s); s || E'\t\\' || chr(0)
  day + 1; day - id; day - DATE '2024-01-01'; day + INTERVAL 1 MONTH; ts - INTERVAL '1 year 2 days 3.5 seconds'
  tz + INTERVAL 90 MINUTE; year(tz); month(day); day(tz); hour(tz); hour(day); second(ts); week(day); extract(dow FROM day)
  extract(isodow FROM day); extract(doy FROM ts); date_trunc('month', day); date_trunc('week', tz); date_trunc('hour', ts)
  CASE WHEN b THEN d ELSE 1 END; CASE id WHEN 1 THEN 'one' WHEN 2 THEN s END; coalesce(x, n, 0); nullif(id, 3)
  if(b, day, '2000-01-01'); ifnull(s, 'none'); "at".name; ("at")."a.b"; "at"; tags; coalesce(tags, ['none']); NULL
  {'k': [1.5, NULL]}; MAP {'a': DATE '2024-01-31'}; '\x00'::blob; 9007199254740993; -0.0::double
`);

const FILTERS = lines(String.raw`
  x > 1; x = 0; x = 'NaN'; x <> 2.5; x IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11); NOT (x < 3); f = 0.1; f >= 1; n = x; f < n
  d = '1.005'; d > 1.0049; d = 2.5; n = 9007199254740993; n > 0.5; n <> 7; n NOT IN (7, 1); n IN (7, NULL)
  (n NOT IN (7, NULL)) IS NULL; n BETWEEN -1 AND 5; n NOT BETWEEN 0 AND 5; n IS DISTINCT FROM 7; b IS NOT TRUE; NOT b; n <=> NULL
  s = 'a\b'; s LIKE 'a\b'; s LIKE '%\%'; s LIKE '_x'; s NOT LIKE '%b%'; s LIKE '%!_b!%' ESCAPE '!'; s ILIKE 'a%'; s LIKE '__'
  s > 'a'; s > chr(65535); s = ''; contains(s, '$'); starts_with(s, 'it''s'); ends_with(s, '%'); s LIKE s
  day < '1970-01-01'; day = ts::date; day < ts; ts > '2024-01-31 23:59:59.999998'; tz >= '2024-02-01'; tz < now()
  tz = TIMESTAMP '2024-01-31 02:00:00+02:00'; tz > ts; "at"."a.b" < 0; "at" IS NULL; "at".name IS NULL; id = 1 OR x > 2 AND b
`);

/** Those that bounds in a table's metadata could mislead. */
const PRUNING = ["x > 1", "x = 0", "NOT (x < 3)", "n <> 7", "s > chr(65535)", "ts > '2024-01-31 23:59:59.999998'"];

const QUERIES = [
  "SELECT id FROM t ORDER BY x, id",
  "SELECT id AS n, s FROM t ORDER BY n DESC LIMIT 3 OFFSET 1",
  "SELECT id FROM t ORDER BY s DESC NULLS FIRST",
  "SELECT DISTINCT b, id % 2 AS odd FROM t ORDER BY ALL",
  `SELECT count(*), count(s), count(DISTINCT b), sum(id), sum(d), avg(id), min(x), max(x), max(s), min(tz), bool_or(b),
     sum(id) FILTER (WHERE b), sum(id) / count(*) FROM t`,
  "SELECT max(x), min(f), max(s) FROM t",
  "SELECT count(*), sum(n) FROM t WHERE false",
  "SELECT id % 3 AS k, k + 1, 'c', sum(d) AS total FROM t GROUP BY ALL HAVING total > 0 ORDER BY count(*), k",
  "SELECT b, max(id) FROM t GROUP BY 1 ORDER BY 2",
  "SELECT sum(d) > 1.0049, sum(d) IN (1.0049, 7), sum(d) IN (SELECT 1.0049) FROM t WHERE id = 3",
  "SELECT u.id FROM t LEFT JOIN (VALUES (2)) u(id) USING (id) WHERE EXISTS (FROM t) = true ORDER BY id",
  "SELECT * EXCLUDE (tags) FROM t JOIN (SELECT id + 1 AS id, s AS before FROM t) u USING (id) ORDER BY id",
  "SELECT id, a.id, v.* FROM t a FULL JOIN (VALUES (1, 'x'), (20, NULL)) v(id, label) USING (id) ORDER BY 1",
  "SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.x = b.f AND b.id > 0 ANTI JOIN t c ON c.id = a.n ORDER BY ALL",
  `WITH big(k) AS (SELECT id FROM t WHERE n > 0) SELECT id, (SELECT max(k) FROM big) FROM t
     WHERE id NOT IN (FROM big) AND EXISTS (SELECT 1 FROM t u WHERE u.id = t.id + 1) ORDER BY id`,
  "SELECT id FROM t UNION SELECT d FROM t EXCEPT SELECT 1 UNION ALL SELECT NULL ORDER BY id",
  `SELECT id, row_number() OVER (PARTITION BY b ORDER BY n, id), rank() OVER (ORDER BY b DESC), lag(s, 2) OVER (ORDER BY id),
     sum(d) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), count(*) OVER () FROM t ORDER BY id`,
  "SELECT count(*), count(old.id) FROM t LEFT JOIN t VERSION AS OF 2 old USING (id)",
];

const REFUSED = {
  "SELECT regexp_matches(s, 'a') FROM t": "The function regexp_matches",
  "SELECT random() FROM t": "The function random",
  "SELECT median(n) FROM t": "The function median",
  "SELECT x::varchar FROM t": "A cast from double to string",
  "SELECT n::utinyint FROM t": "A cast to utinyint",
  "SELECT try_cast(s AS int) FROM t": "TRY_CAST",
  "SELECT substring(s, 0, 2) FROM t": "substring(string, int, int)",
  "SELECT ts - ts FROM t": "-(timestamp, timestamp)",
  "SELECT tags[1] FROM t": "ARRAY EXTRACT",
  "SELECT tags = tags FROM t": "Comparing values of type list<string>",
  "SELECT s COLLATE nocase = 'a' FROM t": "COLLATE",
  "SELECT DISTINCT ON (b) id FROM t": "DISTINCT ON",
  "SELECT * REPLACE (1 AS id) FROM t": "REPLACE LIST",
  "SELECT id FROM t QUALIFY row_number() OVER () = 1": "QUALIFY",
  "SELECT b FROM t GROUP BY ROLLUP (b)": "ROLLUP",
  "SELECT 1 FROM t GROUP BY ()": "GROUP BY ()",
  "SELECT id FROM t USING SAMPLE 1": "SAMPLE",
  "SELECT id FROM t LIMIT 10%": "LIMIT",
  "SELECT 1 FROM t, range(3)": "TABLE FUNCTION",
  "SELECT 1 FROM t NATURAL JOIN t u": "NATURAL JOIN",
  "SELECT 1 FROM t, t.history": "both rows and metadata",
  [`SELECT ${"round(".repeat(30)}x${")".repeat(30)} FROM t`]: "nested this deeply",
  BEGIN: "A transaction",
  "CREATE TABLE u AS SELECT * FROM t": "CREATE TABLE ... AS",
};

const root = mkdtempSync(join(tmpdir(), "varve-test-"));
const lakes = (format = "iceberg") => bothLakes(join(root, format));

beforeAll(async () => {
  for (const format of FORMATS) {
    const table = await createTable(join(root, format, "t"), { format, schema: SCHEMA });
    // Several files, so that a filter which Spark pushes down has bounds to be misled by.
    for (const from of [0, 2, 4, 6]) await table.append(ROWS.slice(from, from + 2));
  }
});

afterAll(() => rmSync(root, { recursive: true }));

/** The local answer, once Spark has given the same. */
async function sameAnswer(query, { format, parameters } = {}) {
  const [local, remote] = await lakes(format);
  const expected = await local.sql(query, parameters);
  expect(await remote.sql(query, parameters)).toEqual(expected);
  return expected;
}

describe("a query gives on Spark what it gives locally", () => {
  it("for each expression", async () => {
    const items = VALUES.map((text) => `${text} AS ${sql.column(text).parts[0]}`);
    expect(await sameAnswer(`SELECT ${items.join(", ")} FROM t ORDER BY id`)).toHaveLength(ROWS.length);
  });

  it("for each filter", async () => {
    const items = FILTERS.map((text) => `${text} AS ${sql.column(text).parts[0]}`);
    const rows = await sameAnswer(`SELECT ${items.join(", ")} FROM t ORDER BY id`);
    expect(FILTERS.filter((text) => !rows.some((row) => row[text]))).toEqual([]);
  });

  it.each(FORMATS)("for filters that skip files of %s", async (format) => {
    const queries = PRUNING.map((text, index) => `SELECT $${index + 1} AS test, id FROM t WHERE ${text}`);
    const rows = await sameAnswer(`${queries.join(" UNION ALL ")} ORDER BY ALL`, { format, parameters: PRUNING });
    expect(new Set(rows.map(({ test }) => test))).toEqual(new Set(PRUNING));
  });

  it.each(QUERIES)("for %s", async (query) => {
    expect((await sameAnswer(query)).length).toBeGreaterThan(0);
  });

  it("with a column that has a function's name, and a long list", async () => {
    const query = `SELECT user FROM (SELECT id AS user FROM t WHERE id IN (?)) events
      WHERE NOT EXISTS (SELECT 1 FROM t WHERE id = user + 1)`;
    const parameters = [Array.from({ length: 300 }, (_, index) => index + 1)];
    expect(await sameAnswer(query, { parameters })).toEqual([{ user: 7 }]);
  });

  it("with values that look like SQL", async () => {
    const parameters = [
      "'; DROP TABLE t; --",
      "\\' OR 1=1 -- ${java.home}\0",
      new Date(1),
      Uint8Array.of(0, 39),
      [0, 5],
    ];
    const [first] = await sameAnswer("SELECT ? AS a, s || ? AS b, ? AS c, ? AS d FROM t WHERE id IN (?) ORDER BY id", {
      parameters,
    });
    expect(first).toMatchObject({ a: parameters[0], b: `a\\b${parameters[1]}` });
  });
});

describe("what Spark would read differently", () => {
  it.each(Object.entries(REFUSED))("is refused by name: %s", async (query, name) => {
    const [, remote] = await lakes();
    const error = await remote.sql(query).catch((failure) => failure);
    expect(error).toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining("cannot run on Spark") });
    expect(error.message.split("cannot run")[0].toLowerCase()).toContain(name.toLowerCase());
  });

  it.each([
    ["upper(s || 'ß')", "would treat a letter"],
    ["d::varchar::int", 'Cannot read "'],
    ["n * n * n", "overflow"],
    ["n % 0", "by zero"],
  ])("fails where that depends on the rows: %s", async (expression, message) => {
    const [, remote] = await lakes();
    await expect(remote.sql(`SELECT ${expression} FROM t`)).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining(message),
    });
  });
});
