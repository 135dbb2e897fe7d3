/** The tables that the queries read, each as a query that both engines can run. */
export const TABLES = {
  customers: `SELECT * FROM VALUES
    (1, 'Ada Lovelace', 'ada@example.com', 'UK', DATE '2021-03-14', true, 1),
    (2, 'bob', 'BOB@Example.org', 'US', DATE '2022-12-31', false, 1),
    (3, NULL, NULL, 'US', DATE '2023-02-28', NULL, 2),
    (4, ' Dee O\\'Neil ', 'dee@example.com', NULL, DATE '2024-02-29', true, NULL),
    (5, 'Émile', 'emile@exemple.fr', 'FR', NULL, false, 3)
    AS t(id, name, email, country, joined, active, tier)`,
  orders: `SELECT id, customer_id, status, CAST(amount AS DECIMAL(10,2)) AS amount, placed, discount, qty FROM VALUES
    (10L, 1, 'paid', 100.50, TIMESTAMP '2024-01-31 23:30:00', 0.125D, 2),
    (11L, 1, 'paid', 20.25, TIMESTAMP '2024-02-01 00:15:00', NULL, 1),
    (12L, 2, 'open', 300.00, TIMESTAMP '2024-02-29 12:00:05.25', 0.5D, 7),
    (13L, 2, 'void', NULL, TIMESTAMP '2024-03-03 08:00:00', 0D, 0),
    (14L, 4, 'paid', 0.99, TIMESTAMP '2023-12-31 00:00:00', 0.25D, NULL),
    (15L, NULL, NULL, 55.55, NULL, NULL, 3),
    (16L, 9, 'tmp_x', -7.00, TIMESTAMP '2024-03-03 09:00:00', 1D, 3)
    AS t(id, customer_id, status, amount, placed, discount, qty)`,
  events: `SELECT * FROM VALUES
    (1, 1, 'click', array('a', 'b'), map('k', 1, 'j', 2), named_struct('os', 'ios', 'v', 17), '{"page":"/home","ms":12}', array(named_struct('sku', 'x', 'n', 1), named_struct('sku', 'y', 'n', 2))),
    (2, 1, 'view', array(), map(), named_struct('os', 'android', 'v', NULL), '{"page":"/cart"}', array()),
    (3, 2, 'click', NULL, NULL, NULL, NULL, NULL),
    (4, 4, 'buy', array('b', NULL, 'c'), map('k', NULL), named_struct('os', 'ios', 'v', 16), 'not json', array(named_struct('sku', 'x', 'n', 5)))
    AS t(id, customer_id, kind, tags, props, device, payload, items)`,
};
