import type { VersionSelector } from "../../formats/snapshot.js";
import { parseTimestamp } from "../../model/values/calendar.js";
import { InputError, quoted } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { floorDiv } from "../../model/types/values.js";
import { exactVersion, type AnyVersion } from "./version.js";

/**
 * Selects a version of a table. Give at most one of `version`, `snapshotId`, `timestamp` and `ref`. With none, it
 * selects the newest.
 */
export interface At<Version extends AnyVersion = number> {
  /** The number of a version, as `history` shows it. */
  readonly version?: Version;
  /** The id of a snapshot. Only Iceberg tables have them. */
  readonly snapshotId?: bigint | string;
  /**
   * The newest version at or before this time: a `Date`, ISO text, or milliseconds since 1970.
   *
   * Delta dates a commit by its log file, unless the table has `delta.enableInCommitTimestamps`. Amazon S3 dates a file
   * only to the second. An Iceberg snapshot that is kept from before an expired one can no longer be found by time.
   */
  readonly timestamp?: Date | string | number;
  /** The time zone in which to read a `timestamp` that has no offset, such as `Europe/Paris`. By default UTC. */
  readonly timeZone?: string;
  /** A branch or tag, on Iceberg. */
  readonly ref?: string;
}

const SELECTORS = ["version", "snapshotId", "timestamp", "ref"] as const;

/** `otherKeys` are the options that the caller takes in the same object. */
export function toSelector(at: At<AnyVersion>, ...otherKeys: string[]): VersionSelector | undefined {
  checkKeys(at, [...SELECTORS, "timeZone", ...otherKeys], "a snapshot");
  const given = SELECTORS.filter((key) => at[key] !== undefined);
  if (given.length > 1) throw new InputError(`Give one of ${given.join(" and ")}, not both.`);
  const { version, snapshotId, timestamp, ref } = at;
  if (version !== undefined) return { version: exactVersion(version) };
  if (snapshotId !== undefined) {
    // A number past 2^53 has already lost digits.
    const exact = typeof snapshotId !== "number" || Number.isSafeInteger(snapshotId);
    if (!exact || !/^-?\d{1,20}$/.test(String(snapshotId))) {
      throw new InputError(`A snapshot id is a bigint or its digits as text, not ${quoted(String(snapshotId))}.`);
    }
    return { snapshotId: BigInt(snapshotId) };
  }
  if (timestamp !== undefined) return { timestamp: toMilliseconds(timestamp, at.timeZone) };
  return ref === undefined ? undefined : { ref: String(ref) };
}

/** Commits are dated in whole milliseconds, so a finer time is rounded down, as in Spark. */
export function toMilliseconds(time: Date | string | number, timeZone?: string): number {
  const parsed = typeof time === "string" ? parseTimestamp(time.trim(), 9) : undefined;
  // Each of these would otherwise become a number, and so a moment in 1970.
  const isTimeless = time === null || typeof time === "boolean" || Array.isArray(time);
  const milliseconds =
    typeof time === "string" ? Number(parsed && floorDiv(parsed.ticks, 1_000_000n)) : Number(isTimeless ? NaN : time);
  if (Number.isNaN(new Date(milliseconds).getTime())) {
    throw new InputError(`${quoted(String(time))} is not a time. Write it as 2024-01-31 or 2024-01-31T13:45:00Z.`);
  }
  return parsed && !parsed.zoned && timeZone !== undefined ? fromWallClock(milliseconds, timeZone) : milliseconds;
}

/** The first whole millisecond that is not before the time, for a range that starts there. */
export function toMillisecondsUp(time: Date | string | number): number {
  const ticks = typeof time === "string" ? parseTimestamp(time.trim(), 9)?.ticks : undefined;
  return Math.ceil(toMilliseconds(time)) + (ticks !== undefined && ticks % 1_000_000n !== 0n ? 1 : 0);
}

const DAY = 86_400_000;

function fromWallClock(wall: number, timeZone: string): number {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  } catch (cause) {
    throw new InputError(`Unknown time zone ${quoted(timeZone)}. Name one such as Europe/Paris.`, { cause });
  }
  const offsetAt = (instant: number): number => {
    const offset = /GMT([+-]\d\d:\d\d)?/.exec(format.format(instant))?.[1] ?? "Z";
    return -Date.parse(`1970-01-01T00:00:00${offset}`);
  };
  const candidates = new Set([wall - offsetAt(wall - DAY), wall - offsetAt(wall + DAY)]);
  const [only, other] = [...candidates].filter((instant) => instant + offsetAt(instant) === wall);
  if (only !== undefined && other === undefined) return only;
  throw new InputError(
    `That time occurs ${only === undefined ? "never" : "twice"} in ${timeZone}, as the clocks change. Give its offset.`,
  );
}
