import { closeSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from "node:fs";
import { encodeFooter, readEditableFooter, type EditableFooter } from "../../../parquet/editable-footer.js";
import { leafPaths, schemaTree } from "../../../parquet/schema-tree.js";
import { markSpatial, type SpatialLabel } from "../../../parquet/spatial-columns.js";

/** The name, field id and annotations to give to one element of a Parquet schema. */
export interface Label extends SpatialLabel {
  readonly name: string;
  readonly field_id?: number;
  readonly converted_type?: string;
}

/** The logical types of lists and maps, by converted type. DuckDB writes only the latter, which Daft does not accept. */
const GROUP_TYPES: Readonly<Record<string, object | undefined>> = { MAP: { field_2: {} }, LIST: { field_3: {} } };

/**
 * Gives the columns of a file that DuckDB wrote their names, field ids and group types, and returns the file's new size.
 * `labels` is a Parquet schema of the same shape. DuckDB cannot write an empty name, or two that differ only in case, and
 * renaming nested members in SQL would rebuild every value.
 */
export function labelColumns(path: string, labels: readonly Label[]): number {
  return editFooter(path, (footer) => {
    const elements = footer.field_2;
    const isAlike = labels.every((label, index) => (label.num_children ?? 0) === (elements[index]?.field_5 ?? 0));
    if (!isAlike) throw new Error(`${path} was not written with the columns that were asked for.`);
    markSpatial(footer, labels);
    footer.field_2 = elements.map((element, index) => {
      if (index === 0) return element;
      const { name, field_id, converted_type = "" } = labels[index]!;
      const logicalType = GROUP_TYPES[converted_type] ?? element.field_10;
      return inFieldOrder({ ...element, field_4: name, field_9: field_id, field_10: logicalType });
    });
    const tree = schemaTree(labels, (label) => label.num_children ?? 0, path);
    const paths = leafPaths(tree, ({ name }) => name);
    for (const { field_1: chunks } of footer.field_4)
      chunks.forEach((chunk, index) => (chunk.field_3.field_3 = paths[index]!));
  });
}

/** The encoder takes the fields of a Thrift struct only in the order of their numbers. */
function inFieldOrder<Struct extends object>(struct: Struct): Struct {
  const numberOf = (key: string): number => Number(key.slice("field_".length));
  return Object.fromEntries(Object.entries(struct).sort(([a], [b]) => numberOf(a) - numberOf(b))) as Struct;
}

/** Rewrites the footer of a local file in place, and returns the file's new size. */
export function editFooter(path: string, edit: (footer: EditableFooter) => void): number {
  const file = openSync(path, "a+");
  try {
    const { footer, start } = readEditableFooter(fstatSync(file).size, (offset, length) => {
      const bytes = new Uint8Array(length);
      readSync(file, bytes, 0, length, offset);
      return bytes;
    });
    edit(footer);
    const encoded = encodeFooter(footer);
    ftruncateSync(file, start);
    writeFileSync(file, encoded);
    return start + encoded.length;
  } finally {
    closeSync(file);
  }
}
