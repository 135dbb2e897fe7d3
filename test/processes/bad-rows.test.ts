import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { varve } from "../support/command.js";
import { idsOf, newTable, rowsOf, tempFolder } from "../support/tables.js";

const SCHEMA = { id: "long not null", name: "string", n: "int" };

function files(name, text, badName) {
  const [input, bad] = [name, badName].map((each) => join(tempFolder(), each));
  writeFileSync(input, text);
  return { input, bad, mend: (edit) => writeFileSync(bad, edit(readFileSync(bad, "utf8"))) };
}

test("bad rows of CSV are safe in a spreadsheet, and load exactly once they are mended", async () => {
  const table = await newTable("delta", SCHEMA);
  const { input, bad, mend } = files("a.csv", "id;name;n\n1;a;1\n2;=1+1\n3;'=x;oops\n-4;'t;oops\n", "bad.csv");
  const { stdout } = await varve("write", table.location, input, "--bad-rows", bad);
  expect(stdout).toContain("1 row inserted, 3 rows rejected");
  const text = readFileSync(bad, "utf8");
  expect(text).toMatch(
    /^_varve_error,id,name,n\n"Line 3 of .* ends before .*",2,'=1\+1\n"Line 4 .*,3,''=x,oops\n.*,-4,'t,oops\n$/,
  );

  expect((await varve("write", table.location, input, "--bad-rows", bad)).stderr).toContain("is not an empty file");
  expect(readFileSync(bad, "utf8")).toBe(text);
  mend((all) => all.replace(",'=1+1\n", ",'=1+1,7\n").replaceAll(",oops", ",7"));
  expect(await varve("write", table.location, bad)).toMatchObject({ status: 0 });
  expect((await rowsOf(table)).map(({ name }) => name)).toEqual(["'t", "a", "=1+1", "'=x"]);
});

test("bad rows of JSON keep their digits, and a malformed line its text", async () => {
  const table = await newTable("iceberg", SCHEMA);
  const lines = ['{"id":1}', '{"id":9007199254740993,"n":"oops"}', '{"id":\u001b['];
  const { input, bad, mend } = files("a.jsonl", lines.join("\n"), "bad.jsonl");
  const { stdout } = await varve("merge", table.location, input, "--on", "id", "--bad-rows", bad, "--json");
  expect(JSON.parse(stdout)).toMatchObject({ rowsInserted: 1, rowsRejected: 2 });
  const [, malformed] = readFileSync(bad, "utf8").split("\n");
  expect(JSON.parse(malformed)).toEqual({ _varve_error: expect.stringMatching(/^Line 3 of/), _varve_text: lines[2] });

  mend((all) => all.replace('"n":"oops"', '"n":7'));
  await varve("merge", table.location, bad, "--on", "id", "--bad-rows", `${bad}.2`);
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual([1n, 9007199254740993n]);
  expect(JSON.parse(readFileSync(`${bad}.2`, "utf8"))._varve_text).toBe(lines[2]);
});

test("a load that fails leaves no file, and one that cannot make the file commits nothing", async () => {
  const table = await newTable("delta", SCHEMA);
  const { input, bad } = files("a.csv", "id\nx\n1\n1\n", "bad.csv");
  expect((await varve("merge", table.location, input, "--on", "id", "--bad-rows", bad)).stderr).toContain("Line 4");
  expect(existsSync(bad)).toBe(false);
  expect((await varve("write", table.location, input, "--bad-rows", join(bad, "b.csv"))).stderr).toContain(
    "Cannot write",
  );
  expect(await idsOf(table)).toEqual([]);
});
