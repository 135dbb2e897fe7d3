import { tooLarge } from "./compression.js";

// The library takes no limit, and allocates what a frame's header asks for. So the frames are measured first, by the
// layout in section 3.1 of RFC 8878.

const MAGIC = 0xfd2fb528;
const [REPEATED_BYTE, COMPRESSED] = [1, 2];
const MAX_BLOCK_BYTES = 2 ** 17;
const SMALLEST_WINDOW = 2 ** 10;
/** The library copies its window after every block. This allows 128 MiB of full blocks with the usual 8 MiB window. */
const MAX_COPIES = 64;

/** A copy of the frames that `decompressZstd` can be given without making more than about `limit` bytes. */
export function boundedZstd(compressed: Uint8Array, limit: number): Uint8Array {
  const bytes = Uint8Array.from(compressed);
  let offset = 0;
  const unsigned = (length: number): number => {
    if (offset + length > bytes.length) throw new RangeError("it ends too early");
    return bytes.subarray(offset, (offset += length)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  };
  let [total, copied] = [0, 0];
  while (offset < bytes.length) {
    if (unsigned(4) !== MAGIC) throw new Error("a block is not Zstandard data");
    const flags = unsigned(1);
    const singleSegment = (flags >> 5) & 1;
    const descriptorAt = offset;
    const descriptor = unsigned(1 - singleSegment);
    unsigned([0, 1, 2, 4][flags & 3]!);
    const declared = unsigned([singleSegment, 2, 4, 8][flags >> 6]!) + (flags >> 6 === 1 ? 256 : 0);
    let [content, blocks] = [0, 0];
    for (let header = 0; (header & 1) === 0; blocks++) {
      header = unsigned(3);
      const [type, size] = [(header >> 1) & 3, header >> 3];
      offset += type === REPEATED_BYTE ? 1 : size;
      content += type === COMPRESSED ? MAX_BLOCK_BYTES : size;
    }
    if (flags & 4) unsigned(4);
    if (declared > limit) throw tooLarge(limit);
    if (declared > content) throw new RangeError("a Zstandard frame claims more bytes than its blocks can hold");
    total += content;
    if (declared > 0) continue;

    // A window need be no larger than the content, whatever the writer asked for.
    const sufficient = Math.ceil(Math.log2(Math.max(content / SMALLEST_WINDOW, 1))) << 3;
    const window = Math.min(descriptor, sufficient);
    if (!singleSegment) bytes[descriptorAt] = window;
    copied += blocks * SMALLEST_WINDOW * 2 ** (window >> 3);
  }
  if (total > limit + MAX_BLOCK_BYTES || copied > MAX_COPIES * limit) throw tooLarge(limit);
  return bytes;
}
