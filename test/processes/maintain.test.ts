import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { openTable } from "../../src/index.js";
import { jsonLines, run, varve } from "../support/command.js";
import { compactions, liveFiles, tableOfSmallFiles } from "../support/small-files.js";
import { filesIn, FORMATS, idsOf, range, tempFolder } from "../support/tables.js";
import { watch } from "../support/watch.js";

const PROGRAM = fileURLToPath(new URL("maintainer.js", import.meta.url));

const leases = ({ location }) => filesIn(location).filter((file) => file.includes("/leases/"));
const tasksDone = (lines) =>
  lines.flatMap(({ steps }) => steps.flatMap((it) => (it.outcome === "done" ? it.task : [])));

function damage({ location }) {
  for (const file of filesIn(location).filter((it) => it.endsWith(".json"))) writeFileSync(file, "{");
}

describe.each(FORMATS)("on %s", (format) => {
  const newTable = () => tableOfSmallFiles(join(tempFolder(), "table"), { format });

  it("a program that makes one commit does the maintenance that is due, and exits", async () => {
    const table = await newTable();
    expect(await run(process.execPath, [PROGRAM, table.location, "14"], { timeout: 50_000 })).toMatchObject({
      status: 0,
      stderr: "",
    });
    expect([await compactions(table), leases(table)]).toEqual([1, []]);
    expect(await idsOf(table)).toEqual(range(0, 15));
  });

  it("processes take over from one that was killed, and do each task once", async () => {
    const table = await newTable();
    const child = spawn(process.execPath, [PROGRAM, table.location, "14", "hold"], {
      env: { ...process.env, TMPDIR: tempFolder() },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    await once(child.stdout, "data");
    child.kill("SIGKILL");
    expect(leases(table)).toHaveLength(1);

    const results = await Promise.all(range(0, 3).map(() => varve("maintain", table.location, "--json", "--verbose")));
    expect(results.map(({ status }) => status)).toEqual([0, 0, 0]);
    const done = tasksDone(results.flatMap(jsonLines));
    expect(done).toContain("optimize");
    expect(done).toEqual([...new Set(done)]);
    expect(results.map(({ stderr }) => stderr).join("")).not.toContain("[conflict]");
    expect([await compactions(table), leases(table)]).toEqual([1, []]);
    expect(await idsOf(table)).toEqual(range(0, 15));
  });
});

describe("varve maintain", () => {
  it("goes through a warehouse, past a damaged table, and gives each a step however small the budget", async () => {
    const warehouse = tempFolder();
    const [damaged, ...tables] = await Promise.all([
      tableOfSmallFiles(join(warehouse, "a"), { format: "delta" }, 1),
      tableOfSmallFiles(join(warehouse, "b"), { format: "delta" }),
      tableOfSmallFiles(join(warehouse, "c/d/e"), { format: "iceberg" }),
    ]);
    damage(damaged);
    await tables[0].convert({ to: "iceberg" });
    mkdirSync(join(warehouse, "empty"));
    writeFileSync(join(warehouse, "notes.txt"), "");
    symlinkSync(warehouse, join(warehouse, "circle"));

    const before = filesIn(join(warehouse, "c"));
    const dry = await varve("maintain", "--warehouse", warehouse, "c.d.e", "--dry-run");
    expect(dry).toMatchObject({ status: 0, stdout: expect.stringContaining("c.d.e: optimize is due: ") });
    expect(filesIn(join(warehouse, "c"))).toEqual(before);

    const result = await varve("maintain", "--warehouse", warehouse, "--budget", "0", "--compact-only", "--json");
    expect(result.status).toBe(1);
    expect(jsonLines(result)).toMatchObject([
      { table: damaged.location, ok: false, error: { code: "CORRUPT_TABLE" } },
      ...tables.map(({ location }) => ({ table: location, ok: true })),
    ]);
    expect(await Promise.all(tables.map(compactions))).toEqual([1, 1]);

    const expired = await varve("maintain", tables[1].location, "--max-versions", "2");
    expect(expired).toMatchObject({ status: 0, stdout: expect.stringMatching(/expire is done: expired 13 versions/) });
  });

  it.each([
    [[], /Name the tables to maintain/],
    [["--warehouse", "no-such-folder"], /There is no such folder/],
    [["no-such-table"], /There is no table here/],
    [["t", "--budget", "soon"], /is not a time/],
    [["t", "--max-versions", "0"], /at least 1/],
    [["t", "--interval", "1s"], /goes with --watch/],
  ])("refuses %j", async (args, message) => {
    expect(await varve("maintain", ...args)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  });

  it.each(["SIGINT", "SIGTERM"])("--watch follows tables as they come and go, until %s", async (signal) => {
    const [warehouse, elsewhere] = [tempFolder(), tempFolder()];
    const [first, second, damaged] = ["first", "second", "damaged"].map((name) => join(warehouse, name));
    await tableOfSmallFiles(first, { format: "iceberg" });
    damage(await tableOfSmallFiles(damaged, { format: "delta" }, 1));
    const { lines, prints, stop } = watch(["--warehouse", warehouse, "--compact-only"]);
    await prints({ table: first, ok: true });
    renameSync(first, join(elsewhere, "gone"));
    renameSync((await tableOfSmallFiles(join(elsewhere, "new"), { format: "delta" })).location, second);
    await prints({ table: second, ok: true });
    expect(await stop(signal)).toBe(0);
    expect(lines.map(({ table }) => table)).toEqual([damaged, first, second]);
    expect(await liveFiles(await openTable(second))).toBeLessThan(12);
  });
});
