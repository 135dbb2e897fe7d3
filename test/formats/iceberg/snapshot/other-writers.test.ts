import { expect, test } from "vitest";
import { IcebergFormat } from "../../../../src/formats/iceberg/table-format.js";
import { parsePartitioning } from "../../../../src/model/table/partitioning.js";
import { ALL_ROWS } from "../../../../src/model/table/predicate.js";
import { systemEnvironment } from "../../../../src/storage/system-environment.js";
import { ID, NAME, newFile, newTable } from "../fixture.js";

test("a tag on an old table leaves a main branch, and metadata that is valid in version 1", async () => {
  const t = await newTable({ added: [newFile("a")] });
  await t.edit((metadata) => {
    metadata["format-version"] = 1;
    for (const key of ["refs", "sort-orders", "default-sort-order-id", "last-sequence-number"]) delete metadata[key];
    delete metadata.snapshots[0]["sequence-number"];
  });
  const head = await t.format.load();
  await t.format.refs.prepare({ kind: "create", type: "tag", name: "a", retention: {} }, "id").attempt(head);
  const json = await t.json();
  expect(json).toMatchObject({
    refs: { main: { type: "branch", "snapshot-id": head.snapshotId }, a: { type: "tag" } },
    "sort-orders": [{ "order-id": 0, fields: [] }],
    "default-sort-order-id": 0,
  });
  expect(json).not.toHaveProperty("last-sequence-number");
  expect((await t.format.refs.list()).map(({ name }) => name)).toEqual(["main", "a"]);
});

test("no row is written under a sequence number that older deletes would cover", async () => {
  const t = await newTable({ added: [newFile("a")] });
  await t.addForeign([{ file_path: "/t/keys", content: 2, equality_ids: [1] }]);
  await t.edit((metadata) => delete metadata["last-sequence-number"]);
  await expect(t.append("b")).rejects.toThrow(/v3.metadata.json is damaged: .* past last-sequence-number/);
});

test("a deletion vector that names no data file is not applied to every file", async () => {
  const t = await newTable({ added: [newFile("a"), newFile("b")] });
  const vector = { content: 1, file_format: "puffin", content_offset: 4, content_size_in_bytes: 40 };
  const head = await t.addForeign([{ file_path: "/t/vector", ...vector }]);
  await expect(head.files(ALL_ROWS)).rejects.toThrow(/m2.avro is damaged: a deletion vector names no data file/);
});

test("two partition fields that version 1 gave one id get two in a spec that has both", async () => {
  const t = await newTable({ partitionBy: ["id"] });
  await t.edit((metadata) => {
    const field = { name: "name", transform: "identity", "source-id": 2, "field-id": 1000 };
    metadata["partition-specs"].push({ "spec-id": 1, fields: [field] });
  });
  const partitioning = parsePartitioning(["id", "name"], [ID, NAME]);
  const { spec } = t.format.alter(await t.format.load(), { partitioning }).configuration;
  expect(spec.json.fields.map((field) => field["field-id"])).toEqual([1000, 1001]);
});

test("an expiry keeps a statistics file that a retained snapshot shares", async () => {
  const t = await newTable({ added: [newFile("a")] });
  await t.append("b");
  await t.edit((metadata) => {
    const [old, current] = metadata.snapshots.map((snapshot) => snapshot["snapshot-id"]);
    const entry = (id, name) => ({ "snapshot-id": id, "statistics-path": `/t/metadata/${name}.stats` });
    metadata.statistics = [entry(old, "shared"), entry(current, "shared")];
    metadata["partition-statistics"] = [entry(old, "own")];
  });
  t.clock.now += 1000;
  const released = await (await t.format.cleanup.planExpiry({ olderThan: 0 })).released();
  expect([...released].filter((location) => location.endsWith(".stats"))).toEqual(["/t/metadata/own.stats"]);
});

test("a vacuum spares the metadata files that a catalog keeps outside the metadata folder", async () => {
  const t = await newTable({ added: [newFile("a")] });
  const [earlier, location] = [0, 1].map((number) => `/t/meta/0000${number}-a.metadata.json`);
  const { metadata } = (await t.format.load()).parts.source;
  const version = { location, metadata: { ...metadata, "metadata-log": [{ "metadata-file": earlier }] } };
  const catalog = { hasExternalPointer: true, serviceWritesMetadata: true, load: async () => version };
  const spared = [];
  const { cleanup } = new IcebergFormat("/t", catalog, { store: t.store, environment: systemEnvironment });
  await cleanup.visitReachableFiles(0, (file) => spared.push(file));
  expect(spared).toEqual(expect.arrayContaining([earlier, location]));
});
