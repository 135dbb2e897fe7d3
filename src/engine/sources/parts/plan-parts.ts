// Remote files that together do not fit in the cache are read in parts. Each part is fetched, read and then removed.
import type { Schema } from "../../../model/types/types.js";
import { sumBy } from "../../../util/collections.js";
import { copierOf, formatOf } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";
import { withFilePlace } from "../file/file-reader.js";
import { ParquetReader } from "../file/parquet-reader.js";
import { openFiles, type Input, type Opened, type OpenContext } from "./open-files.js";
import { checkUnchanged, isRemote, type RemoteFile } from "./remote-bytes.js";
import { TextPieces } from "./text-pieces.js";

/** How many leases of the cache a load may hold at once. A scan of a table has the same limit. */
const LEASES = 3;
/** The room that a file takes on a disk, however small it is. */
const BLOCK_BYTES = 2 ** 12;

export interface PlannedPart {
  /** The room that it takes in the cache, in leases. */
  readonly load: number;
  readonly open: (opening: OpenContext) => Promise<Opened[]>;
}

const bytesOf = (files: readonly RemoteFile[]): number => sumBy(files, ({ info }) => Math.max(info.size, BLOCK_BYTES));

export function fitsCache(inputs: readonly Input[]): boolean {
  const remote = inputs.filter(isRemote);
  return remote.length === 0 || bytesOf(remote) <= LEASES * remote[0]!.store.maxLeaseBytes;
}

/** Opens whole files. Copies of remote ones go in the cache if they fit there, and otherwise in the temporary folder. */
export async function openWhole(inputs: readonly Input[], opening: OpenContext): Promise<Opened[]> {
  const remote = inputs.filter(isRemote);
  if (remote.length > 0 && fitsCache(remote)) await opening.copies.useCache(remote[0]!, bytesOf(remote));
  return openFiles(inputs, opening);
}

/** Divides the files into parts of at most a lease each, as far as their formats allow. */
export function planParts(files: readonly RemoteFile[], options: ReadOptions, schema: Schema): PlannedPart[] {
  const { maxLeaseBytes } = files[0]!.store;
  const parts: PlannedPart[] = [];
  let [batch, bytes] = [[] as RemoteFile[], 0];
  const endBatch = (): void => {
    const some = batch;
    if (some.length > 0) parts.push({ load: bytes / maxLeaseBytes, open: (opening) => openWhole(some, opening) });
    [batch, bytes] = [[], 0];
  };
  for (const file of files) {
    const size = bytesOf([file]);
    if (bytes + size > maxLeaseBytes) endBatch();
    const own = size > maxLeaseBytes ? partsOfFile(file, options, schema) : undefined;
    if (own) for (const part of own) parts.push(part);
    else {
      batch.push(file);
      bytes += size;
    }
  }
  endBatch();
  return parts;
}

/** Undefined for a format that can only be read whole. */
function partsOfFile(file: RemoteFile, options: ReadOptions, schema: Schema): PlannedPart[] | undefined {
  const fileFormat = options.fileFormat ?? formatOf(file.name);
  if (fileFormat === "parquet" && !/\.gz$/i.test(file.name)) return parquetSlices(file);
  if (fileFormat !== "csv" && fileFormat !== "tsv" && fileFormat !== "jsonl") return undefined;
  const pieces = new TextPieces(file, { ...options, fileFormat }, schema);
  return Array.from({ length: pieces.count }, (_, index) => ({
    load: 1,
    async open({ copies }) {
      await copies.useCache(file, pieces.pieceBytes);
      const reader = await pieces.open(index, copies).catch((error: unknown) => {
        throw withFilePlace(error, file.name);
      });
      return reader ? [{ reader, keys: file.keys }] : [];
    },
  }));
}

function parquetSlices(remote: RemoteFile): PlannedPart[] {
  const { name, location, store, info, keys } = remote;
  const step = Math.ceil(store.maxLeaseBytes);
  return Array.from({ length: Math.ceil(info.size / step) }, (_, index) => ({
    load: 1,
    async open({ copies, options }) {
      const offset = index * step;
      const lease = await store.acquireLocal([location], [{ slice: offset }]);
      copies.hold(lease);
      // A lease fails if its file changes later.
      await checkUnchanged(remote);
      const { path, copy } = lease.files[0]!;
      const slice = { location, offset, length: offset + step < info.size ? step : Infinity, copy: copy! };
      const scratch = copierOf(copies);
      const file = { name, path, format: "parquet", gzipped: false, head: "", isWhole: false, scratch } as const;
      return [{ reader: new ParquetReader(file, options, undefined, slice), keys }];
    },
  }));
}
