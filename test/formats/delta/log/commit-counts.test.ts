import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseActions } from "../../../../src/formats/delta/log/log-file.js";
import { toUtf8 } from "../../../../src/util/bytes.js";
import { filesIn, newTable, orders, ORDERS } from "../../../support/tables.js";
import { add, remove } from "../support.js";

const parse = (lines, path = "/t/_delta_log/00000000000000000001.json") => [
  ...parseActions({ root: "/t" }, path, toUtf8(lines.join("\n"))),
];

test("each of Varve's commits is refused when cut after any line, also without the count that release 0.1 lacks", async () => {
  const properties = { "delta.enableDeletionVectors": true, "delta.enableChangeDataFeed": true };
  const table = await newTable("delta", ORDERS, { properties, partitionBy: ["customer"] });
  await table.append(orders(0, 9), { txn: { appId: "job", version: 1 } });
  await table.delete({ where: "id = 0 OR customer = 'c1'" });
  await table.update({ set: { amount: "1" }, where: "id = 2" });
  await table.merge(orders(5, 12), { on: ["id"] });
  await table.alter({ addColumns: { note: "string" } });
  await table.optimize();
  await table.overwrite(orders(0, 2));
  await table.restore({ version: 2 });
  await table.convert({ to: "iceberg" });

  const commits = filesIn(table.location).filter((path) => /\d{20}\.json$/.test(path));
  expect(commits).toHaveLength(9);
  for (const [version, path] of commits.entries()) {
    const lines = readFileSync(path, "utf8").trim().split("\n");
    const uncounted = lines.with(0, lines[0].replace(/,"varve.actions":\d+/, ""));
    expect(uncounted).not.toEqual(lines);
    // A first commit without its protocol or metadata is refused for that.
    for (const whole of version === 0 ? [lines] : [lines, uncounted]) {
      expect(parse(whole, path)).toHaveLength(whole.length);
      for (let kept = 1; kept < whole.length; kept++) {
        expect(() => parse(whole.slice(0, kept), path), whole[0]).toThrow(/has been cut short/);
      }
    }
  }
});

const SPARK = "Apache-Spark/4.0.0 Delta-Lake/4.0.0";
const five = (path) => add(path, { stats: '{"numRecords":5}' });
const cdc = { cdc: { path: "c", size: 1 } };

test.each([
  [true, "a lost file of Spark's", SPARK, "WRITE", { numFiles: "2", numOutputRows: "10" }, [five("a")]],
  [false, "a file that came out empty", SPARK, "WRITE", { numFiles: "2", numOutputRows: "5" }, [five("a")]],
  [false, "a file with no statistics", SPARK, "WRITE", { numFiles: "2", numOutputRows: "5" }, [add("a")]],
  [true, "a lost removal", SPARK, "OPTIMIZE", { numAddedFiles: "1", numRemovedFiles: "2" }, [five("a"), remove("b")]],
  [true, "a lost file of a merge", SPARK, "MERGE", { numTargetFilesAdded: "1" }, [remove("b")]],
  [true, "a lost deletion vector", SPARK, "DELETE", { numDeletionVectorsAdded: "1" }, [remove("b")]],
  [false, "an operation that counts otherwise", SPARK, "CLONE", { numRemovedFiles: "2" }, []],
  [false, "an engine that is not known", "Other/1", "DELETE", { numRemovedFiles: "2" }, []],
  [true, "a lost file of delta-rs", "delta-rs:py-1.2.0", "WRITE", { num_added_files: 2 }, [five("a")]],
  [false, "a change file counted as added", "delta-rs:py-1.2.0", "DELETE", { num_added_files: 2 }, [five("a"), cdc]],
])("it is %s that metrics show a cut, given %s", (isCut, _, engineInfo, operation, operationMetrics, actions) => {
  const lines = [{ commitInfo: { engineInfo, operation, operationMetrics } }, ...actions].map((it) =>
    JSON.stringify(it),
  );
  if (isCut) expect(() => parse(lines)).toThrow(/has been cut short/);
  else expect(parse(lines)).toHaveLength(lines.length);
});
