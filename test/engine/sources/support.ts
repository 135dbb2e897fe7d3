import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { openTable, writeTable } from "../../../src/index.js";
import { formatType } from "../../../src/model/types/types.js";
import { FileSource } from "../../../src/engine/sources/file-source.js";
import { tempFolder } from "../../support/tables.js";
import { engine } from "../../support/runtime.js";

export function fileOf(name, content) {
  const path = join(tempFolder(), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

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

export async function typesOf(file) {
  const source = new FileSource({ file }, { engine });
  const fields = await source.inferSchema().finally(() => source.dispose());
  return Object.fromEntries(fields.map((field) => [field.name, formatType(field.type)]));
}
