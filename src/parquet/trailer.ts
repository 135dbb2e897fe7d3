// A Parquet file ends in its footer and a trailer, which is the footer's length and four magic bytes. See "File format"
// and "Encryption" in the Parquet specification. Every reader of footers finds them through this file.
import { toUtf8, viewOf } from "../util/bytes.js";

/** The bytes that start and end a file. */
export const MAGIC = toUtf8("PAR1");
/** The bytes that end a file whose footer is encrypted. */
const ENCRYPTED_MAGIC = toUtf8("PARE");

const TRAILER_BYTES = 4 + MAGIC.length;
/** Every file has at least the opening magic bytes and a trailer. */
export const MIN_FILE_BYTES = MAGIC.length + TRAILER_BYTES;

/** A footer is read into memory whole, so one that claims to be longer than this is treated as corrupt. */
export const MAX_FOOTER_BYTES = 256 * 2 ** 20;

/** The length of a file's footer with its trailer, as `tail` says. That is the last `MIN_FILE_BYTES` or more. */
export function footerLength(tail: Uint8Array): number {
  if (!endsWith(tail, MAGIC)) throw new Error("it does not end as a Parquet file does");
  return viewOf(tail).getUint32(tail.length - TRAILER_BYTES, true) + TRAILER_BYTES;
}

export function hasEncryptedFooter(tail: Uint8Array): boolean {
  return endsWith(tail, ENCRYPTED_MAGIC);
}

function endsWith(tail: Uint8Array, magic: Uint8Array): boolean {
  return tail.length >= MIN_FILE_BYTES && magic.every((byte, index) => tail.at(index - magic.length) === byte);
}
