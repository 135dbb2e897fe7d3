// Tests for JavaScript's own classes, in place of `instanceof`. Jest runs a program in a realm with classes of its own,
// so there `instanceof` is false for a value that Node or DuckDB made, such as an error or a clone.

function isTagged(value: unknown, tag: string): boolean {
  return typeof value === "object" && Object.prototype.toString.call(value) === tag;
}

export function isUint8Array(value: unknown): value is Uint8Array {
  return value instanceof Uint8Array || (ArrayBuffer.isView(value) && isTagged(value, "[object Uint8Array]"));
}

export function isDate(value: unknown): value is Date {
  return value instanceof Date || isTagged(value, "[object Date]");
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || isTagged(value, "[object Error]") || isTagged(value, "[object DOMException]");
}

export function isMap(value: unknown): value is Map<unknown, unknown> {
  return value instanceof Map || isTagged(value, "[object Map]");
}

/** Whether a value is an object that no class made. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  // Every realm's `Object.prototype` has this method as its own.
  return prototype === Object.prototype || prototype === null || Object.hasOwn(prototype, "isPrototypeOf");
}
