// A chunk may be copied only if Varve would have stored the same values in the same way. Nothing here knows those rules:
// an old file's footer is compared with that of an empty file, written as a data file is.
import { isDeepStrictEqual } from "node:util";
import type { SchemaTree } from "../../parquet/schema-tree.js";
import { isLeaf, readFooter, treeOf, type Footer, type SchemaElement } from "../../parquet/thrift-footer.js";
import { readRange, statFile } from "../../storage/disk.js";
import type { Session } from "../duckdb/engine.js";
import { literal, textLiteral } from "../sql/sql-text.js";
import { columnLabeller } from "../write/column-labels.js";
import { copiedNames } from "../write/duckdb-metrics.js";
import { storedColumns, type Destination } from "../write/written-file.js";

/** A top-level column of a file. */
export interface ColumnShape {
  readonly tree: SchemaTree<SchemaElement>;
  /** The indexes of its chunks in each row group. */
  readonly leaves: readonly number[];
}

export function columnShapes(footer: Footer, location: string): ColumnShape[] {
  let next = 0;
  const leavesOf = (node: SchemaTree<SchemaElement>): number[] =>
    isLeaf(node) ? [next++] : node.children.flatMap(leavesOf);
  const { children } = treeOf(footer, location);
  return children.map((tree) => ({ tree, leaves: leavesOf(tree) }));
}

/** Whether two columns store their values in the same way, whatever their names, ids and the labels of their groups. */
export function isStoredAlike(a: ColumnShape, b: ColumnShape): boolean {
  const layoutOf = (node: SchemaTree<SchemaElement>): unknown =>
    isLeaf(node) ? { ...node, field_4: undefined, field_9: undefined } : [node.field_3, node.children.map(layoutOf)];
  return isDeepStrictEqual(layoutOf(a.tree), layoutOf(b.tree));
}

/** For a file whose footer is known to be sound. */
export async function footerAt(path: string): Promise<Footer> {
  return (await readFooter((await statFile(path))!.size, (range) => readRange(path, range)))!;
}

/** The footer of a data file with no rows. */
export async function emptyFooter(session: Session, { configuration }: Destination): Promise<Footer> {
  const [fields, names] = [storedColumns(configuration), copiedNames(configuration)];
  const nulls = fields.map(({ type }, index) => `${literal(type, null)} AS ${names[index]}`);
  const path = session.scratch.newPath(".parquet");
  try {
    await session.run(`COPY (SELECT ${nulls.join(", ")} WHERE false) TO ${textLiteral(path)} (FORMAT parquet)`);
    const label = await columnLabeller(fields, names, configuration.layout.writesFieldIds);
    await label?.(path);
    return await footerAt(path);
  } finally {
    await session.scratch.discard([path]);
  }
}

/** Parquet's numbers for the codecs. */
const CODECS: Readonly<Record<string, number>> = { uncompressed: 0, snappy: 1, gzip: 2, brotli: 4, zstd: 6, lz4: 7 };

/**
 * Whether a file has the writer, the version and the codec of a new one. Readers work around a writer's faults by its
 * name, so the chunks of one writer must not appear under the name of another.
 */
export function isWrittenAlike(footer: Footer, empty: Footer, { settings }: Destination): boolean {
  const codec = CODECS[settings.compression ?? settings.defaultCompression];
  const marksOf = ({ field_1: version, field_5: pairs, field_6: writer }: Footer) => [version, pairs, writer];
  return (
    isDeepStrictEqual(marksOf(footer), marksOf(empty)) &&
    footer.field_4.every(({ field_1: chunks }) =>
      // A chunk with page indexes cannot be moved as it is.
      chunks.every((chunk) => chunk.field_3?.field_4 === codec && !chunk.field_4 && !chunk.field_6),
    )
  );
}
