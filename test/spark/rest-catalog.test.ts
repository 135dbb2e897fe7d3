import { expect, it, onTestFinished } from "vitest";
import { connect, sql } from "../../src/index.js";
import { startProxy } from "../stores/support/proxy.js";
import { startCatalog } from "../stores/support/rest-catalog.js";
import { canonical } from "../support/python.js";
import { byId, range, rowsOf, tempFolder } from "../support/tables.js";
import { spark } from "./spark.js";

it("Spark races Varve through a REST catalog, and no row or update is lost", async () => {
  const localFolder = tempFolder();
  const server = await startCatalog({ warehouse: `file:${localFolder}` });
  onTestFinished(server.stop);
  const proxy = await startProxy(server.uri);
  onTestFinished(proxy.close);
  await spark.sql(
    "SET spark.sql.catalog.raced = org.apache.iceberg.spark.SparkCatalog",
    "SET spark.sql.catalog.raced.type = rest",
    "SET `spark.sql.catalog.raced.cache-enabled` = false",
    `SET spark.sql.catalog.raced.uri = ${proxy.url}`,
    "CREATE NAMESPACE raced.n",
    "CREATE TABLE raced.n.t (id INT, total INT) USING iceberg TBLPROPERTIES ('commit.retry.num-retries' = '50')",
    "INSERT INTO raced.n.t VALUES (0, 0)",
  );
  const table = await (await connect({ catalog: { uri: proxy.url, localFolder } })).table("n.t");

  // Each side's commit waits for one of the other's, so that every round is a true race. They win in turn.
  const isCommit = ({ method, url }) => method === "POST" && url.endsWith("/tables/t");
  async function race(winner, ours, statement) {
    const arrived = {};
    const both = Promise.all(["varve", "spark"].map((side) => new Promise((resolve) => (arrived[side] = resolve))));
    const running = {};
    proxy.fault = async (request) => {
      if (!isCommit(request)) return;
      const side = request.headers["user-agent"]?.startsWith("varve") ? "varve" : "spark";
      arrived[side]();
      await both;
      if (side !== winner) await running[winner];
    };
    // Spark gives up an update whose rows have changed, and leaves it to its user to run again.
    const again = (error) => (/ValidationException/.test(error.message) ? spark.sql(statement) : Promise.reject(error));
    Object.assign(running, { varve: ours(), spark: spark.sql(statement).catch(again) });
    await Promise.all(Object.values(running));
  }
  for (const [round, winner] of ["varve", "spark"].entries()) {
    const id = 1 + 2 * round;
    await race(winner, () => table.append([{ id, total: 0 }]), `INSERT INTO raced.n.t VALUES (${id + 1}, 0)`);
    const add = () => table.update({ set: { total: sql`total + 1` }, where: "id = 0" });
    await race(winner, add, "UPDATE raced.n.t SET total = total + 10 WHERE id = 0");
  }

  expect(proxy.requests.filter((request) => isCommit(request) && request.status === 409)).toHaveLength(4);
  const expected = range(0, 5).map((id) => ({ id, total: id === 0 ? 22 : 0 }));
  expect(canonical(await rowsOf(table))).toEqual(expected);
  expect(byId(await spark.sql("SELECT * FROM raced.n.t"))).toEqual(expected);
  expect(await table.check({ deep: true })).toMatchObject({ ok: true });
});
