import { join } from "node:path";
import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { varve } from "../support/command.js";
import { fillFolder } from "../support/folders.js";
import { idsOf, tempFolder } from "../support/tables.js";

it("adopts a folder, and adds another to it", async () => {
  const [folder, more] = await Promise.all(
    [1, 2].map((id) => fillFolder({ [`k=${id}/a.parquet`]: `SELECT ${id} AS id` })),
  );
  expect(await varve("adopt", folder, "--format", "iceberg", "--partition-schema", "k int")).toMatchObject({
    stdout: expect.stringMatching(/^Adopted 1 row in 1 file\..*vacuum/),
    stderr: "Created the table with the columns: id int, k int\nIt is partitioned by: k\n",
  });
  expect((await varve("add-files", folder, more)).stdout).toMatch(/1 row inserted, 1 file added/);
  expect(await idsOf(await openTable(folder), "k = 2")).toEqual([2]);
});

it("says which files --only-new loaded, and warns of those that changed", async () => {
  const [table, folder] = [join(tempFolder(), "t"), await fillFolder({ "a.csv": "id\n1\n" })];
  const write = () => varve("write", table, folder, "--only-new", "--record", "nightly");
  expect(await write()).toMatchObject({
    stdout: "Committed version 0: 1 row inserted, 1 file loaded, 1 file added.\n",
    stderr: "",
  });
  await fillFolder({ "a.csv": "id\n10\n" }, folder);
  expect(await write()).toEqual({
    status: 0,
    stdout: "Nothing to change: 1 file skipped. The table is at version 0.\n",
    stderr: `warning: Changed after loading, and not loaded again: ${folder}/a.csv.\n`,
  });
});
