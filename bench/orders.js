/** DuckDB's SQL for the benchmarks' orders, one for each row of a query of ids. */
export const orders = (ids) => `
  SELECT id, CAST(hash(id) % 100000 AS BIGINT) AS customer_id,
    ['new', 'paid', 'shipped', 'closed'][CAST(hash(id + 1) % 4 + 1 AS INT)] AS status,
    CAST((hash(id + 2) % 1000000) / 100 AS DECIMAL(12,2)) AS amount, left(md5(CAST(id AS VARCHAR)), 22) AS note,
    DATE '2024-01-01' + CAST(id // 100000 AS INT) AS day,
    TIMESTAMPTZ '2024-01-01 00:00:00Z' + to_microseconds(id * 864000) AS placed_at
  FROM (${ids}) t(id)`;
