// One file of a load record. It never changes. Its layout, with numbers in big-endian order:
//
//   "VLR1" | a count (4 bytes) | the numbers of the record's other parts (8 bytes each) | entries | SHA-256 of all that
//
// An entry is the first 12 bytes of the SHA-256 of a loaded file's location, and 4 of that of its size and tag or time.
// Entries are sorted, so that a part is searched as it is read. Among a billion locations, the chance that any two
// have the same 12 bytes is below 1 in 10^11.

import { createHash } from "node:crypto";
import type { FileInfo } from "../../../storage/store.js";

const MAGIC = Buffer.from("VLR1");
const [KEY_BYTES, ENTRY_BYTES, CHECKSUM_BYTES] = [12, 16, 32];
const HEADER_BYTES = MAGIC.length + 4;

export interface RecordPart {
  /** The numbers of the other parts that made up the record with this one, oldest first. */
  readonly earlier: readonly number[];
  readonly entries: Buffer;
}

export type FileStatus = "new" | "loaded" | "changed";

const sha256 = (data: string | Uint8Array): Buffer => createHash("sha256").update(data).digest();

export function entryOf(location: string, { size, tag, modifiedAt }: FileInfo): Buffer {
  const entry = Buffer.allocUnsafe(ENTRY_BYTES);
  sha256(location).copy(entry, 0, 0, KEY_BYTES);
  sha256(`${size} ${tag ?? modifiedAt}`).copy(entry, KEY_BYTES);
  return entry;
}

export function statusIn(entries: Buffer, entry: Buffer): FileStatus {
  const at = positionOf(entries, entry);
  if (at === entries.length || entries.compare(entry, 0, KEY_BYTES, at, at + KEY_BYTES) !== 0) return "new";
  return entry.equals(entries.subarray(at, at + ENTRY_BYTES)) ? "loaded" : "changed";
}

/** The offset of the first of the entries whose key is not below that of `entry`. */
function positionOf(entries: Buffer, entry: Buffer): number {
  let [low, high] = [0, entries.length / ENTRY_BYTES];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const at = middle * ENTRY_BYTES;
    if (entries.compare(entry, 0, KEY_BYTES, at, at + KEY_BYTES) < 0) low = middle + 1;
    else high = middle;
  }
  return low * ENTRY_BYTES;
}

export function sortEntries(entries: readonly Buffer[]): Buffer {
  return Buffer.concat(entries.toSorted((a, b) => a.readUInt32BE() - b.readUInt32BE() || a.compare(b)));
}

/** Where both have a key, the entry is that of `newer`. */
export function mergeEntries(older: Buffer, newer: Buffer): Buffer {
  const merged = Buffer.allocUnsafe(older.length + newer.length);
  let [from, length] = [0, 0];
  for (let at = 0; at < newer.length; at += ENTRY_BYTES) {
    const start = from;
    const order = (): number =>
      from < older.length ? older.compare(newer, at, at + KEY_BYTES, from, from + KEY_BYTES) : 1;
    while (order() < 0) from += ENTRY_BYTES;
    length += older.copy(merged, length, start, from);
    length += newer.copy(merged, length, at, at + ENTRY_BYTES);
    if (order() === 0) from += ENTRY_BYTES;
  }
  return merged.subarray(0, length + older.copy(merged, length, from));
}

export function encodePart({ earlier, entries }: RecordPart): Buffer {
  const header = Buffer.alloc(HEADER_BYTES + 8 * earlier.length);
  MAGIC.copy(header);
  header.writeUInt32BE(earlier.length, MAGIC.length);
  earlier.forEach((number, index) => header.writeBigUInt64BE(BigInt(number), HEADER_BYTES + 8 * index));
  return Buffer.concat([header, entries, createHash("sha256").update(header).update(entries).digest()]);
}

/** Undefined if the bytes are damaged. */
export function decodePart({ buffer, byteOffset, length }: Uint8Array): RecordPart | undefined {
  const bytes = Buffer.from(buffer, byteOffset, length);
  const body = bytes.subarray(0, -CHECKSUM_BYTES);
  const isWhole = body.length >= HEADER_BYTES && sha256(body).equals(bytes.subarray(body.length));
  if (!isWhole || !MAGIC.equals(body.subarray(0, MAGIC.length))) return undefined;
  const count = body.readUInt32BE(MAGIC.length);
  const start = HEADER_BYTES + 8 * count;
  if (start > body.length || (body.length - start) % ENTRY_BYTES !== 0) return undefined;
  const earlier = Array.from({ length: count }, (_, index) => Number(body.readBigUInt64BE(HEADER_BYTES + 8 * index)));
  return { earlier, entries: body.subarray(start) };
}
