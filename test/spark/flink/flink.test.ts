import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, it } from "vitest";
import { createTable } from "../../../src/index.js";
import { mavenClasspath, QUICK_JVM } from "../../support/java.js";
import { byId, ORDERS, orders, tempFolder } from "../../support/tables.js";

let classpath;
beforeAll(() => {
  classpath = mavenClasspath(new URL("pom.xml", import.meta.url));
});

/** The last statement gives one column of JSON. */
async function flinkSql(...statements) {
  const folder = tempFolder();
  const output = join(folder, "rows.jsonl");
  const program = fileURLToPath(new URL("FlinkSql.java", import.meta.url));
  const jvm = [...QUICK_JVM, "-Xmx1g", `-Djava.io.tmpdir=${folder}`, "-cp", classpath];
  await promisify(execFile)("java", [...jvm, program, output, ...statements], { timeout: 240_000 });
  return readFileSync(output, "utf8").trim().split("\n").map(JSON.parse);
}

it("Flink SQL reads an Iceberg table at old snapshots and at the newest", async () => {
  const warehouse = tempFolder();
  const table = await createTable(join(warehouse, "shop", "orders"), {
    format: "iceberg",
    schema: ORDERS,
    partitionBy: ["customer"],
    properties: { "write.delete.mode": "merge-on-read" },
  });
  const loaded = await table.append(orders(0, 9));
  const thinned = await table.delete({ where: "id < 2" });
  expect(thinned.filesMasked).toBe(2);
  await table.update({ set: { amount: "0.01" }, where: "id = 8" });
  await table.append(orders(9, 12));

  const select = (label, { snapshotId } = {}) => `
    SELECT JSON_OBJECT('at' VALUE '${label}', 'id' VALUE id, 'customer' VALUE customer,
      'amount' VALUE CAST(amount AS STRING))
    FROM lake.shop.orders ${snapshotId ? `/*+ OPTIONS('snapshot-id'='${snapshotId}') */` : ""}`;
  const rows = await flinkSql(
    `CREATE CATALOG lake WITH ('type'='iceberg', 'catalog-type'='hadoop', 'warehouse'='${warehouse}')`,
    [select("loaded", loaded), select("thinned", thinned), select("newest")].join(" UNION ALL "),
  );

  const read = { loaded: [], thinned: [], newest: [] };
  for (const { at, ...row } of byId(rows)) read[at].push(row);
  expect(read).toEqual({
    loaded: orders(0, 9),
    thinned: orders(2, 9),
    newest: orders(2, 12).map((row) => (row.id === 8 ? { ...row, amount: "0.01" } : row)),
  });
});
