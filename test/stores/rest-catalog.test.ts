import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { connect, createTable, openTable, writeTable } from "../../src/index.js";
import { jsonLines, run, varve } from "../support/command.js";
import { PythonPeer } from "../support/python.js";
import { byId, idsOf, ORDERS, orders, range, tempFolder } from "../support/tables.js";
import { seededFaults, startProxy } from "./support/proxy.js";
import { startCatalogOnMinio } from "./support/rest-catalog.js";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

let server, catalog, lake;
let count = 0;
beforeAll(async () => {
  server = await startCatalogOnMinio();
  catalog = { uri: server.uri };
  lake = await connect({ catalog });
  await lake.sql("CREATE NAMESPACE n");
});
afterAll(() => server?.stop());

const column = async (statement, from = lake) => (await from.sql(statement)).map((row) => Object.values(row)[0]);
const isCommit = ({ method, url }) => method === "POST" && /\/tables\/[^/]+$/.test(url) && !url.endsWith("/rename");

async function proxyTo(target) {
  const proxy = await startProxy(target);
  onTestFinished(proxy.close);
  return proxy;
}

/** A new table with one row: `table` reaches it through a proxy, and `direct` does not. */
async function behindProxy(options = {}) {
  const name = `n.t${++count}`;
  const direct = await createTable(name, { schema: ORDERS, catalog });
  await direct.append(orders(0, 1));
  const proxy = await proxyTo(server.uri);
  const through = { uri: proxy.url, maxAttempts: 3, ...options };
  const table = await openTable(name, { catalog: through });
  const commits = () => proxy.requests.filter(isCommit);
  const onFirstCommit = (fault) =>
    (proxy.fault = (request) => (isCommit(request) && commits().length === 0 ? fault(request) : undefined));
  return { name, table, direct, proxy, through, commits, onFirstCommit };
}

/** Hands a request to the catalog, as a slow network or a gateway would. */
const deliver = ({ method, url, body }) =>
  fetch(server.uri + url, { method, body: body.length > 0 ? body : undefined });

describe("SQL", () => {
  it("manages namespaces of several levels, and tables of any name, over several pages", async () => {
    const odd = ["a b+c", "x.y", "100%/é?#", "history", 'say "hi"'];
    const quote = (name) => `"${name.replaceAll('"', '""')}"`;
    await lake.sql('CREATE NAMESPACE shop; CREATE SCHEMA IF NOT EXISTS shop; CREATE NAMESPACE shop."e u+"');
    for (const name of odd) await lake.sql(`CREATE TABLE shop."e u+".${quote(name)} (id INT)`);
    expect(await column("SHOW NAMESPACES IN shop")).toEqual(["shop.e u+"]);
    expect(await column('SHOW TABLES IN shop."e u+"')).toEqual(odd.toSorted());
    await lake.sql('INSERT INTO shop."e u+"."x.y" VALUES (1); INSERT INTO shop."e u+"."a b+c" FROM shop."e u+"."x.y"');
    expect(await idsOf(await openTable("shop.e u+.a b+c", { catalog }))).toEqual([1]);
    expect(await column('SELECT version FROM shop."e u+"."x.y".history')).toEqual([1n]);
    expect(await column('FROM shop."e u+".history')).toEqual([]);

    await expect(column("CREATE NAMESPACE shop")).rejects.toThrow(/already a namespace/);
    await expect(column('DROP NAMESPACE shop."e u+"')).rejects.toThrow(/not empty/);
    await expect(column("CREATE TABLE nowhere.t (id INT)")).rejects.toThrow(/no namespace "nowhere"/);
    await expect(column("CREATE TABLE shop.t (id INT) USING delta")).rejects.toThrow(/only iceberg/);
    await expect(column("FROM orders")).rejects.toThrow(/NAMESPACE.TABLE/);
    for (const name of odd) await lake.sql(`DROP TABLE shop."e u+".${quote(name)} PURGE`);
    await lake.sql('DROP NAMESPACE shop."e u+"; DROP NAMESPACE shop; DROP NAMESPACE IF EXISTS shop');
    expect(await column("SHOW NAMESPACES")).toEqual(["n"]);
  });

  it("keeps a renamed table apart from a new one in its old folder", async () => {
    await lake.sql("CREATE TABLE n.old AS SELECT 1 AS id");
    const stale = await lake.table("n.old");
    await lake.sql("ALTER TABLE n.old RENAME TO kept");
    await expect(stale.append([{ id: 9 }])).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
    await lake.sql("CREATE TABLE n.old AS SELECT 2 AS id");
    expect((await lake.table("n.kept")).location).toBe((await lake.table("n.old")).location);
    expect(await column("FROM n.kept UNION ALL FROM n.old ORDER BY 1")).toEqual([1, 2]);
    for (const name of ["n.kept", "n.old"]) {
      await expect(column(`VACUUM ${name} RETAIN 0 HOURS FORCE`)).rejects.toThrow(/Another table shares this folder/);
    }
    await expect(column("ALTER TABLE n.old RENAME TO n.kept")).rejects.toMatchObject({ code: "TABLE_EXISTS" });
    await lake.sql("DROP TABLE n.old PURGE; DROP TABLE IF EXISTS n.old; VACUUM n.kept RETAIN 0 HOURS FORCE");
    expect(await column("FROM n.kept")).toEqual([1]);
  });

  it("finds, lists and drops the tables of a warehouse folder on S3", async () => {
    const { root, storage } = server.minio;
    const folder = await connect({ warehouse: `${root}/folder`, storage });
    await folder.sql(
      "CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE sub.b USING iceberg AS FROM A; CREATE TABLE ab (id INT)",
    );
    expect([await column("SHOW TABLES", folder), await column("SHOW NAMESPACES", folder)]).toEqual([
      ["a", "ab"],
      ["sub"],
    ]);
    expect(await column("FROM sub.b", folder)).toEqual([1]);
    await folder.sql("DROP TABLE a; DROP TABLE sub.b");
    expect([await column("SHOW TABLES", folder), await column("SHOW NAMESPACES", folder)]).toEqual([["ab"], []]);
    const credentials = { accessKeyId: "nobody", secretAccessKey: "wrong" };
    const refused = await connect({ warehouse: `${root}/folder`, storage: { s3: { ...storage.s3, credentials } } });
    await expect(column("SHOW TABLES", refused)).rejects.toMatchObject({ code: "STORAGE" });
  });
});

it("puts a new table under the base location", async () => {
  const table = await createTable("n.placed", {
    schema: ORDERS,
    catalog: { ...catalog, baseLocation: "s3://lake/own/" },
  });
  expect(table.location).toBe("s3://lake/own/n/placed");
});

it("mirrors a table as Delta, and does not write to it by its folder", async () => {
  const { direct } = await behindProxy();
  const { storage } = server.minio;
  const { location } = await direct.convert({ to: "delta" });
  expect(await idsOf(await openTable(location, { storage }))).toEqual([0]);
  const byPath = await openTable(direct.location, { storage });
  await expect(byPath.append(orders(1, 2))).rejects.toThrow(/Write through the catalog/);
  await expect(byPath.vacuum()).rejects.toThrow(/Write through the catalog/);
});

it("the command takes a catalog's tables", async () => {
  const file = join(tempFolder(), "rows.csv");
  writeFileSync(file, "id\n1\n2\n");
  const command = async (...args) => {
    const result = await varve(...args, "--catalog", server.uri, "--json");
    expect(result).toMatchObject({ status: 0 });
    return jsonLines(result);
  };
  await command("write", "n.cli", file);
  await command("delete", "n.cli", "--where", "id = 1");
  const [[checked], rows] = await Promise.all([command("check", "n.cli"), command("sql", "FROM n.cli")]);
  expect([checked.ok, rows.map(({ id }) => Number(id))]).toEqual([true, [2]]);
});

describe("a commit whose new columns are given each other's ids", () => {
  const swapIds = async (request) => {
    const body = String(request.body).replace(/"id":([45]),/g, (_, id) => `"id":${9 - id},`);
    const reply = await deliver({ ...request, body });
    return { status: reply.status, body: await reply.text() };
  };

  it("is taken back from a table that exists", async () => {
    const { table, direct, onFirstCommit } = await behindProxy();
    onFirstCommit(swapIds);
    const work = async (tx) => {
      await tx.alter({ addColumns: { price: "int", qty: "int" } });
      await tx.append([{ id: 1, price: 100, qty: 2 }]);
    };
    await expect(table.transaction(work)).rejects.toThrow(/"price" the field id 5 in place of 4.*was taken back/);
    expect(await direct.scan().toArray()).toEqual([{ id: 0n, customer: "c0", amount: "0.50" }]);
    await table.transaction(work);
    expect(await idsOf(direct, "price = 100 AND qty = 2")).toEqual([1]);
  });

  it("leaves no new table", async () => {
    const { through, onFirstCommit } = await behindProxy();
    onFirstCommit(swapIds);
    const options = { catalog: through, schema: { ...ORDERS, price: "int", qty: "int" } };
    await expect(writeTable("n.swapped", [{ id: 1, price: 100, qty: 2 }], options)).rejects.toThrow(/was taken back/);
    await expect(openTable("n.swapped", { catalog })).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
  });
});

describe("a commit without a clear answer", () => {
  it.each([
    ["its reply is lost", "drop", 1],
    ["its reply is cut short", "cut", 1],
    ["it landed behind a 502", { status: 502, forward: true }, 1],
    ["a gateway sent it twice", { status: 409, forward: true }, 1],
    ["it never arrived", "reset", 2],
    ["a web page answered", { status: 200, body: "<html>" }, 2],
    ["it hangs", "hang", 2],
  ])("lands once when %s", async (_, fault, sent) => {
    const { table, direct, commits, onFirstCommit } = await behindProxy(fault === "hang" ? { timeoutMs: 2000 } : {});
    onFirstCommit(() => fault);
    expect(await table.append(orders(1, 2))).toMatchObject({ version: 2 });
    expect([await idsOf(direct), commits().length]).toEqual([[0, 1], sent]);
  });

  it("keeps its files when it lands late, after a change that no requirement sees", async () => {
    const { table, direct, proxy } = await behindProxy();
    let late;
    proxy.fault = async (request) => {
      if (!isCommit(request)) return undefined;
      if (!late) await direct.alter({ setProperties: { owner: "rival" } });
      late ??= request;
      return { status: 504 };
    };
    await expect(table.append(orders(1, 2))).rejects.toMatchObject({ code: "COMMIT_UNKNOWN" });
    expect((await deliver(late)).status).toBe(200);
    expect(await idsOf(direct)).toEqual([0, 1]);
  });

  it("goes on past a rival, which bars the copy that is still on its way", async () => {
    const { table, direct, onFirstCommit } = await behindProxy();
    let late;
    onFirstCommit(async (request) => ((late = request), await direct.append(orders(1, 2)), "reset"));
    expect(await table.append(orders(2, 3))).toMatchObject({ version: 3 });
    expect((await deliver(late)).status).toBe(409);
    expect(await idsOf(direct)).toEqual([0, 1, 2]);
  });

  it("is not sent again if both copies could land", async () => {
    const { table, direct, proxy, commits } = await behindProxy();
    await direct.append(orders(1, 2));
    proxy.fault = (request) => (isCommit(request) ? "reset" : undefined);
    await expect(table.expire({ olderThan: 0 })).rejects.toThrow(/may or may not have landed/);
    await expect(table.alter({ setProperties: { a: "1" } })).rejects.toMatchObject({ code: "COMMIT_UNKNOWN" });
    expect(commits()).toHaveLength(2);
  });

  it("is found, though a rival's change of metadata from the same base landed after it", async () => {
    const { name, table, direct, onFirstCommit } = await behindProxy();
    const other = await proxyTo(server.uri);
    const rival = await openTable(name, { catalog: { uri: other.url } });
    onFirstCommit(async (request) => {
      other.fault = async (second) => void (isCommit(second) && (await deliver(request)));
      await rival.createTag("second");
      return "reset";
    });
    await table.createTag("first");
    expect((await direct.refs()).map((ref) => ref.name).sort()).toEqual(["first", "main", "second"]);
  });

  it("is settled for a creation, an expiry, a rename and a drop too", async () => {
    const { proxy, through } = await behindProxy();
    const flaky = await connect({ catalog: through });
    proxy.fault = ({ method, body }) => (method === "GET" || body.includes('"stage-create":true') ? undefined : "drop");
    await flaky.sql(
      "CREATE NAMESPACE f; CREATE TABLE f.a (id INT); CREATE TABLE f.b AS SELECT 1 AS id; INSERT INTO f.b VALUES (2)",
    );
    expect((await (await flaky.table("f.b")).expire({ olderThan: 0 })).versions).toEqual([1]);
    await flaky.sql("DROP TABLE f.a; ALTER TABLE f.b RENAME TO c");
    expect([await column("SHOW TABLES IN f"), await column("FROM f.c ORDER BY 1")]).toEqual([["c"], [1, 2]]);
  });
});

describe("a rival that commits while a request is on its way", () => {
  it.each([
    ["columns", (rival) => rival.alter({ addColumns: { note: "string" } })],
    ["partitioning", (rival) => rival.alter({ partitionBy: ["customer"] })],
    ["rows", (rival) => rival.delete({ where: "true" })],
    ["format version", (rival) => rival.alter({ upgrade: { formatVersion: 3 } })],
    ["other branch", (rival) => rival.createBranch("b").then(() => rival.branch("b").append(orders(5, 6)))],
  ])("is not overwritten: %s", async (_, change) => {
    const { table, direct, commits, onFirstCommit } = await behindProxy();
    onFirstCommit(async () => void (await change(direct)));
    await table.append(orders(1, 2));
    expect(commits().map(({ status }) => status === 200)).toEqual([false, true]);
    expect(await idsOf(direct, "id > 0")).toEqual([1]);
  });

  it("does not lend its version to the commit before it", async () => {
    const { table, direct, onFirstCommit } = await behindProxy();
    onFirstCommit(async (request) => {
      await deliver(request);
      await direct.append(orders(2, 3));
      return { status: 200, body: await (await deliver({ ...request, method: "GET", body: [] })).text() };
    });
    expect(await table.append(orders(1, 2))).toMatchObject({ version: 2 });
  });

  it("may create the table first, in another folder", async () => {
    const proxy = await proxyTo(server.uri);
    proxy.fault = async (request) => {
      if (!request.body.includes('"stage-create":true')) return undefined;
      const staged = await (await deliver(request)).text();
      await writeTable("n.raced", orders(0, 1), { schema: ORDERS, catalog });
      return { status: 200, body: staged.replace("/n/raced", "/n/raced-elsewhere") };
    };
    await writeTable("n.raced", orders(1, 2), { schema: ORDERS, catalog: { uri: proxy.url } });
    const table = await openTable("n.raced", { catalog });
    expect([await idsOf(table), table.location]).toEqual([[0, 1], "s3://lake/warehouse/n/raced"]);
  });
});

it("eight processes commit through faults, and each acknowledged row is there once", async () => {
  const { name, direct, proxy, commits } = await behindProxy();
  const random = seededFaults(8);
  proxy.fault = (request) => (isCommit(request) && commits().length % 10 === 0 ? "drop" : random());
  const start = (writer) => run(process.execPath, [beside("support/catalog/worker.js"), proxy.url, name, writer, 3]);
  const results = await Promise.all(range(1, 9).map(start));
  expect(results.filter(({ status }) => status !== 0)).toEqual([]);
  const lines = results.flatMap(jsonLines);
  const acknowledged = lines.filter(({ unknown }) => !unknown);
  const ids = await idsOf(direct, "id > 0");
  expect(ids).toEqual([...new Set(ids)]);
  expect(ids).toEqual(expect.arrayContaining(acknowledged.map(({ id }) => id)));
  expect(lines.map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
  expect(new Set(acknowledged.map(({ version }) => version)).size).toBe(acknowledged.length);
  expect(acknowledged.length).toBeGreaterThan(19);
  expect(commits().some(({ fault }) => fault === "drop" || fault?.forward)).toBe(true);
  expect(commits().some(({ status }) => status === 409)).toBe(true);
  expect(await direct.check({ deep: true })).toMatchObject({ ok: true });
});

it("PyIceberg races Varve, and both see every row", async () => {
  const peer = new PythonPeer(inject("python"), beside("support/catalog/pyiceberg_peer.py"));
  onTestFinished(() => peer.close());
  const { name, table, direct, proxy, commits } = await behindProxy();
  const target = { uri: proxy.url, name };
  // Each side's commits are held up until the other has one under way, so that they are sure to collide.
  const first = { varve: undefined, other: undefined };
  const arrivals = ["varve", "other"].map((side) => new Promise((resolve) => (first[side] = resolve)));
  proxy.fault = async (request) => {
    if (!isCommit(request)) return;
    first[request.headers["user-agent"].startsWith("varve") ? "varve" : "other"]();
    await Promise.all(arrivals);
  };
  const own = async () => {
    for (const id of range(1, 9)) await table.append([{ id }]);
    await table.delete({ where: "id = 0" });
    await table.optimize();
  };
  await Promise.all([own(), peer.call("append", { ...target, ids: range(9, 17) })]);
  expect(commits().some(({ status }) => status === 409)).toBe(true);
  expect(await idsOf(direct)).toEqual(range(1, 17));
  expect(byId(await peer.call("read", target)).map(({ id }) => id)).toEqual(range(1, 17));
});

it("renews vended credentials before they expire, and keeps the user's own from the catalog's endpoint", async () => {
  const { name, proxy, through } = await behindProxy();
  const store = await proxyTo(server.minio.storage.s3.endpoint);
  let vend = { "s3.endpoint": store.url, "s3.access-key-id": "expired", "s3.session-token-expires-at-ms": "1" };
  proxy.fault = async (request) => {
    if (!request.url.includes("/tables/")) return undefined;
    const text = await (await deliver(request)).text();
    const credentials = [
      { prefix: "s3://", config: { "s3.access-key-id": "too-general" } },
      { prefix: "s3://lake/warehouse/", config: vend },
      { prefix: "s3://lake/warehouse/another/", config: { "s3.access-key-id": "another" } },
    ];
    return { status: 200, body: text.replace("{", `{"storage-credentials":${JSON.stringify(credentials)},`) };
  };
  // A snapshot asks the catalog for nothing by itself, so only the renewal can bring the good key.
  const snapshot = await (await openTable(name, { catalog: through })).snapshot();
  await expect(idsOf(snapshot)).rejects.toThrow(/credentials .* have expired/);
  vend = { "s3.endpoint": store.url, "s3.session-token-expires-at-ms": String(Date.now() + 3_600_000) };
  expect(await idsOf(snapshot)).toEqual([0]);
  expect(store.requests.length).toBeGreaterThan(0);

  store.requests.length = 0;
  const own = { catalog: { ...through, vendedCredentials: false }, storage: server.minio.storage };
  expect([await idsOf(await openTable(name, own)), store.requests]).toEqual([[0], []]);
});
