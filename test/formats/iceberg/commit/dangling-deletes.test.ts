import { expect, test } from "vitest";
import { ALL_ROWS } from "../../../../src/model/table/predicate.js";
import { change, names, newFile, newTable } from "../fixture.js";

const filesIn = async (state) => (await state.files(ALL_ROWS)).files;
const deletesIn = async (state) =>
  Object.fromEntries((await filesIn(state)).map((file) => [names([file])[0], names(file.deletes).sort()]));
const keys = (name) => [{ file_path: `/t/${name}`, content: 2, equality_ids: [1] }];

/** `early` applies to a, `late` to a and b, and `stray` to a file that is gone. */
async function withDeletes() {
  const t = await newTable({ added: [newFile("a")] });
  await t.addForeign(keys("early"));
  await t.append("b");
  await t.addForeign(keys("late"));
  const base = await t.addForeign([{ file_path: "/t/stray", content: 1, referenced_data_file: "/t/data/gone" }]);
  const compaction = { operation: "optimize", removed: (await filesIn(base)).slice(0, 1), added: [newFile("c")] };
  return { t, base, compaction };
}

test("a compaction drops the delete files that apply to no file that it leaves", async () => {
  const { t, compaction } = await withDeletes();
  const head = await t.commit(compaction);
  expect(head.parts.snapshot.summary).toMatchObject({ "removed-delete-files": "2", "total-delete-files": "1" });
  expect(await deletesIn(head)).toEqual({ b: ["late"], c: [] });
});

test("it keeps the delete files of a commit that won the race", async () => {
  const { t, base, compaction } = await withDeletes();
  const prepared = await t.format.prepare(base, change(compaction));
  await t.append("d");
  const winner = await t.addForeign(keys("newer"));
  expect(await prepared.attempt(base)).toMatchObject({ outcome: "lost" });
  const { state } = await prepared.attempt(winner);
  expect(state.parts.snapshot.summary).toMatchObject({ "total-delete-files": "2" });
  expect(await deletesIn(state)).toEqual({ b: ["late", "newer"], d: ["newer"], c: [] });
});
