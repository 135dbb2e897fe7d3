/** Parquet's own structures need 8 levels. */
const MAX_THRIFT_DEPTH = 32;

const [STOP, TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12];

/**
 * Throws unless the bytes start with a complete struct in Thrift's compact protocol. The Parquet library allocates a
 * list at its declared length, so a corrupt length must be caught before the library sees it.
 */
export function checkThrift(bytes: Uint8Array): void {
  let offset = 0;
  const byte = (): number => {
    if (offset >= bytes.length) throw new RangeError("its Parquet metadata is cut off");
    return bytes[offset++]!;
  };
  const unsigned = (): number => {
    for (let value = 0, scale = 1; scale < 2 ** 70; scale *= 128) {
      const next = byte();
      value += (next & 0x7f) * scale;
      if (next < 0x80) return value;
    }
    throw new RangeError("its Parquet metadata has an integer of more than 64 bits");
  };
  const skip = (type: number, depth: number): void => {
    if (depth > MAX_THRIFT_DEPTH) throw new RangeError(`its Parquet metadata is nested over ${MAX_THRIFT_DEPTH} deep`);
    if (type === TRUE || type === FALSE || type === BYTE) byte();
    else if (type === I16 || type === I32 || type === I64) unsigned();
    else if (type === DOUBLE) offset += 8;
    else if (type === BINARY) offset = unsigned() + offset;
    else if (type === LIST) {
      const header = byte();
      for (let items = header >> 4 === 15 ? unsigned() : header >> 4; items > 0; items--) skip(header & 15, depth + 1);
    } else if (type === STRUCT) {
      for (let header = byte(); (header & 15) !== STOP; header = byte()) {
        // A field's id follows unless the header has it, and a boolean field's value is its type.
        if (header >> 4 === 0) unsigned();
        if ((header & 15) > FALSE) skip(header & 15, depth + 1);
      }
    } else throw new TypeError(`its Parquet metadata has the unknown Thrift type ${type}`);
  };
  skip(STRUCT, 0);
}
