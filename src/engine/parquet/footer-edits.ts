import { closeSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from "node:fs";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol, ThriftStruct } from "hyparquet-writer/src/thrift.js";
import { viewOf } from "../../util/bytes.js";
import { schemaTree, type SchemaTree } from "../../parquet/schema-tree.js";

/** The parts of Parquet's `FileMetaData` that an edit touches, as Thrift numbers them. The rest is carried along. */
export interface EditableFooter {
  /** The schema, depth first. */
  field_2: EditableElement[];
  /** The row groups. Each has its chunks, with their paths in the schema, and its ordinal. */
  field_4: { field_1: { field_3: { field_3: (Uint8Array | string)[] } }[]; field_7?: number }[];
}

interface EditableElement {
  /** The name. */
  field_4: Uint8Array | string;
  /** The number of children. */
  field_5?: number;
  /** The field id. */
  field_9?: number;
  /** The logical type, of which only that of an integer is looked at: its width in bits, and whether it has a sign. */
  field_10?: { field_10?: { field_1: number; field_2: boolean } };
}

/** What an element of a Parquet schema is called, and how many children it has. */
export interface Label {
  readonly name: string;
  readonly field_id?: number;
  readonly num_children?: number;
}

/**
 * Gives the columns of a file that DuckDB wrote their names and field ids, and returns the file's new size. `labels` is
 * a Parquet schema of the same shape. DuckDB cannot write an empty name, or two that differ only in case, and renaming
 * nested members in SQL would rebuild every value.
 */
export function labelColumns(path: string, labels: readonly Label[]): number {
  return editFooter(path, (footer) => {
    const elements = footer.field_2;
    const isAlike = labels.every((label, index) => (label.num_children ?? 0) === (elements[index]?.field_5 ?? 0));
    if (!isAlike) throw new Error(`${path} was not written with the columns that were asked for.`);
    footer.field_2 = elements.map((element, index) =>
      inFieldOrder(
        index === 0 ? element : { ...element, field_4: labels[index]!.name, field_9: labels[index]!.field_id },
      ),
    );
    const paths = schemaTree(labels, (label) => label.num_children ?? 0, path).children.flatMap(leafPaths);
    for (const { field_1: chunks } of footer.field_4)
      chunks.forEach((chunk, index) => (chunk.field_3.field_3 = paths[index]!));
  });
}

function leafPaths({ name, children }: SchemaTree<Label>): string[][] {
  return children.length === 0 ? [[name]] : children.flatMap(leafPaths).map((path) => [name, ...path]);
}

/** The encoder takes the fields of a Thrift struct only in the order of their numbers. */
function inFieldOrder<Struct extends object>(struct: Struct): Struct {
  const numberOf = (key: string): number => Number(key.slice("field_".length));
  return Object.fromEntries(Object.entries(struct).sort(([a], [b]) => numberOf(a) - numberOf(b))) as Struct;
}

/** A file ends in the length of its footer, and the four bytes `PAR1`. */
const TRAILER_BYTES = 8;

/** Rewrites the footer of a local file in place, and returns the file's new size. */
export function editFooter(path: string, edit: (footer: EditableFooter) => void): number {
  const file = openSync(path, "a+");
  try {
    const read = (start: number, length: number): DataView => {
      const bytes = new Uint8Array(length);
      readSync(file, bytes, 0, length, start);
      return viewOf(bytes);
    };
    const end = fstatSync(file).size - TRAILER_BYTES;
    const start = end - read(end, TRAILER_BYTES).getUint32(0, true);
    const footer = deserializeTCompactProtocol({
      view: read(start, end - start),
      offset: 0,
    }) as object as EditableFooter;
    edit(footer);
    const encoded = encodeFooter(footer);
    ftruncateSync(file, start);
    writeFileSync(file, encoded);
    return start + encoded.length;
  } finally {
    closeSync(file);
  }
}

const [THRIFT_TRUE, THRIFT_FALSE, THRIFT_BYTE] = [1, 2, 3];

/**
 * A footer with its trailer. The decoder forgets which integers have fewer than 32 bits. An integer type's width is
 * therefore marked as a byte again, and a row group's ordinal, which only encryption uses, is left out.
 */
export function encodeFooter(footer: EditableFooter): Uint8Array {
  const schema = footer.field_2.map((element) => {
    const integer = element.field_10?.field_10;
    if (!integer) return element;
    const marked = new ThriftStruct([
      [1, THRIFT_BYTE, integer.field_1],
      [2, integer.field_2 ? THRIFT_TRUE : THRIFT_FALSE, integer.field_2],
    ]);
    return { ...element, field_10: { field_10: marked } };
  });
  const groups = footer.field_4.map((group) => ({ ...group, field_7: undefined }));
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, { ...footer, field_2: schema, field_4: groups });
  writer.appendUint32(writer.offset);
  writer.appendBytes(Buffer.from("PAR1"));
  return writer.getBytes();
}
