import { firstCodePoints } from "./transforms.js";
import type { Value } from "../types/values.js";

/** What is known of one column in some rows. An absent member means unknown, so `{}` is always valid. */
export interface ColumnStatistics {
  /** At or below every value that is neither null nor NaN. It need not occur. */
  readonly lower?: Value;
  /** At or above every value that is neither null nor NaN. It need not occur. */
  readonly upper?: Value;
  /** False when no row is null, also through a null parent. */
  readonly mayHaveNull?: boolean;
  /** False when every row is null. */
  readonly mayHaveValue?: boolean;
  /** False when no row is NaN. It matters only for floats and doubles. */
  readonly mayHaveNaN?: boolean;
}

/** What the writer of a file counted in one leaf column. */
export interface ColumnMetrics {
  /** Bounds as in `ColumnStatistics`. They may be infinite or untruncated, and are absent if no safe bound is known. */
  readonly lower?: Value;
  readonly upper?: Value;
  /** The number of values, including nulls and NaNs. */
  readonly values: number;
  /** Absent if another writer's footer leaves it in doubt. */
  readonly nulls?: number;
  /** Only for floats and doubles, and absent if they were not counted. */
  readonly nans?: number;
  readonly bytes: number;
}

export function statisticsOfMetrics({ lower, upper, values, nulls, nans }: ColumnMetrics): ColumnStatistics {
  return { lower, upper, mayHaveNull: nulls !== 0, mayHaveValue: nulls !== values, mayHaveNaN: nans !== 0 };
}

type Bounds = Pick<ColumnMetrics, "lower" | "upper">;

/** Writers take -0 and 0 as equal, but Java's readers put -0 first, so a float bound at zero must enclose both. */
export function withBothZeros({ lower, upper }: Bounds): Bounds {
  return { lower: lower === 0 ? -0 : lower, upper: upper === 0 ? 0 : upper };
}

/** The statistics of a column that holds one value in every row. */
export function statisticsOfConstant(value: Value | null): ColumnStatistics {
  if (value === null) return { mayHaveValue: false, mayHaveNaN: false };
  if (Number.isNaN(value)) return { mayHaveNull: false };
  return { lower: value, upper: value, mayHaveNull: false, mayHaveNaN: false };
}

/** A lower bound of at most `length` code points or bytes. */
export function truncateLower<T extends string | Uint8Array>(value: T, length: number): T {
  return (typeof value === "string" ? firstCodePoints(value, length) : value.subarray(0, length)) as T;
}

/** An upper bound of at most `length` code points or bytes, or undefined when none is that short. */
export function truncateUpper<T extends string | Uint8Array>(value: T, length: number): T | undefined {
  const prefix = truncateLower<string | Uint8Array>(value, length);
  if (prefix.length === value.length) return value;
  const isText = typeof prefix === "string";
  const units = isText ? Array.from(prefix, (character) => character.codePointAt(0)!) : [...prefix];
  while (units.at(-1) === (isText ? 0x10ffff : 0xff)) units.pop();
  const last = units.pop();
  if (last === undefined) return undefined;
  // The code points after U+D7FF are surrogates, which UTF-8 cannot hold.
  units.push(last === 0xd7ff ? 0xe000 : last + 1);
  return (isText ? units.map((unit) => String.fromCodePoint(unit)).join("") : Uint8Array.from(units)) as T;
}
