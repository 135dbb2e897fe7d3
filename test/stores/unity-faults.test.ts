import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { createTable, openTable, writeTable } from "../../src/index.js";
import { expectClean } from "../support/events.js";
import { idsOf } from "../support/tables.js";
import { failure, isCommit, isCreate, TOKEN } from "../support/unity/server.js";
import { published, spoil, unityLake } from "../support/unity/lake.js";

const schema = { id: "int" };
const errorOf = (work) =>
  work.then(
    () => expect.unreachable(),
    (error) => error,
  );

const FAULTS = {
  "a lost request": () => "cut",
  "a lost reply": (handle) => handle() && "cut",
  "a 500 after the change": (handle) => handle() && failure(500, "CommitStateUnknownException"),
  "a reply that is not Unity's": (handle) => handle() && { status: 200, json: {} },
  "a request that is delivered twice": (handle) => handle() && handle(),
};

describe.each(Object.entries(FAULTS))("after %s", (_, fault) => {
  it("a table is created once, and a commit is made once", async () => {
    const { unity, options, stored } = await unityLake();
    unity.service.rules.acceptsReplays = false;
    spoil(unity, isCreate, fault);
    expect(await writeTable("s.t", [{ id: 1 }], { ...options, schema })).toMatchObject({ version: 0 });
    const table = await openTable("s.t", options);
    spoil(unity, isCommit, fault);
    expect(await table.append([{ id: 2 }])).toMatchObject({ version: 1 });
    expect([stored().newest, await idsOf(table)]).toEqual([1, [1, 2]]);
    expect(published(table)).toEqual([0, 1]);
  });
});

it.each([
  ["commit", isCommit, [1, 2]],
  ["create", isCreate, [2]],
])("keeps the files of a %s whose second copy is refused, if it cannot see who won", async (_, isChange, ids) => {
  const { unity, options } = await unityLake({ maxAttempts: 1 });
  if (isChange === isCommit) await writeTable("s.t", [{ id: 1 }], { ...options, schema });
  spoil(unity, isChange, (handle) => {
    handle();
    unity.intercept = () => failure(503, "ServiceUnavailableException");
    return failure(409, isChange === isCommit ? "CommitVersionConflictException" : "AlreadyExistsException");
  });
  const error = await errorOf(writeTable("s.t", [{ id: 2 }], { ...options, schema }));
  expect(error).toMatchObject({ code: "COMMIT_UNKNOWN", message: expect.stringMatching(/503 [^.]*\. Nothing was/) });
  unity.intercept = undefined;
  expect(await idsOf(await openTable("s.t", options))).toEqual(ids);
});

it("finds its commit after a lost reply, although a rival has published it and gone on", async () => {
  const { unity, options } = await unityLake();
  const [table, rival] = [await createTable("s.t", { ...options, schema }), await openTable("s.t", options)];
  spoil(unity, isCommit, async (handle) => handle() && (await rival.append([{ id: 2 }])) && "cut");
  expect(await table.append([{ id: 1 }])).toMatchObject({ version: 1 });
  expect(await idsOf(table)).toEqual([1, 2]);
});

it("does not believe a success whose reply lacks the commit", async () => {
  const { unity, options, stored } = await unityLake();
  const table = await createTable("s.t", { ...options, schema });
  spoil(unity, isCommit, () => ({ status: 200, json: stored().describe() }));
  await table.append([{ id: 1 }]);
  expect([stored().newest, await idsOf(table)]).toEqual([1, [1]]);
});

it("commits after the winner of a race, and into the table of a rival that took the name", async () => {
  const { unity, options } = await unityLake();
  const rivalFirst = (id) => async () => void (await writeTable("s.t", [{ id }], { ...options, schema }));
  spoil(unity, isCreate, rivalFirst(1));
  expect(await writeTable("s.t", [{ id: 2 }], { ...options, schema })).toMatchObject({ version: 1 });
  const table = await openTable("s.t", options);
  spoil(unity, isCommit, rivalFirst(3));
  expect(await table.append([{ id: 4 }])).toMatchObject({ version: 3 });
  expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
});

it("commits nothing to another table that has taken the name", async () => {
  const { unity, options, lake, stored } = await unityLake();
  const table = await createTable("s.t", { ...options, schema });
  spoil(unity, isCommit, async () => {
    await lake.sql("DROP TABLE s.t PURGE");
    await lake.sql("CREATE TABLE s.t (id int)");
  });
  await expect(table.append([{ id: 1 }])).rejects.toThrow(/Open it again/);
  expect(stored().newest).toBe(0);
});

it("says that the outcome is unknown when the connection stays lost, and the commit keeps its files", async () => {
  const { unity, options, events } = await unityLake({ maxAttempts: 1 });
  const table = await createTable("s.t", { ...options, schema });
  spoil(unity, isCommit, (handle) => handle() && (unity.intercept = () => "cut")());
  const error = await errorOf(table.append([{ id: 1 }]));
  expect(error).toMatchObject({
    code: "COMMIT_UNKNOWN",
    message: expect.stringMatching(/commit to s.t.*gave no answer/),
  });
  expect(inspect(error, { depth: null })).not.toContain(TOKEN);
  expectClean(events, TOKEN);
  unity.intercept = undefined;
  expect([await idsOf(table), published(table)]).toEqual([[1], [0]]);
});

it("names a wrong token's refusal without the token, and gets a token by OAuth", async () => {
  const { unity, options, events } = await unityLake({ token: "canary-token" });
  const error = await errorOf(openTable("s.t", options));
  expect(error.message).toMatch(/answered 401 \(NotAuthorizedException: Bad Bearer \*\*\*\)/);
  expect(inspect(error, { depth: null })).not.toContain("canary");
  expectClean(events);

  spoil(
    unity,
    ({ path }) => path === "/oidc/v1/token",
    () => ({ status: 200, json: { access_token: TOKEN } }),
  );
  const catalog = { ...unity.catalog, token: undefined, oauth: { clientId: "a", clientSecret: "b" } };
  await createTable("s.t", { catalog, schema });
  expect(unity.requests.find(({ path }) => path.startsWith("/oidc")).body).toContain("scope=all-apis");
});

it("names a route that the catalog lacks, and never takes a missing route for a missing table", async () => {
  const { unity, options, stored } = await unityLake();
  const table = await createTable("s.t", { ...options, schema });
  const anew = (settings) => openTable("s.t", { catalog: { ...options.catalog, ...settings } });
  unity.service.lacks = ["POST catalogs/{catalog}/schemas/{schema}/tables/{table}"];
  await expect(table.append([{ id: 1 }])).rejects.toThrow(/Cannot commit to s.t.*answered 404/);
  await expect((await anew()).append([{ id: 1 }])).rejects.toThrow(/does not offer POST/);
  expect(stored().newest).toBe(0);
  unity.service.lacks = ["GET catalogs/{catalog}/schemas/{schema}/tables/{table}"];
  await expect(writeTable("s.t", [{ id: 1 }], options)).rejects.toMatchObject({ code: "STORAGE" });
  await expect(anew({ warehouse: "other" })).rejects.toThrow(/NoSuchCatalogException[^.]*\.$/);
  await expect(anew({ warehouse: undefined })).rejects.toThrow(/catalog.warehouse is wrong: it must name a catalog/);
  await expect(anew({ prefix: "a" })).rejects.toThrow(/catalog.prefix is wrong/);
  unity.service.lacks = ["GET config"];
  await expect(anew()).rejects.toThrow(/has Unity's Delta API/);
});

it.each([
  ["has a gap", (commit) => [{ ...commit, version: 2 }]],
  ["leads out of the folder", (commit) => [{ ...commit, "file-name": `../${commit["file-name"]}` }]],
])("refuses a list of commits that %s", async (_, change) => {
  const { unity, options, stored } = await unityLake();
  await (await createTable("s.t", { ...options, schema })).append([{ id: 1 }]);
  stored().unpublished = change(unity.requests.find(isCommit).body.updates[0].commit);
  await expect(openTable("s.t", options)).rejects.toThrow(
    /list of commits of the reply is not what Unity Catalog sends/,
  );
});

it("replaces a table once after a lost reply, and keeps what the catalog required of it", async () => {
  const { unity, options } = await unityLake();
  await writeTable("s.t", [{ id: 1 }], { ...options, schema, mergeOnRead: true });
  const table = await openTable("s.t", options);
  const { properties } = await table.describe();
  spoil(unity, isCommit, FAULTS["a lost reply"]);
  const definition = { schema: "id long, p string", partitionBy: ["p"], mode: "replace" };
  expect(await writeTable("s.t", [{ id: 2, p: "a" }], { ...options, ...definition })).toMatchObject({ version: 1 });
  expect([(await table.describe()).properties, await idsOf(table)]).toEqual([properties, [2]]);
});
