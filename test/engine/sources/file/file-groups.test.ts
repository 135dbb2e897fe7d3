import { join } from "node:path";
import { expect, it } from "vitest";
import { createTable, openTable, writeTable } from "../../../../src/index.js";
import { writeAndExplain } from "../../../../src/table/write-table.js";
import { listen } from "../../../support/events.js";
import { range, tempFolder } from "../../../support/tables.js";
import { folderOf, load, ONE_ROW, oneRowFiles } from "../support.js";

/** Enough files to be read as a group. */
const FILES = 20;
const alike = (extension, content) =>
  Object.fromEntries(range(0, FILES).map((id) => [`${String(id).padStart(2, "0")}.${extension}`, content(id)]));

it.each(Object.keys(ONE_ROW))("takes as many queries for 100 %s files as for 20", async (extension) => {
  const { runtime, take } = listen();
  const queries = [];
  for (const count of [FILES, 100]) {
    const root = join(tempFolder(), "t");
    await writeTable(root, { file: folderOf(oneRowFiles(extension, count)) }, { runtime });
    queries.push(take("query").length);
    const rows = await (await openTable(root)).scan().toArray();
    expect(rows.toSorted((a, b) => Number(a.id - b.id))).toEqual(
      range(0, count).map((id) => ({ id: BigInt(id), name: `n${id}`, part: BigInt(id) })),
    );
  }
  expect(queries[1]).toBe(queries[0]);
  expect(queries[0]).toBeGreaterThan(0);
});

const SCHEMA = { id: "short", name: "string", part: "byte" };

it.each([
  ["csv", "part=7/f.csv", "id,name\n1,a\n\n99999,b\n", /Line 4 of .*part=7\/f\.csv, column "id"/],
  ["csv", "part=7/f.csv", "id,name\n1,a\n2,b,c\n", /Line 3 of .*part=7\/f\.csv has more cells/],
  ["csv", "part=700/f.csv", ONE_ROW.csv(1), /Line 2 of .*part=700\/f\.csv.*"part=700" does not fit byte/],
  ["jsonl", "part=7/f.jsonl", '{"id":1}\n{"id":1,"x":2}\n', /Line 2 of .*part=7\/f\.jsonl.*"x"/],
  ["jsonl", "part=7/f.jsonl", '{"id":1}\n{"id":\n', /Line 2 of .*part=7\/f\.jsonl is not valid JSON/],
  ["parquet", "part=7/f.parquet", ONE_ROW.parquet(99999), /Row 1 of .*part=7\/f\.parquet, column "id"/],
  ["parquet", "part=7/f.parquet", ONE_ROW.parquet(1).fill(255, 4, 20), /Cannot read .*part=7\/f\.parquet/],
])("names the one bad %s file of a group (%#)", async (extension, name, content, message) => {
  const folder = folderOf({ ...oneRowFiles(extension, FILES), [name]: content });
  const error = await load(folder, { schema: SCHEMA }).catch((failure) => failure);
  expect(error.message).toMatch(message);
  expect(error.file).toBe(join(folder, name));
});

it("reads each file of a group by its own spellings", async () => {
  const texts = ['"1,5",13/04/2025\n0,"1.250",03/04/2025', "1.5,04/13/2025\n1,1.250,03/04/2025"];
  const files = alike("csv", (id) => `id,n,day\n2,${texts[Number(id === 9)]}\n`);
  const rows = (await load(folderOf(files))).filter(({ id }) => id < 2n);
  expect(rows).toEqual([
    ...range(0, FILES - 1).map(() => ({ id: 0n, n: 1250, day: "2025-04-03" })),
    { id: 1n, n: 1.25, day: "2025-03-04" },
  ]);
  const ambiguous = folderOf({ ...files, "09.csv": "id,n,day\n1,1,03/04/2025\n" });
  await expect(load(ambiguous)).rejects.toThrow(/Line 2 of .*09\.csv.*--date-format/);
});

it("loads a file as often as it is named, and files with no header or other line ends", async () => {
  const folder = folderOf(
    alike("csv", (id) => `${id},a${["\n", "\r\n"][id % 2]}${id},b${["\n", "\r\n"][id % 3] ?? ""}`),
  );
  expect(await load(folder, { header: false })).toHaveLength(2 * FILES);
  expect(await load(Array(FILES).fill(join(folder, "00.csv")), { header: false })).toHaveLength(2 * FILES);
});

it("says which file of a group made a column text", async () => {
  const file = folderOf(alike("csv", (id) => `id\n1\n${id === 9 ? "Total" : id}\n`));
  const { choices } = await writeAndExplain(join(tempFolder(), "t"), { file }, {});
  expect(choices.notes).toEqual([expect.stringMatching(/line 3 of .*09\.csv has "Total"/)]);
});

it("merges, rescues and sets rows aside from many files", async () => {
  const file = folderOf(alike("jsonl", (id) => (id === 9 ? '{"id":9,"n":"x"}\n' : `{"id":${id},"n":1}\n`)));
  const table = await createTable(join(tempFolder(), "t"), { schema: { id: "int", n: "int", extra: "string" } });
  const bad = [];
  const merged = await table.merge({ file }, { on: ["id"], onBadRow: (_, error) => void bad.push(error.file) });
  expect([merged.rowsInserted, bad]).toEqual([FILES - 1, [join(file, "09.jsonl")]]);
  expect(await table.append({ file }, { rescue: "extra" })).toMatchObject({ rowsInserted: FILES });
  expect(await table.scan({ where: "id = 9" }).toArray()).toEqual([{ id: 9, n: null, extra: '{"n":"x"}' }]);
  const others = folderOf(alike("csv", (id) => `id,n\n${100 + id},1\n`));
  expect(await table.merge({ file: others }, { on: ["id"] })).toMatchObject({ rowsInserted: FILES });
});
