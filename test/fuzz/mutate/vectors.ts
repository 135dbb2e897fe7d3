import { crc32 } from "node:zlib";
import { mutateBytes, spliced } from "./bytes.js";

/** A bitmap between its length and its checksum. */
export function framed(bitmap) {
  const frame = Buffer.concat([Buffer.alloc(4), bitmap, Buffer.alloc(4)]);
  frame.writeUInt32BE(bitmap.length);
  frame.writeUInt32BE(crc32(bitmap), frame.length - 4);
  return frame;
}

/** Most edits go to the bitmap's headers, which are small beside its containers. */
export function mutateBitmap(random, bitmap, options = {}) {
  const end = random.pick([48, 48, bitmap.length]);
  return spliced(bitmap, 12, end, mutateBytes(random, bitmap.subarray(12, end), options));
}

/** Changes a Delta or Puffin file whose first vector starts at `offset`, mostly under a valid checksum. */
export function mutateVectorFile(random, bytes, offset) {
  if (random.chance(0.3)) return mutateBytes(random, bytes);
  const end = offset + 8 + bytes.readUInt32BE(offset);
  const bitmap = mutateBitmap(random, bytes.subarray(offset + 4, end - 4), { keepLength: true });
  return spliced(bytes, offset, end, framed(bitmap));
}
