const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
const scramble = (word: number): number => Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);

/** 32-bit MurmurHash3 (x86, seed 0), as a signed integer: the hash of Iceberg's bucket transform. */
export function murmur3(bytes: Uint8Array): number {
  let hash = 0;
  let word = 0;
  for (let i = 0; i < bytes.length; i++) {
    word |= bytes[i]! << (8 * (i & 3));
    if ((i & 3) === 3) {
      hash = (Math.imul(rotate(hash ^ scramble(word), 13), 5) + 0xe6546b64) | 0;
      word = 0;
    }
  }
  hash ^= scramble(word) ^ bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
