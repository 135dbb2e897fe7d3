import { expect, test, vi } from "vitest";
import { add, change, column, filesOf, lake, metaData, namesOf, newFile, protocol, remove } from "../support.js";

test("a slow writer does not replace a commit", async () => {
  const t = lake();
  const base = await t.create();
  await t.append(base, "winner");
  expect(await t.attempt(base, { added: [newFile(base, "loser")] })).toEqual({ outcome: "lost" });
  expect(await namesOf(await t.open().load())).toEqual(["winner"]);
});

test("a writer whose head was cleaned up writes nothing, and its handle finds the real head", async () => {
  const t = lake();
  const base = await t.create();
  const stale = t.open();
  await stale.load();
  await t.append(base, ..."abcdefghij");
  await t.deleteCommits(10);
  expect(await t.attempt(base)).toEqual({ outcome: "lost" });
  expect(await t.attempt(t.draft())).toEqual({ outcome: "lost" });
  expect(await t.store.stat(t.at(1))).toBeUndefined();
  const head = await stale.load();
  expect(head.version).toBe(10);
  expect(await stale.commitsBetween(base, head)).toBeUndefined();
});

test("a commit into a place that was cleaned up meanwhile is not acknowledged", async () => {
  const t = lake();
  const base = await t.create();
  vi.spyOn(t.store, "create").mockImplementationOnce(async (location, bytes) => {
    await t.append(base, ..."abcdefghij");
    await t.deleteCommits(10);
    return t.store.create(location, bytes);
  });
  await expect(t.attempt(base)).rejects.toMatchObject({ code: "COMMIT_UNKNOWN" });
});

test("a checkpoint that fails does not fail its commit", async () => {
  const t = lake();
  const base = await t.create({ properties: { "delta.checkpointInterval": "1" } });
  const put = t.store.put.bind(t.store);
  t.store.put = (location, bytes) => (location.endsWith(".json") ? put(location, bytes) : Promise.reject(new Error()));
  expect(await namesOf(await t.append(base, "a"))).toEqual(["a"]);
});

test("refreshing a shared handle in the middle of commits loses nothing and never goes back", async () => {
  const t = lake();
  await t.create();
  const writer = async (name) => {
    for (let done = 0, seen = 0; done < 8;) {
      const head = await t.format.load();
      expect(head.version).toBeGreaterThanOrEqual(seen);
      expect(await filesOf(head)).toHaveLength((seen = head.version));
      if ((await t.attempt(head, { added: [newFile(head, name + done)] })).outcome === "committed") done++;
    }
  };
  await Promise.all([..."abc"].map(writer));
  expect(new Set(await namesOf(await t.open().load())).size).toBe(24);
});

test("a creator finds its own commit from the draft", async () => {
  const t = lake();
  const draft = t.draft();
  await t.commit(draft, { id: "mine", operation: "create" });
  expect(await t.format.commitsBetween(draft, await t.open().load())).toMatchObject([{ version: 0, id: "mine" }]);
});

test("others' commits tell what they added and touched", async () => {
  const t = lake();
  await t.write(0, protocol(), metaData(), add("a"), add("b"));
  const base = await t.format.load();
  const deletionVector = { storageType: "i", pathOrInlineDv: "x", sizeInBytes: 1, cardinality: 1 };
  await t.write(1, add("a", { deletionVector }), remove("a"), { txn: { appId: "app", version: 1 } });
  await t.write(2, remove("b", { dataChange: false }), add("c", { dataChange: false }));
  const commits = await t.format.commitsBetween(base, await t.format.load());
  expect(commits).toMatchObject([
    { added: [], appIds: ["app"], changesRows: true, blind: false, changesConfiguration: false },
    { added: [{ location: "/t/c" }], changesRows: false },
  ]);
  expect((await filesOf(base)).map((file) => commits.map((it) => it.touches(file)))).toEqual([
    [true, false],
    [false, true],
  ]);
  const [withDeletes] = await filesOf(await t.format.load());
  await t.commit(await t.format.load(), { operation: "delete", removed: [withDeletes] });
  expect(await namesOf(await t.open().load())).toEqual(["c"]);
});

test("paths are encoded once, and partition values come from the log", async () => {
  const t = lake();
  const columns = [column("id", "long"), column("x%20x", "string"), column("at", "timestamptz"), column("n", "int")];
  const base = await t.create({ columns, partitionBy: ["x%20x", "at", "n"] });
  const partition = ["A/A +$", -1n, 0];
  await t.commit(base, { added: [newFile(base, "x=A%2FA +/f", { partition })] });
  expect((await t.read(1))[1].add).toMatchObject({
    path: "x=A%252FA%20%2B/f",
    partitionValues: { "x%20x": "A/A +$", at: "1969-12-31T23:59:59.999999Z", n: "0" },
  });
  expect(await filesOf(await t.open().load())).toMatchObject([{ location: "/t/x=A%2FA +/f", partition }]);
  const empty = change({ added: [newFile(base, "f", { partition: ["", 0n, 0] })] });
  await expect(t.format.prepare(base, empty)).rejects.toThrow(/empty value/);
});
