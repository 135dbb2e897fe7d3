import { InputError, quoted } from "../../util/errors.js";

/**
 * A version number, as a `number` or a `bigint`. Every call takes both. Option types use `number` unless they are given
 * this as a type argument, so that a program can still read a version from its own options as a number.
 */
export type AnyVersion = number | bigint;

/** The version as a number. It is never rounded. */
export function exactVersion(version: unknown): number {
  const isWhole = typeof version === "bigint" || Number.isInteger(version);
  if (!isWhole) throw new InputError(`A version is a whole number, not ${quoted(String(version))}.`);
  if (Number.isSafeInteger(Number(version))) return Number(version);
  throw new InputError(
    `The version ${version as AnyVersion} is out of range. The largest is ${Number.MAX_SAFE_INTEGER}.`,
  );
}
