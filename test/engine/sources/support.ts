import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parquetWriteBuffer } from "hyparquet-writer";
import { openTable, writeTable } from "../../../src/index.js";
import { formatType } from "../../../src/model/types/types.js";
import { FileSource } from "../../../src/engine/sources/file-source.js";
import { LocalStore } from "../../../src/storage/local-store.js";
import { range, tempFolder } from "../../support/tables.js";
import { engine } from "../../support/runtime.js";

export function fileOf(name, content) {
  const path = join(tempFolder(), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** A folder that has these files, by their paths in it. */
export function folderOf(files) {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The content of a file with one row, `{ id, name }`, in each format. */
export const ONE_ROW = {
  csv: (id) => `id,name\n${id},n${id}\n`,
  jsonl: (id) => `{"id":${id},"name":"n${id}"}\n`,
  parquet: (id) => {
    const columnData = [
      { name: "id", data: [BigInt(id)], type: "INT64" },
      { name: "name", data: [`n${id}`], type: "STRING" },
    ];
    return Buffer.from(parquetWriteBuffer({ columnData }));
  },
};

/** Files of one row each, by their paths. The one with the id 7 is in the folder `part=7`. */
export const oneRowFiles = (extension, count) =>
  Object.fromEntries(range(0, count).map((id) => [`part=${id}/f.${extension}`, ONE_ROW[extension](id)]));

/** The rows of a new table made from the files, ordered by the number in their first column. */
export async function load(file, { schema, ...options }: Record<string, unknown> = {}) {
  const root = join(tempFolder(), "table");
  await writeTable(root, { file, ...options }, { schema });
  const rows = await (await openTable(root, { timestamps: "string" })).scan().toArray();
  const first = (row) => Number(Object.values(row)[0]);
  return rows.toSorted((a, b) => first(a) - first(b));
}

export const loadText = (name, content, options?) => load(fileOf(name, content), options);

/** The values that the cells of a column `v` become. */
export async function column(cells, { type, ...options }: Record<string, unknown> = {}) {
  const text = `id\tv\n${cells.map((cell, id) => `${id}\t${cell}\n`).join("")}`;
  const rows = await loadText("a.tsv", text, { schema: type && { id: "long", v: type }, ...options });
  return rows.map((row) => row.v);
}

export const localSource = (file) => new FileSource({ file }, { engine, openStore: () => new LocalStore() });

export async function typesOf(file) {
  const source = localSource(file);
  const fields = await source.inferSchema().finally(() => source.dispose());
  return Object.fromEntries(fields.map((field) => [field.name, formatType(field.type)]));
}
