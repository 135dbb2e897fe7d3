import { expect, it } from "vitest";
import { tempFolder } from "../../support/tables.js";
import { ADDRESS, lakeAt } from "../connect/lakes.js";
import { TABLES } from "./tables.js";

it("sends a query to a cluster as it is written, and a change by way of DuckDB's SQL", async () => {
  const warehouse = tempFolder();
  const local = await lakeAt(warehouse, { dialect: "spark" });
  const remote = await lakeAt(warehouse, { dialect: "spark", spark: ADDRESS });
  await local.sql(`CREATE TABLE orders USING iceberg AS ${TABLES.orders}`);
  const query = String.raw`SELECT /*+ COALESCE(1) */ orders.id, explode(split(o.status || "\\" '$x', 'a')) AS part, o.qty * ? AS q
    FROM orders JOIN orders o USING (id) WHERE id IN ? AND id>=10 AND o.status <> ? ORDER BY 1, 2`;
  const parameters = [0.5, [10, 12], "it's"];
  const rows = await local.sql(query, parameters);
  expect(rows).toHaveLength(3);
  expect(await remote.sql(query, parameters)).toEqual(rows);

  await remote.sql('DELETE FROM orders WHERE status = "paid" OR id > 13');
  expect(await local.sql("SELECT id FROM orders ORDER BY id")).toEqual([{ id: 12n }, { id: 13n }]);
  await expect(remote.sql("SELECT list_value(id) FROM orders")).rejects.toThrow("list_value");
});
