import type { RowGroup, SchemaTree } from "hyparquet";
import { assembleColumn } from "hyparquet/src/assemble.js";
import { readColumn } from "hyparquet/src/column.js";
import { DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { getMaxDefinitionLevel } from "hyparquet/src/schema.js";
import { viewOf } from "../util/bytes.js";
import { leafCursor } from "./leaf-cursor.js";
import type { ReadBytes } from "./named-footer.js";
import { checkPages } from "./pages.js";

/** The most values in one column chunk. A few bytes can claim any count, so the limit grows with the file's size. */
const maxChunkValues = (fileBytes: number): number => Math.min(1_000_000 + 100 * fileBytes, 50_000_000);

/** Times come as microseconds and dates as days, since a `Date` would round them. */
const PARSERS = {
  ...DEFAULT_PARSERS,
  timestampFromMilliseconds: (milliseconds: bigint) => milliseconds * 1000n,
  timestampFromMicroseconds: (microseconds: bigint) => microseconds,
  timestampFromNanoseconds: (nanoseconds: bigint) => nanoseconds / 1000n,
  dateFromDays: (days: number) => days,
};

/**
 * Decodes the leaves of a top-level struct in one row group, without DuckDB. The returned function builds the objects
 * for ascending ranges of rows. Both throw a plain `Error` for a corrupt file.
 */
export async function readStruct(
  { size, schema, read }: { readonly size: number; readonly schema: SchemaTree; readonly read: ReadBytes },
  group: RowGroup,
  column: SchemaTree,
): Promise<(start: number, end: number) => unknown[]> {
  const rows = Number(group.num_rows);
  const chunks = new Map(group.columns.map(({ meta_data: chunk }) => [chunk?.path_in_schema.join("\0"), chunk]));
  const leaves = new Map<string, ReturnType<typeof leafCursor>>();
  const decodeLeaf = async (schemaPath: SchemaTree[]) => {
    const { path, element } = schemaPath.at(-1)!;
    const chunk = chunks.get(path.join("\0"));
    if (!chunk) throw new Error(`it lacks the column ${path.join(".")}`);
    const offset = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
    const bytes = await read(offset, Number(chunk.total_compressed_size));
    const compressors = checkPages(bytes, chunk, schemaPath, Math.min(Number(chunk.num_values), maxChunkValues(size)));
    const leaf = readColumn(
      { view: viewOf(bytes), offset: 0 },
      { groupStart: 0, groupRows: rows, selectStart: 0, selectEnd: rows },
      { ...chunk, pathInSchema: path, element, schemaPath, parsers: PARSERS, compressors, utf8: true },
    );
    if (leaf.numRows !== rows) throw new Error(`the column ${path.join(".")} has the wrong number of rows`);
    leaves.set(path.join("."), leafCursor(leaf, getMaxDefinitionLevel(schemaPath)));
    return leaf;
  };
  // Most fields of a checkpoint's action are null in every row. The definition levels of one leaf show that, so the
  // field's other leaves are skipped.
  const parentLevel = Number(column.element.repetition_type !== "REQUIRED");
  const children: SchemaTree[] = [];
  for (const child of column.children) {
    const [first, ...others] = leafPaths([schema, column, child]);
    const { definitionLevels } = await decodeLeaf(first!);
    const isOptional = child.element.repetition_type === "OPTIONAL";
    if (children.length > 0 && isOptional && definitionLevels?.every((level) => level <= parentLevel)) continue;
    for (const other of others) await decodeLeaf(other);
    children.push(child);
  }
  const present = { ...column, children };
  return (start, end) => {
    const batch = new Map(Array.from(leaves, ([path, cursor]) => [path, cursor(start, end)]));
    return assembleColumn(present, batch, PARSERS, start, end) as unknown[];
  };
}

function leafPaths(path: SchemaTree[]): SchemaTree[][] {
  const { children } = path.at(-1)!;
  return children.length === 0 ? [path] : children.flatMap((child) => leafPaths([...path, child]));
}
