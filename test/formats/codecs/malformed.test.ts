import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openTable } from "../../../src/index.js";
import { parsePartitioning } from "../../../src/model/table/partitioning.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";
import { tokenize } from "../../../src/sql/tokens/tokens.js";
import { filesIn, FORMATS, newTable } from "../../support/tables.js";

test.each(FORMATS)("a property named __proto__ survives a commit on %s", async (format) => {
  const { location } = await newTable(format, "id long", { properties: JSON.parse('{"__proto__":"kept"}') });
  await (await openTable(location)).alter({ setProperties: { other: "value" } });
  const { properties } = await (await openTable(location)).describe();
  expect(Object.entries(properties)).toContainEqual(["__proto__", "kept"]);
});

test.each([
  ["is too long", "x".repeat(5000)],
  ["holds U+0000", "%00"],
])("a data file whose name %s is missing, and no fault of the storage", async (_, piece) => {
  const table = await newTable("delta", "id long");
  await table.append([{ id: 1 }]);
  const commit = filesIn(table.location).find((path) => path.endsWith("1.json"));
  writeFileSync(commit, readFileSync(commit, "utf8").replace('"path":"', `"path":"${piece}`));
  await expect((await openTable(table.location)).scan().toArray()).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
});

test("a partition term with a million spaces is refused without backtracking over them", () => {
  expect(() => parsePartitioning([`day${" ".repeat(1e6)}x`], parseSchema("id long"))).toThrow("Unknown column");
});

test("a table whose schema has lost all its columns gives a row without values for each stored row", async () => {
  const table = await newTable("iceberg", "id long");
  await table.append([{ id: 1 }]);
  const path = filesIn(table.location).find((it) => it.endsWith("v2.metadata.json"));
  writeFileSync(path, readFileSync(path, "utf8").replace(/"fields":\[\{.*?\}\]/, '"fields":[]'));
  expect(await (await openTable(table.location)).scan().toArray()).toEqual([{}]);
});

test("quoted text of 20 MB does not overflow the stack of a regular expression", () => {
  const text = "a".repeat(2e7);
  expect(tokenize(`"${text}" e'${text}'`)[0]).toHaveLength(2);
  expect(parseSchema(`"${text}" int`)).toHaveLength(1);
});
