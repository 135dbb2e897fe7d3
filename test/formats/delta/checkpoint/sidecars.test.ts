import { expect, test } from "vitest";
import { lake, metaData, namesOf, protocol } from "../support.js";

test("a sidecar of another size than its checkpoint records is refused", async () => {
  const donor = lake();
  await donor.append(await donor.create({ properties: { "delta.checkpointInterval": "1" } }), "a", "b");
  const [older, newer] = await Promise.all([1, 2].map((it) => donor.store.read(donor.at(it, "checkpoint.parquet"))));

  const t = lake();
  const sidecar = "/t/_delta_log/_sidecars/s.parquet";
  await t.write(
    t.at(5, "checkpoint.00000000-0000-0000-0000-000000000000.json"),
    protocol(3, 7, { readerFeatures: ["v2Checkpoint"], writerFeatures: ["v2Checkpoint"] }),
    metaData(),
    { sidecar: { path: "s.parquet", sizeInBytes: newer.length } },
  );
  await t.store.put(sidecar, newer);
  expect(await namesOf(await t.open().load())).toEqual(["a", "b"]);
  await t.store.put(sidecar, older);
  await expect(namesOf(await t.open().load())).rejects.toThrow(/s\.parquet is damaged: it has \d+ bytes, but/);
});
