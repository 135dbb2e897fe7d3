import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../support/runtime.js";
import { NotWrittenError } from "../../src/storage/store.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { tempFolder } from "../support/tables.js";
import { startProxy } from "./support/proxy.js";
import { s3Error } from "./support/s3.js";

// Replies that the test servers never give. The proxy answers every request itself.

const BYTES = Buffer.from("0123456789");
const PAGE = "<html><body>Not here</body></html>";

async function answering(answer) {
  const proxy = await startProxy("http://127.0.0.1");
  onTestFinished(proxy.close);
  proxy.fault = (request) => answer(request) ?? "reset";
  return proxy;
}

describe("S3", () => {
  const FILE = "s3://lake/a";
  async function s3(answer) {
    const credentials = { accessKeyId: "key", secretAccessKey: "secret" };
    const proxy = await answering(answer);
    const storage = { s3: { endpoint: proxy.url, region: "us-east-1", credentials }, maxAttempts: 1 };
    return { proxy, store: openStore("s3://lake", { ...storage, cache: { folder: tempFolder() } }) };
  }

  test("a gateway's 404 is no missing file", async () => {
    const { store } = await s3(() => ({ status: 404, body: PAGE }));
    for (const call of ["read", "stat", "list", "delete"]) await expect(store[call](FILE)).rejects.toThrow("404");
  });

  test("a HEAD's 404 is checked with a GET unless it has a request id", async () => {
    let [headers, get] = [{}, s3Error(404, "NoSuchKey")];
    const { proxy, store } = await s3(({ method }) => (method === "HEAD" ? { status: 404, headers } : get));
    expect(await store.stat(FILE)).toBeUndefined();
    get = { status: 206, body: "0" };
    await expect(store.stat(FILE)).rejects.toThrow("a file that is there");
    headers = { "x-amz-request-id": "1" };
    expect(await store.stat(FILE)).toBeUndefined();
    expect(proxy.requests.map(({ method }) => method)).toEqual(["HEAD", "GET", "HEAD", "GET", "HEAD"]);
  });

  test.each([PAGE, "", `${s3Error(200, "InternalError").body}\n`])(
    "a 200 of %j is no listing or write",
    async (body) => {
      const { store } = await s3(() => ({ status: 200, body }));
      await expect(store.list(FILE)).rejects.toMatchObject({ code: "STORAGE" });
      await expect(store.put(FILE, BYTES)).rejects.toMatchObject({ code: "STORAGE" });
    },
  );

  test("a commit whose 200 has no ETag is in doubt", async () => {
    const probes = [{ status: 200, headers: { etag: "a" } }, s3Error(412, "PreconditionFailed"), { status: 204 }];
    const { store } = await s3(({ url }) => (url.includes("probe") ? probes.shift() : { status: 200, body: PAGE }));
    const error = await store.create(FILE, BYTES).catch((error) => error);
    expect([error.code, error instanceof NotWrittenError]).toEqual(["STORAGE", false]);
  });

  test.each(["", "\n"])("an upload fails when its completion is an error under a 200, ending in %j", async (end) => {
    const { store } = await s3(({ method, url }) => {
      if (method === "PUT") return { status: 200, headers: { etag: "a" } };
      if (method !== "POST") return s3Error(404, "NoSuchKey");
      const started = "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>";
      return { status: 200, body: url.includes("uploads") ? started : s3Error(200, "InternalError").body + end };
    });
    const from = join(tempFolder(), "big");
    writeFileSync(from, new Uint8Array(8 * 2 ** 20 + 1));
    await expect(store.moveIn([{ from, to: FILE }])).rejects.toThrow(/InternalError|no ETag/);
  });

  test("an expired token is a refusal, by name", async () => {
    const { store } = await s3(() => s3Error(400, "ExpiredToken"));
    await expect(store.read(FILE)).rejects.toThrow("400 ExpiredToken");
    await expect(store.create(FILE, BYTES)).rejects.toBeInstanceOf(NotWrittenError);
  });
});

describe("Azure", () => {
  const FILE = "az://lake/a";
  async function azure(answer) {
    const { url } = await answering(answer);
    return openStore(FILE, { azure: { accountName: "test", endpoint: url, sasToken: "sig=a" }, maxAttempts: 1 });
  }

  test.each([200, 404])("a gateway's %d is no empty folder and no write", async (status) => {
    const store = await azure(() => ({ status, body: PAGE }));
    await expect(store.list(FILE)).rejects.toMatchObject({ code: "STORAGE" });
    await expect(store.stat(FILE)).rejects.toMatchObject({ code: "STORAGE" });
    await expect(store.create(FILE, BYTES)).rejects.toMatchObject({ code: "STORAGE" });
  });

  test.each([
    [403, "UnauthorizedBlobOverwrite"],
    [409, "BlobImmutableDueToPolicy"],
    [409, "BlobImmutableDueToLegalHold"],
  ])("%d %s says that the name is taken", async (status, code) => {
    const store = await azure(() => ({ status, headers: { "x-ms-error-code": code } }));
    expect(await store.create(FILE, BYTES)).toBe(false);
  });
});

test.each([
  ["FileNotFoundException", false, false],
  ["FileNotFoundException", undefined, false],
  ["StandbyException", false, false],
  ["StandbyException", true, true],
])("an HDFS rename refused with %s, whose draft was still there: %s", async (exception, wasThere, isRefused) => {
  const proxy = await answering(({ url }) => {
    if (url === "/data") return { status: 201 };
    if (url.includes("op=CREATE")) return { status: 307, headers: { location: `${proxy.url}/data` } };
    if (url.includes("op=RENAME")) return { status: 403, body: JSON.stringify({ RemoteException: { exception } }) };
    return wasThere === undefined ? "reset" : { status: 200, body: JSON.stringify({ boolean: wasThere }) };
  });
  const store = openStore("hdfs://lake", { hdfs: { endpoint: proxy.url, user: "varve" }, maxAttempts: 1 });
  const error = await store.create("hdfs://lake/a", BYTES).catch((error) => error);
  expect([error.code, error instanceof NotWrittenError]).toEqual(["STORAGE", isRefused]);
});

test.each([
  [
    "s3",
    (endpoint) => ({ endpoint, region: "us-east-1", credentials: { accessKeyId: "key", secretAccessKey: "secret" } }),
  ],
  ["az", (endpoint) => ({ endpoint, accountName: "test", sasToken: "sig=a" })],
  ["hdfs", (endpoint) => ({ endpoint, user: "varve" })],
])("a busy server at %s:// is left alone for as long as it asks", async (scheme, settings) => {
  const sleep = vi.spyOn(systemEnvironment, "sleep").mockResolvedValue();
  onTestFinished(() => sleep.mockRestore());
  const { url } = await answering(() => ({ status: 503, headers: { "retry-after": "7" } }));
  const storage = { [scheme === "az" ? "azure" : scheme]: settings(url), maxAttempts: 2 };
  await expect(openStore(`${scheme}://lake`, storage).list(`${scheme}://lake/a`)).rejects.toThrow("503");
  expect(sleep.mock.calls.map(([milliseconds]) => Math.floor(milliseconds / 1000))).toEqual([7]);
});
