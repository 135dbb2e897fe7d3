-- Queries as jobs write them. Each must give Spark's names, types and rows. One that ends with ORDER BY must keep its order.

-- Words, strings and numbers
SELECT 'it''s' AS a, "say ""hi""" AS b, 'a' "b" 'c' AS c, r'\d+\n' AS d, 'tab\there\u00e9\101' AS e, 'x""y' AS f;
SELECT 1Y AS a, 2S AS b, 3L AS c, 4.5F AS d, 6D AS e, 7.80BD AS f, 1e2 AS g, .5 AS h, -2147483648 AS i, 2147483648 AS j;
SELECT /*+ REPARTITION(3), BROADCAST(c) */ /* a /* nested */ comment */ c.`id` `the id`, X'0aFF' AS bytes FROM customers c;
SELECT ID, Customers.NAME FROM customers WHERE Country == "US" AND NOT id != 2;
SELECT 1 + 2 * 3 - 4 % 3 AS a, 1 | 2 & 3 ^ 4 AS b, 1 << 2 + 1 AS c, 16 >> 2 AS d, - - 1 AS e, 'a' || 'b' = 'ab' AS f, 7 DIV 2 * 2 AS g;
SELECT id, active IS TRUE AS a, active IS NOT FALSE AS b, active IS UNKNOWN AS c, tier IS DISTINCT FROM 1 AS d, tier <=> NULL AS e FROM customers;
SELECT id FROM orders WHERE status LIKE ANY ('p%', 'v%') OR status NOT LIKE ALL ('%a%', '%e%');
SELECT id FROM orders WHERE status NOT LIKE ANY ('p%', '%d') AND status NOT LIKE 'tmp\_%';
SELECT id, id::string AS s, CAST(NULL AS ARRAY<STRUCT<a:INT, b:MAP<STRING,ARRAY<INT>>>>) AS n FROM customers;
SELECT id AS values, name AS `order`, tier interval, country date FROM customers;
SELECT trim(BOTH ' ' FROM name) a, trim(LEADING 'A' FROM name) b, substring(name FROM 2 FOR 3) c, position('o' IN name) d, extract(YEAR FROM joined) e FROM customers;
SELECT id, CASE tier WHEN 1 THEN 'gold' WHEN 2 THEN 'silver' END AS t, CASE WHEN active THEN 1 WHEN NOT active THEN 0.5 ELSE -1 END AS w FROM customers;
SELECT id FROM orders WHERE amount NOT BETWEEN 1 AND 100 AND qty NOT IN (0, 1);
SELECT id FROM orders WHERE (customer_id, status) IN ((1, 'paid'), (2, 'open'));
SELECT id, placed + INTERVAL 36 HOURS AS a, placed - INTERVAL '1' MONTH AS b, placed + INTERVAL '1 day 2 hours' AS c FROM orders;
SELECT id FROM orders WHERE placed >= '2024-02-01' AND placed < date_add('2024-03-01', 2) AND id > '10';
SELECT NULL AS nothing, id FROM customers;

-- The names of columns
SELECT count(*), count(1), sum(amount), max(o.qty), count(DISTINCT status), avg(qty), min(placed) FROM orders o;
SELECT id + 1, -id, id > 2, id != 2, NOT active, name IS NULL, name IS NOT NULL, id IN (1, 2), 'text', 1.50, true, id > 1 AND id < 4 OR active FROM customers;
SELECT CAST(id AS STRING), CAST(id + 1 AS BIGINT), upper(name), coalesce(country, 'none'), name || '!', CASE WHEN active THEN 1 ELSE 0 END, name LIKE 'A%' FROM customers;
SELECT round(amount), round(amount, 1), substring(status, 2), to_date(placed), year(placed), if(qty > 1, 'a', 'b'), nvl(qty, 0), qty BETWEEN 1 AND 2, DATE '2024-01-01' FROM orders;
SELECT device.os, props['k'], size(tags), items.sku, e.device.v + 1, split(kind, 'i'), concat_ws('-', tags) FROM events e;
SELECT row_number() OVER (ORDER BY id), rank() OVER (PARTITION BY status ORDER BY id DESC), sum(qty) OVER (PARTITION BY status), sum(qty) OVER (ORDER BY id) FROM orders;
SELECT lag(qty) OVER (ORDER BY id), lead(qty, 2) OVER (ORDER BY id), max(qty) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM orders;
SELECT (SELECT max(id) FROM orders), floor(1.5), ceil(1.5), abs(-1), sqrt(4), id DIV 2, id % 2, id / 2, length(name), lower(name), trim(name) FROM customers;
SELECT count(*) FILTER (WHERE qty > 1), sum(qty * amount), count_if(qty > 1), max(qty) - min(qty) FROM orders;

-- Stars
SELECT * EXCEPT (email, joined) FROM customers;
SELECT c.* EXCEPT (name), o.amount FROM customers c JOIN orders o ON c.id = o.customer_id;
SELECT id, device.* FROM events;
SELECT struct(*) AS whole, struct(id, upper(name), tier AS t) AS part FROM (SELECT id, name, tier FROM customers);
SELECT count(DISTINCT *) AS n FROM (SELECT customer_id, status FROM orders);
TABLE customers;
FROM customers SELECT id, tier WHERE tier = 1;

-- Order and limits
SELECT id, qty FROM orders ORDER BY qty, id;
SELECT id, qty FROM orders ORDER BY qty DESC, id;
SELECT id FROM orders ORDER BY qty ASC NULLS LAST, amount DESC NULLS FIRST, 1;
SELECT status, qty FROM orders ORDER BY ALL;
SELECT -id AS id FROM orders ORDER BY id;
SELECT -id AS id FROM orders o ORDER BY o.id;
SELECT id, qty * 2 AS twice FROM orders ORDER BY twice + id DESC, id;
SELECT name FROM customers ORDER BY 'constant', length(name), id;
SELECT * FROM (SELECT id FROM orders ORDER BY id DESC LIMIT 3 OFFSET 1) ORDER BY id;
SELECT * FROM (SELECT id FROM orders ORDER BY id LIMIT 1 + 1) UNION ALL (SELECT id FROM orders ORDER BY id LIMIT ALL OFFSET 6);
SELECT DISTINCT o.status FROM orders o ORDER BY o.status DESC;
SELECT DISTINCT customer_id, status = 'paid' AS paid FROM orders ORDER BY 1, paid;
SELECT name FROM customers ORDER BY name;
SELECT id, device FROM events ORDER BY device DESC, tags, id;
SELECT a FROM VALUES (array(1, 2)), (array(1, NULL)), (array(1)), (NULL) AS t(a) ORDER BY 1;

-- Aliases that later columns use
SELECT id, amount * qty AS gross, gross * (1 - discount) AS net, round(net, 1) AS shown FROM orders;
SELECT qty + 1 AS qty, qty * 10 AS old FROM orders;
SELECT status, sum(qty) AS total, count(*) AS n, total / n AS mean FROM orders GROUP BY status;

-- Joins
SELECT c.name, o.id FROM customers c INNER JOIN orders o ON o.customer_id = c.id AND o.amount > 50;
SELECT c.id, o.id AS o FROM customers c LEFT OUTER JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL;
SELECT c.id, o.id AS o FROM customers c RIGHT JOIN orders o ON o.customer_id = c.id;
SELECT c.id, o.id AS o FROM customers c FULL JOIN orders o ON o.customer_id = c.id;
SELECT * FROM customers c LEFT SEMI JOIN orders o ON o.customer_id = c.id;
SELECT * FROM orders o ANTI JOIN customers c ON o.customer_id = c.id;
SELECT a.id, b.id AS b FROM customers a CROSS JOIN customers b WHERE a.tier = b.tier AND a.id < b.id;
SELECT c.id, o.id AS o, e.kind FROM customers c, orders o JOIN events e ON e.customer_id = c.id WHERE o.customer_id = c.id;
SELECT * FROM (SELECT status, customer_id FROM orders) o JOIN (SELECT kind, customer_id FROM events) e USING (customer_id);
SELECT customer_id, o.customer_id AS l, e.customer_id AS r FROM orders o FULL OUTER JOIN (SELECT 7L AS customer_id UNION SELECT 1) e USING (customer_id);
SELECT * FROM (SELECT status, customer_id FROM orders) o RIGHT JOIN (SELECT name, id AS customer_id FROM customers) c USING (customer_id);
SELECT c.* FROM (SELECT status, customer_id FROM orders) o LEFT JOIN (SELECT name, id AS customer_id FROM customers) c USING (customer_id);
SELECT * FROM (SELECT status, customer_id FROM orders) o LEFT ANTI JOIN events USING (customer_id);
SELECT * FROM (SELECT id AS customer_id, name FROM customers) NATURAL LEFT JOIN (SELECT customer_id, kind FROM events);
SELECT customer_id, count(*) AS n FROM orders JOIN events USING (customer_id) JOIN (SELECT id customer_id FROM customers) USING (customer_id) GROUP BY customer_id;
SELECT c.id, o.id AS o, e.id AS e FROM customers c LEFT JOIN (orders o JOIN events e ON o.customer_id = e.customer_id AND e.kind = 'buy') ON c.id = o.customer_id;
SELECT a.id, b.id AS b FROM customers a JOIN customers b ON a.country <=> b.country;
SELECT c.id, t.n FROM customers c, LATERAL (SELECT count(*) AS n FROM orders WHERE customer_id = c.id) t;
SELECT c.id, t.amount FROM customers c LEFT JOIN LATERAL (SELECT amount FROM orders WHERE customer_id = c.id ORDER BY amount DESC LIMIT 1) t;
SELECT o.id, b.label FROM orders o JOIN (VALUES (0, 50, 'low'), (50, 1000, 'high')) b(lo, hi, label) ON o.amount >= b.lo AND o.amount < b.hi;
SELECT o.id FROM orders o JOIN (SELECT '1' AS k) s ON o.customer_id = s.k;

-- WITH and subqueries
WITH paid AS (SELECT * FROM orders WHERE status = 'paid'), totals (who, spent) AS (SELECT customer_id, sum(amount) FROM paid GROUP BY 1) SELECT name, spent FROM totals JOIN customers ON id = who;
WITH orders AS (SELECT id FROM orders WHERE qty > 2) SELECT a.id, b.id AS b FROM orders a JOIN orders b ON a.id < b.id;
WITH t AS (SELECT 1 AS x) SELECT x, (WITH t AS (SELECT 2 AS x) SELECT max(x) FROM t) AS y FROM (WITH u AS (SELECT x + 10 AS x FROM t) SELECT * FROM u);
SELECT id, (SELECT count(*) FROM orders o WHERE o.customer_id = c.id) AS n, (SELECT sum(amount) FROM orders WHERE customer_id = c.id) AS s FROM customers c;
SELECT id FROM orders o WHERE amount > (SELECT avg(amount) FROM orders WHERE customer_id = o.customer_id);
SELECT id FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id AND status = 'paid') AND NOT EXISTS (SELECT * FROM events e WHERE e.customer_id = c.id AND kind = 'buy');
SELECT id FROM customers WHERE id IN (SELECT customer_id FROM orders) OR tier = 3;
SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders);
SELECT id FROM customers WHERE tier NOT IN (SELECT customer_id FROM orders WHERE customer_id > 1);
SELECT id FROM customers WHERE NOT (tier IN (SELECT qty FROM orders WHERE false)) AND id IN (SELECT id - 9 FROM orders);
SELECT id, id IN (SELECT customer_id FROM orders) AS a, id NOT IN (SELECT customer_id FROM orders) AS b, tier IN (SELECT 1) AS c, tier NOT IN (SELECT 1) AS d FROM customers;
SELECT id, CASE WHEN tier IN (SELECT qty FROM orders) THEN 'y' ELSE 'n' END AS a, (tier IN (SELECT qty FROM orders WHERE id <> 12 AND qty IS DISTINCT FROM 3)) IS NULL AS b FROM customers;
SELECT id FROM orders WHERE (customer_id, status) IN (SELECT customer_id, max(status) FROM orders GROUP BY 1);
SELECT id FROM orders WHERE (customer_id, qty) NOT IN (SELECT id, tier FROM customers);
SELECT ((SELECT max(qty) FROM orders) + 1) * 2 AS x;
SELECT status FROM orders GROUP BY status HAVING sum(qty) >= (SELECT avg(qty) FROM orders);

-- Sets and VALUES
SELECT id, name FROM customers UNION ALL SELECT id, status FROM orders ORDER BY id;
SELECT tier AS x FROM customers UNION SELECT amount FROM orders UNION SELECT NULL;
SELECT joined AS t FROM customers UNION DISTINCT SELECT placed FROM orders;
SELECT qty FROM orders UNION ALL SELECT discount FROM orders UNION ALL SELECT 1.5F;
SELECT 1 AS x UNION ALL SELECT '2';
SELECT customer_id FROM orders EXCEPT SELECT id FROM customers;
SELECT customer_id FROM orders EXCEPT ALL SELECT id FROM customers;
SELECT customer_id FROM orders INTERSECT ALL SELECT customer_id FROM events;
SELECT id FROM customers MINUS SELECT 1 UNION SELECT 7 INTERSECT SELECT 8;
(SELECT id FROM customers) UNION ALL ((SELECT qty FROM orders)) ORDER BY id DESC;
SELECT array(1) AS a, named_struct('x', 1) AS s UNION ALL SELECT array(2.5), named_struct('x', 2L);
VALUES (1, 'a', NULL), (2.5, NULL, DATE '2024-01-01'), (3L, 'c', TIMESTAMP '2024-01-01 10:00:00');
SELECT * FROM VALUES 1, 2, 3 AS t(n) WHERE n > 1;
SELECT * FROM range(2, 11, 3) a JOIN range(6) USING (id);
SELECT r.n * 2 AS twice FROM range(5, 0, -2) AS r(n);

-- Groups
SELECT status, count(*) AS n, sum(amount) AS total, avg(amount) AS mean, max(placed) AS latest FROM orders GROUP BY status ORDER BY n DESC, status;
SELECT date_trunc('month', placed) AS month, sum(qty) AS q FROM orders GROUP BY month;
SELECT year(placed) * 100 + month(placed) AS ym, count(*) AS n FROM orders GROUP BY year(placed), month(placed);
SELECT upper(status) AS s, qty > 1 AS many, 'all' AS label, count(amount) AS n FROM orders GROUP BY 1, 2, 3;
SELECT customer_id, status, sum(qty) AS q FROM orders GROUP BY ALL;
SELECT qty % 2 AS qty, count(*) AS n FROM orders GROUP BY qty;
SELECT o.status, count(*) AS n FROM orders o GROUP BY status HAVING n > 1 OR max(qty) = 7;
SELECT status, sum(qty) AS qty FROM orders GROUP BY status HAVING qty > 2 AND sum(qty) < 7;
SELECT sum(qty) AS status FROM orders GROUP BY status HAVING status = 'paid';
SELECT status FROM orders GROUP BY status ORDER BY sum(amount) DESC, count(*), status;
SELECT count(*) AS n FROM orders GROUP BY lower(status) ORDER BY lower(status);
SELECT count(*) AS n, sum(qty) AS q, max(status) AS s FROM orders WHERE false;
SELECT 1 AS one FROM orders HAVING count(*) > 3;
SELECT * FROM (SELECT customer_id, status FROM orders) GROUP BY customer_id, status;
SELECT device.os, count(*) AS n FROM events GROUP BY device.os;
SELECT device.os AS os, count(*) AS n FROM events GROUP BY device;
SELECT customer_id, status, sum(qty) AS q, grouping(status) AS g, grouping_id() AS gid FROM orders GROUP BY ROLLUP (customer_id, status);
SELECT coalesce(status, 'any') AS s, qty > 1 AS many, count(status) AS n FROM orders GROUP BY CUBE (status, qty > 1);
SELECT customer_id, status, count(*) AS n FROM orders GROUP BY customer_id, status WITH ROLLUP HAVING grouping(customer_id) = 0;
SELECT customer_id, status, qty, count(*) AS n FROM orders GROUP BY customer_id, GROUPING SETS ((status, qty), status, (), ());
SELECT status, count(*) AS n FROM orders WHERE false GROUP BY ROLLUP (status);
SELECT discount * -1 AS d, count(*) AS n FROM orders GROUP BY 1;
SELECT customer_id, sort_array(collect_list(id)) AS ids, transform(sort_array(collect_set(qty)), q -> q + customer_id) AS t FROM orders GROUP BY customer_id;
SELECT sum(CASE WHEN status = 'paid' THEN amount ELSE 0 END) / sum(amount) AS share, count(DISTINCT customer_id) AS who FROM orders;

-- Windows
SELECT * EXCEPT (rn) FROM (SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY placed DESC) AS rn FROM orders) WHERE rn = 1;
SELECT id, rank() OVER w AS r, dense_rank() OVER w AS d, percent_rank() OVER (w) AS p, cume_dist() OVER w AS c FROM orders WINDOW w AS (ORDER BY qty);
SELECT id, ntile(3) OVER (ORDER BY id) AS t, lag(amount, 1, 0) OVER (ORDER BY id) AS before, lead(status) OVER (PARTITION BY customer_id ORDER BY id) AS after FROM orders;
SELECT id, sum(amount) OVER (ORDER BY qty) AS peers, avg(qty) OVER (ORDER BY id ROWS 2 PRECEDING) AS moving, count(*) OVER () AS n FROM orders;
SELECT id, sum(qty) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS rest, min(id) OVER (ORDER BY qty DESC RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING) AS near FROM orders;
SELECT id, count(*) OVER (ORDER BY placed RANGE BETWEEN INTERVAL 1 HOUR PRECEDING AND CURRENT ROW) AS h, count(*) OVER (ORDER BY to_date(placed) RANGE BETWEEN 30 PRECEDING AND CURRENT ROW) AS d, count(*) OVER (ORDER BY to_date(placed) RANGE INTERVAL 3 DAYS PRECEDING) AS i FROM orders;
SELECT id, last(discount, true) OVER (ORDER BY id) AS filled, first_value(discount) IGNORE NULLS OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS next, nth_value(id, 2) OVER (ORDER BY id) AS second FROM orders;
SELECT status, sum(amount) AS total, sum(amount) / sum(sum(amount)) OVER () AS share, rank() OVER (ORDER BY count(*) DESC) AS r FROM orders GROUP BY status HAVING count(amount) > 0;
SELECT id, sum(is_new) OVER (ORDER BY id) AS visit FROM (SELECT id, CAST(coalesce(unix_timestamp(placed) - unix_timestamp(lag(placed) OVER (ORDER BY id)) > 3600, true) AS INT) AS is_new FROM orders);
SELECT DISTINCT customer_id, max(amount) OVER (PARTITION BY customer_id) AS most FROM orders;

-- Generators and lambdas
SELECT id, explode(tags) FROM events;
SELECT id, explode_outer(tags) AS tag FROM events ORDER BY id DESC, tag;
SELECT id, posexplode(tags) FROM events;
SELECT id, posexplode_outer(props) AS (p, k, v) FROM events;
SELECT explode(props), kind FROM events;
SELECT id, inline(items) FROM events;
SELECT id, inline_outer(items) FROM events;
SELECT stack(2, 'id', id, 'tier', tier) AS (k, v) FROM customers;
SELECT stack(2, 1, 'a', 2);
SELECT e.id, t.tag FROM events e LATERAL VIEW explode(e.tags) t AS tag WHERE tag <> 'a';
SELECT id, i.sku, i.n, pos, tag FROM events LATERAL VIEW OUTER explode(items) x AS i LATERAL VIEW OUTER posexplode(tags) y AS pos, tag;
SELECT t.*, count(*) AS n FROM events LATERAL VIEW explode(props) t GROUP BY ALL;
SELECT word, count(*) AS n FROM customers LATERAL VIEW explode(split(lower(email), '[@.]')) AS word GROUP BY word;
SELECT * FROM explode(array(1, 2)) a, posexplode(array('x')) AS b(p, v);
SELECT e.id, t.col FROM events e, LATERAL explode(e.tags) t;
SELECT explode(sequence(DATE '2024-02-27', DATE '2024-03-01')) AS day;
SELECT customer_id, explode(sort_array(collect_set(status))) AS s FROM orders GROUP BY customer_id;
SELECT DISTINCT explode(tags) AS tag FROM events;
SELECT id, filter(items, i -> i.n > id) AS a, transform(tags, (id, n) -> concat(id, n)) AS b, exists(tags, t -> t = 'c') AS c FROM events;
SELECT id, aggregate(items, 0, (sum, i) -> sum + i.n) AS n, transform(items, x -> transform(tags, y -> x.sku || y)) AS pairs FROM events;
SELECT id, get_json_object(payload, '$.page') AS page, from_json(payload, 'page STRING, ms INT').ms AS ms FROM events;

-- PIVOT and UNPIVOT
SELECT * FROM (SELECT customer_id, status, amount FROM orders) PIVOT (sum(amount) FOR status IN ('paid', 'open' AS pending, NULL));
SELECT * FROM (SELECT customer_id, status, qty FROM orders) PIVOT (count(*) AS n, max(qty) FOR status IN ('paid', 'void'));
SELECT * FROM (SELECT customer_id, status, qty FROM orders) PIVOT (count(qty) AS n, max(status) AS s FOR customer_id IN (1, 2));
SELECT y, `1` + `2` AS early FROM (SELECT year(placed) AS y, month(placed) AS m, qty FROM orders) PIVOT (coalesce(sum(qty), 0) FOR m IN (1, 2, 12));
SELECT * FROM (SELECT id, qty, amount FROM orders) UNPIVOT (value FOR measure IN (qty, amount AS money));
SELECT u.id, u.what, u.text FROM customers UNPIVOT INCLUDE NULLS (text FOR what IN (name, country)) AS u;

-- Whole jobs
WITH latest AS (SELECT customer_id, max_by(status, placed) AS status, max(placed) AS at FROM orders WHERE customer_id IS NOT NULL GROUP BY customer_id) SELECT c.id, initcap(trim(c.name)) AS name, nvl(l.status, 'none') AS status, datediff(l.at, c.joined) AS days FROM customers c LEFT JOIN latest l ON l.customer_id = c.id ORDER BY days DESC, c.id;
SELECT date_format(placed, 'yyyy-MM') AS month, round(sum(amount * (1 - coalesce(discount, 0))), 2) AS revenue, count(DISTINCT customer_id) AS buyers FROM orders WHERE status IN ('paid', 'open') GROUP BY date_format(placed, 'yyyy-MM') ORDER BY 1;
SELECT regexp_extract(lower(email), '@(.+)$', 1) AS domain, count(*) AS n, array_join(sort_array(collect_list(CAST(id AS STRING))), ',') AS ids FROM customers WHERE email RLIKE '^\\w+@' GROUP BY 1;
SELECT md5(concat_ws('|', id, name, country)) AS key, sha2(email, 256) AS email, to_json(named_struct('id', id, 'tier', tier)) AS doc, lpad(id, 5, '0') AS code FROM customers;
WITH days AS (SELECT explode(sequence(DATE '2024-01-30', DATE '2024-02-02')) AS day) SELECT day, coalesce(sum(amount), 0) AS total FROM days LEFT JOIN orders ON to_date(placed) = day GROUP BY day ORDER BY day;
SELECT country, percentile(amount, 0.5) AS median, round(stddev(qty), 6) AS spread, bool_or(active) AS any_active FROM customers c JOIN orders o ON c.id = o.customer_id GROUP BY country;
SELECT (id, status) = (10L, 'paid'), array(qty) = array(2L), status NOT LIKE ANY ('p%', '%d'), status ILIKE ALL ('P%', '%D') FROM orders;
SELECT date(placed), CAST(CAST(placed AS DATE) AS STRING), date(placed) - 1, placed + INTERVAL 2 HOURS, trim(BOTH 'p' FROM status), position('a' IN status), dateadd(day, 1, placed) FROM orders;
