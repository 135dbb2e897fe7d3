const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
});

/** `earlier` is the checksum of the bytes before these. The one in zlib needs Node 20.15. */
export function crc32(bytes: Uint8Array, earlier = 0): number {
  let crc = ~earlier;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]!) & 0xff]! ^ (crc >>> 8);
  return ~crc >>> 0;
}

const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
const scramble = (word: number): number => Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);

/** 32-bit MurmurHash3 (x86, seed 0), as a signed integer: the hash of Iceberg's bucket transform. */
export function murmur3(bytes: Uint8Array): number {
  let hash = 0;
  let word = 0;
  for (let i = 0; i < bytes.length; i++) {
    word |= bytes[i]! << (8 * (i & 3));
    if ((i & 3) === 3) {
      hash = murmur3Mix(hash, word);
      word = 0;
    }
  }
  return murmur3Finish(hash ^ scramble(word), bytes.length);
}

/** The step of MurmurHash3 that adds one 32-bit word to the hash. */
export function murmur3Mix(hash: number, word: number): number {
  return (Math.imul(rotate(hash ^ scramble(word), 13), 5) + 0xe6546b64) | 0;
}

/** The last step of MurmurHash3. `length` is the number of bytes that were hashed. */
export function murmur3Finish(hash: number, length: number): number {
  hash ^= length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
