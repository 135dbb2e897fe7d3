import { parse } from "lossless-json";
import { parseTimestamp } from "../../../model/values/calendar.js";
import { inEitherCalendar } from "../../../model/table/julian.js";
import { fieldsById } from "../../../model/types/schema.js";
import { truncateUpper, type ColumnStatistics } from "../../../model/table/statistics.js";
import { isFloating, isTimestamp, isZoned, type Field, type PrimitiveField } from "../../../model/types/types.js";
import { fitsPrecision, parseScaled, parseValue } from "../../../model/values/value-text.js";
import { compareValues, type Value } from "../../../model/types/values.js";
import { isCount, member, type FileActionRecord } from "../log/actions.js";
import { typeChangesOf } from "../metadata/schema.js";
import type { Metadata } from "../metadata/table-configuration.js";

/**
 * The tag on a file whose decimal bounds are exact, and whose float columns have both bounds only if they hold no NaN.
 */
export const EXACT_BOUNDS_TAG = "varve.exactBounds";

/** A double holds every number of this many digits. */
export const DOUBLE_DIGITS = 15;

type Side = "minValues" | "maxValues";

const LEADING_COUNT = /^\{"numRecords":(\d{1,15})[,}]/;
/** No writer is known to cut strings shorter than this, unless the table asks for it. */
const SHORTEST_PREFIX = 16;

/** The `stats` of one file, decoded on demand. They are optional, so whatever cannot be read counts as unknown. */
export class FileStatistics {
  readonly #record: FileActionRecord;
  readonly #metadata: Metadata;
  #parsed: unknown;
  #withNumbersAsText: unknown;

  constructor(record: FileActionRecord, metadata: Metadata) {
    this.#record = record;
    this.#metadata = metadata;
  }

  get rows(): number | undefined {
    const leading =
      member(this.#parsed, "numRecords") !== undefined ? null : LEADING_COUNT.exec(this.#record.stats ?? "");
    const rows = leading ? Number(leading[1]) : member(this.#json(), "numRecords");
    return isCount(rows) ? rows : undefined;
  }

  get tightBounds(): boolean | undefined {
    const tight = member(this.#json(), "tightBounds");
    return typeof tight === "boolean" ? tight : undefined;
  }

  column(field: PrimitiveField): ColumnStatistics {
    const nulls = this.nulls(field);
    const [low, high] = [this.recordedBound("minValues", field), this.recordedBound("maxValues", field)];
    const exact = member(this.#record.tags, EXACT_BOUNDS_TAG) === "true";
    const lower = low === undefined ? undefined : this.#widen(field, low, -1, exact);
    const upper = high === undefined ? undefined : this.#widen(field, high, 1, exact);
    const isOrdered = lower === undefined || upper === undefined || compareValues(lower, upper) <= 0;
    const statistics = {
      lower: isOrdered ? lower : undefined,
      upper: isOrdered ? upper : undefined,
      // With a deletion vector the null count may include deleted rows, so only "no nulls" and "all nulls" can be
      // trusted.
      mayHaveNull: nulls !== 0,
      mayHaveValue: nulls === undefined || nulls !== this.rows,
      mayHaveNaN: isFloating(field.type) && !(exact && low !== undefined && high !== undefined),
    };
    return exact ? statistics : inEitherCalendar(statistics, field.type);
  }

  nulls(field: Field): number | undefined {
    const count = this.#find(this.#json(), "nullCount", field);
    return isCount(count) ? count : undefined;
  }

  /** The bound in the field's present type, still truncated or rounded as its writer left it. */
  recordedBound(side: Side, field: PrimitiveField): Value | undefined {
    const { type } = field;
    const json = this.#find(this.#json(), side, field);
    if (typeof json === "boolean") return type.kind === "boolean" ? json : undefined;
    if (typeof json !== "string" && (typeof json !== "number" || type.kind === "string")) return undefined;
    if (type.kind === "binary") return undefined;
    if (type.kind === "long" && Number.isSafeInteger(json)) return BigInt(json);
    if (isTimestamp(type)) return timestampBound(String(json), isZoned(type), side);

    const mayBeRounded =
      type.kind === "decimal" ? type.precision > DOUBLE_DIGITS : type.kind === "long" && !Number.isSafeInteger(json);
    if (mayBeRounded) this.#withNumbersAsText ??= attempt(() => parse(this.#record.stats!, null, (text) => text));
    const text = mayBeRounded ? this.#find(this.#withNumbersAsText, side, field) : String(json);
    if (typeof text !== "string") return undefined;
    if (type.kind === "decimal") return decimalBound(text, type, side);

    const value = parseValue(type, text);
    if (type.kind !== "double" || value === undefined) return Number.isNaN(value) ? undefined : value;
    if (Number.isNaN(value)) return undefined;
    // If the column was widened from float, the bound may be a float's shortest text, which parses to a different
    // double.
    const wasFloat = typeChangesOf(this.#metadata.columnMetadata.get(field.id)).some(({ from }) => from === "float");
    const outer = side === "minValues" ? Math.min : Math.max;
    return wasFloat ? outer(value as number, Math.fround(value as number)) : value;
  }

  /** Moves a bound outwards (down for -1, up for 1), far enough to undo any writer's truncation or rounding. */
  #widen({ type }: PrimitiveField, bound: Value, direction: -1 | 1, exact: boolean): Value | undefined {
    if (typeof bound === "string") return direction < 0 ? bound : this.#aboveAllWithPrefix(bound);
    if (typeof bound !== "bigint") return bound;
    // Timestamps are cut to milliseconds: downwards, or by some writers towards 1970.
    if (isTimestamp(type)) return direction > 0 || bound <= 0n ? bound + BigInt(direction) * 1000n : bound;
    if (type.kind !== "decimal" || exact) return bound;
    // delta-rs passes decimals through a double, and whole ones then through a saturating 64-bit integer.
    const magnitude = bound < 0n ? -bound : bound;
    const whole = magnitude / 10n ** BigInt(type.scale);
    if (whole === 2n ** 63n || whole === 2n ** 63n - 1n) return undefined;
    return bound + BigInt(direction) * (magnitude >> 50n);
  }

  #aboveAllWithPrefix(maximum: string): string | undefined {
    const configured = Number(this.#metadata.configuration.properties["delta.dataSkippingStringPrefixLength"]);
    if (maximum.length < (configured < SHORTEST_PREFIX ? configured : SHORTEST_PREFIX)) return maximum;
    // Spark ends a truncated maximum with a character that is not always high enough, at times after half a surrogate
    // pair.
    const prefix = maximum.replace(/[\p{Surrogate}?\ufffd]?[\ufffd\x7f]$|\p{Surrogate}$/u, "");
    return truncateUpper(`${prefix}.`, Array.from(prefix).length);
  }

  #json(): unknown {
    const { stats } = this.#record;
    return stats ? (this.#parsed ??= attempt(() => JSON.parse(stats))) : undefined;
  }

  #find(json: unknown, section: string, field: Field): unknown {
    const path = fieldsById(this.#metadata.configuration.schema).get(field.id)?.path;
    return path?.reduce((parent, { physicalName }) => member(parent, physicalName), member(json, section));
  }
}

function attempt(parseText: () => unknown): unknown {
  try {
    return parseText() ?? {};
  } catch {
    return {};
  }
}

function timestampBound(text: string, zoned: boolean, side: Side): bigint | undefined {
  const parsed = parseTimestamp(text, 6);
  if (!parsed || BigInt.asIntN(64, parsed.ticks) !== parsed.ticks) return undefined;
  if (!parsed.zoned || /Z$/i.test(text)) return parsed.ticks;
  if (!zoned) return undefined;
  // Until 1972 some zones were off by odd seconds, which Spark leaves out of the offset.
  const slack = parsed.ticks < 10n ** 14n ? 60_000_000n : 0n;
  return side === "minValues" ? parsed.ticks - slack : parsed.ticks + slack;
}

/** Parses a decimal bound. Digits past the scale come from a writer's use of doubles, and are rounded outwards. */
function decimalBound(text: string, type: { precision: number; scale: number }, side: Side): bigint | undefined {
  const extra = 30;
  const fine = parseScaled(text, type.scale + extra);
  if (fine === undefined) return undefined;
  const unit = 10n ** BigInt(extra);
  const rest = fine % unit;
  const outwards = side === "minValues" ? (rest < 0n ? -1n : 0n) : rest > 0n ? 1n : 0n;
  const bound = fine / unit + outwards;
  return fitsPrecision(bound, type.precision) ? bound : undefined;
}
