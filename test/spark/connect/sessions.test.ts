import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { allTypeRows } from "../../support/all-types.js";
import { jsonLines, varve } from "../../support/command.js";
import { idsOf, newTable, ORDERS, orders, rowsOf } from "../../support/tables.js";
import { judge, sparkTypes } from "../spark.js";
import { ADDRESS, bothLakes, lakeAt, port } from "./lakes.js";

const PATIENT = { timeout: 120_000, interval: 50 };
const activity = () => expect.poll(() => judge.call("activity"), PATIENT);

async function filled(count, spark = ADDRESS) {
  const table = await newTable("iceberg", ORDERS);
  await table.append(orders(0, count));
  return [table, await lakeAt(dirname(table.location), { spark })];
}

/** Passes bytes on to the server, until `fault` is set to "cut" or "mute". */
async function startRelay() {
  const sockets = [];
  const relay = { fault: undefined, cut: () => sockets.splice(0).forEach((socket) => socket.destroy()) };
  const server = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    for (const socket of [client, upstream]) sockets.push(socket.on("error", () => {}));
    client.on("data", (bytes) => {
      if (relay.fault !== "cut") return upstream.write(bytes);
      // Only this once, so that a statement which was sent again would get through.
      relay.fault = undefined;
      relay.cut();
    });
    upstream.on("data", (bytes) => relay.fault !== "mute" && client.write(bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void (server.close(), relay.cut()));
  return Object.assign(relay, { address: `sc://127.0.0.1:${server.address().port}` });
}

it.each(["delta", "iceberg"])("values of every type go to %s and come back as they do locally", async (format) => {
  const schema = sparkTypes(format);
  // On Delta, Spark refuses a null struct that has a required member.
  if (format === "delta") schema.point = schema.point.replace(" not null", "");
  const table = await newTable(format, schema, { timestamps: "string" });
  const [local, remote] = await bothLakes(dirname(table.location));
  await (await remote.table("table")).overwrite(allTypeRows(schema));
  expect(await rowsOf(table)).toEqual(allTypeRows(schema));
  const query = `SELECT * FROM "table" ${format === "iceberg" ? "WHERE key > '00000000-0000-0000-0000-000000000000'" : ""} ORDER BY id`;
  expect(await remote.sql(query)).toEqual(await local.sql(query));
});

// Rows come out of a sort, where Spark looks for a cancellation.
const ENDLESS = `WITH n AS (SELECT row_number() OVER (PARTITION BY id) + id AS i FROM "table")
  SELECT max(a.i + b.i + c.i + d.i + e.i % 2) FROM n a, n b, n c, n d, n e`;

it.each([
  ["query", ENDLESS],
  ["write", `INSERT INTO "table" (id) ${ENDLESS}`],
])("a signal stops a %s on the server", async (_, statement) => {
  const [table, lake] = await filled(50);
  const controller = new AbortController();
  const outcome = lake.sql(statement, [], { signal: controller.signal }).catch((error) => error);
  await activity().toEqual({ sessions: 1, jobs: 1 });
  const reason = new Error("Enough.");
  controller.abort(reason);
  expect(await outcome).toBe(reason);
  await activity().toEqual({ sessions: 0, jobs: 0 });
  expect(await table.history()).toHaveLength(1);
});

it("a result streams, and its session ends when its reader leaves or the connection closes", async () => {
  const [, lake] = await filled(5000);
  const result = lake.sql('SELECT * FROM "table"');
  for await (const batch of result.batches()) {
    expect(batch.numRows).toBeLessThan(5000);
    break;
  }
  expect(await judge.call("activity")).toMatchObject({ sessions: 0 });
  await result[Symbol.asyncIterator]().next();
  expect(await judge.call("activity")).toMatchObject({ sessions: 1 });
  await lake.close();
  expect(await judge.call("activity")).toMatchObject({ sessions: 0 });
});

it("a write whose connection drops is unknown and is not sent again, unless its commit is found", async () => {
  const relay = await startRelay();
  const [table, lake] = await filled(3, relay.address);
  const handle = await lake.table("table");
  const deleteWith = (fault) => handle.delete({ where: "id = 1", onProgress: () => (relay.fault = fault) });
  await expect(deleteWith("cut")).rejects.toMatchObject({ code: "COMMIT_UNKNOWN", commitId: expect.any(String) });
  expect(await idsOf(table)).toEqual([0, 1, 2]);

  const unanswered = deleteWith("mute");
  await expect.poll(() => idsOf(table), PATIENT).toEqual([0, 2]);
  relay.fault = undefined;
  relay.cut();
  expect(await unanswered).toMatchObject({ version: 2, committed: true, rowsDeleted: 1 });
});

it("the command takes --spark", async () => {
  const [table] = await filled(2);
  const file = join(dirname(table.location), "more.tsv");
  writeFileSync(file, "id\tamount\n7\t1.5\n");
  const run = async (...args) => jsonLines(await varve(...args, "--spark", ADDRESS, "--json"));
  expect(await run("write", table.location, file)).toMatchObject([{ version: 2, rowsInserted: 1 }]);
  expect(await run("delete", table.location, "--where", "id = 0")).toMatchObject([{ version: 3, rowsDeleted: 1 }]);
  expect(
    await run("sql", `SELECT sum(amount) AS total FROM '${table.location}' JOIN '${file}' USING (id, amount)`),
  ).toEqual([{ total: "1.50" }]);
  expect((await table.history({ limit: 2 })).map(({ engine }) => engine.split("/")[0])).toEqual(["spark", "spark"]);
});
