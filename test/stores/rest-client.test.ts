import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { catalogOptionsOf } from "../../src/cli/flags/catalog-settings.js";
import { RestCatalog } from "../../src/formats/iceberg/rest/rest-catalog.js";
import { connect, createTable, openTable } from "../../src/index.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { newTable } from "../formats/iceberg/fixture.js";
import { idsOf, tempFolder } from "../support/tables.js";

/** A server on loopback. `answer` gives `{ status, json, body, headers }`, or nothing for an empty object. */
async function mock(answer = () => undefined) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    const { status = 200, json = {}, body = JSON.stringify(json), headers } = (await answer(request)) ?? {};
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { uri: `http://127.0.0.1:${server.address().port}`, requests };
}

/** A client whose clock moves only when the test, or a pause, moves it. */
function client(options) {
  const clock = { time: 1_700_000_000_000 };
  const now = () => clock.time;
  const environment = { ...systemEnvironment, now, elapsed: now, sleep: async (ms) => void (clock.time += ms) };
  return Object.assign(new RestCatalog(options, environment), { clock });
}

const failureOf = (promise) =>
  promise.then(
    () => expect.fail("It did not fail."),
    (error) => inspect(error, { depth: 9 }),
  );
const isConfig = ({ url }) => url.includes("/v1/config");

describe("configuration", () => {
  it.each([
    [{ defaults: { prefix: "d" } }, undefined, "d"],
    [{ defaults: { prefix: "d" } }, "own", "own"],
    [{ overrides: { prefix: "arn%3Aa%2Fb", uri: "http://127.0.0.1:1" } }, "own", "arn%3Aa%2Fb"],
  ])("puts the user's prefix between defaults and overrides: %j", async (json, prefix, expected) => {
    const { uri, requests } = await mock((request) => isConfig(request) && { json });
    await client({ uri: `${uri}/api/`, warehouse: "arn:a/b c", prefix }).listTables(["a", "b c"]);
    expect(requests.map(({ url }) => url)).toEqual([
      "/api/v1/config?warehouse=arn%3Aa%2Fb%20c",
      `/api/v1/${expected}/namespaces/a%1Fb%20c/tables`,
    ]);
  });

  it("joins levels as the catalog says, and refuses names and calls that it cannot take", async () => {
    const json = { overrides: { "namespace-separator": "%2E" }, endpoints: ["GET /v1/{prefix}/namespaces"] };
    const { uri, requests } = await mock((request) => isConfig(request) && { json });
    const catalog = client({ uri });
    await catalog.listNamespaces(["a", "b"]);
    for (const level of ["a.b", "..", "", "a\x1fb", "\ud800"]) {
      await expect(catalog.listNamespaces([level])).rejects.toThrow(/cannot be part of a name/);
    }
    await expect(catalog.drop(["a", "t"], false)).rejects.toMatchObject({ code: "UNSUPPORTED" });
    expect(requests.slice(1).map(({ url }) => url)).toEqual(["/v1/namespaces?parent=a%2Eb"]);
  });

  it("does not take a wrong address for a missing table", async () => {
    const { uri } = await mock(() => ({ status: 404 }));
    await expect(openTable("a.t", { catalog: { uri } })).rejects.toThrow(/Check the warehouse/);
  });

  it.each([
    { uri: "http://user:hunter2@127.0.0.1:1" },
    { uri: "file:///hunter2" },
    { uri: "http://127.0.0.1:1", token: "hunter2\n" },
    { uri: "http://127.0.0.1:1", headers: { "x-key": "hunter2\r\nx: y" } },
    { uri: "http://127.0.0.1:1", token: "hunter2", oauth: { clientSecret: "hunter2" } },
    { uri: "http://127.0.0.1:1", tokn: "hunter2" },
    "http://127.0.0.1:1/hunter2",
    null,
  ])("refuses bad options without quoting them: %j", async (catalog) => {
    const failure = await failureOf(openTable("a.t", { catalog }));
    expect(failure).toMatch(/The option catalog.* is wrong/);
    expect(failure).not.toContain("hunter2");
  });

  it("takes the usual names of settings on the command line", () => {
    expect(catalogOptionsOf("u", { credential: "id:a:b", scope: "s", "header.X-Realm": "r" })).toMatchObject({
      oauth: { clientId: "id", clientSecret: "a:b", scope: "s" },
      headers: { "X-Realm": "r" },
    });
    const { sigv4 } = catalogOptionsOf("u", { "rest.signing-name": "glue", "rest.signing-region": "eu-west-1" });
    expect(sigv4).toEqual({ service: "glue", region: "eu-west-1" });
    expect(() => catalogOptionsOf("u", { tokn: "x" })).toThrow(/Unknown catalog option "tokn"/);
  });
});

describe("requests", () => {
  it("back off after retryable failures, up to a limit", async () => {
    const statuses = [503, 429, 200, 500, 500, 500, 200];
    const { uri, requests } = await mock((request) => !isConfig(request) && { status: statuses.shift() });
    const catalog = client({ uri, maxAttempts: 3 });
    const start = catalog.clock.time;
    expect(await catalog.listNamespaces([])).toEqual([]);
    expect(catalog.clock.time - start).toBeGreaterThanOrEqual(150);
    await expect(catalog.listNamespaces([])).rejects.toThrow(/answered 500/);
    expect(requests).toHaveLength(7);
  });

  it.each([
    ["7", 7000],
    [new Date(1_700_000_020_000).toUTCString(), 20_000],
    ["86400", 60_000],
    [new Date(0).toUTCString(), 0],
    ["soon", 0],
  ])("wait as long as Retry-After: %s asks, up to a minute", async (header, milliseconds) => {
    const answers = [{ status: 429, headers: { "retry-after": header } }];
    const { uri } = await mock((request) => !isConfig(request) && answers.pop());
    const catalog = client({ uri });
    const start = catalog.clock.time;
    expect(await catalog.listNamespaces([])).toEqual([]);
    expect(Math.floor((catalog.clock.time - start) / 1000) * 1000).toBe(milliseconds);
  });

  it("repeat a drop under its idempotency key only while the catalog surely remembers that", async () => {
    const { uri, requests } = await mock((request) =>
      isConfig(request)
        ? { json: { "idempotency-key-lifetime": "PT1M10S" } }
        : { status: 503, headers: request.method === "DELETE" ? { "retry-after": "15" } : {} },
    );
    await expect(client({ uri }).drop(["a", "t"], false)).rejects.toThrow(/may still carry it out/);
    const keys = requests.filter(({ method }) => method === "DELETE").map(({ headers }) => headers["idempotency-key"]);
    expect(keys).toEqual(Array(3).fill(keys[0] ?? "a key"));
  });

  it("do not repeat a drop that may have been carried out", async () => {
    const { uri, requests } = await mock((request) => !isConfig(request) && { status: 503 });
    await expect(client({ uri }).drop(["a", "t"], true)).rejects.toThrow(/may still carry it out/);
    expect(requests.filter(({ method }) => method === "DELETE")).toHaveLength(1);
  });

  it.each([
    ["silence", () => new Promise(() => {}), /did not answer within 300 ms/],
    ["endless pages", () => ({ json: { "next-page-token": "again" } }), /pages never end/],
    ["deep nesting", () => ({ body: "[".repeat(100_000) }), /not what an Iceberg REST catalog sends/],
  ])("give up on %s", async (kind, answer, message) => {
    const { uri } = await mock(answer);
    const timeoutMs = kind === "silence" ? 300 : undefined;
    await expect(client({ uri, timeoutMs, maxAttempts: 1 }).listNamespaces([])).rejects.toThrow(message);
  });

  it("give up on a reply that is too large", async () => {
    const { uri } = await mock(() => ({ body: Buffer.alloc(2 ** 28 + 1, " ") }));
    await expect(client({ uri }).listNamespaces([])).rejects.toThrow(/over 256 MiB/);
  });

  it("follow no redirect", async () => {
    const other = await mock();
    const { uri } = await mock(({ url }) => ({ status: 307, headers: { location: other.uri + url } }));
    await expect(client({ uri, token: "t" }).listNamespaces([])).rejects.toThrow(/redirect/);
    await expect(client({ uri, oauth: { clientSecret: "s" } }).listNamespaces([])).rejects.toThrow(/redirect/);
    expect(other.requests).toEqual([]);
  });
});

describe("credentials", () => {
  it("asks a token's function again when the catalog turns it down", async () => {
    const { uri, requests } = await mock(({ headers }) => headers.authorization === "Bearer 2" && { status: 419 });
    let calls = 0;
    await client({ uri, token: () => String(++calls) }).listNamespaces([]);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer 1", "Bearer 2", "Bearer 3"]);
  });

  it("gets one OAuth2 token for all calls, and a new one when it is old or revoked", async () => {
    let valid;
    const issuer = await mock(() => ({
      json: { access_token: (valid = `token${issuer.requests.length}`), expires_in: 100 },
    }));
    const { uri, requests } = await mock(
      ({ headers }) => headers.authorization !== `Bearer ${valid}` && { status: 401 },
    );
    const catalog = client({ uri, oauth: { clientId: "id", clientSecret: "a&b", scope: "all", tokenUri: issuer.uri } });
    const tokensAfterCalls = async () => {
      await Promise.all([catalog.listNamespaces([]), catalog.listTables(["a"])]);
      return issuer.requests.length;
    };
    expect(await tokensAfterCalls()).toBe(1);
    catalog.clock.time += 70_000;
    expect(await tokensAfterCalls()).toBe(1);
    catalog.clock.time += 20_000;
    expect([await tokensAfterCalls(), requests.length]).toEqual([2, 7]);
    valid = "revoked";
    expect(await tokensAfterCalls()).toBe(3);
    expect(Object.fromEntries(new URLSearchParams(issuer.requests[0].body))).toEqual({
      grant_type: "client_credentials",
      client_id: "id",
      client_secret: "a&b",
      scope: "all",
    });
  });

  const keys = { accessKeyId: "AKID", secretAccessKey: "hunter2-key", sessionToken: "hunter2-session" };

  it("signs as AWS does, with the path escaped twice", async () => {
    const json = { overrides: { prefix: "arn%3Aa%2Fb" } };
    const { uri, requests } = await mock((request) => isConfig(request) && { json });
    const catalog = client({
      uri,
      warehouse: "arn:a/b",
      sigv4: { service: "s3tables", region: "eu-west-1", credentials: keys },
    });
    await catalog.createNamespace(["a"]);
    await catalog.listNamespaces(["a b", "c"]);
    await catalog.drop(["a", "é (1)"], true);
    expect(requests).toHaveLength(4);
    for (const request of requests) {
      expect(request.headers["x-amz-security-token"]).toBe(keys.sessionToken);
      expect(request.headers.authorization).toMatch(
        new RegExp(`Signature=${signatureOf(request, keys.secretAccessKey)}$`),
      );
      expect(request.headers.authorization).toContain("AKID/20231114/eu-west-1/s3tables/aws4_request");
    }
  });

  it.each([
    { token: "hunter2" },
    { oauth: { clientSecret: "hunter2 & more" } },
    { headers: { "X-Api-Key": "hunter2" } },
    { sigv4: { region: "r", credentials: keys } },
  ])("are left out when a server quotes them: %j", async (way) => {
    const { uri, requests } = await mock(({ headers, body }) => {
      const said = [body, headers["x-api-key"], headers["x-amz-security-token"], headers.authorization];
      return { status: 403, json: { error: { type: "Forbidden", message: `\x1b[2J${said.join(" ")}` } } };
    });
    const failure = await failureOf(connect({ catalog: { uri, ...way } }).then((lake) => lake.sql("SHOW TABLES")));
    expect(JSON.stringify(requests)).toContain("hunter2");
    expect(failure).toMatch(/403 \(Forbidden.*\*\*\*/);
    expect(failure).not.toContain("hunter2");
    expect(failure).not.toContain("\x1b");
  });
});

describe("a catalog's table", () => {
  /** A real local table, whose metadata a catalog gives out after `edit`. */
  async function served(edit = (metadata) => metadata, rest = "") {
    const folder = tempFolder();
    const table = await createTable(join(folder, "allowed", "t"), { format: "iceberg", schema: { id: "int" } });
    const { snapshotId } = await table.append([{ id: 1 }]);
    const file = join(table.location, "metadata", "v2.metadata.json");
    const body = `{${rest}"metadata-location":"${file}","metadata":${edit(readFileSync(file, "utf8"), folder)}}`;
    const { uri, requests } = await mock((request) => {
      if (isConfig(request)) return undefined;
      return request.headers["if-none-match"] === "v2" ? { status: 304, body: "" } : { body, headers: { etag: "v2" } };
    });
    return { uri, requests, snapshotId, localFolder: join(folder, "allowed") };
  }

  it("is on the local disk only where that is allowed", async () => {
    const { uri, localFolder, snapshotId, requests } = await served();
    await expect(openTable("a.t", { catalog: { uri } })).rejects.toThrow(/set localFolder/);
    await expect(openTable("a.t", { catalog: { uri, localFolder: localFolder.slice(0, -1) } })).rejects.toThrow(
      /outside/,
    );
    const table = await openTable("a.t", { catalog: { uri, localFolder } });
    expect([await idsOf(table), (await table.snapshot()).snapshotId]).toEqual([[1], snapshotId]);
    expect(requests.at(-1).headers["if-none-match"]).toBe("v2");
  });

  it.each(["/outside.avro", "/allowed/../outside.avro", "/allowed/t/../../outside.avro"])(
    "cannot name the file %s",
    async (path) => {
      const { uri, localFolder } = await served((metadata, folder) => {
        writeFileSync(
          join(folder, "outside.avro"),
          readFileSync(JSON.parse(metadata).snapshots[0]["manifest-list"].slice(7)),
        );
        return metadata.replace(/"manifest-list":"[^"]*"/, `"manifest-list":"file://${folder}${path}"`);
      });
      await expect(idsOf(await openTable("a.t", { catalog: { uri, localFolder } }))).rejects.toThrow(
        /outside its localFolder/,
      );
    },
  );

  const at = (location) => (metadata) => metadata.replace(/"location":"[^"]*"/, `"location":"${location}"`);

  it("gets no endpoint from the catalog without the catalog's credentials", async () => {
    const { uri } = await served(at("s3://b/t"), '"config":{"s3.endpoint":"http://127.0.0.1:1","client.region":"r"},');
    expect((await client({ uri }).find(["a", "t"])).storage({}).s3).toEqual({ region: "r" });
  });

  it("has its Azure token fetched again halfway through its life", async () => {
    const [host, expiry] = ["acct.dfs.core.windows.net", 1_700_000_100_000];
    const config = { [`adls.sas-token.${host}`]: "sig=1", [`adls.sas-token-expires-at-ms.${host}`]: String(expiry) };
    const { uri, requests } = await served(at(`abfss://c@${host}/t`), `"config":${JSON.stringify(config)},`);
    const catalog = client({ uri });
    const { sasToken } = (await catalog.find(["a", "t"])).storage({}).azure;
    expect([await sasToken(), requests.length]).toEqual(["sig=1", 2]);
    catalog.clock.time += 60_000;
    expect([await sasToken(), requests.length, requests[2].headers["if-none-match"]]).toEqual(["sig=1", 3, undefined]);
  });

  it("takes an Azure account key or Entra token, and the account's address only with them", async () => {
    const azureOf = async (config) => {
      const all = { "adls.connection-string.acct": "https://acct.dfs.example.test", ...config };
      const { uri } = await served(at("abfss://c@acct.dfs.core.windows.net/t"), `"config":${JSON.stringify(all)},`);
      return (await client({ uri }).find(["a", "t"])).storage({}).azure;
    };
    const key = { "adls.auth.shared-key.account.name": "acct", "adls.auth.shared-key.account.key": "k" };
    const endpoint = "https://acct.blob.example.test";
    expect(await azureOf(key)).toEqual({ endpoint, accountName: "acct", accountKey: "k" });
    expect(await (await azureOf({ "adls.token": "t" })).credential.getToken("")).toMatchObject({ token: "t" });
    expect(await azureOf({})).toBeUndefined();
    await expect(azureOf({ "adls.token-credential-provider": "x.Y" })).rejects.toThrow(
      /"adls.token-credential-provider"/,
    );
  });
});

/** Signature Version 4, worked out from the request as it arrived. */
function signatureOf({ method, url, headers, body }, secret) {
  const [, scope, signed] = /Credential=[^/]+\/([^,]+), SignedHeaders=([^,]+)/.exec(headers.authorization);
  const escape = (part) =>
    encodeURIComponent(part).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
  const hash = (data) => createHash("sha256").update(data).digest("hex");
  const hmac = (key, data) => createHmac("sha256", key).update(data).digest();
  const [path, query] = url.split("?");
  const canonical = [
    method,
    path.split("/").map(escape).join("/"),
    Array.from(new URLSearchParams(query), (pair) => pair.map(escape).join("="))
      .sort()
      .join("&"),
    signed
      .split(";")
      .map((name) => `${name}:${headers[name]}\n`)
      .join(""),
    signed,
    hash(body),
  ];
  const message = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical.join("\n"))].join("\n");
  return hmac(scope.split("/").reduce(hmac, `AWS4${secret}`), message).toString("hex");
}

it("blames the table, not the namespace, when it is dropped during a rename", async () => {
  const metadata = await (await newTable()).json();
  const { uri } = await mock(({ url }) => {
    if (url.includes("/v1/config")) return undefined;
    if (url.endsWith("/tables/a")) return { json: { "metadata-location": "/t/metadata/0.metadata.json", metadata } };
    return { status: 404, json: { error: { type: "NoSuchTableException" } } };
  });
  await expect(client({ uri }).rename(["n", "a"], ["n", "b"])).rejects.toThrow('There is no table "n.a".');
});
