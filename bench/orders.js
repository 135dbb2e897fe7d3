/**
 * DuckDB's SQL for the benchmarks' orders, one for each row of a query of ids. The first `rows` ids span 100 days, and
 * `salt` changes the amounts.
 */
export const orders = (ids, rows = 10_000_000, salt = 2) => `
  SELECT id, CAST(hash(id) % 100000 AS BIGINT) AS customer_id,
    ['new', 'paid', 'shipped', 'closed'][CAST(hash(id + 1) % 4 + 1 AS INT)] AS status,
    CAST((hash(id + ${salt}) % 1000000) / 100 AS DECIMAL(12,2)) AS amount, left(md5(CAST(id AS VARCHAR)), 22) AS note,
    DATE '2024-01-01' + CAST(id * 100 // ${rows} AS INT) AS day,
    TIMESTAMPTZ '2024-01-01 00:00:00Z' + to_microseconds(id * ${8.64e12 / rows}) AS placed_at
  FROM (${ids}) t(id)`;
