import type { ByteRange, DataStore, FileInfo } from "../../../storage/store.js";
import { StorageError } from "../../../util/errors.js";
import type { SourceFile } from "../file/source-files.js";

/** A file in object storage or HDFS. */
export interface RemoteFile extends SourceFile {
  readonly store: DataStore;
  readonly info: FileInfo;
}

export function isRemote(input: SourceFile | AsyncIterable<Uint8Array>): input is RemoteFile {
  return !(Symbol.asyncIterator in input) && input.store?.isRemote === true;
}

const [RANGE_BYTES, RANGES_AHEAD] = [2 ** 22, 3];

/**
 * Streams a remote file, and fails if it has changed since it was listed. The last bytes are held back until that has
 * been checked.
 */
export async function* remoteBytes(file: RemoteFile, rangeBytes = RANGE_BYTES): AsyncGenerator<Uint8Array> {
  const { store, location, info } = file;
  const step = Math.min(rangeBytes, RANGE_BYTES);
  const read = (range?: ByteRange): Promise<Uint8Array> => {
    const bytes = store.read(location, range).then((found) => {
      if (found?.length !== (range?.length ?? info.size)) throw changed(file);
      return found;
    });
    // The failure is reported when that range's turn comes.
    bytes.catch(() => undefined);
    return bytes;
  };
  if (info.size <= step) {
    yield await read();
    return;
  }
  const ahead: Promise<Uint8Array>[] = [];
  for (let offset = 0; offset < info.size; offset += step) {
    ahead.push(read({ offset, length: Math.min(step, info.size - offset) }));
    if (ahead.length > RANGES_AHEAD) yield await ahead.shift()!;
  }
  const rest = await Promise.all(ahead);
  await checkUnchanged(file);
  yield* rest;
}

/** Call this after reading a file in several requests, between which it could have been replaced. */
export async function checkUnchanged(file: RemoteFile): Promise<void> {
  const now = await file.store.stat(file.location);
  if (now?.size !== file.info.size || now.tag !== file.info.tag) throw changed(file);
}

function changed({ name }: RemoteFile): StorageError {
  return new StorageError(`${name} changed while it was being read.`, { file: name });
}
