import type { FileRecord } from "../../model/table/data-file.js";
import {
  CorruptFileError,
  messageOf,
  missingFile,
  StorageError,
  UnsupportedError,
  VarveError,
} from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import { isAbsence, readRange, reasonOf, statFile } from "../../storage/disk.js";
import type { ByteRange, DataStore, LocalFile } from "../../storage/store.js";
import type { Session } from "../duckdb/engine.js";
import { contentsOf, type FileContents } from "./footer/file-schema.js";
import { readFooter, type Footer } from "../../parquet/thrift-footer.js";
import type { StoredColumn } from "./footer/column-tree.js";
import { plainPath } from "../duckdb/plain-path.js";
import { SparseParquet, type Slice } from "./sparse-parquet.js";

/** A Parquet file as DuckDB can open it. */
export interface OpenFile extends FileContents {
  /** What errors call it. */
  readonly location: string;
  readonly path: string;
  readonly size: number;
  /** For a remote file. Only its footer has been fetched. */
  readonly sparse?: SparseParquet;
}

/**
 * Opens a table's files, and checks each against the size and row count that the table records. Files with the same
 * columns share one array of them. The files are leased until the session closes or releases them.
 */
export async function openFiles(
  session: Session,
  store: DataStore,
  records: readonly FileRecord[],
  slice?: Slice,
): Promise<OpenFile[]> {
  if (records.some(({ decode }) => decode)) return openMixed(session, store, records);
  const lease = await store.acquireLocal(
    records.map(({ location }) => location),
    records.map(({ location, size }) => ({
      first: size === undefined ? undefined : remoteTail(size),
      slice: slice?.location === location ? slice.offset : undefined,
    })),
  );
  session.hold(lease);
  const layouts = new Map<string, readonly StoredColumn[]>();
  const open = (index: number) => openRecorded(session, records[index]!, lease.files[index]!, layouts);
  if (lease.files.some(({ copy }) => copy)) return settleAll(records.map((_, index) => open(index)));
  // Open local files one at a time: there is no latency to hide, and only one parsed footer is then in memory.
  const files: OpenFile[] = [];
  while (files.length < records.length) files.push(await open(files.length));
  return files;
}

/** As `openFiles`, where some are not Parquet. Those are transcoded one at a time, as each is held in memory meanwhile. */
async function openMixed(session: Session, store: DataStore, records: readonly FileRecord[]): Promise<OpenFile[]> {
  const { transcode } = await import("../js-parquet/transcode.js");
  const plain = records.filter(({ decode }) => !decode);
  const parquet = (await openFiles(session, store, plain)).reverse();
  const layouts = new Map<string, readonly StoredColumn[]>();
  const files: OpenFile[] = [];
  for (const record of records) {
    const { location, rows, decode } = record;
    const path = decode && (await transcode(session, store, record));
    files.push(path ? await openRecorded(session, { location, rows }, { location, path }, layouts) : parquet.pop()!);
  }
  return files;
}

async function openRecorded(
  session: Session,
  record: FileRecord,
  local: LocalFile,
  layouts: Map<string, readonly StoredColumn[]>,
): Promise<OpenFile> {
  const { location } = record;
  const corrupt = (reason: string, options?: ErrorOptions): VarveError =>
    new CorruptFileError(location, `The data file ${location} cannot be read: ${reason}.`, options);
  const file = await openFile(local, session, corrupt);
  const difference = differenceFrom(record, file);
  if (difference) throw corrupt(`it ${difference}, so it is not the file that was committed. Put that one back`);
  const layout = JSON.stringify(file.columns);
  return { ...file, columns: layouts.get(layout) ?? layouts.set(layout, file.columns).get(layout)! };
}

/**
 * The end of a remote file, which very likely holds its footer, or all of a small file. A second request would cost
 * more than these bytes do.
 */
export function remoteTail(size: number): ByteRange {
  const length = size <= 2 ** 17 ? size : Math.min(2 ** 15 + Math.floor(size / 512), 2 ** 20);
  return { offset: size - length, length };
}

function differenceFrom(record: FileRecord, { rows, size }: OpenFile): string | undefined {
  if ((record.rows ?? rows) !== rows) return `has ${rows} rows, but the table records ${record.rows}`;
  if (record.isSizeLoose || (record.size ?? size) === size) return undefined;
  return `has ${size} bytes, but the table records ${record.size}`;
}

/** `corrupt` makes the error for a file that is not Parquet, from the reason. */
export async function openFile(
  { location, path, copy }: LocalFile,
  { scratch, signal }: Pick<Session, "scratch" | "signal">,
  corrupt: (reason: string, options: ErrorOptions) => VarveError,
): Promise<OpenFile> {
  const onDisk = <T>(work: Promise<T>): Promise<T> =>
    work.catch((cause: unknown) => {
      if (!copy && isAbsence(cause, location)) throw missingFile(location, { cause });
      throw new StorageError(`Cannot read ${location}: ${reasonOf(cause)}.`, { file: location, cause });
    });
  const read = async (range: ByteRange): Promise<Uint8Array> => {
    await copy?.fill([range], signal);
    return onDisk(readRange(path, range));
  };
  const size = (copy ?? (await onDisk(statFile(path))))?.size;
  if (size === undefined) throw missingFile(location);
  try {
    const footer = await readFooter(size, read, copy && remoteTail(size).length);
    checkSupported(footer, location);
    const sparse = copy && new SparseParquet(location, copy, footer);
    return { ...contentsOf(footer, location), location, path: await plainPath(path, scratch), size, sparse };
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof VarveError) throw cause;
    throw corrupt(cause instanceof TypeError ? "its footer is damaged" : messageOf(cause), { cause });
  }
}

export function checkSupported(footer: Footer | undefined, location: string): asserts footer {
  if (!footer || footer.field_8) throw new UnsupportedError(`${location} is encrypted, which is not supported.`);
  if (footer.field_4.some(({ field_1: chunks }) => chunks.some((chunk) => chunk.field_1?.length)))
    throw new UnsupportedError(`${location} keeps its columns in other files, which is not supported.`);
}
