import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { connect, InputError, UnsupportedError } from "../../../src/index.js";
import { wholeQuery } from "../../../src/table/run/row-stream.js";
import { sparkTypeName } from "../../../src/model/types/spark-names.js";
import { withSession } from "../../support/runtime.js";
import { answers, spell } from "../oracle.js";
import { isOrdered, statementsIn } from "./statements.js";
import { TABLES } from "./tables.js";

const [QUERIES, MISTAKES] = ["queries.sql", "mistakes.sql"].map(statementsIn);
const views = Object.entries(TABLES).map(([name, query]) => `CREATE TEMPORARY VIEW ${name} AS ${query}`);
const all = [...QUERIES, ...MISTAKES];
const spark = new Map((await answers(all, views)).map((answer, index) => [all[index], answer]));

const warehouse = mkdtempSync(join(tmpdir(), "varve-dialect-"));
const lake = await connect({ warehouse, dialect: "spark" });
for (const [name, query] of Object.entries(TABLES)) await lake.sql(`CREATE TABLE ${name} AS ${query}`);
afterAll(() => rmSync(warehouse, { recursive: true }));

async function answerOf(query) {
  const { value: outcome } = await lake.outcomes(query, undefined, {}).next();
  const types = outcome.columns.map(({ type }) => type);
  const rows = await withSession(undefined, async (session) => session.rows(await wholeQuery(session, outcome), types));
  return {
    columns: outcome.columns.map(({ name }) => name),
    types: types.map(sparkTypeName),
    rows: rows.map((row) => row.map((datum, index) => spell(types[index], datum))),
  };
}

const sorted = (rows) => rows.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

it.each(QUERIES.map((query) => [query]))("%s", async (query) => {
  const { columns, types, rows, error } = spark.get(query);
  expect(error).toBeUndefined();
  const arranged = isOrdered(query) ? (all) => all : sorted;
  const answer = await answerOf(query);
  expect({ ...answer, rows: arranged(answer.rows) }).toEqual({
    // The keys of a row must differ.
    columns: columns.map((name, index) => (columns.indexOf(name) < index ? `${name}_1` : name)),
    types,
    rows: arranged(rows),
  });
});

it.each(MISTAKES.map((query) => [query]))("refuses %s", async (query) => {
  const { error, rows } = spark.get(query);
  expect(error ?? rows[0].error).toBeDefined();
  await expect(lake.sql(query)).rejects.toSatisfy((it) => it instanceof InputError || it instanceof UnsupportedError);
});
