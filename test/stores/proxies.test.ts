import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { RestCatalog } from "../../src/formats/iceberg/rest/rest-catalog.js";
import { createTable } from "../../src/index.js";
import { proxyAdvice, proxyFor } from "../../src/storage/proxy/settings.js";
import { NotWrittenError } from "../../src/storage/store.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { openStore } from "../support/runtime.js";
import { idsOf, tempFolder } from "../support/tables.js";
import { startForwardProxy } from "./support/forward-proxy.js";
import { startMinio } from "./support/minio.js";
import { selfSigned, serveTls, trust } from "./support/tls.js";

const setEnv = (variables) => Object.entries(variables).forEach(([name, value]) => vi.stubEnv(name, value));
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$|^AWS_|^AZURE_/i.test(name)) vi.stubEnv(name, undefined);
  setEnv({ AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" });
});
afterEach(() => vi.unstubAllEnvs());

describe("the choice of a proxy, which sends nothing", () => {
  const chosen = (url) => proxyFor(new URL(url))?.host;
  beforeEach(() => setEnv({ VARVE_PROXY: "remote" }));

  test.each(["http://proxy:1", "socks5://socks:1"])("ignores %s unasked, as 0.1 did, and says how to ask", (proxy) => {
    setEnv({ HTTPS_PROXY: proxy, NO_PROXY: "b.example", VARVE_PROXY: undefined });
    expect(chosen("https://a.example")).toBeUndefined();
    const advice = (url, status?) => proxyAdvice(new URL(url), status);
    expect(advice("https://a.example")).toBe(". To go through the proxy in HTTPS_PROXY, set VARVE_PROXY=remote");
    expect([advice("https://a.example", 503), advice("https://b.example"), advice("https://minio")]).toEqual([
      "",
      "",
      "",
    ]);
  });

  test("follows the protocol, prefers lower case, and passes over SOCKS in ALL_PROXY", () => {
    setEnv({ HTTPS_PROXY: "http://upper:1", ALL_PROXY: "socks5://socks:1" });
    expect([chosen("https://a.example"), chosen("http://a.example")]).toEqual(["upper:1", undefined]);
    setEnv({ https_proxy: "lower:2", ALL_PROXY: "http://all:3" });
    expect([chosen("https://a.example"), chosen("http://a.example")]).toEqual(["lower:2", "all:3"]);
  });

  test.each(["12#ss", "12/ss", "12?ss", "100%"])(
    "refuses the unescaped password %s, and shows none of it",
    (password) => {
      setEnv({ HTTPS_PROXY: `http://me:${password}@proxy:1` });
      expect(() => chosen("https://a.example")).toThrow(
        /^the user and password in HTTPS_PROXY must be percent-encoded$/,
      );
    },
  );

  test.each([
    ["*", "a.example", "", ""],
    ["corp.example", "corp.example s3.corp.example s3.corp.example.", "mycorp.example corp.example.org", ""],
    [" .Corp.example,,*.b.example c.example", "corp.example a.b.example c.example", "d.example", ""],
    ["a.example:443,b.example:9000", "a.example b.example:9000", "a.example:9000 b.example", ""],
    ["203.0.113.0/28,198.51.100.7,113.20,1.2.3.4/99", "203.0.113.15 198.51.100.7", "203.0.113.20", ""],
    ["2001:db8::1,[2001:db8::2]:443", "[2001:db8::1] [2001:db8::2]", "[2001:db8::3] [2001:db8::2]:1", ""],
    ["", "localhost 127.0.0.2 [::1] minio 10.1.2.3 172.31.0.1 192.168.0.1 s3.svc.cluster.local", "172.32.0.1", ""],
    ["", "169.254.169.254 [fd00:ec2::254] metadata.google.internal", "internal.example", ""],
    ["minio", "minio", "localhost 10.1.2.3", "all"],
    ["", "a.example", "", "none"],
  ])("with NO_PROXY=%j, %s go straight", (NO_PROXY, straight, proxied, VARVE_PROXY) => {
    setEnv({ HTTPS_PROXY: "http://proxy:1", NO_PROXY, VARVE_PROXY: VARVE_PROXY || "remote" });
    const hosts = `${straight} ${proxied}`.trim().split(" ");
    expect(hosts.filter((host) => chosen(`https://${host}`)).join(" ")).toBe(proxied);
  });
});

async function servePlain(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A proxy that the environment names for every host, and so for the tests' servers. */
async function useProxy() {
  const proxy = await startForwardProxy();
  const url = proxy.url.replace("//", "//me:p%40ss@");
  setEnv({ HTTP_PROXY: url, HTTPS_PROXY: url, VARVE_PROXY: "all" });
  return proxy;
}

const credentials = { accessKeyId: "key", secretAccessKey: "secret" };
const read = (location, storage) => openStore(location, { ...storage, maxAttempts: 2 }).read(location);
const catalogAt = (uri, options = {}) => new RestCatalog({ uri, ...options }, systemEnvironment);
/** For each client, a call that makes requests to an endpoint. */
const CLIENTS = {
  S3: (endpoint) => read("s3://lake/f", { s3: { endpoint, region: "us-east-1", credentials } }),
  Azure: (endpoint) => read("az://lake/f", { azure: { endpoint, accountName: "a", anonymous: true } }),
  GCS: (endpoint) => read("gs://lake/f", { gcs: { endpoint, anonymous: true } }),
  HDFS: (endpoint) => read("hdfs://prod/f", { hdfs: { endpoint, user: "me" } }),
  "a catalog": (uri) => catalogAt(uri, { maxAttempts: 2 }).listTables(["a"]),
};
/** A reply that only the server gives. */
const teapot = (_, response) => response.writeHead(418).end();

describe.each(Object.entries(CLIENTS))("%s", (client, call) => {
  // Azure's SDK has always read the variables itself, when its client is made.
  test("takes the way that it took in 0.1, unless VARVE_PROXY is set", async () => {
    const proxy = await useProxy();
    setEnv({ VARVE_PROXY: undefined });
    await expect(call(await servePlain(teapot))).rejects.toThrow(/answered 418/);
    expect(proxy.seen).toHaveLength(client === "Azure" ? 1 : 0);
  });

  test.each([
    ["http", servePlain, "GET"],
    ["https", serveTls, "CONNECT"],
  ])("goes through the proxy for %s, whose password the tunnel does not carry", async (_, serve, method) => {
    const [proxy, arrived] = [await useProxy(), []];
    const endpoint = await serve((request, response) => arrived.push(request.headers) && teapot(request, response));
    await expect(call(endpoint)).rejects.toThrow(/answered 418/);
    expect(proxy.seen).toMatchObject([{ method, user: `Basic ${btoa("me:p@ss")}` }]);
    if (method === "CONNECT") expect(arrived[0]).not.toHaveProperty("proxy-authorization");
    else expect(arrived[0]["cache-control"]).toBe("no-cache");
  });

  test("reaches loopback straight unless it is told otherwise", async () => {
    const proxy = await useProxy();
    setEnv({ VARVE_PROXY: "remote" });
    await expect(call(await servePlain(teapot))).rejects.toThrow(/answered 418/);
    expect(proxy.seen).toEqual([]);
  });

  test("says that the proxy refused, at once and without its password", async () => {
    const proxy = Object.assign(await useProxy(), { refuse: 407 });
    const { message } = await call("https://127.0.0.1:1").catch((error) => error);
    expect(message).toContain(`the proxy ${new URL(proxy.url).host} answered 407`);
    expect(message).not.toMatch(/p(@|%40)ss/);
    expect(proxy.seen).toHaveLength(1);
  });

  test.each(["http", "https"])(
    "names the proxy and the way past it, if it fails to reach an %s server",
    async (scheme) => {
      const proxy = await useProxy();
      const endpoint = (await servePlain(teapot)).replace("http", scheme);
      const expectNamed = (url) =>
        expect(call(endpoint)).rejects.toThrow(new RegExp(`the proxy ${new URL(url).host}\\b.* NO_PROXY`));
      for (proxy.refuse of [403, 503]) await expectNamed(proxy.url);
      const silent = createServer().on("connection", (socket) => socket.destroy());
      await once(silent.listen(0, "127.0.0.1"), "listening");
      const url = `http://127.0.0.1:${silent.address().port}`;
      setEnv({ HTTP_PROXY: url, HTTPS_PROXY: url });
      await expectNamed(url).finally(() => silent.close());
      await expectNamed(url);
    },
  );

  test("names a variable that it cannot use", async () => {
    setEnv({ HTTP_PROXY: "socks5://me:secret@127.0.0.1:1", VARVE_PROXY: "all" });
    await expect(call(await servePlain(teapot))).rejects.toThrow(/: HTTP_PROXY must be an http or https URL/);
  });
});

test("a certificate for another host is refused through a tunnel", async () => {
  await useProxy();
  // The proxy leads every host to 127.0.0.1, which is the proxy's own address and the one in the certificate.
  const endpoint = (await serveTls(teapot)).replace("127.0.0.1", "127.0.0.2");
  await expect(CLIENTS["a catalog"](endpoint)).rejects.toThrow(/ERR_TLS_CERT_ALTNAME_INVALID/);
});

test("a catalog's time limit holds while the proxy is silent", async () => {
  Object.assign(await useProxy(), { refuse: "hang" });
  const catalog = catalogAt("https://127.0.0.1:1", { timeoutMs: 50, maxAttempts: 1 });
  await expect(catalog.listTables(["a"])).rejects.toThrow(/did not answer within 50 ms/);
});

test("tables live on MinIO behind a tunnel that is reused, and a commit that the proxy stops is not written", async () => {
  const pem = selfSigned();
  onTestFinished(trust(pem));
  const minio = await startMinio({ pem });
  onTestFinished(minio.stop);
  const proxy = await useProxy();
  const storage = { ...minio.storage, cache: { folder: tempFolder() }, concurrency: 1, maxAttempts: 2 };
  for (const format of ["delta", "iceberg"]) {
    const table = await createTable(`s3://lake/${format}`, { format, schema: { id: "long" }, storage });
    await table.append([{ id: 1 }, { id: 2 }]);
    expect(await idsOf(table)).toEqual([1, 2]);
  }
  expect(proxy.seen.length).toBeGreaterThan(0);
  expect(proxy.seen.length).toBeLessThan(10);

  const store = openStore("s3://lake", storage);
  await store.create("s3://lake/first", new Uint8Array(1));
  Object.assign(await useProxy(), { refuse: 503 });
  await expect(store.create("s3://lake/second", new Uint8Array(1))).rejects.toThrow(NotWrittenError);
});

describe.each([
  ["S3", (endpoint) => read("s3://lake/f", { s3: { endpoint, region: "us-east-1" } })],
  ["a catalog", (uri) => catalogAt(uri, { sigv4: { region: "us-east-1" } }).listTables(["a"])],
])("AWS credentials for %s come through the proxy", (_, call) => {
  /** Calls with credentials that a server gives in this reply. */
  async function expectSignIn(reply, configure) {
    const [proxy, home, signers] = [await useProxy(), tempFolder(), []];
    const issuer = await servePlain((_, response) => response.end(reply));
    setEnv({ HOME: home, AWS_ENDPOINT_URL_STS: issuer, AWS_ENDPOINT_URL_SSO: issuer });
    mkdirSync(join(home, ".aws/sso/cache"), { recursive: true });
    configure(home);
    const endpoint = await servePlain((request, response) => {
      signers.push(request.headers.authorization);
      teapot(request, response);
    });
    await expect(call(endpoint)).rejects.toThrow(/answered 418/);
    expect(signers[0]).toContain("Credential=issued/");
    expect(proxy.seen.map(({ url }) => new URL(url).origin)).toEqual([issuer, endpoint]);
  }
  const later = new Date(Date.now() + 3_600_000);

  test("from STS", () => {
    const keys = "<AccessKeyId>issued</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>";
    const result = `<AssumeRoleWithWebIdentityResult><Credentials>${keys}</Credentials></AssumeRoleWithWebIdentityResult>`;
    return expectSignIn(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`, (home) => {
      writeFileSync(join(home, "token"), "token");
      setEnv({ AWS_WEB_IDENTITY_TOKEN_FILE: join(home, "token"), AWS_ROLE_ARN: "arn:aws:iam::1:role/r" });
    });
  });

  test("from single sign-on", () => {
    const roleCredentials = { accessKeyId: "issued", secretAccessKey: "s", sessionToken: "t", expiration: +later };
    return expectSignIn(JSON.stringify({ roleCredentials }), (home) => {
      const start = "https://127.0.0.1/start";
      const profile = `[default]\nsso_start_url=${start}\nsso_region=us-east-1\nsso_account_id=1\nsso_role_name=r\n`;
      writeFileSync(join(home, ".aws/config"), profile);
      const cached = join(home, ".aws/sso/cache", `${createHash("sha1").update(start).digest("hex")}.json`);
      writeFileSync(cached, JSON.stringify({ accessToken: "token", expiresAt: later }));
    });
  });
});
