// Lays out a Parquet file whose column chunks come from other files. A chunk's pages hold no offsets, so its bytes can
// move as they are, and only the footer must say where they now lie. See "File format" in the Parquet specification.
import { encodeFooter, type EditableFooter } from "./editable-footer.js";
import { leafPaths } from "./schema-tree.js";
import { chunkStart, treeOf, type Chunk, type Footer } from "./thrift-footer.js";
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

/**
 * The layout of a new file. The caller writes `MAGIC`, then the extents that `add` and `finish` return, and then
 * `ending`.
 */
export class JoinedFile {
  readonly #empty: Footer;
  readonly #paths: readonly Uint8Array[][];
  readonly #groups: { readonly rows: number; readonly start: number; readonly chunks: readonly StoredChunk[] }[] = [];
  #end = MAGIC.length;

  /** `empty` is the footer of a file with the new one's schema and no rows. */
  constructor(empty: Footer) {
    this.#empty = empty;
    const tree = treeOf(empty, "");
    this.#paths = leafPaths(tree, (element) => element.field_4!);
  }

  add({ rows, chunks }: JoinedGroup): Extent[] {
    const [start, extents]: [number, Extent[]] = [this.#end, []];
    const moved = chunks.map(({ path, chunk }, leaf) => {
      const old = chunk.field_3!;
      const shift = this.#place(extents, path, chunkStart(old), Number(old.field_7)) - BigInt(chunkStart(old));
      const dictionary = old.field_11 && { field_11: old.field_11 + shift };
      const metadata = { ...old, field_3: this.#paths[leaf], field_9: old.field_9 + shift, ...dictionary };
      return { path, chunk: { ...chunk, field_3: metadata } };
    });
    this.#groups.push({ rows, start, chunks: moved });
    return extents;
  }

  /** Ends the file. The extents that it returns are the Bloom filters, and `ending` is the footer with its trailer. */
  finish(): { extents: Extent[]; ending: Uint8Array; footer: Footer; size: number } {
    const extents: Extent[] = [];
    const groups = this.#groups.map(({ rows, start, chunks }) => {
      const placed = chunks.map(({ path, chunk }) => {
        const metadata = chunk.field_3!;
        const { field_14: filter, field_15: length } = metadata;
        const moved = filter && { field_14: this.#place(extents, path, Number(filter), length!) };
        return { ...chunk, field_3: { ...metadata, ...moved } };
      });
      const total = (size: "field_6" | "field_7"): bigint => placed.reduce((sum, it) => sum + it.field_3[size], 0n);
      // The size before compression, the number of rows, the offset and the stored size.
      const sizes = {
        field_2: total("field_6"),
        field_3: BigInt(rows),
        field_5: BigInt(start),
        field_6: total("field_7"),
      };
      return { field_1: placed, ...sizes };
    });
    const footer = { ...this.#empty, field_3: groups.reduce((sum, group) => sum + group.field_3, 0n), field_4: groups };
    const ending = encodeFooter(footer as object as EditableFooter);
    return { extents, ending, footer, size: this.#end + ending.length };
  }

  /** Gives the offset of the bytes in the new file. */
  #place(extents: Extent[], path: string, offset: number, length: number): bigint {
    const last = extents.at(-1);
    const isAdjacent = last?.path === path && last.offset + last.length === offset;
    if (isAdjacent) extents[extents.length - 1] = { ...last, length: last.length + length };
    else extents.push({ path, offset, length });
    this.#end += length;
    return BigInt(this.#end - length);
  }
}
