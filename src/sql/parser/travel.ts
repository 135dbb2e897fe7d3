import type { At } from "../../table/shared/time-travel.js";
import { isDate } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import type { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";

/** A time-travel clause as a statement gives it. A number may be a version or a snapshot id: see `resolveTravel`. */
export type Travel = At | { readonly number: bigint };

const CLAUSE = "VERSION|SYSTEM_VERSION|TIMESTAMP|SYSTEM_TIME AS OF";

export function parseTravel(cursor: Cursor): Travel | undefined {
  if (cursor.sees(`FOR ${CLAUSE}`)) cursor.accept("FOR");
  const isVersion = cursor.sees("VERSION|SYSTEM_VERSION");
  if (!cursor.accept(CLAUSE)) return undefined;
  return parseTarget(cursor, isVersion);
}

/** DuckDB's own spelling: `AT (VERSION => 5)` or `AT (TIMESTAMP => '...')`. */
export function parseAt(cursor: Cursor): Travel {
  cursor.expect("AT");
  return cursor.parenthesized(() => {
    const isVersion = cursor.sees("VERSION");
    cursor.expect("VERSION|TIMESTAMP");
    if (!cursor.accept("= >")) cursor.expect("=>");
    return parseTarget(cursor, isVersion);
  });
}

function parseTarget(cursor: Cursor, isVersion: boolean): Travel {
  const start = cursor.peek()?.start;
  const value = cursor.constant();
  const travel = isVersion ? versionOf(value) : timeOf(value);
  if (travel) return travel;
  throw withPosition(
    new InputError(
      isVersion
        ? "A version is a whole number, or the name of a branch or tag."
        : "A time is text such as '2024-01-31 13:45:00'.",
    ),
    start,
  );
}

export function versionOf(value: unknown): Travel | undefined {
  if (typeof value === "string") return { ref: value };
  return typeof value === "bigint" || Number.isSafeInteger(value) ? { number: BigInt(value as number) } : undefined;
}

function timeOf(value: unknown): Travel | undefined {
  return typeof value === "string" || isDate(value) ? { timestamp: value } : undefined;
}
