import { InputError, quoted } from "../../util/errors.js";

/**
 * A version as a call takes it. The types of options say `number` unless they are given this as an argument, so that a
 * program can go on reading a version out of them as a number.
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
