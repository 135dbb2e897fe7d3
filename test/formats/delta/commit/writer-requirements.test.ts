import { expect, test } from "vitest";
import { deltaMirror } from "../../../../src/formats/delta/mirror.js";
import { RowMask } from "../../../../src/model/table/row-mask.js";
import { assignIds } from "../../../../src/model/types/schema.js";
import { add, column, field, filesOf, lake, metaData, newFile, protocol, remove } from "../support.js";

const find = (actions, kind) => actions.find((action) => action[kind])[kind];
const set = (t, state, key, value) => t.format.alter(state, { properties: { [key]: value } });
const retype = (t, state, type) => t.format.alter(state, { schema: [{ ...state.configuration.schema[0], type }] });
const listing = (...features) => protocol(3, 7, { readerFeatures: features.slice(0, 1), writerFeatures: features });
const deletionVector = { storageType: "i", pathOrInlineDv: "x", sizeInBytes: 1, cardinality: 1 };

async function restore(t, version) {
  const { state, returning, removed } = await t.format.restore(await t.format.load(), await t.format.load({ version }));
  return t.commit(state, { operation: "restore", removed, restored: { version, files: returning } });
}

test("a table of void columns takes no rows, but can be altered until it does", async () => {
  const t = lake();
  await t.write(0, protocol(), metaData({ fields: [field("v", "void")] }));
  const base = set(t, await t.format.load(), "owner", "me");
  expect(() => base.writeSettings("append")).toThrow(/void/);
  base.writeSettings("alter");
  const mended = await t.commit(retype(t, base, { kind: "long" }), { operation: "alter" });
  expect(mended.writeSettings("append").rules).toEqual([]);
});

test("dropping the last column that files hold is refused", async () => {
  const t = lake();
  const columns = [column("p", "int"), column("v", "void"), column("a", "int")];
  const base = await t.create({ columns, partitionBy: ["p"], properties: { "delta.columnMapping.mode": "name" } });
  expect(() => t.format.alter(base, { schema: base.configuration.schema.slice(0, 2) })).toThrow(/at least one column/);
});

test.each([[["b"]], ["b"]])("a clustering column listed as %j gets statistics", async (listed) => {
  const t = lake();
  const configuration = JSON.stringify({ clusteringColumns: [listed] });
  await t.write(
    0,
    protocol(1, 7, { writerFeatures: ["clustering", "domainMetadata"] }),
    metaData({
      fields: [field("a", "integer"), field("b", "integer")],
      configuration: { "delta.dataSkippingNumIndexedCols": "0" },
    }),
    { domainMetadata: { domain: "delta.clustering", configuration, removed: false } },
  );
  const base = await t.format.load();
  const bounds = { lower: 1, upper: 2 };
  await t.commit(base, { added: [newFile(base, "f", { metrics: { a: bounds, b: bounds } })] });
  expect(JSON.parse(find(await t.read(1), "add").stats).minValues).toEqual({ b: 1 });
});

test.each([
  ["integer", { kind: "long" }, true],
  ["float", { kind: "double" }, true],
  ["decimal(5,2)", { kind: "decimal", precision: 9, scale: 2 }, true],
  ["decimal(5,2)", { kind: "decimal", precision: 9, scale: 3 }, false],
  ["integer", { kind: "decimal", precision: 12, scale: 0 }, false],
  ["integer", { kind: "double" }, false],
  ["date", { kind: "timestamp" }, false],
])("with icebergCompatV2 listed but off, widening %s to %j is allowed: %s", async (from, to, allowed) => {
  const t = lake();
  const table = metaData({ fields: [field("a", from)], configuration: { "delta.enableTypeWidening": "true" } });
  await t.write(0, listing("typeWidening", "icebergCompatV2"), table);
  const base = await t.format.load();
  if (allowed) expect(retype(t, base, to).configuration.schema[0].type).toEqual(to);
  else expect(() => retype(t, base, to)).toThrow(/icebergCompatV2/);
});

test("widening needs the feature itself, which setting its property adds to a table with the preview", async () => {
  const t = lake();
  const table = metaData({ fields: [field("a", "integer")], configuration: { "delta.enableTypeWidening": "true" } });
  await t.write(0, listing("typeWidening-preview"), table);
  const base = await t.format.load();
  expect(() => retype(t, base, { kind: "long" })).toThrow(/delta.enableTypeWidening=true/);
  const widened = retype(t, set(t, base, "delta.enableTypeWidening", "true"), { kind: "long" });
  expect(widened.protocol.features).toContain("typeWidening");
});

test("icebergCompatV2 brings column mapping into the protocol", () => {
  const { protocol } = lake().draft({ properties: { "delta.feature.icebergCompatV2": "supported" } });
  expect(protocol).toEqual({ version: "reader 2, writer 7", features: ["columnMapping", "icebergCompatV2"] });
});

test("a page format that does not exist is refused", () => {
  const draft = (version) => lake().draft({ properties: { "delta.parquet.format.version": version } });
  expect(draft("2.12.0").version).toBe(-1);
  expect(() => draft("3")).toThrow(/delta.parquet.format.version/);
});

test("in-commit timestamps that go off and on within a commit keep the version that they began at", async () => {
  const [t, key] = [lake(), "delta.enableInCommitTimestamps"];
  const dated = await t.commit(set(t, await t.create(), key, "true"));
  const again = await t.commit(set(t, set(t, dated, key, "false"), key, "true"));
  expect(again.configuration.properties).toEqual(dated.configuration.properties);
  expect((await t.open().load({ version: 0 })).version).toBe(0);
  const undated = await t.commit(set(t, again, key, "false"));
  expect(Object.keys(undated.configuration.properties).join()).not.toContain("Enablement");
});

test("a commit that changes rows cannot switch the change feed, or end with deletion vectors off", async () => {
  const [t, feed, vectors] = [lake(), "delta.enableChangeDataFeed", "delta.enableDeletionVectors"];
  const base = await t.append(await t.create({ properties: { [vectors]: "true" } }), "a");
  const [file] = await filesOf(base);
  const withDeletes = [{ file, allDeleted: RowMask.of([0]), newlyDeleted: RowMask.of([0]) }];
  await expect(t.commit(set(t, base, vectors, "false"), { withDeletes })).rejects.toThrow(vectors);
  const rewrite = { removed: [file], added: [newFile(base, "b")] };
  await expect(t.commit(set(t, base, feed, "true"), rewrite)).rejects.toThrow(feed);
  const fed = await t.commit(set(t, base, feed, "true"), { added: [newFile(base, "c")] });
  const gapped = set(t, set(t, fed, feed, "false"), feed, "true");
  await expect(t.commit(gapped, { ...rewrite, changeFiles: [newFile(base, "d")] })).rejects.toThrow(feed);
});

test.each(["is still there", "is gone"])(
  "a restored file keeps the row ids that its path, which %s, was given later",
  async (fate) => {
    const t = lake();
    const stats = '{"numRecords":2}';
    const ids = { baseRowId: 40, defaultRowCommitVersion: 1 };
    const mark = { domain: "delta.rowTracking", configuration: '{"rowIdHighWaterMark":41}', removed: false };
    await t.write(0, protocol(), metaData(), add("a", { stats }));
    const features = listing("deletionVectors", "rowTracking", "domainMetadata");
    await t.write(1, features, { domainMetadata: mark }, remove("a"), add("a", { stats, deletionVector, ...ids }));
    await t.write(2, fate === "is gone" ? remove("a", { deletionVector, ...ids }) : { commitInfo: {} });
    await t.store.put("/t/a", new Uint8Array(1));
    await restore(t, 0);
    expect(find(await t.read(3), "add")).toMatchObject(ids);
  },
);

test("a file with a deletion vector is not restored without its row count", async () => {
  const t = lake();
  await t.write(0, listing("deletionVectors"), metaData(), add("a", { deletionVector }));
  await t.write(1, remove("a", { deletionVector }));
  await expect(restore(t, 0)).rejects.toThrow(/row count/);
});

test("metadata is written with the required fields that its last writer left out", async () => {
  const t = lake();
  await t.write(0, protocol(), metaData({ format: { provider: "parquet" }, partitionColumns: undefined }));
  await t.write(1, add("a"));
  await restore(t, 0);
  expect(find(await t.read(2), "metaData")).toEqual(metaData().metaData);
});

test("a mirror that gets deletion vectors enables them", async () => {
  const t = lake();
  const configuration = {
    schema: assignIds([column("id", "long")]),
    mapping: "none",
    partitioning: [],
    widened: new Map(),
  };
  const file = { location: "/a", size: 1, rows: 2, partition: [], metrics: new Map(), allDeleted: RowMask.of([0]) };
  const change = { id: "id", configuration, properties: {}, added: [file], removed: [], withDeletes: [] };
  await deltaMirror.publish({ ...t.context, format: t.format }, undefined, change);
  expect(find(await t.read(0), "metaData").configuration).toEqual({ "delta.enableDeletionVectors": "true" });
});

test("a sidecar that no checkpoint names stays until it was a day old at midnight", async () => {
  const t = lake();
  await t.create();
  t.clock.now = Date.parse("2030-01-01T06:00Z");
  await t.write("/t/_delta_log/_sidecars/a.parquet", {});
  const expired = async (time) => {
    t.clock.now = Date.parse(time);
    return (await t.format.cleanup.planExpiry({ force: false })).files;
  };
  expect(await expired("2030-01-02T23:00Z")).toEqual([]);
  expect(await expired("2030-01-03T01:00Z")).toEqual(["/t/_delta_log/_sidecars/a.parquet"]);
});

test("rows that may have moved while row tracking was off are not said to be preserved", async () => {
  const [t, key] = [lake(), "delta.enableRowTracking"];
  const base = await t.append(await t.create({ properties: { [key]: "true" } }), "a");
  const rewrite = { operation: "transaction", removed: await filesOf(base), added: [newFile(base, "b")] };
  await t.commit(set(t, set(t, base, key, "false"), key, "true"), rewrite);
  expect(find(await t.read(2), "commitInfo").tags).toEqual({ "delta.rowTracking.preserved": "false" });
});
