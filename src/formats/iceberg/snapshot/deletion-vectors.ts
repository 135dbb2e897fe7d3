import type { DeletionVector } from "../../../model/table/data-file.js";
import { decodeDeletionVector } from "../../codecs/deletion-vector.js";
import { MissingFileError } from "../util/errors.js";
import { onlyTarget } from "../manifest/delete-index.js";
import { checkNotEncrypted } from "../metadata/features.js";
import { corruptEntry, type LiveEntry } from "../manifest/manifest.js";
import type { TableFiles } from "../manifest/table-files.js";

/** The deletion vector of a manifest entry. `rows` is the number of rows in its data file, if known. */
export function deletionVector(table: TableFiles, entry: LiveEntry, rows?: number): DeletionVector {
  const { data_file: file } = entry;
  const { content_offset: offset = -1, content_size_in_bytes: length = -1, record_count: count } = file;
  checkNotEncrypted(file.key_metadata, file.file_path);
  // Without a data file, the vector would be treated as a position delete file that applies to its whole partition.
  if (onlyTarget(entry) === undefined) throw corruptEntry(table, entry, "a deletion vector names no data file");
  if (offset < 0 || length < 0 || !Number.isSafeInteger(offset + length)) {
    throw corruptEntry(table, entry, "a deletion vector has no valid offset and length");
  }
  if (count < 0 || count > (rows ?? count)) throw corruptEntry(table, entry, `a deletion vector claims ${count} rows`);
  const location = table.resolved.paths.resolve(file.file_path);
  const load = async (): Promise<Uint32Array> => {
    const framed = await table.store.read(location, { offset, length });
    if (!framed) throw new MissingFileError(location);
    return decodeDeletionVector(framed, { location, count, rows });
  };
  return { kind: "vector", count, load };
}
