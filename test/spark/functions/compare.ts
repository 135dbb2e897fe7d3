import { isDeepStrictEqual } from "node:util";
import { translateSpark } from "../../../src/engine/expression/from-spark/expression.js";
import { MARK } from "../../../src/engine/sql/failures.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";
import { InputError, UnsupportedError } from "../../../src/util/errors.js";
import { sparkTypeName } from "../../../src/model/types/spark-names.js";
import { withSession } from "../../support/runtime.js";
import { answers, spell } from "../oracle.js";
import { VALUES } from "./values.js";

const SLOT = /(?<!array|ARRAY)<([a-z|]+)>/g;

/** One case for each choice of kinds, with columns `c0`, `c1` and so on. */
export function expand(template) {
  const choices = [...template.matchAll(SLOT)].map(([, kinds]) => kinds.split("|"));
  const products = choices.reduce(
    (all, kinds) => all.flatMap((chosen) => kinds.map((kind) => [...chosen, kind])),
    [[]],
  );
  const filled = (values) => {
    let index = 0;
    return template.replace(SLOT, () => values[index++]);
  };
  return products.map((kinds) => ({
    kinds,
    filled,
    name: filled(kinds.map((kind) => `<${kind}>`)),
    text: filled(kinds.map((_, index) => `c${index}`)),
  }));
}

const valuesOf = (kind) => [...VALUES[kind].values, `CAST(NULL AS ${VALUES[kind].type})`];

/** The positions of the values in each row: every combination, or `most` of them taken at an even stride. */
export function combinations(kinds, most) {
  const sizes = kinds.map((kind) => valuesOf(kind).length);
  const all = sizes.reduce((product, size) => product * size, 1);
  return Array.from({ length: Math.min(all, most) }, (_, row) => {
    // A prime that is larger than any size visits each combination once.
    let rest = (row * 7919) % all;
    return sizes.map((size) => [rest % size, (rest = Math.floor(rest / size))][0]);
  });
}

/** Spark's SQL for those rows, after a column `id`. */
export function rowsInSql(kinds, rows) {
  const tuples = rows.map((row, id) => `(${[id, ...row.map((at, index) => valuesOf(kinds[index])[at])].join(", ")})`);
  return `VALUES ${tuples.join(", ")} AS t(${["id", ...kinds.map((_, index) => `c${index}`)].join(", ")})`;
}

const isRefusal = (error) => error instanceof UnsupportedError || /cannot work out as Spark would/.test(error.message);

/** The relative error that the manual allows a case: the last bit, or what the order of a few sums can change. */
function toleranceOf(name) {
  if (/^(a?(sin|cos|tan)|pow)/.test(name)) return 2 ** -52;
  return /^(std|var|corr|covar)/.test(name) ? 1e-12 : 0;
}

function isClose(a, b, name) {
  // Which of 0.0 and -0.0 is the least depends on the order of the rows.
  if (isDeepStrictEqual(a, b) || (a === b && /^(min|max)\(/.test(name))) return true;
  const tolerance = toleranceOf(name);
  return tolerance > 0 && Number.isFinite(a) && b !== null && Math.abs(a - b) <= tolerance * Math.abs(a);
}

/** Judges outcomes, each a `{ value }` or an `{ error }`, by the rule: Spark's answer, or a refusal. */
export class Verdicts {
  faults = [];
  matched = new Set();
  counts = { same: 0, failed: 0, refused: 0 };

  add(name, where, spark, varve) {
    const kind = spark.error
      ? varve.error && "failed"
      : varve.error
        ? isRefusal(varve.error) && "refused"
        : isClose(spark.value, varve.value, name) && "same";
    if (kind) this.counts[kind]++;
    if (kind === "same") this.matched.add(name);
    const shown = ({ value, error }) =>
      String(
        error ??
          JSON.stringify(value, (_, it) => (typeof it === "number" ? (Object.is(it, -0) ? "-0" : String(it)) : it)),
      ).slice(0, 150);
    if (!kind) this.fault(name, `${where}: Spark ${shown(spark)}, Varve ${shown(varve)}`);
  }

  fault(name, text) {
    if (this.faults.filter((it) => it.startsWith(name)).length < 2) this.faults.push(`${name} ${text}`);
  }

  /** The faults, and the cases that never gave an answer. */
  report(names) {
    return [
      ...this.faults,
      ...names.filter((name) => !this.matched.has(name)).map((name) => `${name} never gives an answer`),
    ];
  }
}

export const outcomeIn = (answer, row, column = 0) =>
  answer.error ? answer : answer.rows[row].error ? answer.rows[row] : { value: answer.rows[row][column] };

function translated(text, schema) {
  try {
    return translateSpark(text, schema);
  } catch (error) {
    if (error instanceof InputError || error instanceof UnsupportedError) return { error };
    throw error;
  }
}

async function evaluate(session, { sql, type, error }, from = "") {
  if (error) return { error };
  return session.rows(`SELECT ${sql} ${from}`, [type]).then(
    ([[value]]) => ({ value: spell(type, value) }),
    (error) => ({ error }),
  );
}

/** Holds the cases against Spark on up to `rows` rows as columns, and on `constants` of those rows as literals. */
export async function compareScalars(templates, { rows: most, constants }) {
  const verdicts = new Verdicts();
  const cases = templates.flatMap(expand).map((it, index) => {
    const rows = combinations(it.kinds, most);
    const literals = (row) =>
      it.filled(
        row.map((at, column) => valuesOf(it.kinds[column])[at]).map((sql) => (sql[0] === "-" ? `(${sql})` : sql)),
      );
    const picked = Array.from(
      { length: it.kinds.length && constants },
      (_, nth) => rows[(index + nth * 7) % rows.length],
    );
    return { ...it, rows, literals, constants: picked.map(literals), table: `t_${it.kinds.join("_")}` };
  });
  const tables = [...new Map(cases.map((it) => [it.table, it])).values()];
  const statements = cases.flatMap((it) => [
    `SELECT ${it.text} FROM ${it.table}`,
    ...it.constants.map((text) => `SELECT ${text}`),
  ]);
  const judged = await answers(
    statements,
    tables.map((it) => `CREATE TEMPORARY VIEW ${it.table} AS SELECT * FROM ${rowsInSql(it.kinds, it.rows)}`),
  );

  await withSession(undefined, async (session) => {
    await session.run("CREATE TEMPORARY MACRO caught(message) AS CASE WHEN CAST(message AS BOOLEAN) THEN NULL END");
    for (const table of tables) await createTable(session, table);
    for (const it of cases) {
      await compareColumns(session, verdicts, it, judged.shift());
      for (const text of it.constants) {
        const [answer, term] = [judged.shift(), translated(text, [])];
        if (sameTypes(verdicts, it.name, answer, term))
          verdicts.add(it.name, `as ${text}`, outcomeIn(answer, 0), await evaluate(session, term));
      }
    }
  });
  return { counts: verdicts.counts, faults: verdicts.report(cases.map(({ name }) => name)) };
}

const termsOf = (kind) => valuesOf(kind).map((text) => translateSpark(text, []));

async function createTable(session, { table, kinds, rows }) {
  const columns = kinds.map(
    (kind, index) =>
      `, [${termsOf(kind)
        .map(({ sql }) => sql)
        .join(", ")}][picks[${index + 1}] + 1] AS c${index}`,
  );
  const picks = `SELECT unnest(range(${rows.length})) AS id, unnest(${JSON.stringify(rows)}) AS picks`;
  await session.run(`CREATE TEMPORARY TABLE ${table} AS SELECT id${columns.join("")} FROM (${picks})`);
}

function sameTypes(verdicts, name, answer, term) {
  if (answer.error || term.error || answer.types[0] === sparkTypeName(term.type)) return true;
  verdicts.fault(name, `is ${answer.types[0]} in Spark, and ${sparkTypeName(term.type)} in Varve`);
  return false;
}

async function compareColumns(session, verdicts, { name, text, kinds, rows, literals, table }, answer) {
  const [field] = parseSchema({ c: "int" });
  const schema = kinds.map((kind, id) => ({
    ...field,
    id,
    name: `c${id}`,
    type: translateSpark(valuesOf(kind).at(-1), []).type,
  }));
  const term = translated(text, schema);
  if (term.error || answer.error) return verdicts.fault(name, `is refused: ${term.error ?? answer.error}`);
  if (!sameTypes(verdicts, name, answer, term)) return;
  // One statement gives every row, with null for those that fail. Where that matters, a row is then run by itself.
  const caught = `TRY([${term.sql.replaceAll(`error(concat('${MARK}`, "caught(concat(id, '")}])`;
  const listType = { kind: "list", element: { ...field, type: term.type } };
  const all = await session.rows(`SELECT ${caught} FROM ${table} ORDER BY id`, [listType]).catch(() => []);
  for (const [id, row] of rows.entries()) {
    const [spark, found] = [outcomeIn(answer, id), all[id]?.[0]];
    const varve = found
      ? { value: spell(term.type, found[0]) }
      : found === null && spark.error
        ? { error: true }
        : await evaluate(session, term, `FROM ${table} WHERE id = ${id}`);
    verdicts.add(name, `on ${literals(row)}`, spark, varve);
  }
  // The rows that have an answer also give it together, without TRY.
  const answered = [...rows.keys()].filter((id) => all[id]?.[0]);
  if (answered.length === 0) return;
  await session
    .rows(`SELECT ${term.sql} FROM (FROM ${table} WHERE id IN (${answered}) OFFSET 0)`, [term.type])
    .catch((error) => verdicts.fault(name, `fails on rows that pass alone: ${error}`));
}
