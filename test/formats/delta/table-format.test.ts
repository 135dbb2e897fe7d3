import { expect, test, vi } from "vitest";
import { deltaUpkeep } from "../../../src/formats/delta/maintenance/upkeep.js";
import { toUtf8 } from "../../../src/util/bytes.js";
import { add, expectMutationsHandled, field, filesOf, lake, metaData, namesOf, protocol, remove } from "./support.js";
import { runsOf, seedOf } from "../../support/seeds.js";

const historyOf = async (format) => {
  const commits = [];
  for await (const commit of format.history()) commits.push(commit);
  return commits;
};

test("a warm handle follows new commits without listing, and notices a gap", async () => {
  const t = lake();
  await t.create();
  const list = vi.spyOn(t.store, "list");
  await t.write(1, add("a"), { unheardOf: {} });
  expect(await namesOf(await t.format.load())).toEqual(["a"]);
  expect(list).not.toHaveBeenCalled();
  await t.write(3, add("c"));
  await expect(t.format.load()).rejects.toThrow(/gap at version 2/);
});

test("a table made anew in the same folder is not mixed with the old one", async () => {
  const t = lake();
  await t.write(0, metaData({ id: "old" }), protocol(), add("old"));
  await filesOf(await t.format.load());
  await t.write(0, metaData({ id: "new" }), protocol(), add("new"));
  await t.write(1, add("more"));
  expect(await namesOf(await t.format.load())).toEqual(["new", "more"]);
});

test("a compaction stands in for missing commits, even unreconciled", async () => {
  const t = lake();
  await t.write(0, protocol(), metaData(), add("a"));
  await t.write(t.at(1, `${"2".padStart(20, "0")}.compacted.json`), remove("b"), add("c"), add("b"));
  await t.write(3, add("file:///else/a%20b+"));
  expect(await namesOf(await t.format.load())).toEqual(["a", "c", "/else/a b+"]);
});

test("time travel, history and states agree when the clock goes back", async () => {
  const t = lake();
  t.clock.now = 1000;
  let state = await t.create();
  for (t.clock.now of [2000, 1500, 3000]) state = await t.append(state, `f${t.clock.now}`);
  const format = t.open();
  expect((await historyOf(format)).map(({ timestamp }) => timestamp)).toEqual([3000, 2001, 2000, 1000]);
  expect(await format.load({ timestamp: 2000 })).toMatchObject({ version: 1, timestamp: 2000 });
  expect(await format.load({ timestamp: 2999 })).toMatchObject({ version: 2, timestamp: 2001 });
  await expect(format.load({ timestamp: 999 })).rejects.toThrow(/oldest version is 0/);
  await expect(format.load({ ref: "main" })).rejects.toThrow(/no branches/);
});

test("copying a table with in-commit timestamps changes no answer", async () => {
  const t = lake();
  const start = t.clock.now;
  await t.append(await t.create({ properties: { "delta.enableInCommitTimestamps": "true" } }), "a", "b");
  t.clock.now += 1e9;
  for (const version of [2, 1, 0]) await t.store.put(t.at(version), await t.store.read(t.at(version)));
  expect(await t.open().load({ timestamp: start + 1 })).toMatchObject({ version: 1, timestamp: start + 1 });
});

test("the history gives back what a change recorded", async () => {
  const t = lake();
  const rows = { inserted: 0, updated: 0, deleted: 5 };
  await t.commit(await t.create(), { id: "id", operation: "delete", filter: "id < 5", rows });
  expect(await historyOf(t.open())).toMatchObject([
    { operation: "delete", commitId: "id", filter: "id < 5", rowsDeleted: 5 },
    { operation: "create" },
  ]);
});

test("an inline deletion vector is decoded", async () => {
  const t = lake();
  const pathOrInlineDv = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg2lj-7";
  const deletionVector = { storageType: "i", pathOrInlineDv, sizeInBytes: 34, cardinality: 1 };
  await t.write(0, protocol(), metaData(), add("a", { deletionVector }));
  const [file] = await filesOf(await t.format.load());
  expect([...(await file.deletes[0].load())]).toEqual([7]);
});

test("a schema nested thousands deep, and an empty commit, are refused with the file's name", async () => {
  const t = lake();
  const type = `${'{"type":"array","elementType":'.repeat(5000)}"long"${"}".repeat(5000)}`;
  await t.write(0, protocol(), metaData({ schemaString: `{"fields":[{"name":"a","type":${type}}]}` }));
  await expect(t.open().load()).rejects.toThrow(/0\.json.*nested deeper/);
  await t.store.put(t.at(0), toUtf8(""));
  await expect(t.open().load()).rejects.toThrow(/0\.json.*empty/);
});

test("a mutated commit loads or gets one of Varve's errors", async () => {
  const t = lake();
  const fields = [field("id", "long"), field("p", "date")];
  const file = add("a%20b", { partitionValues: { p: "2020-01-01" }, stats: '{"numRecords":1}' });
  await t.write(0, protocol(), metaData({ fields, partitionColumns: ["p"] }), file);
  await expectMutationsHandled(t, t.at(0), { seed: seedOf(2), rounds: runsOf(1000), byteValues: 128 });
});

test("a commit under a freed name is no version, even after a checkpoint that cleanup left", async () => {
  const t = lake();
  await t.append(await t.create({ properties: { "delta.checkpointInterval": "2" } }), "a", "b", "c", "d", "e");
  await t.deleteCommits(3);
  expect(await namesOf(await t.open().load({ version: 3 }))).toEqual(["a", "b", "c"]);

  await t.deleteCommits(4);
  t.clock.now += 1000;
  await t.write(3, add("stray"));
  await expect(t.open().load({ version: 3 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  expect(await namesOf(await t.open().load({ version: 2 }))).toEqual(["a", "b"]);
  expect(await namesOf(await t.open().load())).toEqual(["a", "b", "c", "d", "e"]);
});

test("a load whose newest version expires after the listing gives the version that is newest then", async () => {
  const t = lake();
  const listed = await t.append(await t.create(), "a", "b");
  const list = t.store.list.bind(t.store);
  t.store.list = async (...args) => {
    const names = await list(...args);
    t.store.list = list;
    await t.append(listed, ..."cdefghijk");
    await t.deleteCommits(10);
    return names;
  };
  expect((await t.open().load()).version).toBe(11);
});

test("the history has no known start if the first commit expires after the listing", async () => {
  const t = lake();
  const newest = await t.append(await t.create(), ..."abcdefghijk");
  const list = t.store.list.bind(t.store);
  t.store.list = async (...args) => {
    const names = await list(...args);
    t.store.list = list;
    await t.deleteCommits(10);
    return names;
  };
  expect(await deltaUpkeep.historySpan(newest)).toEqual({ startedAt: undefined, changedAt: newest.timestamp });
});

test("a load outlasts expiries that each delete the newest commit just after it was read", async () => {
  const t = lake();
  let newest = await t.append(await t.create(), "a");
  const stat = t.store.stat.bind(t.store);
  const overtaking = async (location) => {
    if (newest.version < 21 && location.endsWith(`0${newest.version}.json`)) {
      t.store.stat = stat;
      newest = await t.append(newest, ...Array.from("abcdefghij", (name) => name + newest.version));
      await t.deleteCommits(newest.version - 1);
      t.store.stat = overtaking;
    }
    return stat(location);
  };
  t.store.stat = overtaking;
  expect((await t.open().load()).version).toBe(21);
});
