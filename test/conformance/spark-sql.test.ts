import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, it } from "vitest";
import { connect, InputError, UnsupportedError } from "../../src/index.js";
import { answerOf } from "../support/spark-dialect.js";
import { tempFolder } from "../support/tables.js";

/** Statements with the answers that Spark gave. The file lies beside the corpus of other engines' tables. */
const SAMPLE = process.env.VARVE_CONFORMANCE && join(process.env.VARVE_CONFORMANCE, "..", "spark-sql.json");

/** A value as the sample spells it. */
function spelt(value, type) {
  if (typeof value === "bigint") return Number(value);
  if (value === null || type !== "timestamp") return value;
  return value.replace(/Z$/, "").replace(/\.\d+$/, (fraction) => (Number(fraction) > 0 ? fraction.padEnd(7, "0") : ""));
}

it.skipIf(!SAMPLE || !existsSync(SAMPLE))(
  "gives Spark's answer to most of a sample, and never another",
  async () => {
    const { fixture, cases } = JSON.parse(readFileSync(SAMPLE, "utf8"));
    const options = { warehouse: tempFolder(), dialect: "spark", timestamps: "string" };
    await (await connect(options)).sql(["CREATE NAMESPACE db", ...fixture].join(";"));
    const [refused, wrong] = [[], []];
    for (const { id, setup = [], statement, check, columns, expected } of cases) {
      await using lake = await connect(options);
      try {
        for (const each of check ? [...setup, statement] : setup) await lake.sql(each);
        const answer = await answerOf(lake, check ?? statement);
        const rows = answer.rows.map((row) => row.map((value, index) => spelt(value, answer.columns[index][1])));
        if (!isDeepStrictEqual([answer.columns, rows], [columns, expected]))
          wrong.push({ id, got: [answer.columns, rows], spark: [columns, expected] });
      } catch (error) {
        if (!(error instanceof InputError || error instanceof UnsupportedError)) throw error;
        refused.push(`${id}: ${error.message.split("\n")[0]}`);
      }
    }
    console.info(`${cases.length - refused.length - wrong.length} of ${cases.length} as in Spark.`, refused);
    expect(wrong).toEqual([]);
    expect(refused.length).toBeLessThanOrEqual(0.15 * cases.length);
  },
  300_000,
);
