import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveAt } from "../../src/cli/flags/version-argument.js";
import { jsonLines, varve } from "../support/command.js";
import { idsOf, newTable, ORDERS, orders, tempFolder } from "../support/tables.js";

describe("the history commands", () => {
  it("restore a version by its number or time", async () => {
    const table = await newTable("delta", ORDERS);
    await table.append(orders(0, 1));
    const { timestamp } = await table.append(orders(1, 2));
    expect((await varve("restore", table.location, "1")).stdout).toBe(
      "Restored version 1: 0 files brought back, 1 removed. The table is at version 3.\n",
    );
    const undone = await varve("restore", table.location, timestamp.toISOString(), "--json");
    expect(jsonLines(undone)).toMatchObject([{ version: 4, restoredVersion: 2 }]);
  });

  it("write, audit and publish, and go back to a tag", async () => {
    const table = await newTable("iceberg", ORDERS);
    const { location } = table;
    const { snapshotId } = await table.append(orders(0, 2));
    const file = join(tempFolder(), "more.csv");
    writeFileSync(file, "id\n7\n");
    await Promise.all([
      varve("tag", location, "1", String(snapshotId), "--max-ref-age", "30d"),
      varve("branch", location, "audit", "--min-snapshots-to-keep", "2"),
    ]);
    await Promise.all([
      varve("write", location, file, "--branch", "audit"),
      varve("delete", location, "--where", "id = 0", "--branch", "audit"),
      varve("branch", location, "audit", "--min-snapshots-to-keep", "default", "--max-snapshot-age", "2h"),
    ]);
    expect(await idsOf(table)).toEqual([0, 1]);
    const onBranch = (...args) => varve(...args, "--branch", "audit");
    const [history, changes] = await Promise.all([
      onBranch("history", location, "--limit", "1", "--json"),
      onBranch("changes", location, "--from", String(snapshotId), "--count"),
    ]);
    expect([JSON.parse(history.stdout).version, changes.stdout]).toEqual([3, "2\n"]);
    expect((await varve("fast-forward", location, "audit")).stdout).toBe("The branch main is at version 3.\n");
    expect(await idsOf(table)).toEqual([1, 7]);

    const [listed, ambiguous, mistaken] = await Promise.all([
      varve("refs", location),
      varve("restore", location, "1"),
      varve("tag", location, "audit", "--drop"),
    ]);
    expect(listed.stdout).toMatch(/max ref age +max snapshot age\n.*1 +tag .*30d.*audit +branch .*2h/s);
    expect(ambiguous.stderr).toMatch(/also the name of a tag/);
    expect(mistaken.stderr).toMatch(/is a branch, not a tag/);
    await expect(resolveAt(table, "1")).rejects.toThrow(`Give a snapshot id: the tag's is ${snapshotId}`);
    await Promise.all([varve("restore", location, "--ref", "1"), varve("branch", location, "audit", "--drop")]);
    expect([await idsOf(table), (await table.refs()).length]).toEqual([[0, 1], 2]);
  });
});
