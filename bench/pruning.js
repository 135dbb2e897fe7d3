import { bytesWithin } from "./targets.js";

const TOTAL = "SELECT sum(amount) FROM";
const PLAIN = `${TOTAL} orders WHERE day = '2024-01-15'`;

/** Ways to ask for one day of the orders. `days` has a row for each day, with its name. */
export const ONE_DAY = {
  "plain filter": PLAIN,
  "through WITH": `WITH o AS (SELECT * FROM orders) ${TOTAL} o WHERE day = '2024-01-15'`,
  "through a subquery": `${TOTAL} (SELECT *, day AS d FROM orders) WHERE d = '2024-01-15'`,
  "by arithmetic": `${TOTAL} orders WHERE day = DATE '2024-01-22' - 7`,
  "by ON": `${TOTAL} (SELECT 1) LEFT JOIN orders ON day = '2024-01-15'`,
  "by a join": `${TOTAL} orders JOIN days USING (day) WHERE name = '15 January'`,
  "by IN": `${TOTAL} orders WHERE day IN (SELECT day FROM days WHERE name = '15 January')`,
  "by a maximum": `${TOTAL} orders WHERE day = (SELECT max(day) FROM days WHERE day < '2024-01-16')`,
};

/** Other questions that need no more than a day's bytes. */
export const NO_MORE = {
  limit: "SELECT count(amount) FROM (SELECT amount FROM orders LIMIT 10)",
  "limit under a filter": "SELECT count(amount) FROM (SELECT amount FROM orders WHERE amount % 2 < 1 LIMIT 10)",
  count: "SELECT count(*) FROM orders",
};

export const PRUNING_WORKLOADS = {
  "s3-one-day": ({ rows }, format) => {
    const sides = [
      ...Object.entries(ONE_DAY).map(([side, text]) => [side, { program: "varve", text, answers: PLAIN }]),
      ...Object.entries(NO_MORE).map(([side, text]) => [side, { program: "varve", text, answers: text }]),
    ];
    return {
      rows,
      compression: format === "delta" ? "snappy" : "zstd",
      before: "loadWithDays",
      job: "ask",
      onS3: true,
      once: true,
      sides: Object.fromEntries(sides),
      targets: sides.slice(1).map(([side]) => bytesWithin(side, 3, "plain filter")),
    };
  },
};
