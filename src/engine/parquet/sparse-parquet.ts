import { CorruptFileError } from "../../util/errors.js";
import type { SchemaTree } from "../../parquet/schema-tree.js";
import type { ColumnStatistics } from "../../model/table/statistics.js";
import type { PrimitiveType } from "../../model/types/types.js";
import type { ByteRange, SparseCopy } from "../../storage/store.js";
import { chunkStatistics } from "./footer/chunk-statistics.js";
import {
  chunkStart,
  indexRanges,
  isLeaf,
  treeOf,
  type Footer,
  type SchemaElement,
} from "../../parquet/thrift-footer.js";
import type { Leaf } from "./footer/leaf-types.js";

export interface RowGroup {
  readonly index: number;
  /** The position of its first row in the file. */
  readonly start: number;
  readonly rows: number;
}

/** The row groups of a file that start within a range of its bytes. The length of a file's last slice is infinite. */
export interface Slice extends ByteRange {
  readonly location: string;
}

interface Column {
  readonly element: SchemaElement;
  readonly children: readonly Column[];
  /** The range of column chunks, in each row group, that hold this column's leaves. */
  readonly chunks: { readonly start: number; readonly end: number };
}

/**
 * The copy of a remote Parquet file, filled only as far as a query needs. If DuckDB reads a page that was not fetched
 * it fails, since zeros are not a valid page header.
 */
export class SparseParquet {
  readonly groups: readonly RowGroup[];
  readonly #copy: SparseCopy;
  readonly #footer: Footer;
  readonly #root: Column;
  readonly #location: string;

  constructor(location: string, copy: SparseCopy, footer: Footer) {
    this.#location = location;
    this.#copy = copy;
    this.#footer = footer;
    this.#root = withChunks(treeOf(footer, location), 0);
    let end = 0;
    this.groups = footer.field_4.map(({ field_3: count }, index) => {
      const group = { index, start: end, rows: Number(count) };
      end += group.rows;
      return group;
    });
  }

  /**
   * Whether a row group belongs to a slice. Each group belongs to exactly one of a file's slices, even if the footer's
   * offsets lie outside the file.
   */
  isInSlice({ index }: RowGroup, { offset, length }: Slice): boolean {
    const start = chunkStart(this.#footer.field_4[index]!.field_1[0]?.field_3);
    return (offset === 0 || start >= offset) && start <= offset + length - 1;
  }

  /** The statistics of the leaf that `indexes` lead to through structs. */
  statistics(group: RowGroup, indexes: readonly number[], leaf: Leaf, type: PrimitiveType): ColumnStatistics {
    const { element, chunks } = indexes.reduce((parent, index) => parent.children[index]!, this.#root);
    const recorded = this.#footer.field_4[group.index]!.field_1[chunks.start]!.field_3?.field_12;
    return recorded ? chunkStatistics(recorded, group.rows, element, leaf, type) : {};
  }

  /** Fetches these top-level columns of these row groups. */
  async fill(columns: readonly number[], groups: readonly RowGroup[], signal?: AbortSignal): Promise<void> {
    const leaves = columns.map((index) => this.#root.children[index]!.chunks);
    const chunksOf = ({ index }: RowGroup) =>
      leaves.flatMap(({ start, end }) => this.#footer.field_4[index]!.field_1.slice(start, end));
    const ranges: ByteRange[] = [
      ...groups
        .flatMap(chunksOf)
        .map(({ field_3: chunk }) => ({ offset: chunkStart(chunk), length: Number(chunk?.field_7) })),
      // DuckDB may read these indexes before it skips a row group, so they are fetched for every group.
      ...indexRanges(this.#footer, this.groups.flatMap(chunksOf), this.#copy.size),
    ].filter(({ length }) => length !== 0);
    if (!ranges.every(({ offset, length }) => offset >= 0 && length > 0 && offset + length <= this.#copy.size))
      throw new CorruptFileError(
        this.#location,
        `The data file ${this.#location} cannot be read: it points outside itself.`,
      );
    await this.#copy.fill(ranges, signal);
  }
}

function withChunks(element: SchemaTree<SchemaElement>, start: number): Column {
  const children: Column[] = [];
  for (const child of element.children) children.push(withChunks(child, children.at(-1)?.chunks.end ?? start));
  return { element, children, chunks: { start, end: children.at(-1)?.chunks.end ?? start + Number(isLeaf(element)) } };
}
