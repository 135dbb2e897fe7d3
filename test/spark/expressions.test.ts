import { expect, test } from "vitest";
import { withSession } from "../support/runtime.js";
import { translateSpark } from "../../src/engine/expression/from-spark/expression.js";
import { literal as duckLiteral, sqlNames } from "../../src/engine/sql/sql-text.js";
import { readDatum } from "../../src/model/values/from-javascript.js";
import { parseSchema } from "../../src/model/schema/schema-spec.js";
import { formatType } from "../../src/model/types/types.js";
import { formatValue, parseValue } from "../../src/model/values/value-text.js";
import { literal, spark } from "./spark.js";

const COLUMNS = {
  id: ["int", 1, 2, 3, 4, 5],
  i: ["int", 7, -7, 0, -2147483648, null],
  n: ["long", 2n, 3n, 0n, -1n, 9007199254740993n],
  d: ["decimal(12,2)", "10.05", "-2.50", "0.00", "9999999999.99", null],
  w: ["decimal(38,10)", "0.0000005000", "-1.9999999999", "3.0000000000", "123456789012345.6789012345", null],
  x: ["double", 2.675, -2.5, NaN, -0, null],
  f: ["float", 0.1, -1.5, Infinity, 16777216, null],
  s: ["string", "héllo", " a_b%\n\u00a0 ", "", "😀\\'Я", null],
  b: ["boolean", true, false, true, false, null],
  day: ["date", "2024-02-29", "1969-12-31", "0001-01-08", "9999-12-01", null],
  at: [
    "timestamptz",
    "2024-12-31T23:59:59.999999Z",
    "1969-12-31T23:59:59.500Z",
    "1582-10-10T01:02:03Z",
    "2021-01-03T00:00:00Z",
    null,
  ],
  local: ["timestamp", "2024-12-31T23:59:59.999999", "1900-01-01T00:00:00.120", "2000-01-01T12:00:00", null, null],
} as const;

const EXPRESSIONS = String.raw`
1 + 2 * 3 - -4; 10Y + 1S; 2147483648; -2147483648; 9223372036854775808; 0.05; 1.50BD; 1e2; 1.5F; 2D; 3L; .5
'a\tb\'\\\%\q\u00e9\101' "x" r'\n'; X'00ff'; DATE '2024-01-31'; TIMESTAMP '2024-01-31 01:02:03+02:00'
TIMESTAMP_NTZ '2024-01-31 01:02:03'; i + n; i / 2; i DIV 2; i % 3; i % -1; -n; abs(d); n % -2; x % 2; x / 3; f * f; f + i
n <> 0 AND i / n > 1; n = 0 OR i % n = 1; NOT b; b AND i > 0; b OR i > 0; NOT i = 7; b IS NOT TRUE; b IS FALSE
d + 1; d - w; d * d; d * 100; d * n; d / 3; d / 0.07; 2 / 3.0; i / 1.5; w / 7; w * 1.5; w + w; d % 0.3; d * x; -d; w * 1e0
d > 10; w > n; d = 10.050; f = 0.1; f > i; x = 0; x > 1e308; x = x; isnan(x); i <=> NULL; i IS DISTINCT FROM 7; s < 'z'
i IN (7, NULL); i NOT IN (0, 1.5); s IN ('', 'héllo'); x IN (0, 1); d BETWEEN -2.5 AND 10; day NOT BETWEEN '1970-01-01' AND '2030-01-01'
at > '2024-12-31 23:59:59'; at = local; day < at; CASE i WHEN 7 THEN 'a' WHEN 0 THEN 'b' END; CASE WHEN b THEN i ELSE d END
coalesce(i, n); nvl(s, 'none'); nullif(i, 7); if(b, 1, 2.5); greatest(i, n, NULL); least(x, 1); s IS NULL
CAST(d AS BIGINT); CAST(w AS DECIMAL(30,6)); CAST(d AS DECIMAL(12,1)); if(isnan(x), 0, CAST(x AS INT)); CAST(n AS DOUBLE)
if(isnan(x), NULL, CAST(x AS DECIMAL(5,2))); CAST(i AS BOOLEAN); CAST(b AS INT); CAST(d AS FLOAT); CAST(f AS DOUBLE); i::string
CAST(d AS STRING); CAST(-0.05 AS STRING); CAST(b AS STRING); CAST(day AS STRING); CAST(at AS STRING); CAST(local AS STRING)
CAST(' -12 ' AS INT); CAST('1.005' AS DECIMAL(4,2)); CAST('1e3' AS DOUBLE); CAST('2024-01-31 23:00:00' AS DATE); CAST(s AS BINARY)
CAST(at AS DATE); CAST(local AS DATE); CAST(day AS TIMESTAMP); CAST(at AS TIMESTAMP_NTZ); to_date(at); date(local)
length(s); char_length(trim(s)); ltrim(s); rtrim(s); upper(substring(s, 2)); lower('ÀЯ'); concat(s, '-', i); s || day
substring(s, 0, 2); substring(s, 2, 3); substring(s, -2); substring(s, -7, 4); substr(s, 2, -1); substring('abc', i, 2); substring('abc', 1, i)
s LIKE 'h_llo'; s LIKE '%\_b\%%'; s LIKE '_\\\\%'; s NOT LIKE '%!%%' ESCAPE '!'; s LIKE 'h.llo'; startswith(s, ''); endswith(s, 'Я'); contains(s, 'll')
year(at); quarter(day); month(local); day(at); dayofweek(day); dayofyear(at); hour(at); minute(local); second(at); hour(day)
date_format(at, 'yyyy-MM'); date_format(at, "yyyy-MM-dd'T'HH:mm:ss.SSS"); date_format(day, 'yyyyMMdd'); date_format(local, 'yyyy-MM-dd-HH')
date_trunc('HOUR', at); date_trunc('week', at); date_trunc('MM', day); date_trunc('second', at); date_trunc('day', local); trunc(day, 'year')
date_add(day, 3); date_sub(day, 1); datediff(day, at); current_date > DATE '2020-01-01'; current_timestamp() > at
`
  .trim()
  .split(/; |\n/);

const entries = Object.entries(COLUMNS);
const schema = parseSchema(Object.fromEntries(entries.map(([name, [type]]) => [name, type])));
const rowsOf = (spell) =>
  [1, 2, 3, 4, 5].map((row) => `(${entries.map(([, column], i) => spell(column[row], i)).join(", ")})`).join(", ");

const SPARK_TYPES = { short: "smallint", long: "bigint", timestamp: "timestamp_ntz", timestamptz: "timestamp" };

test("stored expressions have the types and the values that Spark gives them", async () => {
  const inSpark = rowsOf((value, i) => {
    const type = entries[i][1][0];
    return value === null
      ? literal(type, "").replace("''", "NULL")
      : literal(type, Object.is(value, -0) ? "-0.0" : value);
  });
  const select = EXPRESSIONS.map((text, i) => {
    const { type } = translateSpark(text, schema);
    const value = type.kind === "binary" ? `hex(${text})` : `CAST((${text}) AS STRING)`;
    return `typeof(${text}) AS t${i}, ${value} AS v${i}`;
  });
  const names = Object.keys(COLUMNS).map((name) => `\`${name}\``);
  const judged = await spark.sql(
    `SELECT ${select.join(", ")} FROM VALUES ${inSpark} t(${names.join(", ")}) ORDER BY id`,
  );

  const inVarve = rowsOf((value, i) => duckLiteral(schema[i].type, readDatum(schema[i], value, "A value")));
  await withSession(undefined, async (session) => {
    await session.run(`CREATE TEMPORARY TABLE t AS FROM (VALUES ${inVarve}) v(${sqlNames(schema).join(", ")})`);
    for (const [i, text] of EXPRESSIONS.entries()) {
      const { sql, type } = translateSpark(text, schema);
      const spell = (value) => (value === null ? null : formatValue(type, value));
      const expected = judged.map((row) => (row[`v${i}`] === null ? null : spell(parseValue(type, row[`v${i}`]))));
      const actual = await session
        .rows(`SELECT ${sql} FROM t ORDER BY id`, [type])
        .then((rows) => rows.flat().map(spell), String);
      expect.soft(SPARK_TYPES[type.kind] ?? formatType(type), text).toBe(judged[0][`t${i}`]);
      expect.soft(actual, text).toEqual(expected);
    }
  });
});
