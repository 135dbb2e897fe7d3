import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createTable, openTable } from "../../src/index.js";
import { openStore } from "../support/runtime.js";
import { work } from "../processes/work.js";
import { byId, filesIn, FORMATS, idsOf, range, tempFolder } from "../support/tables.js";
import { seededFaults } from "./support/proxy.js";
import { useReaders } from "./support/readers.js";
import { isCommit, s3Error, spoil, useS3 } from "./support/s3.js";

const s3 = useS3();
const peers = useReaders();
const schema = { id: "int" };

/** The same settings, the way that the AWS tools take them. */
const variablesOf = ({ s3: { endpoint, region, credentials } }) => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: region,
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
});

describe.each(FORMATS)("committing to a %s table on S3", (format) => {
  test("eight processes lose and repeat no row through dropped replies, 503s, resets and delays", async () => {
    const { location, proxy, storage, direct } = await s3();
    const table = await createTable(location, { format, schema, storage: direct });
    proxy.fault = seededFaults(8);
    const env = variablesOf(storage);
    const runs = await Promise.all(range(0, 8).map((id) => work("append", table, id, 5, { env })));
    expect(runs.map((run) => run.ending)).toEqual(Array(8).fill(0));
    expect(await idsOf(table)).toEqual(runs.flatMap((run) => run.acknowledged));
    expect((await table.snapshot()).version).toBe(40);
    expect(proxy.requests.filter((request) => isCommit(request) && request.fault).length).toBeGreaterThan(0);
  });

  test.each([
    ["a lost reply", "drop"],
    ["a 503 after the write", { status: 503, forward: true }],
    ["a reset", "reset"],
    ["a 409 from a write in progress", s3Error(409, "ConditionalRequestConflict")],
    ["silence", "hang"],
  ])("lands once after %s", async (_, fault) => {
    const { location, proxy, storage } = await s3({ timeoutMs: fault === "hang" ? 1500 : undefined });
    const table = await createTable(location, { format, schema, storage });
    proxy.fault = spoil(isCommit, fault);
    expect(await table.append([{ id: 1 }])).toMatchObject({ version: 1 });
    expect(proxy.requests.filter((request) => request.fault)).toHaveLength(1);
    expect(await idsOf(table)).toEqual([1]);
  });

  test("keeps its files when a refusal follows a lost reply, and removes them after a plain refusal", async () => {
    const { location, proxy, storage, direct } = await s3();
    const table = await createTable(location, { format, schema, storage });
    const faults = ["drop"];
    proxy.fault = (request) => (isCommit(request) ? (faults.pop() ?? s3Error(403, "AccessDenied")) : undefined);
    expect(await table.append([{ id: 1 }])).toMatchObject({ version: 1 });
    await expect(table.append([{ id: 2 }])).rejects.toMatchObject({
      code: "STORAGE",
      message: expect.stringContaining("403 AccessDenied"),
    });
    const other = await openTable(location, { storage: direct });
    expect(await idsOf(other)).toEqual([1]);
    const { files } = await other.vacuum({ olderThan: 0, force: true, dryRun: true });
    expect(files.filter(({ path }) => path.endsWith(".parquet"))).toEqual([]);
  });

  test("refuses a store that ignores the condition, and still reads from it", async () => {
    const { location, proxy, storage, direct } = await s3();
    const table = await createTable(location, { format, schema, storage: direct });
    await table.append([{ id: 1 }]);
    // The signature covers the header, so the request is answered here, as such a store would answer it.
    proxy.fault = ({ headers }) =>
      headers["if-none-match"] ? { status: 200, headers: { etag: "a" }, forward: true } : undefined;
    const careless = await openTable(location, { storage });
    await expect(careless.append([{ id: 2 }])).rejects.toThrow(/ignores If-None-Match/);
    expect(proxy.requests.filter(isCommit)).toEqual([]);
    expect(await idsOf(careless)).toEqual([1]);
  });
});

test("delta-rs races Varve with nothing lost, and reads the result", async () => {
  const { location, proxy, storage, direct } = await s3();
  await createTable(location, { format: "delta", schema, storage: direct });
  const optionsOf = (route) => ({ ...variablesOf(route), AWS_ALLOW_HTTP: "true" });
  const theirs = (route, ...ids) => peers.call("delta_append", { location, s3: optionsOf(route), ids });
  const mine = async (route, ...ids) => {
    const table = await openTable(location, { storage: route });
    for (const id of ids) await table.append([{ id }]);
  };
  // Each is overtaken by the other at the last moment, and then they run freely.
  for (const [id, slow, quick] of [
    [0, mine, theirs],
    [2, theirs, mine],
  ]) {
    let overtaking;
    proxy.fault = async (request) => void (isCommit(request) && (await (overtaking ??= quick(direct, id))));
    await slow(storage, id + 1);
    expect(proxy.requests.splice(0).filter((request) => isCommit(request) && request.status === 412)).toHaveLength(1);
  }
  await Promise.all([theirs(direct, ...range(4, 20)), mine(direct, ...range(20, 36))]);
  expect(await idsOf(await openTable(location, { storage: direct }))).toEqual(range(0, 36));
  const read = await peers.call("delta_read", { location, s3: optionsOf(direct) });
  expect(byId(read)).toEqual(range(0, 36).map((id) => ({ id })));
});

describe("requests", () => {
  test("an append to a Delta table through a warm handle takes five", async () => {
    const { location, proxy, storage } = await s3();
    // A slow machine must not make the handle's last look seem old.
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    const table = await createTable(location, { format: "delta", schema, storage });
    for (const id of range(0, 5)) {
      proxy.requests.length = 0;
      await table.append([{ id }]);
      expect(proxy.requests.map(({ method }) => method).sort()).toEqual(["GET", "GET", "PUT", "PUT", "PUT"]);
    }
    // Once a second the tickets of other writers are listed too. The append does not wait for the answer.
    vi.advanceTimersByTime(1000);
    proxy.requests.length = 0;
    proxy.fault = ({ url }) => (url.includes("_varve") ? "hang" : undefined);
    await table.append([{ id: 5 }]);
    expect(proxy.requests.map(({ url }) => url.includes("_varve")).sort()).toEqual([...Array(5).fill(false), true]);
  });

  test("an append to an Iceberg table through a warm handle takes seven", async () => {
    const { location, proxy, storage } = await s3();
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    const table = await createTable(location, { format: "iceberg", schema, storage });
    for (const id of range(0, 11)) {
      proxy.requests.length = 0;
      await table.append([{ id }]);
      expect(proxy.requests.map(({ method }) => method).sort()).toEqual(["GET", "GET", ...Array(5).fill("PUT")]);
    }
  });

  test.each(FORMATS)("an append to %s goes by a change that its handle has not seen", async (format) => {
    const { location, storage } = await s3();
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    const table = await createTable(location, { format, schema, storage });
    const rival = await openTable(location, { storage });
    await rival.alter({ addColumns: { note: "string" } });
    expect(await table.append([{ id: 1, note: "new" }])).toMatchObject({ attempts: 1 });
    await rival.alter({ addColumns: { more: "string" } });
    expect(await table.append([{ id: 2 }])).toMatchObject({ attempts: 1 });
    const txn = { appId: "loader", version: 1 };
    const { version } = await rival.append([{ id: 3 }], { txn });
    expect(await table.append([{ id: 3 }], { txn })).toMatchObject({ skipped: true, version });
    await expect(table.append([{ id: "x" }])).rejects.toThrow(/id/);
    expect(await idsOf(table)).toEqual([1, 2, 3]);
    const { files } = await table.vacuum({ olderThan: 0, force: true, dryRun: true });
    expect(files).toEqual([]);
  });

  test("a commit that another got in front of is no lost race", async () => {
    const { location, proxy, storage, direct } = await s3();
    const table = await createTable(location, { format: "delta", schema, storage });
    const rival = await openTable(location, { storage: direct });
    proxy.fault = async ({ url }) => void (url.includes(".parquet") && (await rival.append([{ id: 1 }])));
    expect(await table.append([{ id: 2 }], { retry: { maxAttempts: 1 } })).toMatchObject({ version: 2, attempts: 1 });
  });

  test("opening a Delta table with 10,000 commits lists only the last of them", async () => {
    const { location, proxy, storage, direct } = await s3();
    const properties = { "delta.checkpointInterval": 10_000 };
    const local = await createTable(join(tempFolder(), "table"), { format: "delta", schema, properties });
    const commit = (version) => join(local.location, "_delta_log", `${String(version).padStart(20, "0")}.json`);
    for (const version of range(1, 9999)) writeFileSync(commit(version), '{"commitInfo":{}}\n');
    for (const id of [1, 2, 3]) await local.append([{ id }]);
    // A listing from the start would take two pages with these alone, and uploading the rest would take long.
    const isLeftOut = (file) => file >= commit(1000) && file < commit(9800);
    const store = openStore(location, direct);
    const upload = (file) => store.put(file.replace(local.location, location), readFileSync(file));
    await Promise.all(
      filesIn(local.location)
        .filter((file) => !isLeftOut(file))
        .map(upload),
    );

    const opened = await openTable(location, { storage });
    const listings = proxy.requests.filter(({ url }) => url.includes("list-type"));
    expect(listings).toHaveLength(1);
    expect(listings[0].url).toContain("00000000000000009900");
    expect(proxy.requests.length).toBeLessThanOrEqual(8);
    expect(await idsOf(opened)).toEqual([1, 2, 3]);
  });

  test("stay within their bound, and a large file goes up in parts through faults", async () => {
    const { location, proxy, storage, direct } = await s3({ concurrency: 2 });
    const table = await createTable(location, { format: "delta", schema: { id: "int", blob: "binary" }, storage });
    const rows = range(0, 9000).map((id) => ({ id, blob: new Uint8Array(randomBytes(3000)) }));
    const faults = [
      spoil(({ url }) => url.includes("partNumber=2"), "reset"),
      spoil(({ method, url }) => method === "POST" && url.includes("uploadId"), "drop"),
    ];
    let [waiting, most] = [0, 0];
    proxy.fault = async (request) => {
      most = Math.max(most, ++waiting);
      await new Promise((resolve) => setTimeout(resolve, 200));
      waiting--;
      return faults.map((fault) => fault(request)).find(Boolean);
    };
    await table.append(rows);
    expect(most).toBeLessThanOrEqual(2);
    expect(proxy.requests.filter(({ fault }) => fault)).toHaveLength(2);
    expect(Math.max(...proxy.requests.map(({ sent }) => sent))).toBe(8 * 2 ** 20);
    proxy.fault = spoil(({ method, url }) => method === "GET" && url.includes(".parquet"), "cut", 2);
    for (const options of [{ storage }, { storage: direct }]) {
      const read = await (await openTable(location, options)).scan().toArray();
      expect(read.filter(({ id, blob }) => Buffer.compare(blob, rows[id].blob) === 0)).toHaveLength(rows.length);
    }
  });

  test("that wait behind one which fails for good are not sent", async () => {
    const { location, proxy, storage } = await s3({ concurrency: 2, maxAttempts: 2 });
    const store = openStore(location, storage);
    proxy.fault = () => ({ status: 503 });
    const outcomes = await Promise.allSettled(range(0, 50).map((name) => store.stat(`${location}/${name}`)));
    expect(outcomes.map(({ reason }) => reason.code)).toEqual(Array(50).fill("STORAGE"));
    expect(proxy.requests).toHaveLength(4);
    proxy.fault = () => undefined;
    expect(await store.stat(`${location}/0`)).toBeUndefined();
  });

  test("are sent again if the reply that a file is missing breaks off", async () => {
    const { location, proxy, storage } = await s3();
    proxy.fault = spoil(() => true, "cut");
    expect(await openStore(location, storage).read(`${location}/a`)).toBeUndefined();
    expect(proxy.requests.map(({ status }) => status)).toEqual([404, 404]);
  });

  test("give up on a server that never answers", async () => {
    const { location, proxy, storage } = await s3({ timeoutMs: 50, maxAttempts: 2 });
    proxy.fault = () => "hang";
    await expect(openTable(location, { storage })).rejects.toThrow("no answer came in 50 ms (after 2 attempts)");
  });
});

test.each(FORMATS)("%s: maintenance with no time left merges more files than arrive during a run", async (format) => {
  const { location, direct: storage } = await s3();
  const table = await createTable(location, { format, schema, storage });
  for (const id of range(0, 24)) await table.append([{ id }]);
  const { steps } = await table.maintain({ budget: 1 });
  expect(steps).toMatchObject([{ task: "optimize", filesRemoved: 24, filesAdded: 1 }]);
  expect(await idsOf(table)).toEqual(range(0, 24));
});

describe("credentials", () => {
  test("appear in no error, even when the server repeats them", async () => {
    const { location, proxy, storage } = await s3();
    const credentials = { accessKeyId: "HUSH-KEY", secretAccessKey: "HUSH-SECRET", sessionToken: "HUSH-TOKEN" };
    for (const fault of [undefined, s3Error(400, "InvalidToken", "HUSH-TOKEN"), "reset"]) {
      proxy.fault = () => fault;
      const options = { storage: { ...storage, maxAttempts: 1, s3: { ...storage.s3, credentials } } };
      const errors = [
        await openTable(location, options).catch((error) => error),
        await openStore(location, options.storage)
          .read(`${location}/a`)
          .catch((error) => error),
      ];
      expect(errors.map(({ code }) => code)).toEqual(["STORAGE", "STORAGE"]);
      expect(inspect(errors, { depth: 9, showHidden: true })).not.toContain("HUSH");
    }
  });

  test("are asked for again when they are about to expire", async () => {
    const { location, storage } = await s3();
    const lives = [1000, 3_600_000];
    const credentials = vi.fn(async () => ({
      ...storage.s3.credentials,
      expiration: new Date(Date.now() + lives.shift()),
    }));
    await createTable(location, { format: "delta", schema, storage });
    const table = await openTable(location, { storage: { s3: { ...storage.s3, credentials } } });
    await table.append([{ id: 1 }]);
    expect(credentials).toHaveBeenCalledTimes(2);
  });
});

test("a missing bucket is named, and is not taken for a missing table", async () => {
  const { storage } = await s3();
  await expect(openTable("s3://no-such-bucket/t", { storage })).rejects.toThrow(/404 NoSuchBucket/);
});

test("s3a and s3 name the same table", async () => {
  const { location, storage } = await s3();
  for (const format of FORMATS) {
    const [plain, hadoop] = [`${location}/${format}`, `${location}/${format}`.replace("s3:", "s3a:")];
    await (await createTable(hadoop, { format, schema, storage })).append([{ id: 1 }, { id: 2 }]);
    const table = await openTable(plain, { storage });
    await table.append([{ id: 3 }]);
    await table.delete({ where: "id = 1" });
    await table.vacuum({ olderThan: 0, force: true });
    expect(await idsOf(await openTable(hadoop, { storage }))).toEqual([2, 3]);
  }
});

test("a program with only local tables loads no SDK, and loading it prints nothing", async () => {
  const { location, direct } = await s3();
  const script = `
    import { readFileSync } from "node:fs";
    import { Session } from "node:inspector";
    import { writeTable, connect } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
    const [session, scripts] = [new Session(), []];
    session.connect();
    session.on("Debugger.scriptParsed", ({ params }) => params.url.includes("/dist/") && scripts.push(new URL(params.url)));
    session.post("Debugger.enable");
    const loaded = () => scripts.filter((url) => /node_modules.@(aws|azure|smithy|grpc)/.test(readFileSync(url, "utf8"))).length;
    for (const format of ["delta", "iceberg"]) await writeTable(format, [{ id: 1 }], { format, schema: { id: "int" } });
    await (await connect({ warehouse: "." })).sql("FROM delta, iceberg").toArray();
    const before = loaded();
    await writeTable("${location}", [{ id: 1 }], { schema: { id: "int" }, storage: ${JSON.stringify(direct)} });
    console.log(before, loaded() > 0);`;
  const env = { ...process.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined };
  const args = ["--input-type=module", "-e", script];
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd: tempFolder(), env, encoding: "utf8" });
  expect({ stdout, stderr }).toEqual({ stdout: "0 true\n", stderr: "" });
});
