import { expect, test } from "vitest";
import { change, column, field, fieldOf, lake, metaData, newFile, protocol } from "../support.js";

const MAPPED = { "delta.columnMapping.mode": "name" };
const WIDENING = { "delta.enableTypeWidening": "true" };
const COLUMNS = [column("a", "int"), column("p", "int"), column("s", { kind: "struct", fields: [column("x", "int")] })];

const edit = (name, parts) => (schema) => ({
  schema: schema.flatMap((it) => (it.name !== name ? it : parts ? { ...it, ...parts } : [])),
});
const widen = (name, type) => edit(name, { type });
const find = (actions, kind) => actions.find((action) => action[kind])?.[kind];

test.each([
  [{}, edit("a", { name: "b" }), /delta.columnMapping.mode=name/],
  [{}, edit("a"), /delta.columnMapping.mode=name/],
  [{}, widen("a", { kind: "long" }), /delta.enableTypeWidening=true/],
  [WIDENING, widen("a", { kind: "decimal", precision: 9, scale: 0 }), /cannot widen/],
  [MAPPED, edit("p"), /partitioned by/],
  [{ ...MAPPED, "delta.constraints.c": "`S`.x > 0" }, edit("s", { name: "t" }), /constraint "c" uses it/],
  [{ ...WIDENING, "delta.constraints.c": "a > 0" }, widen("a", { kind: "long" }), /constraint "c" uses it/],
  [MAPPED, () => ({ properties: { "delta.columnMapping.mode": null } }), /from name to none/],
  [{}, () => ({ properties: { "delta.columnMapping.mode": "id" } }), /from none to id/],
  [{}, () => ({ properties: { "delta.constraints.c": "a > 0" } }), /is a constraint/],
  [{}, () => ({ properties: { "delta.minWriterVersion": "1" } }), /cannot be lowered/],
  [{}, () => ({ constraints: { c: null } }), /no constraint "c"/],
  [{}, () => ({ partitioning: [] }), /partitioning/],
])("an edit is refused on a table with %j (%#)", async (properties, editOf, message) => {
  const t = lake();
  const state = await t.create({ columns: COLUMNS, partitionBy: ["p"], properties });
  expect(() => t.format.alter(state, editOf(state.configuration.schema))).toThrow(message);
});

test.each([
  [{ properties: { owner: "me" } }, "reader 1, writer 2", []],
  [{ constraints: { c: "id > 0" } }, "reader 1, writer 3", []],
  [{ properties: MAPPED }, "reader 2, writer 5", []],
  [{ properties: WIDENING }, "reader 3, writer 7", ["appendOnly", "invariants", "typeWidening"]],
])("%j raises the protocol no more than it must", async (given, version, features) => {
  const t = lake();
  const base = await t.create();
  const altered = t.format.alter(base, given);
  expect((await t.format.load()).configuration).toBe(base.configuration);
  await t.commit(altered, { operation: "alter" });
  expect((await t.open().load()).protocol).toEqual({ version, features });
  expect((await t.format.history().next()).value.operation).toBe("alter");
});

test("an edit that changes nothing gives the same state", async () => {
  const t = lake();
  const state = await t.create({ properties: MAPPED });
  expect(t.format.alter(state, { schema: state.configuration.schema, properties: { ...MAPPED, x: null } })).toBe(state);
});

test("a rename keeps unknown metadata, and is followed by the partitioning and the statistics columns", async () => {
  const t = lake();
  const fields = [field("a", "integer", { theirs: [1] }), field("p", "integer"), field("b", "integer")];
  const configuration = { "delta.dataSkippingStatsColumns": "a,b", "delta.constraints.c": "length('a') > 0" };
  await t.write(0, protocol(), metaData({ fields, partitionColumns: ["p"], configuration }));
  const mapped = t.format.alter(await t.format.load(), { properties: MAPPED });
  const schema = mapped.configuration.schema.slice(0, 2).map((it) => ({ ...it, name: `${it.name} 2` }));
  await t.commit(t.format.alter(mapped, { schema }), { operation: "alter" });
  const written = find(await t.read(1), "metaData");
  expect(written.partitionColumns).toEqual(["p 2"]);
  expect(written.configuration).toMatchObject({
    "delta.dataSkippingStatsColumns": "`a 2`",
    "delta.columnMapping.maxColumnId": "3",
  });
  expect(JSON.parse(written.schemaString).fields[0].metadata).toEqual({
    theirs: [1],
    "delta.columnMapping.id": 1,
    "delta.columnMapping.physicalName": "a",
  });
});

test("a file written before an alter keeps its statistics and partition", async () => {
  const t = lake();
  const base = await t.create({ columns: COLUMNS, partitionBy: ["p"], properties: WIDENING });
  const file = newFile(base, "f", {
    partition: [3],
    metrics: { a: { lower: 1, upper: 2 }, "s.x": { lower: 5, upper: 6 } },
  });
  const type = { kind: "decimal", precision: 12, scale: 2 };
  const schema = [
    column("new", "int"),
    ...base.configuration.schema.map((it) => (it.name === "s" ? it : { ...it, type })),
  ];
  const altered = t.format.alter(base, { schema });
  expect(fieldOf(altered, "s.x").id).toBe(fieldOf(base, "s.x").id);
  await t.commit(altered, { added: [file] });
  const { stats, partitionValues } = find(await t.read(1), "add");
  expect(partitionValues).toEqual({ p: "3" });
  expect(JSON.parse(stats).maxValues).toEqual({ s: { x: 6 } });
});

test("in-commit timestamps record the version that they start at, after a rebase", async () => {
  const t = lake();
  const base = await t.create();
  const dated = t.format.alter(base, { properties: { "delta.enableInCommitTimestamps": "true" } });
  const prepared = await t.format.prepare(dated, change({ operation: "alter" }));
  const head = await t.append(base, "rival");
  const { state } = await prepared.attempt(head);
  expect(state.timestamp).toBe(head.timestamp + 1);
  expect(state.configuration.properties).toMatchObject({
    "delta.inCommitTimestampEnablementVersion": "2",
    "delta.inCommitTimestampEnablementTimestamp": String(state.timestamp),
  });
});
