// Lays out a Parquet file whose column chunks come from other files. A chunk's pages hold no offsets, so its bytes can
// move as they are, and only the footer must say where they now lie. See "File format" in the Parquet specification.
import { encodeFooter, type EditableFooter } from "./editable-footer.js";
import { schemaTree, type SchemaTree } from "./schema-tree.js";
import { chunkStart, type Chunk, type Footer, type SchemaElement } from "./thrift-footer.js";
import { MAGIC } from "./trailer.js";

/** A chunk without page indexes, whose entries would hold offsets too. */
export interface StoredChunk {
  readonly path: string;
  readonly chunk: Chunk;
}

export interface JoinedGroup {
  readonly rows: number;
  /** One for each leaf of the schema. */
  readonly chunks: readonly StoredChunk[];
}

/** Some bytes of another file. */
export interface Extent {
  readonly path: string;
  readonly offset: number;
  readonly length: number;
}

/** The new file is `MAGIC`, then the extents, then `ending`. */
export interface JoinedFile {
  readonly extents: readonly Extent[];
  readonly ending: Uint8Array;
  readonly footer: Footer;
  readonly size: number;
}

/** `empty` is the footer of a file with the new one's schema and no rows. */
export function joinChunks(empty: Footer, groups: readonly JoinedGroup[]): JoinedFile {
  const names = schemaTree(empty.field_2, (element) => element.field_5 ?? 0, "").children.flatMap(leafPaths);
  const extents: Extent[] = [];
  let end = MAGIC.length;
  const append = (path: string, offset: number, length: number): bigint => {
    const last = extents.at(-1);
    const isAdjacent = last?.path === path && last.offset + last.length === offset;
    if (isAdjacent) extents[extents.length - 1] = { ...last, length: last.length + length };
    else extents.push({ path, offset, length });
    end += length;
    return BigInt(end - length);
  };

  const placed = groups.map(({ rows, chunks }) => {
    const start = end;
    const moved = chunks.map(({ path, chunk }, leaf) => {
      const old = chunk.field_3!;
      const shift = append(path, chunkStart(old), Number(old.field_7)) - BigInt(chunkStart(old));
      const dictionary = old.field_11 && { field_11: old.field_11 + shift };
      return { ...chunk, field_3: { ...old, field_3: names[leaf], field_9: old.field_9 + shift, ...dictionary } };
    });
    return {
      field_1: moved,
      // The size before compression, the number of rows, the offset and the stored size.
      field_2: moved.reduce((sum, { field_3 }) => sum + field_3.field_6, 0n),
      field_3: BigInt(rows),
      field_5: BigInt(start),
      field_6: BigInt(end - start),
    };
  });
  placed.forEach(({ field_1: chunks }, group) =>
    chunks.forEach(({ field_3: metadata }, leaf) => {
      const { field_14: filter, field_15: length } = metadata;
      if (filter) metadata.field_14 = append(groups[group]!.chunks[leaf]!.path, Number(filter), length!);
    }),
  );

  const footer = { ...empty, field_3: placed.reduce((sum, group) => sum + group.field_3, 0n), field_4: placed };
  const ending = encodeFooter(footer as object as EditableFooter);
  return { extents, ending, footer, size: end + ending.length };
}

function leafPaths({ field_4: name, children }: SchemaTree<SchemaElement>): Uint8Array[][] {
  return children.length === 0 ? [[name!]] : children.flatMap(leafPaths).map((path) => [name!, ...path]);
}
