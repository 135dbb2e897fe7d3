// The bytes of a deletion vector, which are the same in both formats.
//
// Invariant: a vector is used only if its length, checksum and count of rows agree with the metadata, and every
// position lies inside its data file. A corrupt vector would otherwise delete the wrong rows without an error.
//
// Specifications: Delta, "Deletion Vector Format"; Puffin, "`deletion-vector-v1` blob type".

import type { RowMask } from "../../model/table/row-mask.js";
import { viewOf } from "../../util/bytes.js";
import { crc32 } from "../../util/hashes.js";
import { CorruptTableError, UnsupportedError } from "../../util/errors.js";
import { encodeRoaring } from "./roaring-writer.js";
import { decodeRoaring } from "./roaring.js";

/** What the metadata says of a deletion vector. */
export interface ExpectedVector {
  /** The file that holds it, for errors. */
  readonly location: string;
  readonly count: number;
  /** The number of rows in the vector's data file, if known. */
  readonly rows: number | undefined;
}

/**
 * Bounds memory: a few run-length encoded bytes can stand for billions of positions, of four bytes each once decoded.
 */
const MAX_DELETED_ROWS = 2 ** 28;
/** The bytes around a stored bitmap: its length before it and its checksum after it. */
export const FRAME_BYTES = 8;

const MAGIC = 1681511377;
const EMPTY_BUCKET_BYTES = 12;

/** Reads the framing that Delta's files and Puffin share: a length, a bitmap, and the bitmap's CRC-32. */
export function decodeDeletionVector(framed: Uint8Array, expected: ExpectedVector): Uint32Array {
  const view = viewOf(framed);
  if (framed.length < FRAME_BYTES || view.getUint32(0) !== framed.length - FRAME_BYTES) {
    throw corrupt(expected, "it is cut off, or not of the recorded length");
  }
  const bitmap = framed.subarray(4, -4);
  if (crc32(bitmap) !== view.getUint32(framed.length - 4)) throw corrupt(expected, "its checksum does not match");
  return decodeBitmap(bitmap, expected);
}

/** Encodes a mask, with the length and checksum around them. */
export function encodeDeletionVector(mask: RowMask): Uint8Array {
  if (mask.count > MAX_DELETED_ROWS) {
    throw new UnsupportedError(`A deletion vector of more than ${MAX_DELETED_ROWS} rows is not supported.`);
  }
  const bucket = encodeRoaring(mask);
  // After the magic number come the count of buckets, which is one, and that bucket's key, which is zero.
  const framed = new Uint8Array(FRAME_BYTES + 16 + bucket.length);
  const view = viewOf(framed);
  view.setUint32(0, framed.length - FRAME_BYTES);
  view.setUint32(4, MAGIC, true);
  view.setBigUint64(8, 1n, true);
  framed.set(bucket, 20);
  view.setUint32(framed.length - 4, crc32(framed.subarray(4, -4)));
  return framed;
}

/** Reads the magic number and a portable 64-bit Roaring bitmap, to ascending positions. */
export function decodeBitmap(bytes: Uint8Array, expected: ExpectedVector): Uint32Array {
  const view = viewOf(bytes);
  const { count, rows = 2 ** 32 } = expected;
  if (bytes.length < 12 || view.getUint32(0, true) !== MAGIC) throw corrupt(expected, "its magic number is wrong");
  if (count > rows) throw corrupt(expected, `it claims ${count} rows of a file that has ${rows}`);
  if (count > MAX_DELETED_ROWS)
    throw corrupt(expected, `it claims ${count} rows, and the limit is ${MAX_DELETED_ROWS}`);

  // A bucket holds the positions that share their upper 32 bits, so only the first may hold any.
  const buckets = view.getBigUint64(4, true);
  if (buckets > 0n && bytes.length < 12 + EMPTY_BUCKET_BYTES) throw corrupt(expected, "it is cut off");
  if (buckets > 1n || (buckets === 1n && view.getUint32(12, true) !== 0)) {
    throw corrupt(expected, "it has positions past 2^32");
  }
  if (buckets === 0n && count > 0) throw corrupt(expected, `it holds 0 rows where the metadata says ${count}`);
  if (buckets === 0n) return new Uint32Array();
  const positions = decodeRoaring(bytes.subarray(16), count, (reason) => corrupt(expected, reason));
  const last = positions.at(-1) ?? -1;
  if (last >= rows) throw corrupt(expected, `it has position ${last}, in a file of ${rows} rows`);
  return positions;
}

function corrupt({ location }: ExpectedVector, reason: string): CorruptTableError {
  return new CorruptTableError(`The deletion vector in ${location} is damaged: ${reason}.`, { file: location });
}
