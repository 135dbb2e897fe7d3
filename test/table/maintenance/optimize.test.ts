import { tableFromArrays } from "apache-arrow";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable } from "../../../src/index.js";
import { MAIN, varve } from "../../support/command.js";
import {
  FORMATS,
  idsOf,
  MODES,
  newTable,
  ORDERS,
  orders,
  racing,
  range,
  rowsOf,
  tempFolder,
} from "../../support/tables.js";
import { inBatches } from "../batches.js";

const inSmallFiles = inBatches([0, 6, 12], 6);

describe.each(MODES)("optimize on $name", ({ format, properties, masks }) => {
  it("leaves one file a partition with the deletes folded in, and then nothing to do", async () => {
    const table = await inSmallFiles(format, { properties, partitionBy: ["customer"] });
    await table.delete({ where: "id IN (0, 7)" });
    const rows = await rowsOf(table);
    expect(await table.optimize({ where: "customer = 'c0'" })).toMatchObject({ filesRemoved: 3, filesAdded: 1 });
    expect(await table.optimize()).toMatchObject({ filesRemoved: 6, filesAdded: 2, version: 6 });
    expect(await table.describe()).toMatchObject({ files: 3, rows: 16 });
    expect(await rowsOf(await openTable(table.location))).toEqual(rows);
    expect(await table.optimize()).toMatchObject({ committed: false, version: 6 });
    expect((await table.history())[0]).toMatchObject({ operation: "optimize" });
  });

  it("never undoes the work of writers beside it", async () => {
    const table = await inSmallFiles(format, { properties });
    const other = () => openTable(table.location);
    const [first, second, third] = [await other(), await other(), await other()];
    await Promise.all([
      table.optimize({ zOrderBy: ["id", "amount"] }),
      first.delete({ where: "id = 2" }),
      second.merge([{ id: 7, customer: "z" }], { on: ["id"] }),
      third.append(orders(18, 19)),
    ]);
    expect([await idsOf(table), await idsOf(table, "customer = 'z'")]).toEqual([
      range(0, 19).filter((id) => id !== 2),
      [7],
    ]);
  });

  it("makes an update that was planned before it run again, unless its masks can follow", async () => {
    const table = await inSmallFiles(format, { properties });
    const other = await openTable(table.location);
    const work = racing(
      (tx) => tx.update({ set: { customer: "z" }, where: "id = 2" }),
      () => other.optimize(),
    );
    await table.transaction(work);
    expect([work.runs, await idsOf(table), await idsOf(table, "customer = 'z'")]).toEqual([
      masks ? 1 : 2,
      range(0, 18),
      [2],
    ]);
  });
});

describe.each(FORMATS)("optimize on %s", (format) => {
  it("takes a second attempt when a merge changed its files first, but not for an append", async () => {
    const { properties } = MODES.find((mode) => mode.format === format && mode.masks);
    const table = await inSmallFiles(format, { properties });
    // The rival is another process, so that it can commit while this one waits in a callback.
    const before = (...command) => {
      let done = false;
      return {
        onProgress: ({ phase }) =>
          phase === "committing" && !done && (done = execFileSync(process.execPath, [MAIN, ...command])),
      };
    };
    const file = join(tempFolder(), "row.csv");
    writeFileSync(file, "id,customer\n7,z\n");
    const options = { zOrderBy: ["id", "amount"], ...before("merge", table.location, file, "--on", "id") };
    expect(await table.optimize(options)).toMatchObject({ attempts: 2, filesAdded: 1 });
    expect([await idsOf(table), await idsOf(table, "customer = 'z'")]).toEqual([range(0, 18), [7]]);
    expect(await table.optimize({ sortBy: ["id"], ...before("write", table.location, file) })).toMatchObject({
      attempts: 1,
    });
    expect(await idsOf(table, "customer = 'z'")).toEqual([7, 7]);
  });

  it("sorts, and Z-orders so that a filter on either column skips files", async () => {
    const table = await newTable(format, { id: "int", x: "int", y: "double" });
    const side = 1024;
    const spread = (id) => Math.imul(id, 0x9e3779b1) & (side * side - 1);
    const ids = Int32Array.from({ length: side * side }, (_, id) => spread(id));
    await table.append(
      tableFromArrays({ id: ids, x: ids.map((id) => id % side), y: Float64Array.from(ids, (id) => (id >> 10) ** 3) }),
    );
    const share = async (where) => {
      const { filesRead, filesSkipped } = await table.scan({ where }).plan();
      return filesRead / (filesRead + filesSkipped);
    };

    const zOrder = { zOrderBy: ["x", "y"], targetFileSize: 1000 };
    expect((await table.optimize(zOrder)).filesAdded).toBeGreaterThan(7);
    expect(Math.max(await share("x < 50"), await share("y > 1e9"))).toBeLessThan(0.7);
    expect(await table.optimize(zOrder)).toMatchObject({ committed: false });
    await table.optimize({ sortBy: ["x desc"], targetFileSize: 1000 });
    expect([(await share("x < 50")) < 0.3, await share("y > 1e9"), await table.scan().count()]).toEqual([
      true,
      1,
      side * side,
    ]);
  });

  it("runs from the command, and refuses what cannot be ordered", async () => {
    const table = await inSmallFiles(format, { partitionBy: ["customer"] });
    expect((await varve("optimize", table.location, "--sort-by", "id desc")).stdout).toMatch(
      /rewrote 9 files .* as 3 /,
    );
    expect((await table.scan({ where: "customer = 'c0'" }).toArray()).map((row) => Number(row.id))).toEqual([
      15, 12, 9, 6, 3, 0,
    ]);
    await expect(table.optimize({ sortBy: ["customer"] })).rejects.toThrow(/same throughout a partition/);
    await expect(table.optimize({ zOrderBy: ["nope"] })).rejects.toThrow(/Unknown column/);
  });
});

it("compacts an append-only Delta table", async () => {
  const table = await inSmallFiles("delta", { properties: { "delta.appendOnly": true } });
  expect(await table.optimize()).toMatchObject({ filesRemoved: 3 });
});

it("moves Iceberg files to the present partitioning", async () => {
  const table = await inSmallFiles("iceberg");
  await table.alter({ partitionBy: ["customer"] });
  await table.append(orders(18, 19));
  await table.optimize();
  expect([(await table.describe()).files, await idsOf(table)]).toEqual([3, range(0, 19)]);
  expect(await table.optimize()).toMatchObject({ committed: false });
});

it("merges Iceberg manifests even where no file needs rewriting", async () => {
  const table = await newTable("iceberg", ORDERS, { partitionBy: ["id"] });
  for (const id of range(0, 12)) await table.append(orders(id, id + 1));
  expect(await table.optimize()).toMatchObject({ committed: true, filesRemoved: 0 });
  const { snapshots } = JSON.parse(readFileSync(join(table.location, "metadata/v14.metadata.json"), "utf8"));
  expect(snapshots.at(-1).summary).toMatchObject({
    operation: "replace",
    "manifests-created": "1",
    "manifests-kept": "0",
  });
  expect([await idsOf(table), (await table.optimize()).committed]).toEqual([range(0, 12), false]);
});
