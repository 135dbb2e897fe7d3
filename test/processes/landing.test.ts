import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { commitWork } from "../../src/table/run/commit-work.js";
import { LoadRecord } from "../../src/table/statements/new-files/load-record.js";
import { entryOf } from "../../src/table/statements/new-files/record-part.js";
import { filesIn, FORMATS, idsOf, newTable, range, tempFolder } from "../support/tables.js";

const LOADER = fileURLToPath(new URL("landing-loader.js", import.meta.url));
const SCALE = process.env.VARVE_SLOW ? 10 : 1;

it.each(FORMATS)(
  "racing loaders that are killed load each file into %s once",
  async (format) => {
    const [table, folder] = [await newTable(format, { id: "long" }), tempFolder()];
    const running = new Set();
    onTestFinished(() => running.forEach((child) => child.kill("SIGKILL")));
    let arrived = 0;
    const arrive = () => {
      writeFileSync(join(folder, ".draft"), `id\n${arrived}\n`);
      renameSync(join(folder, ".draft"), join(folder, `${(arrived++ * 7919) % 10_007}.csv`));
    };
    arrive();

    // A loader says when it is about to commit. Another file then arrives, and the third time it is killed in that commit.
    const loadUntilKilled = async (round) => {
      const child = spawn(process.execPath, [LOADER, table.location, folder], { stdio: ["ignore", "pipe", "inherit"] });
      running.add(child);
      const closed = once(child, "close");
      let commits = 0;
      const lines = createInterface({ input: child.stdout });
      await new Promise((resolve) => {
        lines.on("close", resolve).on("line", () => {
          arrive();
          if (++commits === 3) resolve();
        });
      });
      await setTimeout((round * 3) % 10);
      child.kill("SIGKILL");
      expect(await closed).toEqual([null, "SIGKILL"]);
      running.delete(child);
    };
    await Promise.all(
      range(0, 3).map(async (loader) => {
        for (const round of range(0, 2 * Math.min(SCALE, 2))) await loadUntilKilled(3 * round + loader);
      }),
    );
    expect((await idsOf(table)).length).toBeGreaterThan(0);
    arrive();
    await table.append({ file: folder, onlyNew: true });
    expect(await idsOf(table)).toEqual(range(0, arrived));
  },
  300_000,
);

it(`a record of ${(100_000 * SCALE).toLocaleString("en")} names takes 16 bytes each, and none of the table's metadata`, async () => {
  const { context, location } = await newTable("iceberg", { id: "long" });
  const entry = (n, size = 1) => entryOf(`s3://landing/orders/${n}.csv`, { size, modifiedAt: 0 });
  const withRecord = async (work) =>
    (await commitWork(context, {}, async (tx) => work(await LoadRecord.read(context, tx, "default")))).value;
  let count = 0;
  for (const size of [60_000, 20_000, 5000, 10_000, 4000, 900, 99, 1].map((size) => size * SCALE)) {
    const entries = range(count, (count += size)).map((n) => entry(n));
    await withRecord((record) => record.add(entries));
  }
  await withRecord((record) => {
    const statuses = (from, size?) => new Set(range(from, from + count).map((n) => record.statusOf(entry(n, size))));
    expect([statuses(0), statuses(count)]).toEqual([new Set(["loaded"]), new Set(["new"])]);
    expect(record.statusOf(entry(0, 2))).toBe("changed");
  });
  const sizes = (folder) => filesIn(join(location, folder)).map((file) => statSync(file).size);
  const parts = sizes("_varve/loads");
  expect(parts.length).toBeLessThan(10);
  expect(parts.reduce((a, b) => a + b)).toBeLessThan(16 * count + 1000);
  expect(Math.max(...sizes("metadata"))).toBeLessThan(10_000);
}, 300_000);
