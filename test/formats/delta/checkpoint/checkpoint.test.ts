import { parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { fromUtf8 } from "../../../../src/util/bytes.js";
import {
  add,
  column,
  expectMutationsHandled,
  fieldOf,
  filesOf,
  lake,
  metaData,
  namesOf,
  newFile,
  protocol,
  remove,
} from "../support.js";
import { runsOf, seedOf } from "../../../support/seeds.js";

const CHECKPOINT = "checkpoint.parquet";
const names = [..."abcdefghijk"];

test("a checkpoint from a handle that never read the files keeps all that is in force", async () => {
  const t = lake();
  const domainMetadata = { domain: "d", configuration: "{}", removed: false };
  const txn = { appId: "app", version: 7 };
  const table = metaData({ configuration: { "delta.checkpointInterval": "2" } });
  await t.write(0, protocol(), table, add("kept", { baseRowId: 5, tags: { k: "v" } }), add("recent"), add("expired"));
  const removals = [remove("recent", { deletionTimestamp: t.clock.now }), remove("expired", { deletionTimestamp: 1 })];
  await t.write(1, ...removals, { txn }, { domainMetadata });
  await t.append(await t.format.load(), "new");
  await t.deleteCommits(3);

  const state = await t.open().load();
  expect(await namesOf(state)).toEqual(["kept", "new"]);
  expect(await state.appVersion("app")).toBe(7);
  const rows = await parquetReadObjects({ file: (await t.store.read(t.at(2, CHECKPOINT))).buffer });
  expect(rows.flatMap((row) => row.remove?.path ?? [])).toEqual(["recent"]);
  expect(rows.flatMap((row) => row.domainMetadata ?? [])).toEqual([domainMetadata]);
  expect(rows.find((row) => row.add).add).toMatchObject({ baseRowId: 5n, tags: { k: "v" } });
  const hint = JSON.parse(fromUtf8(await t.store.read("/t/_delta_log/_last_checkpoint")));
  expect(hint).toMatchObject({ version: 2, size: rows.length, numOfAddFiles: 2 });
});

test("a hint that points at a deleted checkpoint, or a damaged checkpoint, does not hide the newest version", async () => {
  const t = lake();
  await t.append(await t.create(), ...names);
  const loaded = await t.open().load();
  await t.store.delete(t.at(10, CHECKPOINT));
  expect(await namesOf(loaded)).toEqual(names);
  expect(await namesOf(await t.open().load())).toEqual(names);
  await t.store.put(t.at(10, CHECKPOINT), new Uint8Array(20));
  expect(await namesOf(await t.open().load())).toEqual(names);
  await t.deleteCommits(10);
  await expect(t.open().load()).rejects.toThrow(/10\.checkpoint\.parquet is damaged/);
});

test("a version before a truncated log names the oldest one", async () => {
  const t = lake();
  await t.append(await t.create({ properties: { "delta.checkpointPolicy": "v2" } }), ...names);
  await t.deleteCommits(10);
  await expect(t.open().load({ version: 9 })).rejects.toThrow(/oldest version is 10 and the newest is 11/);
});

test("statistics kept only as structs stay exact", async () => {
  const t = lake();
  const base = await t.create({
    columns: [column("d", { kind: "decimal", precision: 30, scale: 2 }), column("__proto__", "int")],
    partitionBy: ["__proto__"],
    properties: {
      "delta.checkpointInterval": "1",
      "delta.checkpoint.writeStatsAsStruct": "true",
      "delta.checkpoint.writeStatsAsJson": "false",
    },
  });
  const d = { lower: -(10n ** 29n) + 1n, upper: 10n ** 29n - 1n };
  await t.commit(base, { added: [newFile(base, "a", { partition: [4], metrics: { d } })] });
  await t.deleteCommits(2);
  const [file] = await filesOf(await t.open().load());
  expect(file.partition).toEqual([4]);
  expect(file.statistics(fieldOf(base, "d"))).toMatchObject({ ...d, mayHaveNull: false });
});

test("a table too large to cache is filtered through several row groups", async () => {
  const t = lake();
  const base = await t.create({ properties: { "delta.checkpointInterval": "1" } });
  const file = (i) => newFile(base, `f${i}`, { metrics: { id: { lower: BigInt(i), upper: BigInt(i) } } });
  await t.commit(base, { added: Array.from({ length: 21_000 }, (_, i) => file(i)) });
  await t.deleteCommits(2);
  const plan = await (await t.open().load()).files({ op: "=", field: fieldOf(base, "id"), value: 20_500n });
  expect(plan).toMatchObject({ files: [{ location: "/t/f20500" }], skipped: 20_999 });
});

test("a checkpoint with a column that has no name is damaged", async () => {
  const t = lake();
  await t.append(await t.create(), ...names);
  await t.deleteCommits(10);
  const good = await t.store.read(t.at(10, CHECKPOINT));
  // In Thrift, a field's header comes before the length of its text. This header then names another field.
  const header = Buffer.from(good).indexOf("\x04path") - 1;
  await t.store.put(t.at(10, CHECKPOINT), good.with(header, good[header] ^ 0x40));
  await expect(t.open().load().then(filesOf)).rejects.toMatchObject({
    code: "CORRUPT_TABLE",
    message: expect.stringContaining("a column of its schema has no name"),
  });
});

test("a mutated checkpoint loads or gets one of Varve's errors", async () => {
  const t = lake();
  await t.append(await t.create(), ...names);
  await t.deleteCommits(10);
  await expectMutationsHandled(t, t.at(10, CHECKPOINT), { seed: seedOf(3), rounds: runsOf(200), byteValues: 256 });
});
