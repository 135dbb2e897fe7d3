// The two promises, held against release 0.1 itself, which is built from the history.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { adoptTable, connect, openTable } from "../../src/index.js";
import { leaveTickets } from "../releases/leftovers.js";
import { run } from "../support/command.js";
import { copiedShare, largeTable, ROWS } from "../support/spliced.js";
import { FORMATS, idsOf, MODES, newTable, range, rowsOf, tempFolder } from "../support/tables.js";
import { NODES, PROJECT, succeed } from "./support.js";

const COMMIT = "0eede3e";
const OLD = mkdtempSync(join(tmpdir(), "varve-0.1-"));
const LIBRARIES = { old: join(OLD, "dist/index.js"), today: join(PROJECT, "node_modules/varve/dist/index.js") };

beforeAll(() => {
  const inOld = (program, ...args) => execFileSync(program, args, { cwd: OLD, stdio: ["ignore", "ignore", "inherit"] });
  execFileSync("git", ["archive", "--output", join(OLD, "source.tar"), COMMIT]);
  inOld("tar", "xf", "source.tar");
  inOld("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error");
  inOld(process.execPath, "scripts/bundle.js");
});
afterAll(() => rmSync(OLD, { recursive: true }));

/** Has a release do one of the jobs of `release-jobs.js`, in a process of its own. */
async function job(release, name, ...args) {
  const script = "test/package/release-jobs.js";
  return JSON.parse(await succeed(".", process.execPath, script, LIBRARIES[release], name, JSON.stringify(args)));
}

it("0.1's tests of its examples, its manual's samples and its types pass on today's package", async () => {
  const project = tempFolder();
  cpSync(join(OLD, "examples"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  symlinkSync(join(PROJECT, "node_modules"), join(project, "node_modules"));
  // Those tests take the library from its source, and the package from the project.
  writeFileSync(join(OLD, "src/index.ts"), `export * from ${JSON.stringify(LIBRARIES.today)};`);
  writeFileSync(
    join(OLD, "test/package/tour.test.ts"),
    `import { it } from "vitest"; import { runJob } from "./job.js"; import { PROJECT } from "./support.js";
    it("the tour runs", () => runJob(PROJECT, process.execPath));`,
  );
  const include = ["test/package/{examples,samples,tour,types}.test.ts"];
  const test = { include, provide: { project, newestNode: NODES[1].node }, testTimeout: 300_000, maxWorkers: 2 };
  writeFileSync(join(OLD, "vitest.config.js"), `export default ${JSON.stringify({ test })};`);

  const args = ["node_modules/vitest/vitest.mjs", "run", "--reporter=json", "--outputFile=results.json"];
  const { status, stderr } = await run(process.execPath, args, { cwd: OLD });
  const { testResults, numPassedTests } = JSON.parse(readFileSync(join(OLD, "results.json"), "utf8"));
  const failures = testResults.flatMap(({ message, assertionResults }) => [
    ...(message ? [message] : []),
    ...assertionResults.flatMap(({ title, failureMessages }) => failureMessages.map((text) => `${title}: ${text}`)),
  ]);
  expect({ failures, status, numPassedTests }, stderr).toEqual({ failures: [], status: 0, numPassedTests: 31 });
}, 900_000);

const SCHEMA = { id: "long not null", text: "string" };
const rowsFor = (...ids) => ids.map((id) => ({ id, text: `row ${id}` }));
const pairs = (rows) => rows.map(({ id, text }) => [Number(id), text]);

/** All problems but the warning that follows any forced vacuum of a Delta table. */
const faultsOf = (problems) =>
  problems.filter(({ severity, remedy }) => severity !== "warning" || !remedy.includes("forced vacuum"));

/** 0.1 must read these pairs of id and text and find no fault. Its vacuum, at its harshest, must leave them. */
async function expectReadBy01(table, expected, what) {
  const { rows, problems } = await job("old", "audit", table.location);
  expect({ rows, problems: faultsOf(problems) }, what).toEqual({ rows: expected, problems: [] });
  expect(pairs(await rowsOf(await openTable(table.location))), what).toEqual(expected);
}

describe("0.1 reads, checks and vacuums what is written today", () => {
  it.each(MODES)("after each operation on $name", async ({ format, properties }) => {
    const table = await newTable(format, SCHEMA, { properties });
    const model = new Map();
    const step = async (what, writing, changes = {}) => {
      await writing;
      for (const [id, text] of Object.entries(changes))
        if (text === undefined) model.delete(Number(id));
        else model.set(Number(id), text);
      await expectReadBy01(
        table,
        [...model].sort(([a], [b]) => a - b),
        what,
      );
    };
    const added = (...ids) => Object.fromEntries(pairs(rowsFor(...ids)));

    await step("append", table.append(rowsFor(1, 2, 3, 4), { userMetadata: { by: "ana" } }), added(1, 2, 3, 4));
    await step("update", table.update({ set: { text: "updated" }, where: "id = 1" }), { 1: "updated" });
    await step("delete", table.delete({ where: "id = 2" }), { 2: undefined });
    await step("merge", table.merge(rowsFor(1, 5), { on: ["id"] }), added(1, 5));

    const writer = table.writer({ key: ["id"] });
    const batch = [{ upsert: { id: 3, text: "keyed" } }, { delete: { id: 4 } }];
    await writer.apply(batch, { offsets: { topic: 9 } });
    // Enough commits for a checkpoint, and for the writer's own compaction.
    for (const row of rowsFor(...range(100, 210))) await writer.write(row);
    await writer.close();
    await step("keyed writer", table.whenMaintained(), { 3: "keyed", 4: undefined, ...added(...range(100, 210)) });

    const landing = { file: tempFolder(), onlyNew: true };
    writeFileSync(join(landing.file, "a.csv"), "id,text\n6,row 6\n");
    await step("only new", table.append(landing), added(6));
    await step("alter", table.alter({ addColumns: { extra: "int" }, comment: "Rows" }));
    await step("optimize", table.optimize({ sortBy: ["text"] }));
    const { version } = await table.snapshot();
    await table.overwrite(rowsFor(7));
    await step("restore", table.restore({ version }));
    await step("maintain, and tickets", leaveTickets(table, await openTable(table.location)));

    // What 0.1 does not know must also outlive its commits, its checkpoint and its expiry.
    const { value: seen } = await table.commits({ from: "now" }).next();
    await step("0.1's append", job("old", "append", table.location, 8), added(8));
    const { value: next } = await table.commits({ cursor: seen.cursor }).next();
    expect(pairs(await next.changes.toArray())).toEqual([[8, "row 8"]]);
    await step("0.1's expiry", job("old", "expire", table.location));
    const fresh = await openTable(table.location);
    expect(await fresh.append(landing)).toMatchObject({ filesSkipped: 1, committed: false });
    expect(await fresh.offsets()).toMatchObject({ topic: 9n });
    expect(faultsOf((await fresh.check({ deep: true })).problems)).toEqual([]);
  });

  it.each(MODES)("clones of $name", async ({ format, properties }) => {
    const source = await newTable(format, SCHEMA, { properties });
    await source.append(rowsFor(1, 2, 3));
    await source.delete({ where: "id = 2" });
    for (const deep of [false, true]) {
      const clone = await openTable((await source.clone(join(tempFolder(), "clone"), { deep })).location);
      await expectReadBy01(clone, pairs(rowsFor(1, 3)));
      await clone.overwrite(rowsFor(4));
      await expectReadBy01(clone, pairs(rowsFor(4)));
    }
    await expectReadBy01(source, pairs(rowsFor(1, 3)));
  });

  it.each(FORMATS)("files adopted by %s, and added to it", async (format) => {
    const [location, outside] = [join(tempFolder(), "table"), join(tempFolder(), "files")];
    const lake = await connect();
    const save = (from, to, folder) =>
      lake
        .sql(`SELECT range AS id, 'row ' || range AS text FROM range(${from}, ${to})`)
        .toFolder(folder, { fileFormat: "parquet", partitionBy: ["text"] });
    await Promise.all([save(1, 3, location), save(3, 4, outside)]);
    await adoptTable(location, { format });
    const table = await openTable(location);
    await table.addFiles(outside);
    await expectReadBy01(table, pairs(rowsFor(1, 2, 3)));
  });

  it.each(FORMATS)("a spliced file of %s", async (format) => {
    const { table } = await largeTable(format, { types: SCHEMA });
    expect(await copiedShare(table, () => table.update({ set: { text: "x" }, where: "id = 7" }))).toBeGreaterThan(0.5);
    const expected = pairs(await rowsOf(table, { columns: ["id", "text"] }));
    expect([expected.length, expected[7]]).toEqual([ROWS, [7, "x"]]);
    await expectReadBy01(table, expected);
  });
});

it.each(MODES)("0.1 and today's Varve write $name side by side", async ({ format, properties }) => {
  const table = await newTable(format, { ...SCHEMA, count: "int" }, { properties });
  await table.append([{ id: 0, count: 0 }]);
  const [releases, rounds] = [["old", "today", "old", "today"], 20];
  const gate = tempFolder();
  await Promise.all(
    releases.map((release, index) =>
      job(release, "write", table.location, {
        worker: index + 1,
        rounds,
        gate,
        workers: 4,
        isNew: release === "today",
      }),
    ),
  );

  const kept = range(0, rounds).filter((round) => round % 4 !== 2);
  const ids = [0, ...releases.flatMap((_, index) => kept.map((round) => (index + 1) * 1000 + round))];
  expect(await idsOf(table)).toEqual(ids);
  expect(await rowsOf(table, { where: "id = 0" })).toMatchObject([{ count: releases.length * rounds }]);
  expect(await table.check({ deep: true })).toMatchObject({ ok: true, problems: [] });
  // They did not simply run one after the other.
  const engines = (await table.history()).map(({ engine }) => engine);
  expect(engines.filter((engine, index) => engine !== engines[index + 1]).length).toBeGreaterThan(10);
  await expectReadBy01(
    table,
    ids.map((id) => [id, id === 0 ? null : `row ${id}`]),
  );
});
