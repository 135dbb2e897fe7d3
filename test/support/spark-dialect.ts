import { sparkTypeName } from "../../src/model/types/spark-names.js";

/** The last statement's columns, with Spark's names for their types, and its rows as arrays. */
export async function answerOf(lake, text) {
  let outcome;
  for await (outcome of lake.outcomes(text, undefined, {}));
  const rows = await lake.rowsOf(outcome, {}).toArray();
  return {
    columns: outcome.columns.map(({ name, type }) => [name, sparkTypeName(type)]),
    rows: rows.map((row) => outcome.columns.map(({ name }) => row[name])),
  };
}
