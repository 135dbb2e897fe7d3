// Tables that were written to a folder, and are served from it by a small web server.

import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { connect, createTable, openTable, writeTable } from "../../src/index.js";
import { expectClean, listen } from "../support/events.js";
import { openStore } from "../support/runtime.js";
import { FORMATS, idsOf, tempFolder } from "../support/tables.js";
import { serveTls } from "./support/tls.js";

const schema = { id: "int", city: "string" };
const upTo = (count) => [...Array(count).keys()];
const logFile = (location, version, suffix = "json") =>
  join(location, "_delta_log", `${String(version).padStart(20, "0")}.${suffix}`);
const NEXT = /(0{19}3|v4\.metadata)\.json/;

/** `site.answer` may answer a request itself, and then returns something. */
async function serve() {
  const folder = tempFolder();
  const site = { folder, requests: [], ranges: true, dates: true, missing: 404, answer: () => undefined };
  site.url = await serveTls((request, response) => {
    site.requests.push(request);
    if (site.answer(request, response)) return;
    const path = join(folder, decodeURIComponent(request.url.split("?")[0]));
    if (!existsSync(path) || !statSync(path).isFile()) return response.writeHead(site.missing).end();
    const bytes = readFileSync(path);
    if (site.dates) response.setHeader("last-modified", statSync(path).mtime.toUTCString());
    const [first, last] = (site.ranges && request.headers.range?.match(/\d+/g).map(Number)) || [];
    if (first === undefined) return response.writeHead(200).end(bytes);
    if (first >= bytes.length) return response.writeHead(416).end();
    const part = bytes.subarray(first, last + 1);
    const range = `bytes ${first}-${first + part.length - 1}/${bytes.length}`;
    response.writeHead(206, { "content-range": range, "content-length": part.length }).end(part);
  });
  return site;
}

/** A table with one commit for each row, in a folder whose name and partition values need escaping. */
async function published(format, count, properties = {}) {
  const site = await serve();
  const location = join(site.folder, "a b%");
  const table = await createTable(location, { format, schema, partitionBy: ["city"], properties });
  const append = (id) => table.append([{ id, city: ["a/b c?", "é+%#"][id % 2] }]);
  for (const id of upTo(count)) await append(id);
  const url = `${site.url}/a%20b%25`;
  const open = (storage = {}, at = url) =>
    openTable(at, { storage: { cache: { folder: tempFolder() }, maxAttempts: 2, ...storage } });
  return { site, location, table, append, url, open, read: async (storage) => idsOf(await open(storage)) };
}

describe.each(FORMATS)("a %s table over HTTPS", (format) => {
  test("is read at its newest version and an older one, follows new commits, and can be cloned", async () => {
    const { table, append, open } = await published(format, 2);
    const { version } = await append(2);
    const remote = await open();
    expect(await remote.scan({ where: "id = 1" }).toArray()).toEqual([{ id: 1, city: "é+%#" }]);
    for (const id of upTo(11)) await append(3 + id);
    await table.delete({ where: "id = 0" });
    const expected = upTo(14).slice(1);
    expect(await idsOf(remote)).toEqual(expected);
    const fresh = await open();
    expect(await idsOf(fresh)).toEqual(expected);
    expect(await idsOf(await fresh.snapshot({ version }))).toEqual([0, 1, 2]);
    const clone = await fresh.clone(join(tempFolder(), "clone"), { deep: true });
    expect(await idsOf(await openTable(clone.location))).toEqual(expected);
  });

  test("is read from a server that ignores ranges, or that redirects to another", async () => {
    const { site, read } = await published(format, 2);
    site.ranges = false;
    expect(await read()).toEqual([0, 1]);
    site.ranges = true;
    site.answer = ({ url }, response) => !url.includes("?") && response.writeHead(302, { location: `${url}?s` }).end();
    expect(await read()).toEqual([0, 1]);
    site.answer = (_, response) => response.writeHead(302, { location: site.url.replace("https", "http") }).end();
    await expect(read()).rejects.toThrow(/not HTTPS/);
    site.answer = ({ url }, response) => response.writeHead(302, { location: url }).end();
    await expect(read()).rejects.toThrow(/redirects more than/);
  });

  test("refuses every change by name, and sends nothing but GETs", async () => {
    const { site, url, open } = await published(format, 2);
    const table = await open();
    const changes = [
      () => table.append([{ id: 9 }]),
      () => table.delete({ where: "id = 1" }),
      () => table.restore({ version: 1 }),
      () => table.optimize(),
      () => table.expire({ olderThan: 0, force: true }),
      () => table.vacuum({ olderThan: 0, force: true }),
      () => table.convert({ to: format === "delta" ? "iceberg" : "delta" }),
      () => createTable(`${url}2`, { format, schema }),
      () => writeTable(url, [{ id: 9 }]),
    ];
    for (const change of changes) {
      const refusal = { code: "UNSUPPORTED", message: expect.stringMatching(/HTTPS is read-only/) };
      await expect(change(), String(change)).rejects.toMatchObject(refusal);
    }
    expect(new Set(site.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
  });

  test("never takes a refusal, a web page or an old answer of a cache for the end of the log", async () => {
    const { site, read } = await published(format, 3);
    for (const [status, headers, message] of [
      [403, {}, /forbiddenIsMissing/],
      [503, {}, /answered 503/],
      [200, { "content-type": "text/html" }, /web page/],
      [404, { age: "600" }, /cache says/],
    ]) {
      site.answer = ({ url }, response) => NEXT.test(url) && response.writeHead(status, headers).end();
      await expect(read()).rejects.toThrow(message);
    }
    site.answer = ({ url }, response) =>
      NEXT.test(url) && !url.includes("?") && response.writeHead(404, { age: 5 }).end();
    expect(await read()).toEqual([0, 1, 2]);
    Object.assign(site, { answer: () => undefined, missing: 403 });
    expect(await read({ https: { forbiddenIsMissing: true } })).toEqual([0, 1, 2]);
  });
});

describe("a Delta log without a listing", () => {
  const often = { "delta.checkpointInterval": "4" };
  const removeCommits = (location, count) => upTo(count).forEach((version) => rmSync(logFile(location, version)));

  test.each([{}, { "delta.checkpointPolicy": "v2" }])("starts at the hinted checkpoint, with %j", async (policy) => {
    const { location, read } = await published("delta", 6, { ...often, ...policy });
    removeCommits(location, 4);
    expect(await read()).toEqual(upTo(6));
  });

  test("is followed past an old hint, unless cleanup has removed the commits after it", async () => {
    const { location, append, read } = await published("delta", 5, often);
    const [hint, old] = [join(location, "_delta_log/_last_checkpoint"), join(tempFolder(), "hint")];
    copyFileSync(hint, old);
    for (const id of upTo(12)) await append(5 + id);
    copyFileSync(old, hint);
    expect(await read()).toEqual(upTo(17));
    // The old checkpoint is still there, and would give a table of four rows.
    removeCommits(location, 16);
    await expect(read()).rejects.toThrow(/Cannot tell the newest version/);
    rmSync(hint);
    await expect(read()).rejects.toMatchObject({ code: "TABLE_NOT_FOUND", message: expect.stringMatching(/listing/) });
  });

  test("is refused if a commit is missing from its middle", async () => {
    const { location, read } = await published("delta", 5);
    for (const suffix of ["json", "crc"]) rmSync(logFile(location, 3, suffix), { force: true });
    await expect(read()).rejects.toThrow(/gap at version 3/);
  });

  test("has no times if the server gives none", async () => {
    const { site, open } = await published("delta", 2);
    expect(await idsOf(await (await open()).snapshot({ timestamp: new Date(Date.now() + 9000) }))).toEqual([0, 1]);
    site.dates = false;
    await expect((await open()).snapshot({ timestamp: new Date(1000) })).rejects.toThrow(/Choose a version/);
  });

  test("leads to no file on another server or on the local disk", async () => {
    const { location, read } = await published("delta", 1);
    const connections = [];
    const other = createServer((socket) => connections.push(socket.destroy())).listen(0, "127.0.0.1");
    await once(other, "listening");
    onTestFinished(() => void other.close());
    const commit = readFileSync(logFile(location, 1), "utf8");
    const path = /"path":"([^"]+)"/.exec(commit)[1];
    for (const start of [`https://127.0.0.1:${other.address().port}`, `file://${encodeURI(location)}`, ".."]) {
      writeFileSync(logFile(location, 1), commit.replace(path, `${start}/${path}`));
      await expect(read()).rejects.toThrow(/can have only files .* on the same web server/);
    }
    expect(connections).toEqual([]);
  });
});

test("an Iceberg table is found past an old hint, without one, or by a metadata file's URL", async () => {
  const { location, url, open, read } = await published("iceberg", 3);
  const hint = join(location, "metadata/version-hint.text");
  writeFileSync(hint, "2");
  expect(await read()).toEqual([0, 1, 2]);
  for (const text of ["9", "00007-0b4a6b0e-5a0c-4b62-9d3e-111111111111"]) {
    writeFileSync(hint, text);
    await expect(read()).rejects.toThrow(/Cannot tell the newest version/);
  }
  rmSync(hint);
  expect(await read()).toEqual([0, 1, 2]);
  expect(await idsOf(await open({}, `${url}/metadata/v3.metadata.json`))).toEqual([0, 1]);
});

test("a location with a secret in it is refused, and not shown", async () => {
  for (const url of ["https://user:canary@127.0.0.1/t", "https://127.0.0.1/t?canary"]) {
    const error = await openTable(url).catch((thrown) => thrown);
    expect([error.message.includes("no user, password"), error.message.includes("canary")]).toEqual([true, false]);
  }
});

test("a range is exact or an error", async () => {
  const site = await serve();
  writeFileSync(join(site.folder, "f"), "0123456789");
  const store = openStore(site.url, { maxAttempts: 1 });
  const part = async (offset, length) => String(await store.read(`${site.url}/f`, { offset, length }));
  for (site.ranges of [true, false]) {
    expect(await Promise.all([part(2, 3), part(8, 9), part(10, 1)])).toEqual(["234", "89", ""]);
    expect((await store.stat(`${site.url}/f`)).size).toBe(10);
  }
  await expect(part(2 ** 27, 1)).rejects.toThrow(/ignores the Range header/);
  for (const [headers, body, message] of [
    [{ "content-range": "bytes 0-2/10" }, "012", /other bytes/],
    [{ "content-range": "bytes 2-4/10" }, "23", /another number of bytes/],
    [{ "content-range": "bytes 2-4/10", "content-encoding": "gzip" }, "234", /Content-Encoding/],
  ]) {
    site.answer = (_, response) => response.writeHead(206, headers).end(body);
    await expect(part(2, 3)).rejects.toThrow(message);
  }
});

describe("a file of rows at an https URL", () => {
  test("is loaded whole after a broken download, with its folder's column and without its query", async () => {
    const site = await serve();
    const csv = gzipSync("id\n1\n2\n");
    site.answer = (_, response) => {
      response.writeHead(200, { "content-length": csv.length });
      return site.requests.length > 1
        ? response.end(csv)
        : (response.write(csv.subarray(0, 9), () => response.destroy()), true);
    };
    const { runtime, all: events } = listen();
    const table = await createTable(tempFolder(), { schema, runtime });
    await table.append({ file: `${site.url}/city=a%20b/rows.csv.gz?signature=canary` });
    expect(await table.scan().toArray()).toEqual([1, 2].map((id) => ({ id, city: "a b" })));
    expect(site.requests.map(({ url }) => url.split("?")[1])).toEqual(Array(2).fill("signature=canary"));
    expect(events.filter(({ type }) => type === "request")).toMatchObject([{ service: "https" }, { attempt: 2 }]);
    expectClean(events, "canary");
  });

  test("is a table's name in SQL", async () => {
    const site = await serve();
    site.answer = (_, response) => response.writeHead(200).end("id\n7\n");
    const rows = (await connect()).sql(`SELECT id FROM '${site.url}/rows.csv?signature=canary'`);
    expect(await rows.toArray()).toEqual([{ id: 7n }]);
  });

  test("is not mistaken in SQL for a table whose URL looks like a file's", async () => {
    const site = await serve();
    await writeTable(join(site.folder, "t.parquet"), [{ id: 1 }], { schema: "id int" });
    await writeTable(join(site.folder, "i"), [{ id: 1 }], { schema: "id int", format: "iceberg" });
    const lake = await connect();
    expect(await lake.sql(`FROM '${site.url}/t.parquet'`).toArray()).toEqual([{ id: 1 }]);
    expect(await lake.sql(`FROM '${site.url}/i/metadata/v1.metadata.json'`).toArray()).toEqual([{ id: 1 }]);
  });

  test("may be Parquet, and is named without its query if it is missing or a web page", async () => {
    const site = await serve();
    const table = await createTable(join(site.folder, "t"), { schema });
    await table.append([{ id: 1 }]);
    const name = readdirSync(join(site.folder, "t")).find((each) => each.endsWith(".parquet"));
    await table.append({ file: `${site.url}/t/${name}` });
    const load = () => table.append({ file: `${site.url}/x.csv?canary` });
    await expect(load()).rejects.toThrow(`There is no file ${site.url}/x.csv.`);
    site.answer = (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("id\n7");
    await expect(load()).rejects.toThrow(`Cannot read ${site.url}/x.csv: the server sent a web page`);
    expect(await idsOf(table)).toEqual([1, 1]);
  });
});
