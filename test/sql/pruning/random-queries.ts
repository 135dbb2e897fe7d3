import fc from "fast-check";
import { range } from "../../support/tables.js";

/** Every file of `t` has six ids, and values of each other column that are near each other, or null, or NaN. */
export const rowsBetween = (from, to) => `SELECT id,
  CASE WHEN id % 11 != 3 THEN CAST(id // 6 - 2 AS INTEGER) END AS k,
  CASE WHEN id % 13 != 5 THEN DATE '1969-12-28' + CAST(id // 6 AS INTEGER) END AS d,
  TIMESTAMPTZ '1969-12-28 00:00:00Z' + to_hours(id * 4) AS ts,
  CASE WHEN id % 17 != 2 THEN chr(CAST(97 + id // 8 AS INTEGER)) || (id % 3) END AS s,
  CASE id % 19 WHEN 4 THEN 'NaN'::DOUBLE WHEN 9 THEN NULL WHEN 12 THEN -0.0::DOUBLE ELSE id / 4 - 3 END AS x,
  CAST(id * 0.25 - 2 AS DECIMAL(20, 2)) AS m, CAST(id / 10 AS FLOAT) AS f, id < 20 AS b,
  CASE WHEN id % 23 != 7 THEN { a: CAST(id // 4 AS INTEGER) } END AS st
  FROM range(${from}, ${to}) r(id)`;

export const SMALL_ROWS = `SELECT * FROM (${rowsBetween(0, 48)}) WHERE id IN (2, 3, 4, 5, 12, 25, 31, 47)`;

/** Gives seeded queries over `t` and the small table `u`, whose answers do not depend on the order of rows. */
export function queryMaker(seed) {
  const numbers = fc.infiniteStream(fc.noBias(fc.nat()));
  const [stream] = fc.sample(numbers, { seed, numRuns: 1 });
  const below = (count) => stream.next().value % count;
  const pick = (...items) => items[below(items.length)];
  const call = (...makers) => pick(...makers)();

  const day = () => `DATE '1969-12-28' + ${below(9)}`;
  const whole =
    (count, least = 0) =>
    () =>
      pick(`(${below(count) + least})`, `(${below(count) + least - 1} + 1)`);
  const CONSTANTS = {
    id: whole(50),
    k: () => pick(whole(9, -2)(), whole(9, -2)(), "1.5", "3000000000"),
    d: () => `(${pick(day(), `${day()} + INTERVAL ${pick(0, 12)} HOUR`)})`,
    ts: () => `(${day()} + INTERVAL ${below(6) * 4} HOUR)`,
    s: () => pick(`'${"abcdefg"[below(7)]}${below(3)}'`, `lower('${"ABCDEF"[below(6)]}1')`, "''"),
    x: () => pick(`${below(40) / 4 - 3}::DOUBLE`, "'NaN'::DOUBLE", "0", "'inf'::DOUBLE"),
    m: () => `(${below(50) / 4 - 2}${pick("", " + 0.001")})`,
    "st.a": whole(13),
  };
  const name = () => pick(...Object.keys(CONSTANTS));
  const op = () => pick("=", "=", "<", "<=", ">", ">=", "!=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM");
  const not = () => pick("", "", "NOT ");
  const test = (table) => {
    const own = name();
    const [column, value] = [`${table}.${own}`, () => (below(15) === 0 ? "NULL" : CONSTANTS[own]())];
    return call(
      () => `${column} ${op()} ${value()}`,
      () => `${column} ${op()} ${value()}`,
      () => `${value()} ${op()} ${column}`,
      () => `${column} ${not()}BETWEEN ${value()} AND ${value()}`,
      () => `${column} ${not()}IN (${range(0, pick(2, 8)).map(value).join(", ")})`,
      () => `${column} IS ${not()}NULL`,
      () => `coalesce(${column}, ${value()}) ${op()} ${value()}`,
      () => `CAST(${table}.ts AS DATE) ${op()} ${day()}`,
      () => `TRY_CAST(${table}.id * 4 AS TINYINT) ${op()} ${below(127)}`,
      () => `CAST(${table}.f AS DOUBLE) ${op()} ${below(48) / 10}::DOUBLE`,
      () => `CAST(${table}.m AS INTEGER) ${op()} ${below(10)}`,
      () => `${table}.s ${not()}LIKE '${pick("a", "c", "_", "%")}${pick("%", "1")}'`,
      () => `${table}.s COLLATE nocase ${pick("= 'B1'", "< 'C'", "IN ('A1', 'B0', 'C1', 'D2', 'E0', 'F1', 'G')")}`,
      () => pick(`${table}.b`, `${table}.id % 5 = ${below(5)}`, `random() < ${pick(0, 2)}`, `year(${table}.d) = 1970`),
    );
  };
  const where = (...tables) =>
    call(
      () => test(pick(...tables)),
      () => test(pick(...tables)),
      () => `${not()}(${test(pick(...tables))} ${pick("AND", "OR")} ${where(...tables)})`,
    );

  /** Something with the columns of `table`. */
  const rows = (table, depth = 2) => {
    if (depth === 0 || below(3) === 0) return table;
    const from = () => `FROM ${rows(table, depth - 1)} i`;
    const setOperation = pick("UNION ALL", "UNION ALL", "EXCEPT", "INTERSECT");
    return call(
      () => `(SELECT * ${from()} WHERE ${where("i")})`,
      () => `(WITH w AS ${pick("", "MATERIALIZED")} (SELECT * ${from()}) SELECT * FROM w WHERE ${where("w")})`,
      () => `(SELECT * REPLACE (${pick("k + 1 AS k", "coalesce(k, 0) AS k", "d - 1 AS d", "-x AS x")}) ${from()})`,
      () => `(SELECT * ${from()} ORDER BY id ${pick("", "DESC")}, k, d, x LIMIT ${1 + below(20)})`,
      () => `(SELECT * ${from()} QUALIFY rank() OVER (PARTITION BY ${pick("k", "d", "b")} ORDER BY id) <= 2)`,
      () => `(SELECT * REPLACE (CAST(count(*) OVER (PARTITION BY ${pick("d", "b")}) AS INTEGER) AS k) ${from()})`,
      () => `(SELECT * ${from()} WHERE ${where("i")} ${setOperation} SELECT * ${from()} WHERE ${where("i")})`,
      () => `(SELECT DISTINCT * ${from()})`,
      () => `(SELECT j.* FROM (SELECT id FROM t) o LEFT JOIN ${table} j ON o.id = j.id AND ${where("j")})`,
    );
  };
  const [large, small] = [() => `${rows("t")} a`, () => `${rows("u", 1)} b`];
  const keys = () =>
    pick(
      ...Object.keys(CONSTANTS).map((own) => [`a.${own}`, `b.${own}`]),
      ["a.k", "b.id"],
      ["a.id", "b.k + 7"],
      ["CAST(a.ts AS DATE)", "b.d"],
      ["a.k", "coalesce(b.k, 4)"],
      ["a.d", "b.ts"],
      ["a.id", "b.m"],
    );
  const on = () => keys().join(` ${pick("=", "=", op())} `);
  const join = () => pick("", "", "LEFT", "RIGHT", "FULL");
  const subquery = (template) => {
    const [own, key] = keys();
    return `SELECT a.id FROM ${large()} WHERE ${template(own, key, `FROM ${small()} WHERE ${where("b")}`)}`;
  };
  const extreme = () => pick("min", "max");

  const any = () =>
    call(
      () => `SELECT a.id, a.s FROM ${large()} WHERE ${where("a")}`,
      () => `SELECT a.id, b.id AS o FROM ${large()} ${join()} JOIN ${small()} ON ${on()} WHERE ${where("a", "b", "b")}`,
      () => `SELECT a.id, b.id AS o FROM ${small()} ${join()} JOIN ${large()} ON ${on()} AND ${where("a", "b")}`,
      () => `SELECT a.id FROM ${large()} ${pick("SEMI", "ANTI")} JOIN ${small()} ON ${on()} AND ${where("b")}`,
      () => `SELECT b.id FROM ${small()} WHERE ${not()}EXISTS (FROM ${large()} WHERE ${on()} AND ${where("a")})`,
      () => `SELECT b.id, b.k ${not()}IN (SELECT k FROM ${large()} WHERE ${where("a")}) AS o FROM ${small()}`,
      () => `SELECT b.id FROM ${small()} WHERE b.k NOT IN (SELECT k FROM ${large()} WHERE ${where("a")})`,
      () => `SELECT b.id, (SELECT count(*) FROM ${large()} WHERE ${on()}) AS n FROM ${small()}`,
      () => `SELECT a.id FROM ${large()} JOIN (VALUES (${below(6)}), (NULL), (${below(6)})) v(n) ON a.k ${op()} n`,
      () => subquery((own, key, from) => `${own} ${not()}IN (SELECT ${key} ${from}) ${pick("", `OR ${test("a")}`)}`),
      () => subquery((own, key, from) => `${own} ${op()} (SELECT ${extreme()}(${key}) ${from})`),
      () => subquery((own, key) => `${own} ${op()} (SELECT ${key} FROM u b WHERE id = ${pick(2, 3, 6, 25)})`),
      () =>
        subquery(
          (own, key, from) => `${own} ${pick("=", "<", ">=")} ANY (SELECT ${key} ${from} GROUP BY ROLLUP (${key}))`,
        ),
      () => `SELECT id FROM t WHERE d ${op()} (SELECT ${extreme()}(d) FROM ${large()} WHERE ${where("a")})`,
      () =>
        `WITH c AS (FROM ${large()}) SELECT a.id, b.id AS o FROM c a ${join()} JOIN c b ON ${on()} WHERE ${where("a")} AND ${where("b")}`,
      () => `WITH c AS (FROM ${small()}) SELECT a.id FROM t a, c b, c e WHERE a.id = b.id + e.id AND ${where("b")}`,
      () =>
        `WITH c AS MATERIALIZED (SELECT id FROM u WHERE random() < 0.5) SELECT (SELECT count(*) FROM t WHERE id IN (FROM c)) - (SELECT count(*) FROM t WHERE hash(id) IN (SELECT hash(id) FROM c)) AS n`,
      () => `SELECT count(*) AS n FROM ${pick("t a", large())} WHERE ${pick("true", where("a"))}`,
      () =>
        `SELECT ${pick("k", "d", "b", "k IN (0, 1, 2, 4, 5, 7, 9)")} AS g, count(*) AS n FROM t a WHERE ${where("a")} GROUP BY 1`,
      () => `SELECT count(*) FILTER (${where("a")}) AS n FROM t a`,
      () =>
        `SELECT ${extreme()}(${pick("id", "k", "d", "s", "m", "st.a", "x + 0")}) AS v, ${extreme()}(ts) AS w FROM t a WHERE ${pick("true", where("a"))}`,
      () =>
        `SELECT count(*) AS n FROM (FROM ${pick("t a", large())} WHERE ${where("a")} LIMIT ${below(30)} OFFSET ${pick(0, below(20))})`,
      () => `SELECT count(*) AS n FROM (FROM t a WHERE ${where("a")} LIMIT 100) b WHERE ${where("b")}`,
    );
  return { query: any, condition: () => where("t").replaceAll(/\bt\./g, "") };
}
