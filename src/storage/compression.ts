import { deflateRawSync, gunzipSync, gzipSync, inflateRawSync } from "node:zlib";

// The formats reach zlib only through this file, so that they import no Node built-in and stay portable.

export function deflate(bytes: Uint8Array): Uint8Array {
  return deflateRawSync(bytes, { level: 3 });
}

export function gzip(bytes: Uint8Array, level?: number): Uint8Array {
  return gzipSync(bytes, { level });
}

/** Throws if the result would be longer than `limit` bytes. */
export function inflate(bytes: Uint8Array, limit: number): Uint8Array {
  return within(limit, () => inflateRawSync(bytes, { maxOutputLength: limit, chunkSize: 2 ** 16 }));
}

/** Throws if the result would be longer than `limit` bytes. */
export function gunzip(bytes: Uint8Array, limit: number): Uint8Array {
  return within(limit, () => gunzipSync(bytes, { maxOutputLength: limit }));
}

export function tooLarge(limit: number): RangeError {
  return new RangeError(`it would decompress to more than ${limit / 2 ** 20} MiB at once`);
}

function within(limit: number, decompress: () => Uint8Array): Uint8Array {
  try {
    return decompress();
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE" ? tooLarge(limit) : error;
  }
}
