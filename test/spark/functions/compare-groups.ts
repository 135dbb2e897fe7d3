import { querySql } from "../../../src/engine/expression/from-spark/statements.js";
import { tokenize } from "../../../src/model/values/spark-tokens.js";
import { sparkTypeName } from "../../../src/model/types/spark-names.js";
import { withSession } from "../../support/runtime.js";
import { answers, spell } from "../oracle.js";
import { combinations, expand, rowsInSql, Verdicts } from "./compare.js";

/** A call over groups of three rows, and over none. One group can fail a query, so a sum also gets two rows alone. */
function queriesOf({ text, kinds }) {
  const from = `FROM ${rowsInSql(
    kinds,
    combinations([...kinds, "k"], 45).map((row) => row.slice(0, -1)),
  )}`;
  if (text.includes(" OVER "))
    return [`SELECT ${text} ${from} WINDOW w AS (PARTITION BY id DIV 7 ORDER BY id) ORDER BY id`];
  const grouped = `SELECT ${text} ${from} GROUP BY id DIV 3 ORDER BY id DIV 3`;
  return [
    grouped,
    `SELECT ${text} ${from} WHERE id < 0`,
    ...(/^(sum|avg|corr)/.test(text) ? [`SELECT ${text} ${from} WHERE id IN (0, 3)`] : []),
  ];
}

/** Holds aggregates and window functions against Spark. */
export async function compareGroups(templates) {
  const verdicts = new Verdicts();
  const queries = templates.flatMap(expand).flatMap((it) => queriesOf(it).map((query) => ({ name: it.name, query })));
  const judged = await answers(queries.map(({ query }) => query));
  await withSession(undefined, async (session) => {
    for (const [index, { name, query }] of queries.entries()) {
      const [spark, where] = [judged[index], query.replace(/^.* AS t\(.*?\)/s, "")];
      const varve = await run(session, query).catch((error) => ({ error }));
      if (spark.error || varve.error) verdicts.add(name, where, spark, varve);
      else if (spark.types[0] !== varve.type || spark.rows.length !== varve.values.length) {
        verdicts.fault(
          name,
          `gives ${spark.rows.length} ${spark.types[0]} in Spark, and ${varve.values.length} ${varve.type} in Varve`,
        );
      } else
        for (const [row, [value]] of spark.rows.entries())
          verdicts.add(name, `${where}, row ${row}`, { value }, { value: varve.values[row] });
    }
  });
  return { counts: verdicts.counts, faults: verdicts.report([...new Set(queries.map(({ name }) => name))]) };
}

async function run(session, query) {
  const { sql, columns } = await querySql(tokenize(query), { open: async () => [], place: (error) => error });
  const [{ type }] = columns;
  return { type: sparkTypeName(type), values: (await session.rows(sql, [type])).map(([value]) => spell(type, value)) };
}
