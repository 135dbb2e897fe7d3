// Sound texts to mutate. None of them has a path, or a function that reads a file or makes rows without bound.

export const FILTERS = [
  "id = 1 OR id BETWEEN 10 AND 12",
  "text LIKE 'é%' AND NOT (ratio < 0.5e0) AND amount >= 123456789012345671.05",
  "day IN (DATE '1969-12-31', '2024-02-29') AND \"at\" < TIMESTAMPTZ '2025-01-01 00:00:00+02:00'",
  "nested.flags[1] IS NOT NULL AND nested.counts['a'] IS DISTINCT FROM 3",
  "CASE WHEN id % 2 = 0 THEN lower(text) ELSE CAST(id AS VARCHAR) END <> 'x'",
  "(id, text) IN ((1, 'a'), (2, 'b')) OR coalesce(ratio, -1)::int = 3 OR starts_with(text, 'é')",
];

export const CONSTRAINTS = [
  "id > 0 AND length(text) BETWEEN 1 AND 99",
  "CAST(amount AS DECIMAL(30, 4)) * 2.5 - 1L <=> ratio OR `text` NOT LIKE 'a\\_%'",
  'CASE WHEN id DIV 2 IN (1, 2) THEN substring(text, 0, 2) ELSE concat(text, "s") END IS NOT NULL',
  "date_format(day, 'yyyy-MM') = '2024-02' OR year(at) > 2000 OR day < DATE '2024-01-01'",
  "coalesce(nested.flags[0], true) AND abs(-id) % 3 <> 1e0 /* why */ AND at < TIMESTAMP '2030-01-01 00:00:00'",
];

export const TYPES = [
  'id long not null, "a b" decimal(12, 2), `c`: fixed[4], d timestamptz',
  "s struct<a: list<int not null>, b map<string, array<struct<c: uuid>>>>",
];

export const PARTITION_TERMS = ["bucket(16, id)", "truncate(3, text)", "month(day)", "hours(at)", '"text"', "nested.a"];

/** The table `t` is in either format. */
export const STATEMENTS = [
  ...FILTERS.slice(0, 3).map((filter) => `SELECT id, text FROM t WHERE ${filter} ORDER BY 1 LIMIT 5`),
  "WITH a AS (SELECT id FROM t VERSION AS OF 1) SELECT count(*) FROM a LEFT JOIN t b ON a.id = b.id GROUP BY ALL",
  "SELECT * FROM t FOR SYSTEM_TIME AS OF '2030-01-15 15:00:00' UNION ALL SELECT * FROM t",
  "SELECT * FROM table_changes('t', 1, 2); SELECT * FROM t.history; SELECT * FROM t.files",
  "INSERT INTO t (id, text, day) VALUES (20, 'a', DATE '2024-01-31'), (21, 'b', NULL)",
  "INSERT INTO t BY NAME REPLACE WHERE id = 1 SELECT 1 AS id, 'a' AS text",
  "INSERT OVERWRITE t SELECT * FROM t WHERE id > 3",
  "UPDATE t x SET ratio = x.ratio * 2, text = 'b' WHERE id IN (SELECT max(id) FROM t)",
  "BEGIN; DELETE FROM t WHERE id = 1; COMMIT",
  "MERGE INTO t USING (SELECT 1 AS id, 'z' AS text) s ON t.id = s.id WHEN MATCHED AND s.id > 0 THEN UPDATE SET * " +
    "WHEN NOT MATCHED THEN INSERT (id, text) VALUES (s.id, s.text) WHEN NOT MATCHED BY SOURCE THEN DELETE",
  "CREATE TABLE IF NOT EXISTS n (a bigint NOT NULL, b struct<c: array<decimal(9, 2)>>) USING iceberg " +
    "PARTITIONED BY (bucket(4, a)) TBLPROPERTIES ('format-version' = '3')",
  "CREATE TABLE n USING delta AS SELECT 1 AS a, [1, 2] AS b, {'c': 1.5} AS d; DROP TABLE IF EXISTS n PURGE",
  "ALTER TABLE t ADD COLUMNS (c int FIRST, nested.d string AFTER flags); ALTER TABLE t ALTER COLUMN id DROP NOT NULL",
  "ALTER TABLE t RENAME COLUMN ratio TO r; ALTER TABLE t DROP COLUMNS (r)",
  "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b', 'c' = 1); ALTER TABLE t UNSET TBLPROPERTIES ('a')",
  "ALTER TABLE t ADD CONSTRAINT c CHECK (id > 0 AND text IS NOT NULL); ALTER TABLE t DROP CONSTRAINT c",
  "ALTER TABLE t ADD PARTITION FIELD bucket(2, id); ALTER TABLE t REPLACE PARTITION FIELD bucket(2, id) WITH day",
  "SHOW TABLES; SHOW NAMESPACES IN a; SHOW TBLPROPERTIES t; DESCRIBE HISTORY t; DESCRIBE DETAIL t",
  "RESTORE TABLE t TO VERSION AS OF 1",
  "OPTIMIZE t ZORDER BY (id, ratio)",
  "VACUUM t RETAIN 200 HOURS FORCE DRY RUN",
  "CALL system.expire_snapshots('t', TIMESTAMP '2020-01-01 00:00:00', 2, dry_run => true)",
  "CALL system.rewrite_data_files(table => 't', strategy => 'sort', sort_order => 'id DESC', where => 'id > 0')",
  "CALL system.rollback_to_snapshot('t', 1)",
];
