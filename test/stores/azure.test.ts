import { ContainerSASPermissions } from "@azure/storage-blob";
import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createTable, openTable } from "../../src/index.js";
import { openStore } from "../support/runtime.js";
import { NotWrittenError } from "../../src/storage/store.js";
import { byId, idsOf, range } from "../support/tables.js";
import { startAzurite } from "./support/azurite.js";
import { storeContract } from "./support/contract.js";
import { startProxy } from "./support/proxy.js";
import { tableToRead, useReaders } from "./support/readers.js";
import { serveTls } from "./support/tls.js";

// The real one would ask the machine's metadata service.
vi.mock("@azure/identity", () => ({
  DefaultAzureCredential: class {
    getToken = async () => ({ token: "from-the-chain", expiresOnTimestamp: Date.now() + 3_600_000 });
  },
}));

const server = storeContract("Azurite", startAzurite);
const readers = useReaders();

const BYTES = Buffer.from("0123456789");
let path, folder;
beforeEach(() => {
  path = randomUUID();
  folder = `${server().root}/${path}`;
  for (const name of Object.keys(process.env)) if (name.startsWith("AZURE_")) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

const plant = (name, text = "", metadata = {}) =>
  server().container.uploadBlockBlob(`${path}/${name}`, text, text.length, { metadata });

async function sasToken(permissions = "racwdl") {
  const expiresOn = new Date(Date.now() + 3_600_000);
  const url = await server().container.generateSasUrl({
    permissions: ContainerSASPermissions.parse(permissions),
    expiresOn,
  });
  return new URL(url).search.slice(1);
}

/** The options that lead through a proxy. A SAS token lets the proxy change a query. */
async function throughProxy(options = {}) {
  const { endpoint, accountName } = server().storage.azure;
  const proxy = await startProxy(endpoint);
  onTestFinished(proxy.close);
  const azure = { endpoint: `${proxy.url}/${accountName}`, sasToken: await sasToken() };
  const storage = { ...server().storage, azure, ...options };
  return { proxy, storage, store: openStore(folder, storage) };
}

describe("Azure's folders", () => {
  test("a marker is a folder and never a file, and goes only when the folder is empty and old", async () => {
    const store = openStore(folder, server().storage);
    for (const name of ["empty", "full"]) await plant(name, "", { hdi_isfolder: "true" });
    for (const name of ["", "file", "full/file"]) await plant(name);
    expect(await store.list(folder)).toEqual(["file"]);
    const kinds = (await store.entries(folder)).map(({ name, kind }) => `${kind} ${name}`);
    expect(kinds).toEqual(["folder empty", "file file", "folder full"]);
    expect(await store.stat(`${folder}/empty`)).toBeUndefined();
    expect(await store.read(`${folder}/empty`)).toBeUndefined();

    expect(await store.deleteFolder(`${folder}/full`)).toBe(false);
    expect(await store.deleteFolder(`${folder}/file`)).toBe(false);
    expect(await store.deleteFolder(`${folder}/empty`, Date.now() - 60_000)).toBe(false);
    expect(await store.deleteFolder(`${folder}/empty`)).toBe(true);
    expect((await store.entries(folder)).map(({ name }) => name)).toEqual(["file", "full"]);
  });

  test("a listing follows every page, and gives the tag that a file's own properties have", async () => {
    const { proxy, store } = await throughProxy();
    await Promise.all([..."abcde"].map((name) => plant(name, name)));
    proxy.fault = (request) => void (request.url += "&maxresults=2");
    const entries = await store.entries(folder);
    expect(entries.map(({ name }) => name)).toEqual([..."abcde"]);
    expect(proxy.requests).toHaveLength(3);
    expect(entries[0].info).toEqual({ ...(await store.stat(`${folder}/a`)), tag: expect.any(String) });
    expect(entries[0].info.tag).toBe((await store.stat(`${folder}/a`)).tag);
  });
});

describe("a long Delta log", () => {
  const startOf = ({ url }) => new URLSearchParams(url.split("?")[1]).get("startFrom");
  /** Azurite ignores `startFrom`, but its continuation token is a name, which does the same. */
  const honour = (request) => void (request.url += `&marker=${encodeURIComponent(startOf(request))}`);
  const NOTHING = {
    status: 200,
    headers: { "content-type": "application/xml" },
    body: "<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>",
  };

  test("is listed from near its checkpoint, and opens whatever the server makes of that", async () => {
    const properties = { "delta.checkpointInterval": 150 };
    const create = { format: "delta", schema: { id: "long" }, properties, storage: server().storage };
    const table = await createTable(folder, create);
    const name = (version) => `_delta_log/${`${version}`.padStart(20, "0")}`;
    await Promise.all(range(1, 150).map((version) => plant(`${name(version)}.json`, '{"commitInfo":{}}\n')));
    for (const id of [1, 2]) await table.append([{ id }]);

    const listed = [];
    for (const fault of [honour, () => undefined, () => NOTHING, () => ({ status: 400 })]) {
      const { proxy, storage } = await throughProxy();
      proxy.fault = (request) => {
        request.url += request.url.includes("comp=list") ? "&maxresults=60" : "";
        return startOf(request) ? fault(request) : undefined;
      };
      const opened = await openTable(folder, { storage });
      const pages = proxy.requests.filter(({ url }) => /prefix=[^&]*_delta_log/.test(url));
      expect(pages.map(startOf).filter(Boolean)).toEqual([`${path}/${name(50)}`]);
      listed.push(pages.filter(({ status }) => status === 200).length);
      expect(await idsOf(opened)).toEqual([1, 2]);
    }
    expect(listed).toEqual([2, 3, 3, 3]);
  });
});

describe("Azure's failures", () => {
  test("a request is sent once, and only a refusal counts as not written", async () => {
    const { proxy, store } = await throughProxy({ maxAttempts: 1 });
    for (const [fault, refused] of [["reset"], [{ status: 503 }], [{ status: 409 }, true], [{ status: 403 }, true]]) {
      proxy.fault = () => fault;
      const error = await store.create(`${folder}/a`, BYTES).catch((error) => error);
      expect([error.code, error instanceof NotWrittenError]).toEqual(["STORAGE", refused === true]);
    }
    expect(proxy.requests).toHaveLength(4);
  });

  test("a download or a listing that breaks off is asked for again", async () => {
    const { proxy, store } = await throughProxy();
    await store.put(`${folder}/a`, BYTES);
    proxy.fault = () => (proxy.requests.length % 2 ? "cut" : undefined);
    expect(await store.read(`${folder}/a`)).toEqual(BYTES);
    expect(await store.list(folder)).toEqual(["a"]);
    expect(await store.read(`${folder}/missing`)).toBeUndefined();
    expect(proxy.requests).toHaveLength(7);
  });

  test("a commit whose reply is lost lands once", async () => {
    const { proxy, storage } = await throughProxy();
    const table = await createTable(folder, { schema: { id: "int" }, storage });
    const faults = ["drop"];
    proxy.fault = ({ method, url }) => (method === "PUT" && url.includes("1.json") ? faults.pop() : undefined);
    expect(await table.append([{ id: 1 }])).toMatchObject({ version: 1 });
    expect(faults).toEqual([]);
    expect(await idsOf(table)).toEqual([1]);
  });

  test("a missing container is not an empty one", async () => {
    const store = openStore("az://nothing", server().storage);
    await expect(store.list("az://nothing/a")).rejects.toThrow("ContainerNotFound");
    await expect(store.stat("az://nothing/a")).rejects.toThrow("ContainerNotFound");
  });
});

describe("Azure's credentials", () => {
  const withKey = ({ accountName, accountKey, endpoint }) =>
    `DefaultEndpointsProtocol=http;AccountName=${accountName};AccountKey=${accountKey};BlobEndpoint=${endpoint}`;

  test("come from the options or the environment", async () => {
    await plant("a", "found");
    const { azure } = server().storage;
    const { accountName, accountKey, endpoint } = azure;
    const sas = await sasToken("r");
    const ways = [
      [{ connectionString: withKey(azure) }],
      [{ connectionString: `BlobEndpoint=${endpoint};SharedAccessSignature=${sas}` }],
      [{ accountName, endpoint, sasToken: `?${sas}` }],
      [{}, { CONNECTION_STRING: withKey(azure) }],
      [{}, { ACCOUNT_NAME: accountName, ACCOUNT_KEY: accountKey, ENDPOINT: endpoint }],
      [{ endpoint }, { ACCOUNT: accountName, KEY: accountKey }],
      [{ endpoint, accountName }, { SAS_TOKEN: sas }],
      [azure, { SAS_TOKEN: "sig=wrong", CONNECTION_STRING: "wrong" }],
    ];
    for (const [options, variables = {}] of ways) {
      for (const [name, value] of Object.entries(variables)) vi.stubEnv(`AZURE_STORAGE_${name}`, value);
      expect(String(await openStore("az://lake", { azure: options }).read(`az://lake/${path}/a`))).toBe("found");
      for (const name of Object.keys(variables)) vi.stubEnv(`AZURE_STORAGE_${name}`, undefined);
    }
  });

  test("a function gives a token for each request", async () => {
    const tokens = [await sasToken("w"), await sasToken("r")];
    const { endpoint } = server().storage.azure;
    const store = openStore(folder, {
      azure: { endpoint, sasToken: async () => tokens.shift() ?? Promise.reject("gone") },
    });
    await store.put(`${folder}/a`, BYTES);
    expect(await store.read(`${folder}/a`)).toEqual(BYTES);
    await expect(store.create(`${folder}/b`, BYTES)).rejects.toThrow(NotWrittenError);
  });

  test("an Entra token is sent over TLS only, and the environment's key to no other account", async () => {
    const seen = [];
    const endpoint = `${await serveTls(({ headers }, response) => {
      seen.push(headers.authorization);
      response.writeHead(404, { "x-ms-error-code": "BlobNotFound" }).end();
    })}/varvetest`;
    const credential = { getToken: async () => ({ token: "given", expiresOnTimestamp: Date.now() + 3_600_000 }) };
    vi.stubEnv("AZURE_STORAGE_ACCOUNT_NAME", "another");
    vi.stubEnv("AZURE_STORAGE_ACCOUNT_KEY", btoa("secret"));
    for (const azure of [{ endpoint, credential }, { endpoint }, { endpoint, anonymous: true }])
      expect(await openStore(folder, { azure }).stat(`${folder}/a`)).toBeUndefined();
    expect(seen).toEqual(["Bearer given", "Bearer from-the-chain", undefined]);
    const plain = { endpoint: server().storage.azure.endpoint, credential };
    await expect(openTable(folder, { storage: { azure: plain } })).rejects.toThrow("Entra tokens need TLS");
  });

  test("go to no other account, and no path climbs out of its folder", async () => {
    const { proxy, store } = await throughProxy();
    const others = ["abfss://lake@other.dfs.core.windows.net/a", "abfss://lake@varvetest.dfs.example.invalid/a"];
    for (const location of [...others, `${folder}/../a`, `${folder}/..\\a`])
      await expect(store.read(location)).rejects.toMatchObject({ code: "UNSUPPORTED" });
    expect(proxy.requests).toEqual([]);
    await plant("a", "found");
    expect(String(await store.read(`az://lake/${path}/a`))).toBe("found");
  });

  test("appear in no error", async () => {
    const { azure } = server().storage;
    const secret = btoa("not-the-secret!");
    const wrong = [
      [{ ...azure, accountKey: secret }, "403"],
      [{ endpoint: azure.endpoint, sasToken: (await sasToken()).replace(/sig=[^&]*/, `sig=${secret}`) }, "403"],
      [{ connectionString: `AccountKey=${secret}` }, "connection string needs"],
      [{ endpoint: `${azure.endpoint}?sig=${secret}` }, "no user, password or query"],
      [{ ...azure, sasToken: secret }, "accountKey and sasToken"],
    ];
    for (const [options, cause] of wrong) {
      const error = await openTable(folder, { storage: { azure: options } }).catch((error) => error);
      expect(error.message).toContain(cause);
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain(secret);
    }
  });
});

describe("other engines on Azure", () => {
  test("delta-rs reads Varve's table", async () => {
    const { rows } = await tableToRead(folder, "delta", server().storage);
    expect(byId(await readers.call("delta_read", { location: folder, azurite: server().storage.azure }))).toEqual(rows);
  });

  test("delta-rs and Varve append at the same time, and lose nothing", async () => {
    const table = await createTable(folder, { schema: { id: "int" }, storage: server().storage });
    const peer = { location: folder, azurite: server().storage.azure };
    const ours = async () => {
      for (const id of range(0, 5)) await table.append([{ id }]);
    };
    await Promise.all([ours(), readers.call("delta_append", { ...peer, ids: range(5, 10) })]);
    expect(await idsOf(table)).toEqual(range(0, 10));
    expect(byId(await readers.call("delta_read", peer)).map(({ id }) => id)).toEqual(range(0, 10));
  });

  test("PyIceberg reads a copy of Varve's table", async () => {
    const { container, storage } = server();
    const { table, rows } = await tableToRead(folder, "iceberg", storage);
    async function* files() {
      for await (const { name } of container.listBlobsFlat({ prefix: path }))
        yield [name.slice(path.length), await container.getBlobClient(name).downloadToBuffer()];
    }
    expect(await readers.readCopy(table, files())).toEqual(rows);
  });
});
