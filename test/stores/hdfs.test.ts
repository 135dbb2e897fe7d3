import { randomBytes, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createTable, openTable } from "../../src/index.js";
import { openStore } from "../support/runtime.js";
import { NotWrittenError } from "../../src/storage/store.js";
import { FORMATS, idsOf, tempFolder } from "../support/tables.js";
import { storeContract } from "./support/contract.js";
import { startHdfs } from "./support/hdfs.js";
import { startProxy } from "./support/proxy.js";
import { tableToRead, useReaders } from "./support/readers.js";
import { serveTls } from "./support/tls.js";

const server = storeContract("HDFS", startHdfs);
const readers = useReaders();

const BYTES = Buffer.from("0123456789");
let path, folder;
beforeEach(() => {
  const name = randomUUID();
  [path, folder] = [`/lake/${name}`, `${server().root}/${name}`];
});
afterEach(() => vi.unstubAllEnvs());

async function newProxy() {
  const proxy = await startProxy(server().storage.hdfs.endpoint);
  onTestFinished(proxy.close);
  return proxy;
}

/** The proxy stands before the name node. The bytes of files go past it. */
async function throughProxy({ hdfs = { user: "varve" }, ...options } = {}) {
  const proxy = await newProxy();
  const storage = { ...server().storage, hdfs: { endpoint: proxy.url, ...hdfs }, ...options };
  return { proxy, storage, store: openStore(folder, storage) };
}

const thrown = (exception, message = "") => ({
  status: 403,
  body: JSON.stringify({ RemoteException: { exception, message } }),
});

describe("HDFS's folders", () => {
  test("nothing is written onto a folder or moved into it, and no draft stays", async () => {
    const store = openStore(folder, server().storage);
    await store.put(`${folder}/inner/a`, BYTES);
    const once = openStore(folder, { ...server().storage, maxAttempts: 1 });
    await expect(once.create(`${folder}/inner`, BYTES)).rejects.toThrow("must both be directories");
    await expect(once.put(`${folder}/inner`, BYTES)).rejects.toThrow("must both be directories");
    expect(await store.list(`${folder}/inner`)).toEqual(["a"]);
    expect(await store.list(folder)).toEqual([]);
    expect(await store.read(`${folder}/inner`)).toBeUndefined();
  });

  test("a file has nothing in it or under it", async () => {
    const store = openStore(folder, server().storage);
    await store.put(`${folder}/a`, BYTES);
    expect(await store.entries(`${folder}/a`)).toEqual([]);
    expect(await store.entries(`${folder}/a/b`)).toEqual([]);
    expect(await store.stat(`${folder}/a/b`)).toBeUndefined();
  });

  test("a folder goes only when it is empty and old", async () => {
    const store = openStore(folder, server().storage);
    await store.put(`${folder}/a`, BYTES);
    expect([await store.deleteFolder(folder), await store.deleteFolder(`${folder}/a`)]).toEqual([false, false]);
    expect([await store.delete(`${folder}/a`), await store.delete(`${folder}/a`)]).toEqual([true, false]);
    expect(await store.deleteFolder(folder, Date.now() - 60_000)).toBe(false);
    expect([await store.deleteFolder(folder), await store.deleteFolder(folder)]).toEqual([true, false]);
  });
});

describe("HDFS's failures", () => {
  test.each(FORMATS)("a %s commit lands once though each rename's first reply is lost", async (format) => {
    const { proxy, storage } = await throughProxy();
    const table = await createTable(folder, { format, schema: { id: "int" }, storage });
    const dropped = new Set();
    proxy.fault = ({ url }) => {
      const destination = new URLSearchParams(url).get("destination");
      return destination && !dropped.has(destination) && dropped.add(destination) ? "drop" : undefined;
    };
    expect(await table.append([{ id: 1 }])).toMatchObject({ version: 1 });
    expect([...dropped].filter((name) => name.endsWith(".json"))).toHaveLength(1);
    expect(await idsOf(table)).toEqual([1]);
  });

  test("a file counts as not written only if its rename was never sent, or was refused", async () => {
    const { proxy, store } = await throughProxy({ maxAttempts: 1 });
    const cases = [
      ["CREATE", "drop", true],
      ["RENAME", thrown("AccessControlException"), true],
      ["RENAME", thrown("IOException"), false],
      ["RENAME", "reset", false],
      ["RENAME", { status: 200, body: '{"boolean":false}' }, false],
    ];
    for (const [op, fault, refused] of cases) {
      proxy.fault = ({ url }) => (url.includes(`op=${op}`) ? fault : undefined);
      const error = await store.create(`${folder}/a`, BYTES).catch((error) => error);
      expect([error.code, error instanceof NotWrittenError]).toEqual(["STORAGE", refused]);
    }
    expect(await store.list(folder)).toEqual([]);
  });

  test("a large file whose rename was in doubt is sent again, whole", async () => {
    const { proxy, store } = await throughProxy();
    const [from, content, faults] = [join(tempFolder(), "big"), randomBytes(9 * 2 ** 20), ["drop"]];
    writeFileSync(from, content);
    proxy.fault = ({ url }) => (url.includes("op=RENAME") ? faults.pop() : undefined);
    await store.moveIn([{ from, to: `${folder}/big` }]);
    expect(faults).toEqual([]);
    expect(content.equals(await server().webhdfs("GET", `${path}/big`, { op: "OPEN" }))).toBe(true);
    expect(await store.list(folder)).toEqual(["big"]);
  });

  test("requests move past name nodes that stand by or are down, and stay with the active one", async () => {
    const [standby, down, active] = [await newProxy(), await newProxy(), await newProxy()];
    standby.fault = () => thrown("StandbyException");
    down.fault = () => "reset";
    const store = openStore(folder, { hdfs: { endpoint: [standby.url, down.url, active.url], user: "varve" } });
    expect(await store.create(`${folder}/a`, BYTES)).toBe(true);
    expect(await store.read(`${folder}/a`)).toEqual(BYTES);
    expect([standby.requests.length, down.requests.length]).toEqual([1, 1]);
    [standby.fault, active.fault] = [active.fault, standby.fault];
    expect(await Promise.all([store.list(folder), store.list(folder)])).toEqual([["a"], ["a"]]);
    expect(down.requests).toHaveLength(1);
  });

  test("another server's page is never taken for a missing file or an empty folder", async () => {
    const { proxy, store } = await throughProxy();
    for (const status of [200, 404]) {
      proxy.fault = () => ({ status, body: "<html>" });
      for (const call of ["read", "stat", "list"]) await expect(store[call](folder)).rejects.toThrow(`${status}`);
    }
  });
});

describe("HDFS's addresses and credentials", () => {
  test("webhdfs:// needs no endpoint, and hdfs:// needs one", async () => {
    const { endpoint } = server().storage.hdfs;
    const web = endpoint.replace("http", "webhdfs") + path;
    vi.stubEnv("HADOOP_USER_NAME", "varve");
    await openStore(web).put(`${web}/a`, BYTES);
    await expect(openTable(folder)).rejects.toThrow("storage.hdfs.endpoint");
    vi.stubEnv("VARVE_HDFS_ENDPOINT", endpoint);
    expect(await openStore(folder).read(`${folder}/a`)).toEqual(BYTES);
  });

  test("a denied file is not taken for a missing one, whatever its name", async () => {
    const { store } = await throughProxy({ hdfs: { user: "stranger" } });
    const file = `${folder}/x (is not a directory)/a`;
    await openStore(folder, server().storage).put(file, BYTES);
    await expect(store.delete(file)).rejects.toThrow("Permission denied: user=stranger");
  });

  test("the user's permissions hold", async () => {
    const { store } = await throughProxy({ hdfs: { user: "stranger" } });
    await expect(store.create(`${folder}/a`, BYTES)).rejects.toThrow("Permission denied: user=stranger");
  });

  test("a delegation token is sent in place of a user, and appears in no error", async () => {
    const { proxy, storage } = await throughProxy({ hdfs: { delegationToken: async () => "the-secret" } });
    proxy.fault = () => thrown("InvalidToken", "the-secret has expired");
    const error = await openTable(folder, { storage }).catch((error) => error);
    expect(error.message).toContain("has expired");
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain("the-secret");
    expect(proxy.requests[0].url).toMatch(/\?op=\w+&delegation=the-secret$/);
  });

  test("they go to no other cluster, and no path climbs out of its folder", async () => {
    const { proxy, store } = await throughProxy();
    for (const location of ["hdfs://other.invalid/a", "webhdfs://other.invalid/a", `${folder}/../../../../conf`])
      await expect(store.read(location)).rejects.toMatchObject({ code: "UNSUPPORTED" });
    expect(proxy.requests).toEqual([]);
  });

  test("swebhdfs:// follows no redirection out of TLS, and Kerberos is refused by name", async () => {
    const plain = await newProxy();
    const url = await serveTls(({ url, headers }, response) => {
      if (url === "/data") response.end(BYTES);
      else if (url.includes("/secure?")) response.writeHead(307, { location: `https://${headers.host}/data` }).end();
      else if (url.includes("/plain?")) response.writeHead(307, { location: plain.url }).end();
      else response.writeHead(401, { "www-authenticate": "Negotiate" }).end();
    });
    const root = url.replace("https", "swebhdfs");
    expect(await openStore(root).read(`${root}/secure`)).toEqual(BYTES);
    await expect(openStore(root).read(`${root}/plain`)).rejects.toThrow("TLS");
    expect(plain.requests).toEqual([]);
    await expect(openTable(`${root}/table`)).rejects.toThrow("Kerberos");
    await expect(openTable(root, { storage: { hdfs: { keytab: "a" } } })).rejects.toThrow("Kerberos is not supported");
  });
});

test.each(FORMATS)("the %s peer reads a copy of Varve's table from HDFS", async (format) => {
  const { webhdfs, storage } = server();
  const { table, rows } = await tableToRead(folder, format, storage);
  async function* files(inside = "") {
    const { FileStatuses } = JSON.parse(await webhdfs("GET", path + inside, { op: "LISTSTATUS" }));
    for (const { pathSuffix, type } of FileStatuses.FileStatus) {
      const name = `${inside}/${pathSuffix}`;
      if (type === "FILE") yield [name, await webhdfs("GET", path + name, { op: "OPEN" })];
      else yield* files(name);
    }
  }
  expect(await readers.readCopy(table, files())).toEqual(rows);
});
