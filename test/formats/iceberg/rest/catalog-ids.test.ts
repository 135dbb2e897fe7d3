import { describe, expect, it } from "vitest";
import { connect, createTable, openTable, writeTable } from "../../../../src/index.js";
import { depthFirst, standInCatalog } from "../../../support/stand-in-catalog.js";
import { filesIn, rowsOf } from "../../../support/tables.js";

const schema = { tags: "list<string>", at: "struct<x: int, m: map<string, int>>", id: "int", price: "int", qty: "int" };
const row = { tags: ["x"], at: { x: 7, m: new Map([["k", 8]]) }, id: 1, price: 100, qty: 2 };
const NESSIE = { stage: depthFirst, create: depthFirst };
const read = async (catalog, options?) => rowsOf(await openTable("n.t", { catalog }), options);
const isCommit = ({ method, name }) => method === "POST" && name !== undefined;

describe("a catalog that numbers a new table's fields depth first", () => {
  it("gets the right values from CREATE TABLE AS", async () => {
    const { catalog } = await standInCatalog(NESSIE);
    const lake = await connect({ catalog });
    await lake.sql("CREATE TABLE n.t AS SELECT ['x'] tags, 100 price, 2 qty");
    expect(await lake.sql("FROM n.t WHERE price = 100")).toEqual([{ tags: ["x"], price: 100, qty: 2 }]);
  });

  it.each([
    ["writeTable", (options) => writeTable("n.t", [row], options)],
    ["createTable", async (options) => (await createTable("n.t", options)).append([row])],
  ])("gets the right values and partitions from %s", async (_, write) => {
    const { catalog } = await standInCatalog(NESSIE);
    await write({ catalog, schema, partitionBy: ["price", "bucket(4, qty)"] });
    expect(await read(catalog, { where: "price = 100 AND qty = 2" })).toEqual([row]);
  });

  it("keeps the sort order, identifier fields and partition field ids that it staged", async () => {
    const order = {
      "order-id": 1,
      fields: [{ "source-id": 1, transform: "identity", direction: "desc", "null-order": "nulls-last" }],
    };
    const decorate = (metadata) => ({
      ...metadata,
      schemas: [{ ...metadata.schemas[0], "identifier-field-ids": [1] }],
      "partition-specs": [
        { "spec-id": 0, fields: [{ ...metadata["partition-specs"][0].fields[0], "field-id": 1007 }] },
      ],
      "sort-orders": [order],
      "default-sort-order-id": 1,
    });
    const { catalog, tables } = await standInCatalog({ decorate });
    const rows = [1, 3, 2].map((id) => ({ id, part: 0 }));
    await writeTable("n.t", rows, { catalog, schema: "id int not null, part int", partitionBy: ["part"] });
    expect(tables.get("t").metadata).toMatchObject({
      schemas: [{ "identifier-field-ids": [1] }],
      "partition-specs": [{ fields: [{ "field-id": 1007 }] }],
      "sort-orders": [order],
    });
    const scan = (await openTable("n.t", { catalog })).scan({ where: "part = 0" });
    expect((await scan.toArray()).map(({ id }) => id)).toEqual([3, 2, 1]);
  });
});

describe("a catalog that numbers the fields anew in the commit that creates a table", () => {
  const create = (catalog) => writeTable("n.t", [row], { catalog, schema });
  const refusal = { code: "UNSUPPORTED", message: expect.stringMatching(/gave column "tags.element" the field id 2/) };

  it.each([
    ["answers", undefined],
    ["loses its answer", { status: 504 }],
    ["answers as if a rival had won", { status: 409 }],
    ["answers without the metadata", { json: { "metadata-location": "somewhere" } }],
  ])("is left with no table, when it %s", async (_, answer) => {
    const intercept = (request, handle) => (answer && isCommit(request) ? (handle(request), answer) : undefined);
    const { catalog, tables, folder } = await standInCatalog({ create: depthFirst, intercept });
    await expect(create(catalog)).rejects.toMatchObject(refusal);
    expect([tables.size, filesIn(folder)]).toEqual([0, []]);
  });

  it("is left with an empty table that can be written, when it allows no drop", async () => {
    const intercept = ({ method }) => (method === "DELETE" ? { status: 403 } : undefined);
    const { catalog } = await standInCatalog({ create: depthFirst, intercept });
    await expect(create(catalog)).rejects.toMatchObject(refusal);
    expect(await read(catalog)).toEqual([]);
    await create(catalog);
    expect(await read(catalog)).toEqual([row]);
  });

  it("gives no wrong values, even when nothing can be taken back", async () => {
    const { catalog, tables, quirks } = await standInCatalog({ create: depthFirst });
    quirks.intercept = ({ method }) => (method !== "GET" && tables.size > 0 ? { status: 403 } : undefined);
    await expect(create(catalog)).rejects.toThrow(/could not be taken back.*Drop the table/);
    await expect(read(catalog)).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
  });
});

describe("a catalog that numbers the fields of a changed schema anew", () => {
  const addColumns = { tags: "list<string>", price: "int", qty: "int" };
  const added = { id: 2, tags: ["x"], price: 100, qty: 2 };
  /** Numbers the new fields backwards. */
  const backwards = (json, last) => {
    const { schema: numbered, ids } = depthFirst({ ...json, fields: json.fields.toReversed() }, last);
    return { schema: { ...numbered, fields: numbered.fields.toReversed() }, ids };
  };
  async function withOneRow(alter, columns = { id: "int" }) {
    const server = await standInCatalog({ alter });
    const table = await createTable("n.t", { catalog: server.catalog, schema: columns });
    await table.append([{ id: 1 }]);
    return { ...server, table };
  }

  it("takes back a commit that also wrote rows, with its application version", async () => {
    const { table, catalog } = await withOneRow(backwards);
    const work = async (tx) => {
      await tx.alter({ addColumns });
      await tx.append([added]);
    };
    await expect(table.transaction(work, { txn: { appId: "loader", version: 1 } })).rejects.toThrow(/was taken back/);
    expect([await read(catalog), await table.appVersion("loader")]).toEqual([[{ id: 1 }], undefined]);
  });

  it("accepts its ids for new columns that no file holds yet", async () => {
    const { table, catalog } = await withOneRow(backwards);
    await table.alter({ addColumns });
    await table.append([added]);
    expect(await read(catalog, { where: "price = 100" })).toEqual([added]);
  });

  it("takes back a change that moved the ids of columns which hold values", async () => {
    const { table, catalog } = await withOneRow((json) => depthFirst(json), { id: "int", other: "int" });
    await expect(table.alter({ moveColumns: { other: "first" } })).rejects.toThrow(/column "other".*taken back/);
    expect(await read(catalog)).toEqual([{ id: 1, other: null }]);
  });
});

it("writes the rows of CREATE TABLE AS to a catalog that creates the table when asked to stage it", async () => {
  const intercept = (request, handle) => handle({ ...request, body: { ...request.body, "stage-create": false } });
  const lake = await connect({ catalog: (await standInCatalog({ create: depthFirst, intercept })).catalog });
  for (const price of [100, 200]) await lake.sql(`CREATE TABLE IF NOT EXISTS n.t AS SELECT ['x'] tags, ${price} price`);
  expect(await lake.sql("FROM n.t")).toEqual([{ tags: ["x"], price: 100 }]);
});

describe("a catalog that refuses a new table", () => {
  it("takes an empty one, and its rows afterwards, if it cannot stage", async () => {
    const intercept = ({ body }) => (body["stage-create"] ? { status: 400 } : undefined);
    const { catalog, tables } = await standInCatalog({ create: depthFirst, intercept });
    await expect(writeTable("n.t", [row], { catalog, schema })).rejects.toThrow(/create it empty, then write/);
    expect(tables.size).toBe(0);
    await createTable("n.t", { catalog, schema });
    await writeTable("n.t", [row], { catalog, schema });
    expect(await read(catalog)).toEqual([row]);
  });

  it("is not said to have the table, whatever the words of its 409", async () => {
    const error = { type: "PropertyNotAllowed", message: "Table already exists: AlreadyExistsException" };
    const intercept = ({ method }) => (method === "POST" ? { status: 409, json: { error } } : undefined);
    const { catalog } = await standInCatalog({ intercept });
    await expect(createTable("n.t", { catalog, schema, ifNotExists: true })).rejects.toMatchObject({
      code: "STORAGE",
      message: expect.stringContaining("PropertyNotAllowed"),
    });
  });
});
