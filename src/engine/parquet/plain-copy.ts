// DuckDB has no setting that turns its interpretation of a footer off. Where it would misread a file, it is given a
// scratch copy with the same pages under another footer, in which each type and layout is one that it reads exactly.
import { open, type FileHandle } from "node:fs/promises";
import { toUtf8 } from "../../util/bytes.js";
import { StorageError } from "../../util/errors.js";
import { readRange, reasonOf } from "../../storage/disk.js";
import { USE_ANOTHER_FOLDER } from "../../storage/scratch.js";
import type { Session } from "../duckdb/engine.js";
import { encodeFooter, type EditableFooter } from "../../parquet/editable-footer.js";
import { MAGIC } from "../../parquet/trailer.js";
import type { OpenFile } from "./local-files.js";
import {
  chunkStart,
  isLeaf,
  nextOffsets,
  readFooter,
  type Footer,
  type SchemaElement,
} from "../../parquet/thrift-footer.js";
import { CONVERTED_TYPES } from "./footer/annotations.js";
import { OPTIONAL, REPEATED, REQUIRED, type StoredColumn } from "./footer/column-tree.js";

/** The most that is held in memory at once. */
const PIECE_BYTES = 4 * 2 ** 20;

/**
 * Makes a copy of the file that shows DuckDB these columns, and returns its path. The copy is sparse: it has only the
 * pages of the `used` top-level columns. It stays until the session closes or releases it.
 */
export async function plainCopy(
  session: Session,
  file: OpenFile,
  columns: readonly StoredColumn[],
  used: readonly number[],
): Promise<string> {
  const path = session.scratch.newPath(".parquet");
  const end = (): Promise<void> => session.scratch.discard([path]);
  session.hold({ files: [{ path, location: file.location }], end });
  let copy: FileHandle | undefined;
  try {
    const footer = (await readFooter(file.size, (range) => readRange(file.path, range)))!;
    const schemas = columns.map((column) => elementsOf(column));
    const isUsed = new Set(used);
    const copied = schemas.flatMap((elements, index) => elements.filter(isLeaf).map(() => isUsed.has(index)));
    // Some old writers record too short a length for a chunk, so each is copied up to whatever follows it.
    const ends = nextOffsets(footer, file.size);
    copy = await open(path, "wx");
    for (const { field_3: chunk } of footer.field_4.flatMap((group) =>
      group.field_1.filter((_, leaf) => copied[leaf]),
    )) {
      const start = chunkStart(chunk);
      for (let offset = start; offset < ends.get(start)!; offset += PIECE_BYTES) {
        session.signal?.throwIfAborted();
        const length = Math.min(PIECE_BYTES, ends.get(start)! - offset);
        const bytes = await readRange(file.path, { offset, length });
        // What was not fetched of a remote file reads as zeros, and takes no room in this copy either.
        if (bytes.some((byte) => byte !== 0)) await writeAt(copy, bytes, offset);
      }
    }
    await writeAt(copy, MAGIC, 0);
    await writeAt(copy, encodeFooter(plainFooter(footer, schemas)), file.size);
    return path;
  } catch (cause) {
    session.signal?.throwIfAborted();
    const message = `Cannot make a temporary copy of ${file.location}: ${reasonOf(cause)}. ${USE_ANOTHER_FOLDER}`;
    throw new StorageError(message, { file: file.location, cause });
  } finally {
    await copy?.close();
  }
}

async function writeAt(file: FileHandle, bytes: Uint8Array, offset: number): Promise<void> {
  for (let done = 0; done < bytes.length;)
    done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
}

/**
 * The copy's footer. It leaves out the writer's statistics, indexes and key-value metadata, which describe the original
 * types.
 */
function plainFooter(footer: Footer, schemas: readonly SchemaElement[][]): EditableFooter {
  const elements = schemas.flat();
  const leaves = elements.filter(isLeaf);
  const groups = footer.field_4.map((group) => ({
    ...pick(group, 1, 2, 3),
    field_1: group.field_1.map((chunk, index) => ({
      ...pick(chunk, 2),
      field_3: { ...pick(chunk.field_3 ?? {}, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11), field_1: leaves[index]!.field_1 },
    })),
  }));
  const root = { field_4: toUtf8("root"), field_5: schemas.length };
  const schema = [root, ...elements].map((element) => pick(element, 1, 2, 3, 4, 5, 6, 7, 8, 10));
  const rows = footer.field_4.reduce((total, group) => total + group.field_3, 0n);
  return { field_1: 1, field_2: schema, field_3: rows, field_4: groups } as object as EditableFooter;
}

/** These fields of a Thrift struct, in this order. */
function pick(struct: object, ...numbers: number[]): object {
  return Object.fromEntries(numbers.map((n) => [`field_${n}`, (struct as Record<string, unknown>)[`field_${n}`]]));
}

/**
 * Every list and map gets three levels. A level that an old layout lacked is required, and so adds nothing to the
 * repetition and definition levels that the pages hold.
 */
function elementsOf(column: StoredColumn, name = column.name): SchemaElement[] {
  const head = { field_3: column.optional ? OPTIONAL : REQUIRED, field_4: toUtf8(name) };
  const { kind, children, leaf, elements = [] } = column;
  if (kind === "struct") return [{ ...head, field_5: children.length }, ...children.flatMap((it) => elementsOf(it))];
  if (column.isWrapped)
    return [{ ...head, field_5: 1 }, ...elementsOf({ ...column, optional: false, isWrapped: false }, "variant")];
  if (kind !== "list" && kind !== "map") return [{ ...(leaf?.shown ?? elements[0]), ...head }, ...elements.slice(1)];
  const names = kind === "list" ? ["list", "element"] : ["key_value", "key", "value"];
  return [
    { ...head, field_5: 1, field_6: CONVERTED_TYPES.indexOf(kind.toUpperCase()) },
    { field_3: REPEATED, field_4: toUtf8(names[0]!), field_5: children.length },
    ...children.flatMap((child, index) => elementsOf(child, names[index + 1])),
  ];
}
