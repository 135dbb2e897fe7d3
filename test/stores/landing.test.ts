import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { adoptTable, createTable, openTable } from "../../src/index.js";
import { fillFolder } from "../support/folders.js";
import { leaf, parquetFile } from "../support/parquet-files.js";
import { FORMATS, idsOf, newTable } from "../support/tables.js";
import { startMinio } from "./support/minio.js";

let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio?.stop());

describe.each(FORMATS)("%s in a bucket", (format) => {
  async function bucket() {
    const { root, storage } = minio;
    const table = await createTable(`${root}/${format}/${crypto.randomUUID()}`, { format, schema: "id long", storage });
    const folder = `${table.location}-files`;
    const put = (name, content) => table.context.store.put(`${folder}/${name}`, Buffer.from(content));
    return { table, folder, put, storage };
  }

  it("adopts a folder, with its INT96 columns", async () => {
    const { folder, put, storage } = await bucket();
    const noon = Buffer.concat([Buffer.alloc(8), Buffer.from(Int32Array.of(2_440_589).buffer)]);
    await put("k=a%2Fb c/0", readFileSync(parquetFile([leaf("id", "int64"), leaf("t", "int96")], [[1n, noon]])));
    await put("k=d/0", readFileSync(parquetFile([leaf("id", "int64")], [[2n]])));
    await adoptTable(folder, { format, storage });
    const table = await openTable(folder, { storage });
    await table.vacuum({ olderThan: 0, force: true });
    expect([await idsOf(table, "k = 'a/b c' AND t = '1970-01-02'"), await idsOf(table)]).toEqual([[1], [1, 2]]);
    await expect(table.addFiles(await fillFolder({ "a.parquet": "SELECT 3 AS id" }))).rejects.toThrow(/same kind/);
  });

  it("loads each object once among rivals, and tells a changed one from one that was uploaded again", async () => {
    const { table, folder, put, storage } = await bucket();
    await Promise.all([1, 2].map((id) => put(`${id}.csv`, `id\n${id}\n`)));
    const load = async (file = folder) =>
      (await openTable(table.location, { storage })).append({ file, onlyNew: true });
    await Promise.all([load(), load(), load()]);
    await Promise.all([put("1.csv", "id\n1\n"), put("2.csv", "id\n7\n"), put("3.csv", "id\n3\n")]);
    expect(await load()).toMatchObject({ rowsInserted: 1, changedFiles: [`${folder}/2.csv`] });
    const named = await load(`${folder.replace("s3:", "s3a:")}/3.csv`);
    expect([named.committed, named.changedFiles, await idsOf(table)]).toEqual([false, [], [1, 2, 3]]);
    const local = await newTable(format, "id long", { storage });
    expect(await local.append({ file: folder, onlyNew: true })).toMatchObject({ rowsInserted: 3 });
  });
});
