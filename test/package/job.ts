import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { FORMATS, tempFolder } from "../support/tables.js";
import { succeed } from "./support.js";

/** The tour, and the same job through the command, in a project that has Varve installed. */
export async function runJob(project, node) {
  const tour = await succeed(project, node, "tour.js");
  expect(tour).toMatch(/delta: .* 2000 rows\n.*iceberg: .* 2000 rows[^]*second time it is skipped[^]*1\.005/);
  expect(tour).toMatch(
    /removed 1500 rows[^]* 2000 rows again[^]* 1999 accounts[^]*has 70 and savings has 30[^]*expire/,
  );
  const [quick, balance] = /20 \+ (\d+) \+ 1 = (.*)/.exec(tour).slice(1).map(Number);
  expect(balance).toBe(21 + quick);

  const folder = tempFolder();
  writeFileSync(join(folder, "rows.csv"), "id,name\n1,Ada\n2,Grace\n3,Edsger\n");
  const command = join(project, "node_modules/.bin/varve");
  const varve = (...args) => succeed(folder, node, command, ...args);
  for (const format of FORMATS) {
    await varve("write", format, "rows.csv", "--format", format);
    await varve("update", format, "--set", "name = upper(name)", "--where", "id = 1");
    await varve("delete", format, "--where", "id > 1");
    expect(await varve("scan", format, "--json")).toBe('{"id":1,"name":"ADA"}\n');
    expect(await varve("history", format)).toMatch(/delete.*\n.*update.*\n.*append/);
  }
}
