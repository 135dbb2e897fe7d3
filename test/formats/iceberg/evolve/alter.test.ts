import { expect, test, vi } from "vitest";
import { parsePartitioning } from "../../../../src/model/table/partitioning.js";
import { ALL_ROWS } from "../../../../src/model/table/predicate.js";
import { change, column, ID, NAME, newFile, newTable } from "../fixture.js";

async function alter(t, edit, parts = {}) {
  const base = await t.format.load();
  const commit = await t.format.prepare(t.format.alter(base, edit), change({ operation: "alter", ...parts }));
  return (await commit.attempt(base)).state;
}

const partitionBy = (...terms) => ({ partitioning: parsePartitioning(terms, [ID, NAME]) });

test("a commit that only alters the table adds no snapshot, and is found after a lost reply and a later alter", async () => {
  const t = await newTable({ added: [newFile("a")] });
  const base = await t.format.load();
  const mine = change({ operation: "alter" });
  const commit = await t.format.prepare(t.format.alter(base, { properties: { a: "1" } }), mine);
  vi.spyOn(t.store, "create").mockImplementationOnce(async (location, bytes) => {
    await t.store.put(location, bytes);
    throw new Error("timed out");
  });
  expect((await commit.attempt(base)).outcome).toBe("unknown");
  const head = await alter(t, { properties: { a: null, b: "2" } });
  expect([head.version, head.configuration.properties]).toEqual([1, { b: "2" }]);
  expect(await t.format.commitsBetween(base, head)).toMatchObject([{ id: mine.id, changesConfiguration: true }, {}]);
  expect(t.format.alter(head, { schema: [ID, NAME], properties: { a: null, "format-version": "2" } })).toBe(head);
});

test("a dropped column's id and mapped name never come back, and its settings follow it", async () => {
  const mapping = JSON.stringify([ID, NAME].map(({ id, name }) => ({ "field-id": id, names: [name] })));
  const properties = { "schema.name-mapping.default": mapping, "write.metadata.metrics.column.id": "full" };
  const t = await newTable({ properties });
  await alter(t, { schema: [{ ...ID, name: "key" }] });
  const { configuration } = await alter(t, { schema: [{ ...ID, name: "key" }, column(0, "name", "string")] });
  expect(configuration.schema.map(({ id }) => id)).toEqual([1, 3]);
  expect(Object.fromEntries(configuration.layout.nameMapping)).toEqual({ 1: ["id", "key"], 2: ["name"] });
  expect(configuration.properties).toMatchObject({ "write.metadata.metrics.column.key": "full" });
});

test("partition fields and specs are used again", async () => {
  const t = await newTable({ partitionBy: ["bucket(4, id)"] });
  await alter(t, partitionBy("bucket(8, id)", "name"));
  await alter(t, partitionBy("name"));
  expect((await alter(t, partitionBy("bucket(4, id)"))).configuration.spec.id).toBe(0);
  const specs = (await t.json())["partition-specs"].map(({ fields }) =>
    fields.map((f) => `${f["field-id"]} ${f.name}`),
  );
  expect(specs).toEqual([["1000 id_bucket"], ["1001 id_bucket_8", "1002 name"], ["1002 name"]]);
});

test.each([
  [{ schema: [NAME] }, /partitioned by it/],
  [{ schema: [ID, column(2, "name", "binary")] }, /from string to binary/],
  [{ schema: [ID, { ...NAME, required: true }] }, /not null/],
  [{ schema: [ID, { ...NAME, name: "id_bucket" }] }, /partition field/],
  [{ schema: [ID, column(0, "at", "timestamp_ns")] }, /version 3/],
  [{ properties: { "format-version": "1" } }, /cannot go back/],
  [{ properties: { "write.merge.mode": "lazy" } }, /write.merge.mode/],
  [{ constraints: { positive: "id > 0" } }, /CHECK.*positive/],
])("refuses %j", async (edit, message) => {
  await expect(alter(await newTable({ partitionBy: ["bucket(4, id)"] }), edit)).rejects.toThrow(message);
});

test("the key of a live equality delete cannot be dropped", async () => {
  const t = await newTable({ added: [newFile("a")] });
  await t.addForeign([{ file_path: "/t/keys", content: 2, equality_ids: [2] }]);
  await expect(alter(t, { schema: [ID] })).rejects.toThrow(/equality deletes/);
});

test("a table is upgraded to version 3 only once every file has a row count", async () => {
  const t = await newTable();
  const head = await t.addForeign([{ file_path: "/t/data/imported", record_count: -1 }]);
  const upgrade = async (parts) => {
    const base = t.format.alter(head, { properties: { "format-version": "3" } });
    return (await t.format.prepare(base, change({ operation: "alter", ...parts }))).attempt(head);
  };
  await expect(upgrade({})).rejects.toThrow(/row count.*imported/);
  await upgrade({ removed: (await head.files(ALL_ROWS)).files, added: [newFile("counted")] });
  expect(await t.json()).toMatchObject({ "format-version": 3, "next-row-id": 10 });
});
