import { walkColumn, type StoredColumn } from "../../engine/parquet/footer/column-tree.js";
import { indexOfColumn } from "../../engine/parquet/footer/match-columns.js";
import type { FileLayout, TableConfiguration } from "../../model/table/configuration.js";
import { findField } from "../../model/types/schema.js";
import { childrenOf, formatType, isStoredId, type Field, type Schema } from "../../model/types/types.js";
import { quoted } from "../../util/errors.js";
import { refusal, type ForeignFile } from "./footers.js";
import { isPromoted, storedType, type Rules } from "./stored-types.js";

export function hasFieldIds({ columns }: ForeignFile): boolean {
  return columns.some((column) => [...walkColumn(column)].some((path) => path.at(-1)!.id !== undefined));
}

/**
 * Returns the file's column for each of the table's fields that it has, by field id. As in a load, that is the column
 * with the same name. Readers match by id or physical name instead, so this throws unless they would choose the same
 * column, and could read its type.
 */
export function matchFields(
  file: ForeignFile,
  { schema, layout }: TableConfiguration,
  rules: Rules,
): Map<number, StoredColumn> {
  const hasIds = hasFieldIds(file);
  // Iceberg's readers use the name mapping only for a file that has no field ids at all.
  const matching: FileLayout = hasIds ? { ...layout, nameMapping: undefined } : layout;
  const matched = new Map<number, StoredColumn>();

  const pair = (field: Field, column: StoredColumn, path: string): void => {
    const type = storedType(column, rules);
    const isSame = column.leaf ? formatType(type) === formatType(field.type) : type.kind === field.type.kind;
    if (!isSame && !isPromoted(type, field.type, rules))
      throw refusal(file, path, `it is ${formatType(type)}, and the table's column is ${formatType(field.type)}`);
    if (hasIds && layout.matchBy === "id" && isStoredId(field.id) && column.id !== field.id) {
      const has = column.id === undefined ? "no field id, though others have one" : `the field id ${column.id}`;
      throw refusal(file, path, `it has ${has}, and the table's column has the id ${field.id}`);
    }
    matched.set(field.id, column);
    if (field.type.kind === "struct") return pairMembers(field.type.fields, column.children, `${path}.`);
    childrenOf(field.type).forEach((child, index) => pair(child, column.children[index]!, `${path}.${child.name}`));
  };

  const pairMembers = (fields: Schema, columns: readonly StoredColumn[], prefix: string): void => {
    for (const column of columns) {
      const [field, path] = [findField(fields, column.name), prefix + column.name];
      if (!field) throw refusal(file, path, "the table has no such column", "Add it to the table first.");
      if (field.name !== column.name) throw refusal(file, path, `the table spells it ${quoted(field.name)}`);
      if (matched.has(field.id)) throw refusal(file, path, "the file has it twice", "");
      pair(field, column, path);
    }
    for (const field of fields) {
      if (columns[indexOfColumn(field, fields, columns, matching)] === matched.get(field.id)) continue;
      throw refusal(file, prefix + field.name, "readers look for it in the table's files under another name or id");
    }
  };

  pairMembers(schema, file.columns, "");
  return matched;
}
