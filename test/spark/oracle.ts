import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE = fileURLToPath(new URL("Oracle.java", import.meta.url));
const hash = (text) => createHash("sha256").update(text).digest("hex").slice(0, 24);

let compiled;

async function ask(setup, statements) {
  // Importing this starts Spark, which a run that finds every answer kept does not need.
  const { judge } = await import("./spark.js");
  await (compiled ??= judge.call("add_class", { source: SOURCE }));
  return JSON.parse(await judge.call("answers", { setup, statements }));
}

/**
 * Spark's answer to each statement, in a new session that has run `setup`: `{ columns, types, rows }`, or `{ error }`.
 * A row is an array of values as `spell` gives them. In a plain projection, a row that fails is an `{ error }` itself.
 *
 * While you work on a translation, set `SPARK_ANSWERS` to a folder, and Spark is asked only what it has not answered.
 */
export async function answers(statements, setup = []) {
  const folder = process.env.SPARK_ANSWERS;
  const file = folder && join(folder, `${hash(JSON.stringify(setup) + readFileSync(SOURCE, "utf8"))}.json`);
  const known = new Map(file && existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : []);
  const missing = [...new Set(statements)].filter((statement) => !known.has(statement));
  if (missing.length > 0) {
    for (const [index, answer] of (await ask(setup, missing)).entries()) known.set(missing[index], answer);
    if (file) mkdirSync(folder, { recursive: true });
    if (file) writeFileSync(file, JSON.stringify([...known]));
  }
  return statements.map((statement) => JSON.parse(JSON.stringify(known.get(statement)), readDoubles));
}

const readDoubles = (_, value) => (value?.double === undefined ? value : Number(value.double));

/**
 * A datum as `session.rows` gives it, in the oracle's spelling. Floating point is a number, and all else is text:
 * a decimal's unscaled digits, a date's days, a timestamp's microseconds, and bytes in hexadecimal. A struct is an array
 * of its members, and a map an array of pairs.
 */
export function spell(type, datum) {
  if (datum === null) return null;
  if (type.kind === "struct") return type.fields.map((field, index) => spell(field.type, datum[index]));
  if (type.kind === "list") return datum.map((item) => spell(type.element.type, item));
  if (type.kind === "map")
    return datum.map(([key, value]) => [spell(type.key.type, key), spell(type.value.type, value)]);
  if (datum instanceof Uint8Array) return Buffer.from(datum).toString("hex");
  return type.kind === "float" || type.kind === "double" ? datum : String(datum);
}
