// Making a bigint is a call into V8's runtime, and its garbage must be collected. A load from objects is about a fifth
// quicker when the usual values of 64-bit columns stay numbers until they are written to a vector.
import { isDate } from "../../util/built-ins.js";
import type { Type } from "../types/types.js";
import { parsePlain } from "./value-text.js";

/**
 * For a type that is stored as a 64-bit integer, a function that gives that integer if it is plainly right and safe in a
 * number. Otherwise it gives undefined, and the ordinary reader decides.
 */
export function numberReader(type: Type): ((value: unknown) => number | undefined) | undefined {
  const ifSafe = (value: unknown): number | undefined => (Number.isSafeInteger(value) ? (value as number) : undefined);
  if (type.kind === "long") return ifSafe;
  if (type.kind === "timestamptz") return (value) => (isDate(value) ? ifSafe(value.getTime() * 1000) : undefined);
  if (type.kind !== "decimal" || type.precision > 18) return undefined;
  const [limit, scale] = [10 ** type.precision, type.scale];
  return (value) => {
    const unscaled = typeof value === "string" ? parsePlain(value, scale) : undefined;
    return unscaled !== undefined && Math.abs(unscaled) < limit ? unscaled : undefined;
  };
}
