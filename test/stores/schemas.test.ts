import { expect, test } from "vitest";
import { openStore } from "../support/runtime.js";
import { sqlLake } from "../support/sql-lake.js";
import { tempFolder } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();

test("a warehouse in a bucket has schemas and links, and moves no folder", async () => {
  const { location, storage, direct } = await s3();
  const { values, fails } = await sqlLake({ warehouse: `${location}/lake`, storage });
  expect(await values("CREATE SCHEMA s; USE s; SHOW SCHEMAS")).toBe("s");
  await values(
    `CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE e USING iceberg LOCATION '${location}/out' AS SELECT 2 AS id`,
  );
  expect(await fails("ALTER TABLE t RENAME TO u")).toMatch(/remote folder cannot be moved/);
  expect(await fails(`CREATE TABLE l (id INT) LOCATION '${tempFolder()}'`)).toMatch(/own kind of storage/);
  expect(await values("ALTER TABLE e RENAME TO f; FROM t UNION ALL FROM f")).toBe("1 2");
  expect(await values(`DROP SCHEMA s CASCADE; FROM '${location}/out'`)).toBe("2");
  expect(await openStore(location, direct).entries(`${location}/lake`)).toEqual([]);
});
