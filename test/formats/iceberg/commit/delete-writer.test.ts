import { expect, test } from "vitest";
import { ALL_ROWS } from "../../../../src/model/table/predicate.js";
import { RowMask } from "../../../../src/model/table/row-mask.js";
import { change, newFile, newTable } from "../fixture.js";

const filesOf = async (state) => (await state.files(ALL_ROWS)).files;
const mask = (file, ...positions) => ({
  withDeletes: [{ file, allDeleted: RowMask.of(positions), newlyDeleted: RowMask.of(positions) }],
});

test.each(["2", "3"])("in version %s a file has one mask, which goes with it", async (version) => {
  const t = await newTable({ properties: { "format-version": version }, added: [newFile("a"), newFile("b")] });
  const first = await t.commit(mask((await filesOf(await t.format.load()))[0], 1));
  const [a, b] = await filesOf(first);
  const [mine, late] = [
    await t.format.prepare(first, change(mask(a, 1, 2))),
    await t.format.prepare(first, change(mask(a, 1, 3))),
  ];
  const { state } = await mine.attempt(await t.append("c"));
  await expect(late.attempt(state)).rejects.toThrow(/Another writer has deleted rows/);
  await late.abandon();
  expect(await t.store.list("/t/data")).toHaveLength(2);
  expect(state.parts.snapshot.summary).toMatchObject({
    operation: "delete",
    "total-delete-files": "1",
    "total-position-deletes": "2",
  });
  const [, commit] = await t.format.commitsBetween(first, state);
  expect([commit.touches(a), commit.touches(b)]).toEqual([true, false]);
  const last = await t.commit({ removed: (await filesOf(state)).slice(0, 1) });
  expect(last.parts.snapshot.summary).toMatchObject({ "total-delete-files": "0", "total-data-files": "2" });
});

test("row ids that a rival gave out after an upgrade outlast a rebase", async () => {
  const t = await newTable({ added: [newFile("a"), newFile("b")] });
  await t.edit((metadata) => Object.assign(metadata, { "format-version": 3, "next-row-id": 0 }));
  const base = await t.format.load();
  const commit = await t.format.prepare(
    base,
    change({ removed: (await filesOf(base)).slice(0, 1), added: [newFile("d")] }),
  );
  const head = await t.append("c");
  expect((await commit.attempt(base)).outcome).toBe("lost");
  const ids = async (state) => (await filesOf(state)).map((file) => file.lineage.firstRowId);
  expect(await ids(head)).toEqual([10n, 20n, 0n]);
  expect(await ids((await commit.attempt(head)).state)).toEqual([20n, 0n, 30n]);
});
