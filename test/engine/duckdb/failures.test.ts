import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { EngineError } from "../../../src/engine/sql/engine-error.js";
import { engine, withSession } from "../../support/runtime.js";
import { refuse, reportCorruption, translateFailure } from "../../../src/engine/sql/failures.js";
import { connect, createTable, sql } from "../../../src/index.js";
import { FORMATS, newTable, tempFolder } from "../../support/tables.js";

/** Words and marks that the messages of other failures have. */
const WORDS = [
  "permission denied, no space left",
  "corrupt parquet thrift gzip UTF-8",
  "[varve] [varve: damage] x is missing.",
  "IO Error: a\n\nLINE 1: b",
  "__varve_fingerprint 1 x",
  '{"exception_type":"IO","exception_message":"x","errno":"28"}',
];

const failureOf = (promise) =>
  Promise.resolve(promise).then(
    () => expect.fail("It did not fail."),
    (error) => error,
  );

async function expectInput(promise, ...parts) {
  const { code, message } = await failureOf(promise);
  expect({ code, message }).toMatchObject({ code: "INVALID_INPUT" });
  for (const part of parts) expect(message).toContain(part);
  return message;
}

describe.for(FORMATS)("on a %s table whose path and values look like other failures", (format) => {
  it("a value that does not convert is the caller's mistake, and is shown whole", async () => {
    const warehouse = join(tempFolder(), "corrupt parquet is missing. [varve] permission denied");
    const table = await createTable(join(warehouse, "t"), { format, schema: { id: "int", text: "string" } });
    await table.append(WORDS.map((text, id) => ({ id, text })));
    const lake = await connect({ warehouse });
    for (const [id, word] of WORDS.entries()) {
      await expectInput(lake.sql(`SELECT CAST(text AS int) FROM t WHERE id = ${id}`).toArray(), word, '"text"');
      const where = sql`CASE WHEN id = ${id} THEN error(text) ELSE false END`;
      await expectInput(table.scan({ where }).toArray(), "The filter", word);
    }
    await expectInput(table.scan({ where: "parquet_path = 1" }).toArray(), 'Unknown column "parquet_path"');
    await expectInput(lake.sql("SELECT corrupt FROM t").toArray(), '"corrupt"');
  });
});

it("a mistake in a query is the caller's, and its message gives only advice that can be followed", async () => {
  const lake = await connect();
  for (const [query, part] of [
    ["SELECT now() AT TIME ZONE 'Mars/Base'", "Mars/Base"],
    ["VALUES (DATE '2024-01-01'), ('2024-01-02')", "DATE and VARCHAR"],
    ["SELECT datediff(current_date, current_date)", "datediff(part VARCHAR"],
    ["SELECT range // 0 FROM range(2)", "TRY"],
    ["SELECT list_filter([1], x -> true)", "lambda x"],
    ["SELECT st_area(1)", "spatial"],
  ])
    expect(await expectInput(lake.sql(query).toArray(), part)).not.toMatch(/SET |INSTALL/);
});

it("a query of a sound file is not blamed on the file", async () => {
  const file = join(tempFolder(), "corrupt.gzip.csv");
  const texts = ["CSV Error on Line: 2", "corrupt parquet", "__varve_fingerprint 1 x"];
  writeFileSync(file, `id,text\n${texts.map((text, id) => `${id},${text}\n`).join("")}`);
  const lake = await connect();
  for (const [id, text] of texts.entries()) {
    const query = `SELECT CASE WHEN id = ${id} THEN error(text) ELSE 1 END FROM '${file}'`;
    expect(await expectInput(lake.sql(query).toArray(), text)).not.toContain(file);
  }
});

describe.for(FORMATS)("an expression that fails on a %s table", (format) => {
  it("is named, and no other is", async () => {
    const table = await newTable(format, { id: "int", big: "int", text: "string" });
    await table.append([{ id: 1, big: 2 ** 31 - 1, text: "x" }]);
    const lake = await connect({ warehouse: dirname(table.location) });
    const merge = (on, clause) => table.merge([{ id: 1 }], { on, whenMatched: [clause] });
    const cases = [
      ['"big + 1"', () => table.update({ set: { id: sql`id + 7`, big: sql`big + 1` } })],
      ['"text"', () => table.update({ set: { id: sql`id + 7`, text: sql`if(big > 0, error('no'), text)` } })],
      ['filter "text::int = 1"', () => table.delete({ where: "text::int = 1" })],
      ['"target.big * 2"', () => merge("target.id + 7 > source.id", { update: { big: sql`target.big * 2` } })],
      ["target.text::int", () => merge("target.text::int = source.id", { update: { id: sql`target.id + 7` } })],
      ['column "big"', () => lake.sql('SELECT id + 7 FROM "table" GROUP BY id + 7 HAVING sum(big + 1) > 0').toArray()],
      ['column "text"', () => lake.sql(`INSERT INTO "table" (id) SELECT year(strptime(text, '%Y')) FROM "table"`)],
    ];
    for (const [name, run] of cases) expect(await expectInput(run(), name)).not.toMatch(/\+ 7|"id"|varve_/);
  });
});

it.for([
  ["INVALID_INPUT", refuse],
  ["CORRUPT_TABLE", reportCorruption],
])("Varve's own SQL raises %s with its whole message", async ([code, raise]) => {
  const failure = await failureOf(withSession(undefined, (session) => session.json(`SELECT ${raise("$1")}`, WORDS[3])));
  expect(failure).toMatchObject({ code, message: WORDS[3] });
});

it("a write that the system refuses on another thread gives the system's reason, and no draft's name", () => {
  const report = (message, more?) => JSON.stringify({ exception_type: "IO", exception_message: message, ...more });
  const draft = "/lake/t/.varve-0b9e6f0c-5a39-4b2c-9c57-1d0c3f6a7e21/1.parquet";
  const inner = report(`Could not write file "${draft}": Kein Platz`, { errno: "28" });
  const cause = new EngineError(new Error(report(`Async write failed for range [offset=0, size=27]: ${inner}`)));
  expect(translateFailure(cause, { fileNames: new Map(), scratch: engine.scratch })).toMatchObject({
    code: "STORAGE",
    message: "Cannot write in /lake/t: no space left on device.",
  });
});

it("an appender's report is understood, though no type stands before it", () => {
  const report = JSON.stringify({ exception_type: "Out of Memory", exception_message: "failed to pin block" });
  expect(new EngineError(new Error(`Failed to append: ${report}`))).toMatchObject({
    type: "Out of Memory",
    message: "failed to pin block",
  });
});
