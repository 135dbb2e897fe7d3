import { fromUtf8, toUtf8, viewOf } from "../../../util/bytes.js";

/** Reads Avro's binary encoding. Nothing is allocated for a length until its bytes are known to be there. */
export class ByteReader {
  readonly source: Uint8Array;
  position: number;

  constructor(bytes: Uint8Array, position = 0) {
    this.position = position;
    // Slicing a subclass, such as Node's Buffer, is several times slower.
    this.source =
      bytes.constructor === Uint8Array ? bytes : new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  get remaining(): number {
    return this.source.length - this.position;
  }

  byte(): number {
    const byte = this.source[this.position++];
    if (byte === undefined) throw new RangeError("it ends too early");
    return byte;
  }

  /** An int or a long, rounded beyond 2^53. */
  number(): number {
    let byte = this.byte();
    const isNegative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let scale = 64; byte & 0x80; scale *= 128) {
      if (scale > 2 ** 62) throw new RangeError("an integer has more than 64 bits");
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    return isNegative ? -value - 1 : value;
  }

  bigint(): bigint {
    const start = this.position;
    const rounded = this.number();
    if (Number.isSafeInteger(rounded)) return BigInt(rounded);
    let zigzag = 0n;
    for (let i = this.position - 1; i >= start; i--) zigzag = (zigzag << 7n) | BigInt(this.source[i]! & 0x7f);
    return BigInt.asIntN(64, (zigzag >> 1n) ^ -(zigzag & 1n));
  }

  float(): number {
    return viewOf(this.fixed(4)).getFloat32(0, true);
  }

  double(): number {
    return viewOf(this.fixed(8)).getFloat64(0, true);
  }

  skip(length: number): void {
    if (length < 0 || length > this.remaining) {
      throw new RangeError(`a field claims ${length} bytes where ${this.remaining} are left`);
    }
    this.position += length;
  }

  /** Moves past the first `length` of these bytes, if they come next. */
  skipIfNext(bytes: Uint8Array, length: number): boolean {
    for (let i = 0; i < length; i++) if (this.source[this.position + i] !== bytes[i]) return false;
    this.position += length;
    return true;
  }

  fixed(length: number): Uint8Array {
    this.skip(length);
    return this.since(this.position - length);
  }

  bytes(): Uint8Array {
    return this.fixed(this.number());
  }

  string(): string {
    return fromUtf8(this.bytes());
  }

  /** The number of items in the next block of an array or a map. Zero marks the end. */
  blockCount(): number {
    const count = this.number();
    if (count < 0) this.number();
    return Math.abs(count);
  }

  since(start: number): Uint8Array {
    return this.source.subarray(start, this.position);
  }
}

/** Writes Avro's binary encoding. */
export class ByteWriter {
  #bytes: Uint8Array;
  #length = 0;

  constructor(capacity = 64) {
    this.#bytes = new Uint8Array(capacity);
  }

  get length(): number {
    return this.#length;
  }

  integer(value: number | bigint): this {
    this.#reserve(10);
    if (Math.abs(Number(value)) < 2 ** 51) {
      let rest = value < 0 ? -2 * Number(value) - 1 : 2 * Number(value);
      for (; rest > 0x7f; rest = Math.floor(rest / 128)) this.#bytes[this.#length++] = (rest % 128) | 0x80;
      this.#bytes[this.#length++] = rest;
    } else {
      let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
      for (; rest > 0x7fn; rest >>= 7n) this.#bytes[this.#length++] = Number(rest & 0x7fn) | 0x80;
      this.#bytes[this.#length++] = Number(rest);
    }
    return this;
  }

  fixed(bytes: Uint8Array): this {
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
    return this;
  }

  bytes(bytes: Uint8Array): this {
    return this.integer(bytes.length).fixed(bytes);
  }

  string(text: string): this {
    return this.bytes(toUtf8(text));
  }

  truncate(length: number): void {
    this.#length = length;
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }

  #reserve(extra: number): void {
    if (this.#length + extra <= this.#bytes.length) return;
    const grown = new Uint8Array(Math.max(2 * this.#bytes.length, this.#length + extra));
    grown.set(this.#bytes);
    this.#bytes = grown;
  }
}

export function joinBytes(pieces: readonly Uint8Array[]): Uint8Array {
  const writer = new ByteWriter(pieces.reduce((sum, { length }) => sum + length, 0));
  for (const piece of pieces) writer.fixed(piece);
  return writer.finish();
}
