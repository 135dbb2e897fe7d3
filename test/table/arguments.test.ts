import { expect, test } from "vitest";
import { newTable } from "../support/tables.js";

test("a call that loads its code on first use takes its arguments as they were when it was made", async () => {
  const table = await newTable("delta", { id: "int" });
  await table.append([{ id: 1 }]);
  await table.append([{ id: 2 }]);

  const [at, options] = [{ version: 1 }, { userMetadata: "first" }];
  const restoring = table.restore(at, options);
  [at.version, options.userMetadata] = [0, "second"];
  expect(await restoring).toMatchObject({ restoredVersion: 1 });
  expect((await table.history())[0]).toMatchObject({ userMetadata: "first" });

  const paths = [`${table.location}/missing.parquet`];
  const adding = table.addFiles(paths);
  paths.length = 0;
  await expect(adding).rejects.toThrow(/missing\.parquet/);
});
