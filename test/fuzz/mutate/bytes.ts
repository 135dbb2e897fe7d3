const EDGE_BYTES = [0, 1, 0x7f, 0x80, 0xfe, 0xff];

/** Large and negative numbers, as variable-length and as four-byte integers of either byte order. */
const EDGE_NUMBERS = [
  "ffffffff0f",
  "feffffff0f",
  "feffffff07",
  "80808010",
  "ffff7f",
  "feffffffffffffffff01",
  "ffffffffffffffffffff",
  "ffffffff",
  "ffffff7f",
  "7fffffff",
  "00000080",
  "00000000",
].map((hex) => Buffer.from(hex, "hex"));

export const spliced = (bytes, start, end, piece = Buffer.alloc(0)) =>
  Buffer.concat([bytes.subarray(0, start), piece, bytes.subarray(end)]);

/** Makes one edit, or a few. With `keepLength`, the offsets that other bytes record stay right. */
export function mutateBytes(random, bytes, { keepLength = false } = {}) {
  const at = random.below(bytes.length);
  const number = random.pick(EDGE_NUMBERS);
  const from = random.below(bytes.length);
  const copy = bytes.subarray(from, from + 1 + random.below(32));
  const overwrite = (piece) => spliced(bytes, at, at + piece.length, piece).subarray(0, bytes.length);
  const inPlace = [
    () => overwrite(Buffer.of(bytes[at] ^ (1 << random.below(8)))),
    () => overwrite(Buffer.of(bytes[at] + random.pick([-2, -1, 1, 2]))),
    () => overwrite(Buffer.of(random.below(256))),
    () => overwrite(Buffer.of(random.pick(EDGE_BYTES))),
    () => overwrite(number),
    () => overwrite(copy),
  ];
  const resizing = [
    () => bytes.subarray(0, at),
    () => spliced(bytes, at, at + 1 + random.below(16)),
    () => spliced(bytes, at, at + 1, number),
    () => spliced(bytes, at, at, copy),
  ];
  const edited = random.pick(keepLength ? inPlace : [...inPlace, ...resizing])();
  return random.chance(0.25) ? mutateBytes(random, edited, { keepLength }) : edited;
}
